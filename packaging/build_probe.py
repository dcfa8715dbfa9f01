"""Builds the probe of `ovdiag trace` into resources/probe, whenever a wheel is built.

It is built for each architecture that has a compiler. Without one, the rest still installs.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCES, TARGET = ROOT / "ovdiag/runner/trace/probe", ROOT / "resources/probe"
ARCHITECTURES = ("x86_64", "aarch64")
_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra", "-Wno-psabi")
_NEW_STRINGS, _OLD_STRINGS = "-D_GLIBCXX_USE_CXX11_ABI=1", "-D_GLIBCXX_USE_CXX11_ABI=0"
# The hooks must need libc alone, and must still let exceptions through.
_WITHOUT_RUNTIME = ("-fno-exceptions", "-fno-rtti", "-fasynchronous-unwind-tables")
# A hook learns its own name from its address, so two with equal code must not be merged.
_APART = ("-fno-ipa-icf", "-fno-partial-inlining", "-fno-reorder-blocks-and-partition")
_HOOKS = [(name, _NEW_STRINGS) for name in ("route", "request_hooks", "core_hooks", "interrupt")]
_RECORDER = [
    (name, _NEW_STRINGS)
    for name in (
        "recorder", "inspect", "changes", "copies", "recordings", "ring", "sampling", "strings",
        "tokens",
    )
]  # fmt: skip


def build(compiler: str, folder: Path, more_flags: Sequence[str] = ("-s",)) -> None:
    """Raises CalledProcessError with the compiler's output."""

    def run(*words: object) -> None:
        command = [compiler, *more_flags, *map(str, words)]
        subprocess.run(command, check=True, capture_output=True, text=True)

    def library(name: str, units: list[tuple[str, str]], flags: Sequence[str]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            objects = [Path(scratch, f"{index}.o") for index in range(len(units))]
            for (unit, strings), made in zip(units, objects, strict=True):
                run(*_FLAGS, *flags, strings, "-c", SOURCES / f"{unit}.cpp", "-o", made)
            # A running program may have the old file mapped.
            (folder / name).unlink(missing_ok=True)
            linking = ("-shared", "-Wl,--as-needed,-z,defs,-z,nodelete,-Bsymbolic")
            run(*linking, *objects, "-ldl", "-lrt", "-pthread", "-o", folder / name)

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        for job in [
            pool.submit(
                library,
                "hooks.so",
                [*_HOOKS, ("core_hooks", _OLD_STRINGS)],
                _WITHOUT_RUNTIME + _APART,
            ),
            pool.submit(library, "recorder.so", [*_RECORDER, ("strings", _OLD_STRINGS)], ()),
        ]:
            job.result()


def build_all() -> None:
    """Where a build fails, a note with the reason takes the probe's place."""
    shutil.rmtree(TARGET, ignore_errors=True)
    for architecture in ARCHITECTURES if sys.platform == "linux" else ():
        is_native = architecture == platform.machine()
        compiler, folder = (
            "g++" if is_native else f"{architecture}-linux-gnu-g++",
            TARGET / architecture,
        )
        try:
            build(compiler, folder)
        except FileNotFoundError:
            (folder / "missing.txt").write_text(f"There was no {compiler}.")
        except subprocess.CalledProcessError as error:
            print(error.stderr, file=sys.stderr)
            (folder / "missing.txt").write_text(
                f"{compiler} failed. It must be version 9 or later."
            )


if __name__ == "__main__":
    build_all()
