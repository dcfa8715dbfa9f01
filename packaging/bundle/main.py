"""Builds the bundles. Each holds an ordinary Python with ovdiag as source; nothing is frozen."""

import sys

import linux
import windows
from workshop import DIST

LINUX_FORMS = {"tar": linux.pack_tar, "file": linux.pack_single_file, "deb": linux.pack_deb}


def main(targets: list[str]) -> None:
    known = [*LINUX_FORMS, "windows"]
    if unknown := set(targets) - set(known):
        sys.exit(f"There is no bundle '{unknown.pop()}'. Choose from {', '.join(known)}.")
    targets = targets or known
    DIST.mkdir(exist_ok=True)
    made = []
    if forms := [pack for name, pack in LINUX_FORMS.items() if name in targets]:
        folder = linux.assemble()
        made += [pack(folder) for pack in forms]
    if "windows" in targets:
        made.append(windows.pack_zip(windows.assemble()))
    for path in made:
        print(f"{path.stat().st_size / 1e6:4.0f} MB  dist/{path.name}")


if __name__ == "__main__":
    main(sys.argv[1:])
