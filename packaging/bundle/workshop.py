"""Folders and tools that the builds share."""

import functools
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ovdiag.version import __version__

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BUILD, DIST = ROOT / "build", ROOT / "dist"
NAME = f"ovdiag-{__version__}"
PYTHON_VERSION = "3.11"
_FETCH_MICROMAMBA = """
import asyncio, sys, rattler
async def fetch():
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=system)
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())
"""


def run(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def remove(folder: Path, *patterns: str) -> None:
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def needed_libraries(binary: Path) -> list[str]:
    """Of an ELF or a PE file."""
    return re.findall(
        r"^\s*(?:NEEDED|DLL Name:)\s+(\S+)", run("objdump", "-p", binary), re.MULTILINE
    )


@functools.cache
def conda_environment(platform: str, *packages: str, name: str = "conda") -> Path:
    """conda-forge's Python needs only glibc 2.17, and its Windows build unpacks on Linux."""
    prefix = BUILD / f"{name}-{platform}"
    shutil.rmtree(prefix, ignore_errors=True)
    where = ("--prefix", prefix, "--platform", platform, "--override-channels", "-c", "conda-forge")
    run(_micromamba(), "create", "--yes", "--quiet", *where, f"python={PYTHON_VERSION}", *packages)
    return prefix


def _micromamba() -> Path:
    if found := shutil.which("micromamba"):
        return Path(found)
    tools = BUILD / "tools"
    if not (tools / "bin/micromamba").exists():
        run(sys.executable, "-m", "venv", tools / "venv")
        run(tools / "venv/bin/pip", "install", "py-rattler")
        run(tools / "venv/bin/python", "-c", _FETCH_MICROMAMBA, tools)
    return tools / "bin/micromamba"
