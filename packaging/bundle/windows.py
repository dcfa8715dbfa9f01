"""The portable Windows zip, assembled on Linux."""

import shutil
from pathlib import Path

import contents
import ffmpeg
from workshop import BUILD, DIST, HERE, NAME, conda_environment, fresh, remove, run

_LIBRARIES = {"ffi-8.dll": "libffi", "libexpat.dll": "libexpat", "libbz2.dll": "bzip2",
              "liblzma.dll": "liblzma", "zlib.dll": "libzlib"}  # fmt: skip
_LAUNCHERS = {"ovdiag.exe": ("-mwindows", "-DWINDOWED"), "ovdiag-cli.exe": ()}


def assemble() -> Path:
    environment, folder = conda_environment("win-64"), fresh(BUILD / "windows" / NAME)
    python = folder / "python"
    contents.copy_standard_library(environment / "Lib", python / "Lib")
    shutil.copytree(environment / "DLLs", python / "DLLs")
    remove(python / "DLLs", *contents.UNUSED_EXTENSIONS)
    # Python and the Visual C++ runtime. Beside python.exe, they need nothing on the PATH.
    binaries = [*environment.glob("*.exe"), *environment.glob("*.dll")]
    for binary in binaries + [environment / "Library/bin" / name for name in _LIBRARIES]:
        shutil.copy(binary, python)
    site = python / "Lib/site-packages"
    contents.install_wheels(site, "win_amd64")
    carried = ("python", "vc14_runtime", "ucrt", *_LIBRARIES.values())
    contents.collect_licences(folder / "licences", site, environment, carried)
    ffmpeg.keep_only_decoders(site, folder / "licences")
    contents.precompile(python / "Lib")
    for name, flags in _LAUNCHERS.items():
        run("x86_64-w64-mingw32-gcc-win32", "-O2", "-s", "-Wall", "-Wextra", "-Werror", "-municode",
            *flags, HERE / "windows_launcher.c", "-o", folder / name)  # fmt: skip
    return folder


def pack_zip(folder: Path) -> Path:
    base = str(DIST / f"{NAME}-windows-x86_64")
    return Path(shutil.make_archive(base, "zip", folder.parent, folder.name))
