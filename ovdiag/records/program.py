"""Someone else's running program, as seen from outside."""

import functools
from collections.abc import Collection
from dataclasses import dataclass

from ovdiag.records.conditions import Conditions
from ovdiag.records.traced_model import ONNX_RUNTIME, OPENCV

PROGRAM_CHECKS = (
    "app-memory", "app-device", "app-affinity", "app-compile", "app-requests", "app-outside",
    "app-config", "app-slowed", "app-fallback", "app-video", "app-fix", "app-generation",
)  # fmt: skip
OPENMP, OPENBLAS, TORCH = "openmp", "openblas", "torch"
# Libraries that may run a model, or spin beside one, with how their files' names begin.
LIBRARIES = {
    ONNX_RUNTIME: ("libonnxruntime", "onnxruntime_pybind"),
    OPENCV: ("libopencv_dnn",),
    TORCH: ("libtorch_cpu",),
    OPENMP: ("libgomp", "libiomp", "libomp"),
    OPENBLAS: ("libopenblas", "libscipy_openblas"),
}
CONTAINER, SERVICE = "container", "service"


@functools.lru_cache(1000)
def library_of(file_name: str) -> str | None:
    return next((name for name, starts in LIBRARIES.items() if file_name.startswith(starts)), None)


@dataclass(frozen=True)
class BusyThread:
    """Its figures are means over the last seconds in which the program worked."""

    pid: int
    id: int
    name: str
    cores: float
    # The share of the time that it was ready to run, and had no core.
    waiting_share: float | None
    # The cores that it may run on.
    allowed: tuple[int, ...]


@dataclass(frozen=True)
class Program:
    """Its children count as part of it. Its arguments are never kept: they may hold secrets."""

    pid: int
    name: str
    processes: int = 1
    # None when it has no OpenVINO mapped, and empty when the library's name shows no version.
    openvino: str | None = None
    plugins: tuple[str, ...] = ()
    # Whether it holds a GPU's device file open. None where the system does not tell.
    gpu_open: bool | None = None
    npu_open: bool | None = None
    # Whether it has loaded a VA-API driver, without which it cannot decode on an Intel GPU.
    has_media_driver: bool | None = None
    # What it may still allocate, within its container's limit.
    free_bytes: int | None = None
    # It ended while it was watched.
    ended: bool = False
    # The script or module that a Python runs.
    script: str | None = None
    # The busiest first. None where the system does not tell.
    threads: tuple[BusyThread, ...] | None = None
    # The box's logical cores, and how many of them any of its threads may use.
    box_cores: int | None = None
    allowed_cores: int | None = None
    # Those of `LIBRARIES` that it has loaded.
    libraries: tuple[str, ...] = ()
    # CONTAINER or SERVICE, with the start of the container's id or the name of the systemd unit.
    runs_as: str | None = None
    unit: str = ""
    conditions: Conditions | None = None


def busy_helper(
    program: Program, callers: Collection[int], inside_share: float
) -> BusyThread | None:
    """Returns a thread that is always busy without calling OpenVINO, such as a decoder's.

    OpenVINO's own threads are busy for little longer than its inferences last.
    """
    least_cores = max(0.75, inside_share + min(0.25, (1 - inside_share) / 2))
    helpers = (thread for thread in program.threads or () if thread.id not in callers)
    return next((t for t in helpers if t.cores + (t.waiting_share or 0) >= least_cores), None)
