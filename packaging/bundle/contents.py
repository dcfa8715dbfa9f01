"""What goes into a bundle on either system: Python's library, the wheels, and their licences."""

import functools
import json
import shutil
from pathlib import Path

from workshop import BUILD, ROOT, conda_environment, fresh, needed_libraries, remove, run

# Qt needs these, and few systems have them all. No GPU driver uses them.
XCB_PACKAGES = ("xcb-util", "xcb-util-cursor", "xcb-util-image", "xcb-util-keysyms",
                "xcb-util-renderutil", "xcb-util-wm")  # fmt: skip
_DECODERS = ("dav1d", "libvpl")
_UNUSED_STANDARD_LIBRARY = (
    "site-packages", "test", "idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3",
    "distutils",
    "pydoc_data", "venv", "sqlite3", "curses", "config-*", "__pycache__",
)  # fmt: skip
# With no TLS in it, a bundle could not reach an analytics service if it tried.
UNUSED_EXTENSIONS = ("_ssl*", "_hashlib*", "_sqlite3*", "_tkinter*", "_curses*", "readline*",
                     "_crypt*", "nis*", "_uuid*", "_test*", "xx*", "*.pdb")  # fmt: skip
# pyqtgraph imports the last four.
_QT_MODULES = ("QtCore", "QtGui", "QtWidgets", "QtSvg", "QtOpenGL", "QtOpenGLWidgets", "QtTest")
_QT_PLUGINS = (
    "platforms/*qxcb*", "platforms/*qwayland*", "platforms/qwindows*", "platforms/*qoffscreen*",
    "wayland-shell-integration/*xdg-shell*", "wayland-decoration-client/*", "iconengines/*",
    "imageformats/*qsvg*", "platformthemes/*xdgdesktopportal*", "platforminputcontexts/*compose*",
    "platforminputcontexts/*ibus*",
)  # fmt: skip


def linux_environment() -> Path:
    # ICU and the decoders come inside wheels without their licences, which these packages have.
    return conda_environment("linux-64", *XCB_PACKAGES, "icu", *_DECODERS, "pip")


def copy_standard_library(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*_UNUSED_STANDARD_LIBRARY))


def install_wheels(site: Path, *platforms: str) -> None:
    _pip(
        "install", "--target", site, "--no-compile", "--only-binary=:all:",
        *(f"--platform={platform}" for platform in platforms),
        "--constraint", ROOT / "packaging/requirements.lock", f"{_own_wheel()}[video,int8]",
    )  # fmt: skip
    if platforms == ("win_amd64",):
        # pip judges the markers by the system that it runs on.
        remove(site, "ovdiag/resources/probe", "elftools", "pyelftools*", "py_spy*")
    else:
        shutil.move(site / "bin/py-spy", site.parents[2] / "bin")
        if missing := list(site.glob("ovdiag/resources/probe/*/missing.txt")):
            raise SystemExit(f"The probe was not built: {missing[0].read_text()}")
    remove(
        site, "bin", "openvino_telemetry*", "openvino/tools", "openvino/include", "openvino/cmake",
        "numpy/**/tests", "numpy/_core/include", "pyqtgraph/examples",
        # Parts of rich that ovdiag does not use need these, and each file slows the unpacking.
        "pygments*", "markdown_it*", "mdurl*",
        # NNCF brings these, and needs them only for PyTorch.
        "ninja*", "nncf/torch", "nncf/onnx",
        # tokenizers brings these, and needs them only to download.
        "huggingface_hub*", "hf_xet*", "httpx*", "httpcore*", "h11*", "anyio*", "idna*", "fsspec*",
        "filelock*", "truststore*", "tqdm*", "yaml", "_yaml", "pyyaml*", "click*",
        "scipy/**/tests", "sklearn/**/tests", "networkx/**/tests", "joblib/test",
        "*.dist-info/direct_url.json", "*.dist-info/RECORD", "**/*.pyi", "**/*.lib",
    )  # fmt: skip
    _trim_qt(site / "PySide6")


def precompile(library: Path) -> None:
    """A bundle may be read-only, and archives do not keep times exactly."""
    python = linux_environment() / "bin/python"
    unchecked = ("--invalidation-mode", "unchecked-hash")
    run(python, "-m", "compileall", "-qf", "-j0", *unchecked, "-s", library, library)


def collect_licences(
    target: Path, site: Path, environment: Path, packages: tuple[str, ...]
) -> None:
    for package in packages:
        _copy_conda_licences(environment, package, target / package)
    for package in _DECODERS:
        _copy_conda_licences(linux_environment(), package, target / package)
    for record in site.glob("*.dist-info"):
        name = record.name.partition("-")[0]
        texts = [path for path in record.rglob("*") if _is_licence(path, record)]
        if name.lower().startswith(("pyside6", "shiboken6")):
            texts += [Path("/usr/share/common-licenses", text) for text in ("LGPL-3", "GPL-3")]
            texts += record.glob("sboms/*")
        if not texts and name != "ovdiag":
            raise SystemExit(f"{record.name} brings no licence text")
        for text in texts:
            inside = text.relative_to(record) if text.is_relative_to(record) else Path(text.name)
            (target / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, target / name / "-".join(inside.parts).removeprefix("licenses-"))


def _is_licence(path: Path, record: Path) -> bool:
    return path.is_file() and str(path.relative_to(record)).lower().startswith(("licen", "copying"))


def _copy_conda_licences(environment: Path, package: str, target: Path) -> None:
    records = (json.loads(path.read_bytes()) for path in environment.glob("conda-meta/*.json"))
    (record,) = (record for record in records if record["name"] == package)
    shutil.copytree(Path(record["extracted_package_dir"], "info/licenses"), target)


def _pip(*arguments: object) -> None:
    """Run by the bundle's Python version, so that the lock file's markers pick the right pins."""
    run(linux_environment() / "bin/python", "-m", "pip", *arguments)


@functools.cache
def _own_wheel() -> Path:
    folder = fresh(BUILD / "wheel")
    _pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def _trim_qt(qt: Path) -> None:
    """Keeps the modules and plugins in use, and whatever they link to."""
    files = [path for path in qt.rglob("*") if path.is_file()]
    libraries = {path.name.lower(): path for path in files}
    waiting = [path for path in qt.glob("Qt*.*") if path.name.partition(".")[0] in _QT_MODULES]
    waiting += [path for plugin in _QT_PLUGINS for path in qt.glob(f"**/plugins/{plugin}")]
    kept = {*qt.glob("*.py"), *qt.glob("support/**/*.py")}
    while waiting:
        binary = waiting.pop()
        if binary not in kept:
            kept.add(binary)
            waiting += filter(None, (libraries.get(n.lower()) for n in needed_libraries(binary)))
    for path in set(files) - kept:
        path.unlink()
    for folder in sorted((path for path in qt.rglob("*") if path.is_dir()), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
