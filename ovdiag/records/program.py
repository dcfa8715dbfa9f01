"""Someone else's running program, as seen from outside."""

from dataclasses import dataclass

PROGRAM_CHECKS = (
    "app-memory", "app-device", "app-affinity", "app-compile", "app-requests", "app-outside",
    "app-config",
)  # fmt: skip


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
    # What it may still allocate, within its container's limit.
    free_bytes: int | None = None
    # It ended while it was watched.
    ended: bool = False
    # The script or module that a Python runs.
    script: str | None = None
    # The busiest first. None where the system does not tell.
    threads: tuple[BusyThread, ...] | None = None
    # The box's logical cores.
    box_cores: int | None = None
