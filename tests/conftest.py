"""Every test gets its own home folders and no GPU, unless it asks for the software one."""

import os
import subprocess
import threading
from pathlib import Path

import platformdirs
import psutil
import pytest
from hypothesis import settings

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
# numpy's thread pool spins in every process that a test starts.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Hundreds of engines start here, and each would compile ovdiag's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
if os.name == "posix" and not os.environ.get("DISPLAY"):
    # Lets Qt start, so that tests that need a display can skip.
    os.environ["QT_QPA_PLATFORM"] = "offscreen"

from ovdiag.features.diagnose import job as diagnose
from ovdiag.measuring import trials
from ovdiag.runner import catalog, child
from tests.optimizing import script_the_clock
from tests.support import require

# Before any test moves the home: the drivers are large, and packaging/setup has put them here.
os.environ.setdefault("NULLGPU_CACHE", str(platformdirs.user_cache_path() / "nullgpu"))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "qtbot" in item.fixturenames:
            # Windows share one display, with its focus and its clipboard.
            item.add_marker(pytest.mark.xdist_group("display"))
        if {"open_window", "gpu", "intel", "media", "traced", "built"} & set(item.fixturenames):
            item.add_marker("engine")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """One for all of pytest-xdist's workers, so that each kernel is built once."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, shared_cache, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name, value in {
        "HOME": folder,
        "USERPROFILE": folder,
        "XDG_CONFIG_HOME": folder / "config",
        "XDG_DATA_HOME": folder / "data",
        "XDG_CACHE_HOME": shared_cache,
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": folder / "local",
        "OCL_ICD_VENDORS": tmp_path_factory.mktemp("no-drivers"),
    }.items():
        monkeypatch.setenv(name, str(value))
    yield folder
    left = psutil.Process().children(recursive=True)
    commands = [process.cmdline() for process in left]
    for process in left:
        process.kill()
    assert not commands, "the test left processes behind"


_ANSWERS = {}


@pytest.fixture(autouse=True)
def list_devices_once(monkeypatch):
    """Nearly every job lists the devices in an engine of its own, and gets the same answer."""
    ask, open_link = catalog.list_devices, child.open_link

    def remembered(settings, cancel, cpu_only=False, environment=None):
        drivers = Path(os.environ["OCL_ICD_VENDORS"])
        has_none = drivers.is_dir() and not any(drivers.iterdir())
        is_odd = settings.python or settings.in_process or cpu_only or environment
        if is_odd or child.open_link != open_link or not (has_none or "softgpu" in str(drivers)):
            return ask(settings, cancel, cpu_only, environment)
        key = (has_none, os.environ.get("PYTHONPATH"), os.environ.get("LD_PRELOAD"))
        if key not in _ANSWERS:
            _ANSWERS[key] = ask(settings, cancel)
        return _ANSWERS[key]

    monkeypatch.setattr(catalog, "list_devices", remembered)


@pytest.fixture
def no_spare_time(monkeypatch):
    """A near tie would take all of a generous budget, where a test asks for no verdict on it."""
    monkeypatch.setattr(diagnose, "_SPARE_SHARE", 0)
    monkeypatch.setattr(trials, "_PATIENCE_S", 0)


@pytest.fixture(scope="session")
def softgpu_variables(shared_cache):
    require(os.name == "posix", "the software GPU needs Linux")
    before = {"PATH": os.environ["PATH"], "SOFTGPU_CACHE": str(shared_cache / "softgpu")}
    script = Path(__file__).parent / "softgpu" / "softgpu"
    # The driver's cache spares each test the same kernel builds.
    done = subprocess.run(
        [script, "env", "-0"],
        env=before | {"POCL_KERNEL_CACHE": "1"},
        capture_output=True,
        text=True,
    )
    require(done.returncode == 0, done.stderr)
    pairs = (entry.split("=", 1) for entry in done.stdout.split("\0") if entry)
    return {name: value for name, value in pairs if name.startswith(("OCL", "OPENCL", "POCL"))}


@pytest.fixture
def gpu(softgpu_variables, home, monkeypatch):
    """Engines started by this test see OpenVINO's real GPU plugin on a software device."""
    for name, value in softgpu_variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def cancel():
    return threading.Event()


@pytest.fixture
def all_faster(monkeypatch):
    script_the_clock(monkeypatch)
