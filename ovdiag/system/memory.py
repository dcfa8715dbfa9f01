"""Memory of a process and of the box."""

import re
from pathlib import Path

import psutil

from ovdiag.system.facts import read_text


def rss_bytes(pid: int) -> int | None:
    """On Windows it is the private bytes. The working set gets trimmed, which hides a leak."""
    try:
        used = psutil.Process(pid).memory_info()
        # On Windows the two are equal. Wine leaves the first unset.
        return min(getattr(used, "private", 0), used.vms) or used.rss or None
    except psutil.Error:
        return None


def peak_rss_bytes(pid: int) -> int | None:
    """The kernel's own high-water mark, which sees peaks between our samples."""
    mark = re.search(r"VmHWM:\s*(\d+) kB", read_text(f"/proc/{pid}/status"))
    if mark:
        return int(mark[1]) * 1024
    try:
        return getattr(psutil.Process(pid).memory_info(), "peak_pagefile", None) or None
    except psutil.Error:
        return None


def free_bytes(pid: int | str = "self") -> int:
    """What can be allocated without swapping, within a container's limit if there is one."""
    return min([psutil.virtual_memory().available, *_cgroup_headrooms(pid)])


def oom_kills() -> int:
    """How many processes the kernel has ended for lack of memory, since boot."""
    count = re.search(r"^oom_kill (\d+)", read_text("/proc/vmstat"), re.MULTILINE)
    return int(count[1]) if count else 0


def _cgroup_headrooms(pid: int | str) -> list[int]:
    root = Path("/sys/fs/cgroup")
    groups, places = read_text(f"/proc/{pid}/cgroup"), []
    for line, top, limit_file, used_key in (
        (r"^0::/(.*)", root, "memory.max", "anon|shmem"),
        (r"^\d+:memory:/(.*)", root / "memory", "memory.limit_in_bytes", "total_rss|total_shmem"),
    ):
        own = re.search(line, groups, re.MULTILINE)
        relative = Path(own[1] if own else "")
        places += [(top / part, limit_file, used_key) for part in (relative, *relative.parents)]
    headrooms = []
    for folder, limit_file, used_key in places:
        limit = read_text(folder / limit_file)
        # An integrated GPU's buffers count as shared memory.
        used = re.findall(
            rf"^(?:{used_key}) (\d+)", read_text(folder / "memory.stat"), re.MULTILINE
        )
        if limit.isdigit() and used:
            headrooms.append(max(0, int(limit) - sum(map(int, used))))
    return headrooms
