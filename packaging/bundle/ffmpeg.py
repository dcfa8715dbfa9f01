"""Cuts PyAV's wheel down to decoding.

The wheel carries x264 and x265, which are under the GPL, and other libraries that ovdiag never
calls. FFmpeg links to them all, so each is replaced by a stand-in whose functions return 0.
"""

import re
import shutil
from collections import defaultdict
from pathlib import Path

import pefile

from ovdiag.engine.video.clips import write_builtin
from workshop import BUILD, fresh, needed_libraries, run

_FFMPEG = r"(lib)?(av(codec|device|filter|format|util)|sw(scale|resample))-"
# libvpl finds Intel's decoder on the box. The last five are what the Windows build runs on.
_KEPT = re.compile(
    rf"{_FFMPEG}|libdav1d-|libvpl-|zlib1-|libiconv-|libwinpthread-|libgcc_s_seh-|libstdc\+\+-"
)
_COMMON_LICENCES = Path("/usr/share/common-licenses")
_NOTICE = """\
This bundle holds FFmpeg as built for PyAV's wheel, under the LGPL, version 3 or later. It includes
LAME, and on Windows libiconv, both under the LGPL. Their source, and the scripts that built them:
https://ffmpeg.org/releases/ and https://github.com/PyAV-Org/pyav-ffmpeg
The libraries lie in site-packages/av.libs, where you may replace them.

These files there are empty stand-ins, with no code of the libraries that they are named for:
{names}
"""


def keep_only_decoders(site: Path, licences: Path) -> None:
    libraries = {path.name: path for path in (site / "av.libs").iterdir() if path.name[0] != "."}
    kept = [path for name, path in libraries.items() if _KEPT.match(name)]
    is_windows = kept[0].suffix == ".dll"
    imports = _dll_imports(kept) if is_windows else _elf_imports(kept, libraries)
    stood_in = []
    for name, path in libraries.items():
        if path not in kept:
            path.unlink()
            if name in imports:
                _write_stand_in(path, imports[name])
                stood_in.append(name)
    if not is_windows:
        run("strip", "--strip-debug", *(site / "av").rglob("*.so"))
    # With no encoder, the bundle could not make it.
    write_builtin(site / "ovdiag/resources/clip.mp4")
    _add_licences(fresh(licences / "ffmpeg"), stood_in, is_windows)


def _dll_imports(kept: list[Path]) -> dict[str, dict[str, str]]:
    """For each library, the symbols that are wanted from it, with their versions."""
    wanted = defaultdict(dict)
    for path in kept:
        with pefile.PE(path) as binary:
            for entry in binary.DIRECTORY_ENTRY_IMPORT:
                wanted[entry.dll.decode()] |= {s.name.decode(): "" for s in entry.imports if s.name}
    return wanted


def _elf_imports(kept: list[Path], libraries: dict[str, Path]) -> dict[str, dict[str, str]]:
    def symbols(path: Path, which: str) -> dict[str, str]:
        names = run("nm", "--dynamic", "--just-symbols", which, path).split()
        return {name.partition("@")[0]: name.rpartition("@")[2] * ("@" in name) for name in names}

    wanted = {}
    for path in kept:
        lacking = symbols(path, "--undefined-only")
        for name in libraries.keys() & needed_libraries(path):
            offered = symbols(libraries[name], "--defined-only")
            wanted.setdefault(name, {}).update({s: v for s, v in lacking.items() if s in offered})
    return wanted


def _write_stand_in(target: Path, symbols: dict[str, str]) -> None:
    folder = fresh(BUILD / "stand-in")
    source, script = folder / "stand_in.c", folder / "versions"
    source.write_text("".join(f"long long {name}(void) {{ return 0; }}\n" for name in symbols))
    if target.suffix == ".dll":
        run("x86_64-w64-mingw32-gcc-win32", "-shared", "-s", source, "-o", target)
        return
    by_version = defaultdict(str)
    for name, version in symbols.items():
        by_version[version] += f"{name}; "
    script.write_text("".join(f"{v} {{ {names}}};\n" for v, names in by_version.items() if v))
    versions = [f"-Wl,--version-script={script}"] if script.stat().st_size else []
    run(
        "gcc",
        "-shared",
        "-s",
        "-fPIC",
        f"-Wl,-soname,{target.name}",
        *versions,
        source,
        "-o",
        target,
    )


def _add_licences(folder: Path, stood_in: list[str], is_windows: bool) -> None:
    (folder / "NOTICE").write_text(_NOTICE.format(names="\n".join(sorted(stood_in))))
    for name in ("LGPL-3", "GPL-3", "LGPL-2.1"):
        shutil.copyfile(_COMMON_LICENCES / name, folder / name)
    # For winpthreads and GCC's runtime.
    for package in ("mingw-w64-common", "gcc-mingw-w64-base") * is_windows:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / package)
