"""Memory of a process and of the box."""

import re
from pathlib import Path

import psutil

from ovdiag.system.facts import read_text


def rss_bytes(pid: int) -> int | None:
    try:
        return psutil.Process(pid).memory_info().rss or None
    except psutil.Error:
        return None


def peak_rss_bytes(pid: int) -> int | None:
    """The kernel's own high-water mark, which sees peaks between our samples."""
    mark = re.search(r"VmHWM:\s*(\d+) kB", read_text(f"/proc/{pid}/status"))
    if mark:
        return int(mark[1]) * 1024
    try:
        return getattr(psutil.Process(pid).memory_info(), "peak_wset", None)
    except psutil.Error:
        return None


def free_bytes() -> int:
    """What can be allocated without swapping, within a container's limit if there is one."""
    return min([psutil.virtual_memory().available, *_cgroup_headrooms()])


def oom_kills() -> int:
    """How many processes the kernel has ended for lack of memory, since boot."""
    count = re.search(r"^oom_kill (\d+)", read_text("/proc/vmstat"), re.MULTILINE)
    return int(count[1]) if count else 0


def _cgroup_headrooms() -> list[int]:
    root = Path("/sys/fs/cgroup")
    own = re.search(r"^0::/(.*)", read_text("/proc/self/cgroup"), re.MULTILINE)
    relative = Path(own[1] if own else "")
    places = [(root / part, "memory.max", "anon") for part in (relative, *relative.parents)]
    places.append((root / "memory", "memory.limit_in_bytes", "total_rss"))
    headrooms = []
    for folder, limit_file, used_key in places:
        limit = read_text(folder / limit_file)
        used = re.search(rf"^{used_key} (\d+)", read_text(folder / "memory.stat"), re.MULTILINE)
        if limit.isdigit() and used:
            headrooms.append(max(0, int(limit) - int(used[1])))
    return headrooms
