"""Other people's processes, read from outside. Nothing here signals, traces or changes one."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.program import CONTAINER, SERVICE, Program, library_of
from ovdiag.system import rights
from ovdiag.system.box.conditions import conditions_of
from ovdiag.system.box.tree import Tree
from ovdiag.system.facts import read_text

# Its soname is the year, minor and patch run together: 2460 is 2024.6.0. Packages spell it out.
_RUNTIME = re.compile(
    r"[\\/](?:lib)?openvino\.(?:dll|so(?:\.(?:(20\d\d\.\d+\.\d+)|(\d\d)(\d)(\d)|\S+))?)(?!\S)", re.I
)
_PLUGIN = re.compile(r"openvino_(?:intel_|arm_)?(\w+?)_plugin\.(?:so|dll)", re.I)
_PYTHON = re.compile(r"python[\d.]*[tw]?(\.exe)?", re.I)
_CONTAINER = re.compile(
    r"(?:docker|libpod|containerd|crio|kubepods|lxc)\S*?([0-9a-f]{12})[0-9a-f]{52}"
)
_SERVICE = re.compile(r"([^/\s]+)\.service$", re.M)
_MOST_NAMED = 5
_GPU_FILES = ("/dev/dri/", "/dev/nvidia", "/dev/dxg")


def find(pid: int) -> psutil.Process:
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            raise BadInputError(f"Process {pid} has ended.")
        _mapped_files(process)
    except (psutil.AccessDenied, PermissionError):
        raise MeasureError(
            f"Process {pid} may not be read by this user. It needs its owner's rights, or root's."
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
            program = _with_runtime(identify(process), _mapped_files(process))
        except (psutil.AccessDenied, PermissionError):
            unreadable += 1
        except (psutil.Error, OSError):
            continue
        else:
            if program.openvino is not None and process.pid not in ours:
                found.append(program)
    return found, unreadable


def held_to_fewer_cores() -> str:
    """Lists the programs with OpenVINO that may not use every core, as "name (cores)"."""
    found = []
    for program in with_openvino()[0] if psutil.LINUX else ():
        with suppress(psutil.Error, OSError):
            threads = psutil.Process(program.pid).threads()
            allowed = {core for each in threads for core in os.sched_getaffinity(each.id)}
            if len(allowed) < (os.cpu_count() or 0):
                found.append(f"{program.script or program.name} ({len(allowed)})")
    return ", ".join(dict.fromkeys(found[:_MOST_NAMED]))


def identify(process: psutil.Process) -> Program:
    name, script = process.name(), None
    if is_python(name):
        with suppress(psutil.Error, OSError):
            script = script_of(process.cmdline())
    runs_as, unit = _how_it_runs(process.pid)
    return Program(process.pid, name, script=script, runs_as=runs_as, unit=unit)


def _how_it_runs(pid: int) -> tuple[str | None, str]:
    """Returns whether it is a container or a service, seen from ovdiag, and which one."""
    groups = read_text(f"/proc/{pid}/cgroup")
    groups = "" if groups == read_text("/proc/self/cgroup") else groups
    container = _CONTAINER.search(groups)
    # A process in an inner namespace has a number in each.
    if container or re.search(r"(?m)^NSpid:\s+\d+\s+\d", read_text(f"/proc/{pid}/status")):
        return CONTAINER, container[1] if container else ""
    service = _SERVICE.search(groups)
    return (SERVICE, service[1]) if service else (None, "")


def has_openvino(process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        return "/libopenvino" in _mapped_files(process)
    return False


def is_python(name: str) -> bool:
    return bool(_PYTHON.fullmatch(name))


def python_of(process: psutil.Process) -> str | None:
    """Returns the Python that runs it, by the path that keeps its virtual environment."""
    with suppress(psutil.Error, OSError, IndexError):
        if is_python(Path(process.exe()).name):
            named = process.cmdline()[0]
            if os.sep in named:
                return str(Path(process.cwd(), named))
            return shutil.which(named, path=process.environ().get("PATH")) or process.exe()
    return None


def script_of(words: list[str]) -> str | None:
    """Reads a Python's command line no further than its script, since secrets may follow."""
    rest = iter(words[1:])
    for word in rest:
        if not word.startswith("-"):
            return Path(word).name or None
        # Options may be run together, as in -um. These four take a value.
        if option := re.fullmatch(r"-[a-zA-Z]*?([cmWX])(.*)", word, re.S):
            value = "" if option[1] == "c" else option[2] or next(rest, "")
            if option[1] in "cm":
                return value or None
        elif word == "-":
            break
    return None


def family_of(process: psutil.Process) -> list[psutil.Process]:
    """ovdiag itself is among the children of the shell that started it."""
    with suppress(psutil.Error):
        return [process, *(c for c in process.children(recursive=True) if c.pid != os.getpid())]
    return [process]


def describe(program: Program, family: Iterable[psutil.Process]) -> Program:
    """Adds to what is known: a plugin that was seen once has been loaded."""
    for process in family:
        with suppress(psutil.Error, OSError):
            program = _with_runtime(program, mapped := _mapped_files(process))
            if program.conditions is None and program.openvino is not None:
                # What started it may be a launcher, which then sets them.
                program = replace(program, conditions=conditions_of(process, Tree()))
            if psutil.LINUX:
                # psutil lists only regular files.
                files = rights.read_links(f"/proc/{process.pid}/fd").values()
                names = set(re.findall(r"(?m)/([^/\n]+)$", mapped))
                libraries = {*program.libraries, *filter(None, map(library_of, names))}
                program = replace(
                    program,
                    libraries=tuple(sorted(libraries)),
                    gpu_open=program.gpu_open or any(f.startswith(_GPU_FILES) for f in files),
                    has_media_driver=program.has_media_driver or "_drv_video.so" in mapped,
                    npu_open=program.npu_open or any(f.startswith("/dev/accel/") for f in files),
                )
    return program


class Reading(NamedTuple):
    rss_bytes: int
    anonymous_bytes: int
    file_bytes: int
    threads: int


def overcounted_bytes(process: psutil.Process) -> int:
    """Forked processes each count the pages that they share. The kernel walks them all to say."""
    sizes = _numbers(f"/proc/{process.pid}/smaps_rollup")
    if "Pss_Anon" not in sizes:
        return 0
    status = _numbers(f"/proc/{process.pid}/status")
    counted = sizes["Anonymous"] + status.get("RssShmem", 0)
    return max(0, counted - sizes["Pss_Anon"] - sizes["Pss_Shmem"]) << 10


def memory_of(process: psutil.Process) -> Reading | None:
    """None once it has ended."""
    if not psutil.LINUX:
        with suppress(psutil.Error):
            info = process.memory_info()
            return Reading(info.rss, getattr(info, "private", info.rss), 0, process.num_threads())
        return None
    values = _numbers(f"/proc/{process.pid}/status")
    if "VmRSS" not in values:
        return None
    # Shared memory leaks as the heap does, and no file takes it back.
    anonymous = sum(values.get(key, 0) for key in ("RssAnon", "RssShmem", "VmSwap"))
    kibibytes = (values["VmRSS"], anonymous, values.get("RssFile", 0))
    rss, anonymous, file = (size << 10 for size in kibibytes)
    return Reading(rss, anonymous, file, values["Threads"])


def _numbers(path: str) -> dict[str, int]:
    with suppress(OSError):
        found = re.findall(r"^(\w+):\s+(\d+)", rights.read_text(path), re.M)
        return {key: int(text) for key, text in found}
    return {}


def _is_engine(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return Path(process.cmdline()[-1]).parts[-3:] == ("ovdiag", "engine", "__main__.py")
    return False


def _mapped_files(process: psutil.Process) -> str:
    if psutil.LINUX:
        # psutil reads smaps, for which the kernel walks every page while the program waits.
        return rights.read_text(f"/proc/{process.pid}/maps")
    return "\n".join(mapping.path for mapping in process.memory_maps())


def _with_runtime(program: Program, mapped: str) -> Program:
    lines = "\n".join({line for line in mapped.splitlines() if "openvino" in line.lower()})
    runtime = _RUNTIME.search(lines)
    if runtime is None:
        return program
    version = runtime[1] or (runtime[2] and f"20{runtime[2]}.{runtime[3]}.{runtime[4]}") or ""
    plugins = {*program.plugins, *(name.upper() for name in _PLUGIN.findall(lines))}
    return replace(program, openvino=program.openvino or version, plugins=tuple(sorted(plugins)))


def command_of(pid: int) -> tuple[list[str], str]:
    """Returns its words and its folder, where they can be read. They never go into a report."""
    process, words, folder = find(pid), [], ""
    with suppress(psutil.Error):
        words = process.cmdline()
        folder = process.cwd()
    return words, folder
