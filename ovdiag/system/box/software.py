"""The OpenCL loader, its ICD files, and the installed packages."""

import importlib.util
import os
import posixpath
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from ovdiag.records.box import NPU_LIBRARIES, Icd
from ovdiag.system.box.tree import Tree

_TRY_LOADING = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
_LOAD_S = 5
_VENDORS = "/etc/OpenCL/vendors"
_LIBRARY_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib")
# Year, week and build: 22.43.24595, or 24.35.030872.
_VERSION = rb"[12]\d\.[0-5]\d\.\d{5,6}(?:\.\d{1,3})?"
_PACKAGE = (
    r"^Package: (intel-opencl\S*|intel-level-zero\S*|libze-intel\S*|intel-\S*-npu"
    r"|ocl-icd-libopencl1)\n(.+\n?)*"
)


def read_packages(tree: Tree) -> dict[str, str] | None:
    if not tree.exists("/var/lib/dpkg/status"):
        return None
    found = {}
    for stanza in re.split(
        r"^(?=Package: )", tree.text("/var/lib/dpkg/status", _PACKAGE), flags=re.MULTILINE
    ):
        fields = dict(re.findall(r"^(\w+): (.*)", stanza, re.MULTILINE))
        # A removed package stays listed while its configuration files do.
        if "Version" in fields and fields.get("Status", " installed").endswith(" installed"):
            found[fields["Package"]] = fields["Version"]
    return found


def has_loader(tree: Tree, packages: dict[str, str] | None) -> bool | None:
    """For a copy. On a live box, OpenVINO's own attempt to load it decides."""
    if any(tree.exists(f"{folder}/libOpenCL.so.1") for folder in _LIBRARY_FOLDERS):
        return True
    if packages and "ocl-icd-libopencl1" in packages:
        return True
    # Intel's packages depend on the loader, so a list that has them without it is an excerpt.
    return False if tree.exists(_LIBRARY_FOLDERS[0]) and not packages else None


def npu_libraries(tree: Tree, live: bool) -> tuple[str, ...] | None:
    """On a live box, the system's loader has more places to look than we know."""
    if not (live or any(map(tree.exists, _LIBRARY_FOLDERS))):
        return None
    return tuple(
        name
        for name in NPU_LIBRARIES
        if _exists(tree, name, live)
        or (live and (_is_in_openvino(name) or not (load_error(name) or "").startswith(name)))
    )


def _is_in_openvino(library: str) -> bool:
    """Says whether it lies beside OpenVINO's plugins, where the NPU plugin looks for a compiler."""
    package = importlib.util.find_spec("openvino")
    return bool(
        package
        and package.origin
        and Path(package.origin).with_name("libs").joinpath(library).exists()
    )


def npu_firmware(tree: Tree) -> tuple[str, ...] | None:
    if not tree.exists("/lib/firmware"):
        return None
    folders = ("/lib/firmware/updates/intel/vpu", "/lib/firmware/intel/vpu", "/lib/firmware")
    return tuple(posixpath.basename(path) for each in folders for path in tree.glob(each, "vpu_*"))


def read_icds(tree: Tree, live: bool) -> tuple[Icd, ...] | None:
    if not live and not tree.exists("/etc"):
        return None
    variables = os.environ if live else {}
    place = variables.get("OCL_ICD_VENDORS") or variables.get("OPENCL_VENDOR_PATH") or _VENDORS
    if place.endswith(".icd"):
        files = [place if "/" in place else f"{_VENDORS}/{place}"]
    else:
        files = tree.glob(place, "*.icd")
    named = [(file, tree.text(file).partition("\n")[0].strip()) for file in files]
    if ".so" in place:
        named.append(("OCL_ICD_VENDORS", place))
    named += [
        ("OCL_ICD_FILENAMES", n) for n in variables.get("OCL_ICD_FILENAMES", "").split(":") if n
    ]
    icds = (Icd(file, library, _exists(tree, library, live)) for file, library in named)
    return tuple(replace(icd, version=_runtime_version(tree, icd)) for icd in icds)


def _runtime_version(tree: Tree, icd: Icd) -> str | None:
    """OpenCL tells the version only of a runtime that has a device, so the file is searched."""
    if not icd.is_intel_runtime:
        return None
    places = (posixpath.join(folder, icd.library) for folder in _LIBRARY_FOLDERS)
    library = next(filter(tree.exists, places), None)
    return tree.string_in(library, _VERSION) if library else None


def load_error(library: str) -> str | None:
    """Why a library does not load, tried in a process of its own. None also if we cannot tell."""
    command = [sys.executable, "-I", "-S", "-B", "-c", _TRY_LOADING, library]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_LOAD_S)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    failed = re.search(r"^OSError: (.*)", done.stderr.decode(errors="replace"), re.MULTILINE)
    return f"{failed[1]}." if failed else None


def _exists(tree: Tree, library: str, live: bool) -> bool | None:
    if not library:
        return False
    if not library.startswith("/"):
        # The system's loader has more places to look than we know.
        return any(tree.exists(f"{folder}/{library}") for folder in _LIBRARY_FOLDERS) or None
    top = "/" + library.split("/")[1]
    return tree.exists(library) if live or tree.exists(top) else None
