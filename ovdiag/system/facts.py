"""What the box is, as far as the operating system knows."""

import os
import platform
import re
import sys
from dataclasses import replace
from pathlib import Path

import psutil

from ovdiag.records.machine import Machine
from ovdiag.settings.variables import recorded
from ovdiag.system.box.conditions import conditions_of
from ovdiag.system.box.tree import Tree
from ovdiag.version import __version__


def read_text(path: Path | str) -> str:
    """A file of /proc or /sys, any of which may be missing or unreadable."""
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return ""


def host_facts() -> Machine:
    return Machine(
        cpu=_cpu_name(),
        cores=psutil.cpu_count(),
        memory_bytes=psutil.virtual_memory().total,
        architecture=platform.machine(),
        os=_os_name(),
        kernel=platform.version() if sys.platform == "win32" else platform.release(),
        python=platform.python_version(),
        ovdiag=__version__,
        conditions=replace(conditions_of(psutil.Process(), Tree()), variables=recorded(os.environ)),
    )


def _cpu_name() -> str:
    named = re.search(r"^model name\s*:\s*(.+)", read_text("/proc/cpuinfo"), re.MULTILINE)
    return named[1] if named else platform.processor()


def _os_name() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return f"{platform.system()} {platform.release()}"


def cameras(root: Path = Path("/sys/class/video4linux")) -> dict[str, str]:
    """By device file. A camera's further nodes carry only metadata."""
    nodes = (node for node in sorted(root.glob("video*")) if read_text(node / "index") in ("0", ""))
    return {f"/dev/{node.name}": read_text(node / "name") for node in nodes}
