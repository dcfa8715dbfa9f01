"""Other people's processes, read from outside. Nothing here signals, traces or changes one."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from ovdiag.records.errors import BadInputError, MeasureError
from ovdiag.records.program import Program
from ovdiag.records.run import Usage
from ovdiag.system.facts import read_text

# Its soname is the year, minor and patch run together: 2460 is 2024.6.0. Packages spell it out.
_RUNTIME = re.compile(
    r"[\\/](?:lib)?openvino\.(?:dll|so(?:\.(?:(20\d\d\.\d+\.\d+)|(\d\d)(\d)(\d)|\S+))?)(?!\S)", re.I
)
_PLUGIN = re.compile(r"openvino_(?:intel_|arm_)?(\w+?)_plugin\.(?:so|dll)", re.I)
_GPU_FILES = ("/dev/dri/", "/dev/nvidia", "/dev/dxg")


def find(pid: int) -> psutil.Process:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            raise BadInputError(f"Process {pid} has ended.")
        _mapped_files(process)
    except (psutil.AccessDenied, PermissionError):
        raise MeasureError(
            f"Process {pid} may not be read by this user. Run ovdiag as its owner, or with sudo."
        ) from None
    except (psutil.Error, OSError, OverflowError):
        raise BadInputError(f"There is no process {pid}.") from None
    return process


def with_openvino() -> tuple[list[Program], int]:
    """Also how many processes may not be read. ovdiag's own are left out."""
    own = psutil.Process()
    ours = {own.pid, *(child.pid for child in own.children() if _is_engine(child))}
    found, unreadable = [], 0
    for process in psutil.process_iter():
        try:
            program = _with_runtime(Program(process.pid, process.name()), _mapped_files(process))
        except (psutil.AccessDenied, PermissionError):
            unreadable += 1
        except (psutil.Error, OSError):
            continue
        else:
            found += [program] * (program.openvino is not None and process.pid not in ours)
    return found, unreadable


def family_of(process: psutil.Process) -> list[psutil.Process]:
    """ovdiag itself is among the children of the shell that started it."""
    with suppress(psutil.Error):
        return [process, *(c for c in process.children(recursive=True) if c.pid != os.getpid())]
    return [process]


def describe(program: Program, family: Iterable[psutil.Process]) -> Program:
    """Adds to what is known: a plugin that was seen once has been loaded."""
    for process in family:
        with suppress(psutil.Error, OSError):
            program = _with_runtime(program, _mapped_files(process))
            if psutil.LINUX:
                program = replace(program, gpu_open=program.gpu_open or _has_gpu_open(process.pid))
    return program


def memory_of(family: Iterable[psutil.Process]) -> tuple[int, Usage] | None:
    """RSS and its parts. None once every process is gone."""
    readings = [reading for process in family if (reading := _memory(process))]
    if not readings:
        return None
    rss, anonymous, file, threads = map(sum, zip(*readings, strict=True))
    return rss, Usage(anonymous, anonymous, file or None, threads)


def _memory(process: psutil.Process) -> tuple[int, int, int, int] | None:
    if not psutil.LINUX:
        with suppress(psutil.Error):
            info = process.memory_info()
            return info.rss, getattr(info, "private", info.rss), 0, process.num_threads()
        return None
    status = read_text(f"/proc/{process.pid}/status")
    values = {key: int(number) for key, number in re.findall(r"^(\w+):\s+(\d+)", status, re.M)}
    if "VmRSS" not in values:
        return None
    # Shared memory leaks as the heap does, and no file takes it back.
    anonymous = sum(values.get(key, 0) for key in ("RssAnon", "RssShmem", "VmSwap"))
    return values["VmRSS"] << 10, anonymous << 10, values.get("RssFile", 0) << 10, values["Threads"]


def _is_engine(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return Path(process.cmdline()[-1]).parts[-3:] == ("ovdiag", "engine", "__main__.py")
    return False


def _mapped_files(process: psutil.Process) -> str:
    if psutil.LINUX:
        # psutil reads smaps, for which the kernel walks every page while the program waits.
        return Path(f"/proc/{process.pid}/maps").read_text(errors="replace")
    return "\n".join(mapping.path for mapping in process.memory_maps())


def _with_runtime(program: Program, mapped: str) -> Program:
    lines = "\n".join({line for line in mapped.splitlines() if "openvino" in line.lower()})
    runtime = _RUNTIME.search(lines)
    if runtime is None:
        return program
    version = runtime[1] or (runtime[2] and f"20{runtime[2]}.{runtime[3]}.{runtime[4]}") or ""
    plugins = {*program.plugins, *(name.upper() for name in _PLUGIN.findall(lines))}
    return replace(program, openvino=program.openvino or version, plugins=tuple(sorted(plugins)))


def _has_gpu_open(pid: int) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            if str(descriptor.readlink()).startswith(_GPU_FILES):
                return True
    return False
