"""The Linux folder, and its three wrappings."""

import re
import shutil
import struct
from pathlib import Path

import contents
import ffmpeg
import vaapi
from ovdiag.system.launcher import desktop_entry
from ovdiag.version import __version__
from workshop import (
    BUILD,
    DIST,
    HERE,
    NAME,
    PYTHON_VERSION,
    ROOT,
    fresh,
    needed_libraries,
    remove,
    run,
)

# Ubuntu 22.04.
NEWEST_GLIBC = (2, 35)
# Python's own copies of these get private names, so that a GPU driver finds the system's.
_PRIVATE_LIBRARIES = {"libffi.so.8": "libffi", "libz.so.1": "libzlib", "libexpat.so.1": "libexpat",
                      "libbz2.so.1.0": "bzip2", "liblzma.so.5": "liblzma"}  # fmt: skip
_XCB_LIBRARIES = ("cursor.so.0", "icccm.so.4", "image.so.0", "keysyms.so.1", "render-util.so.0",
                  "util.so.1")  # fmt: skip
# A bundled copy of any of these can stop the box's GPU driver from loading.
_SYSTEM_ONLY = re.compile(
    r"lib(stdc\+\+|gcc_s|OpenCL|ze_loader|z|zstd|expat|ffi|drm|X11|xcb|xkbcommon|E?GL|tinfo"
    r"|va|va-drm)\.so"
)
_DEPENDS = ("libc6 (>= 2.35), libstdc++6, zlib1g, libgl1, libegl1, libfontconfig1, libdbus-1-3, "
            "libglib2.0-0, libxkbcommon-x11-0, libxcb-render0, libxcb-shape0, libxcb-shm0, "
            "libxcb-randr0, libxcb-sync1, libxcb-xfixes0, libx11-xcb1")  # fmt: skip
_TAR = ("tar", "--owner=0", "--group=0", "--numeric-owner", "--mode=go+rX,go-w", "--sort=name")


def assemble() -> Path:
    """It holds no symlinks, so that it can be unpacked on any file system."""
    environment, folder = contents.linux_environment(), fresh(BUILD / "linux" / NAME)
    library = folder / f"python/lib/python{PYTHON_VERSION}"
    site = library / "site-packages"
    contents.copy_standard_library(environment / f"lib/python{PYTHON_VERSION}", library)
    remove(library / "lib-dynload", *contents.UNUSED_EXTENSIONS)
    (folder / "python/bin").mkdir()
    shutil.copy(environment / "bin/python", folder / "python/bin/python")
    run("strip", folder / "python/bin/python")
    _add_private_libraries(environment, library)
    contents.install_wheels(site, *(f"manylinux_2_{minor}_x86_64" for minor in range(12, 36)),
                            "manylinux2014_x86_64", "manylinux2010_x86_64")  # fmt: skip
    for name in _XCB_LIBRARIES:
        shutil.copy(environment / f"lib/libxcb-{name}", site / "PySide6/Qt/lib")
    carried = ("python", "icu", *_PRIVATE_LIBRARIES.values(), *contents.XCB_PACKAGES)
    contents.collect_licences(folder / "licences", site, environment, carried)
    shutil.copyfile("/usr/share/doc/libzstd-dev/copyright", folder / "licences/zstd")
    ffmpeg.keep_only_decoders(site, folder / "licences")
    vaapi.add_decoder(site, folder / "licences")
    _forget_build_folder(library, environment)
    contents.precompile(library)
    _compile("linux_launcher.c", folder / "ovdiag")
    _check(list(folder.rglob("*")))
    return folder


def pack_tar(folder: Path) -> Path:
    target = DIST / f"{NAME}-linux-x86_64.tar.gz"
    run(*_TAR, "-czf", target, "-C", folder.parent, folder.name)
    return target


def pack_single_file(folder: Path) -> Path:
    """An unpacker, then the folder as a .tar.zst, then where that begins."""
    target, payload = DIST / f"{NAME}-linux-x86_64", BUILD / "payload.tar.zst"
    run(*_TAR, "-I", "zstd -T0 -10", "-cf", payload, "-C", folder, ".")
    _compile("single_file.c", target, "-l:libzstd.a")
    _check([target])
    offset = target.stat().st_size
    with target.open("ab") as whole, payload.open("rb") as packed:
        shutil.copyfileobj(packed, whole)
        whole.write(struct.pack("<Q", offset))
    return target


def pack_deb(folder: Path) -> Path:
    root, target = fresh(BUILD / "deb"), DIST / f"ovdiag_{__version__}_amd64.deb"
    shutil.copytree(folder, root / "opt/ovdiag")
    size_kib = sum(path.stat().st_size for path in folder.rglob("*")) // 1024
    texts = {
        "usr/share/applications/ovdiag.desktop": desktop_entry(["ovdiag"], "ovdiag"),
        "usr/share/icons/hicolor/scalable/apps/ovdiag.svg": (
            ROOT / "resources/ovdiag.svg"
        ).read_text(),
        "DEBIAN/control": (
            f"Package: ovdiag\nVersion: {__version__}\nArchitecture: amd64\nSection: devel\n"
            f"Priority: optional\nMaintainer: ovdiag maintainers\nInstalled-Size: {size_kib}\n"
            f"Depends: {_DEPENDS}\nSuggests: intel-opencl-icd, ocl-icd-libopencl1, "
            "intel-media-va-driver, libva-drm2\n"
            "Description: find out why OpenVINO inference is slow or eats memory\n"
        ),
    }
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "usr/bin").mkdir()
    (root / "usr/bin/ovdiag").symlink_to("/opt/ovdiag/ovdiag")
    run("chmod", "-R", "go+rX,go-w", root)
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z10", "--build", root, target)
    return target


def _compile(source: str, target: Path, *flags: str) -> None:
    run("gcc", "-O2", "-s", "-Wall", "-Wextra", "-Werror", HERE / source, *flags, "-o", target)


def _add_private_libraries(environment: Path, library: Path) -> None:
    for name in _PRIVATE_LIBRARIES:
        private = library.parent / name.replace(".so", "-ovdiag.so")
        shutil.copy(environment / "lib" / name, private)
        run("patchelf", "--set-soname", private.name, private)
        for extension in (library / "lib-dynload").glob("*.so"):
            if name in needed_libraries(extension):
                run("patchelf", "--replace-needed", name, private.name, extension)


def _forget_build_folder(library: Path, environment: Path) -> None:
    for path in library.glob("_sysconfigdata*.py"):
        path.write_text(path.read_text().replace(str(environment), "/opt/ovdiag/python"))


def _check(paths: list[Path]) -> None:
    for path in paths:
        if path.is_symlink() or _SYSTEM_ONLY.match(path.name) or "openvino_telemetry" in path.name:
            raise SystemExit(f"{path} must not be in a bundle")
        if not _is_elf(path):
            continue
        versions = re.findall(r"\bGLIBC_(\d+)\.(\d+)", run("objdump", "-p", path))
        newest = max((tuple(map(int, version)) for version in versions), default=(0, 0))
        if newest > NEWEST_GLIBC:
            raise SystemExit(f"{path} needs glibc {newest[0]}.{newest[1]}, which is too new")


def _is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
