"""Which system libraries Qt lacks. Qt itself blames xcb-cursor, whichever one is missing."""

import importlib.util
import re
import subprocess
from pathlib import Path

# Debian names most packages after the library and its version. These are the exceptions.
_PACKAGES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libz.so.1": "zlib1g",
}


def debian_package(library: str) -> str:
    name, _, version = library.lower().partition(".so.")
    return _PACKAGES.get(library) or f"{name}{'-' if name[-1].isdigit() else ''}{version}"


def missing_libraries() -> list[str]:
    spec = importlib.util.find_spec("PySide6")
    if spec is None or spec.origin is None:
        return []
    plugin = Path(spec.origin).parent / "Qt/plugins/platforms/libqxcb.so"
    try:
        listing = subprocess.run(["ldd", plugin], capture_output=True, text=True).stdout
    except OSError:
        return []
    return sorted(set(re.findall(r"(\S+) => not found", listing)))


def explain_missing() -> str | None:
    libraries = missing_libraries()
    if not libraries:
        return None
    packages = " ".join(dict.fromkeys(map(debian_package, libraries)))
    return f"this system lacks {', '.join(libraries)}. To install: sudo apt install {packages}"
