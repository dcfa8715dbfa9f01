"""Someone else's running program, as seen from outside."""

from dataclasses import dataclass

PROGRAM_CHECKS = ("app-memory", "app-device")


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
