"""Reads what sets a process's speed: its cores, its quota, the power settings and its variables."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

import psutil

from ovdiag.records.conditions import Conditions
from ovdiag.settings.variables import recorded
from ovdiag.system.box.sysfs import pci_devices
from ovdiag.system.box.tree import Tree

_CPU = "/sys/devices/system/cpu"


def conditions_of(process: psutil.Process, tree: Tree) -> Conditions:
    allowed, variables = list[int](), None
    with suppress(psutil.Error, OSError):
        allowed = process.cpu_affinity() or []
        variables = recorded(process.environ())
    clock = f"{_CPU}/cpu{min(allowed, default=0)}/cpufreq"
    efficient = _numbers_in(tree.text("/sys/devices/cpu_atom/cpus"))
    most_khz = tree.number(f"{clock}/scaling_max_freq")
    limit_uw = tree.number("/sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw")
    gpus = (each for each in pci_devices(tree) if each.is_display)
    microcode = tree.text("/proc/cpuinfo", r"^microcode\s*:.*").partition("\n")[0]
    return Conditions(
        allowed_cores=len(allowed) or None,
        efficient_cores=len(efficient & {*allowed}) if efficient else None,
        quota_cores=cpu_quota(tree, process.pid)[0],
        governor=tree.text(f"{clock}/scaling_governor") or None,
        energy_preference=tree.text(f"{clock}/energy_performance_preference") or None,
        most_mhz=most_khz and most_khz // 1000,
        has_turbo=_has_turbo(tree),
        power_limit_w=limit_uw and limit_uw / 1e6,
        gpu_most_mhz=next(filter(None, (gpu.clock_mhz("ceiling") for gpu in gpus)), None),
        microcode=microcode.partition(":")[2].strip() or None,
        bios=tree.text("/sys/class/dmi/id/bios_version") or None,
        variables=variables,
    )


def _numbers_in(cores: str) -> set[int]:
    """Takes a list such as "4-7,12"."""
    spans = re.findall(r"(\d{1,4})(?:-(\d{1,4}))?", cores)
    return {core for first, last in spans for core in range(int(first), int(last or first) + 1)}


def _has_turbo(tree: Tree) -> bool | None:
    if (is_off := tree.number(f"{_CPU}/intel_pstate/no_turbo")) is not None:
        return not is_off
    is_on = tree.number(f"{_CPU}/cpufreq/boost")
    return None if is_on is None else bool(is_on)


def cpu_quota(tree: Tree, process: int | str = "self") -> tuple[float | None, float | None]:
    """Returns the tightest quota on its cgroup or any above, and how often it was hit."""
    if not tree.exists("/sys/fs/cgroup"):
        return None, None
    folders = ["/sys/fs/cgroup", "/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct"]
    for controllers, path in re.findall(
        r"^\d+:([^:]*):(/.*)", tree.text(f"/proc/{process}/cgroup"), re.MULTILINE
    ):
        if not controllers or "cpu" in controllers.split(","):
            own = PurePosixPath(path)
            folders += [f"/sys/fs/cgroup/{controllers}{each}" for each in (own, *own.parents)]
    quotas = [(cores, folder) for folder in folders if (cores := _quota_cores(tree, folder))]
    if not quotas:
        return 0.0, None
    cores, folder = min(quotas)
    counts = dict(
        re.findall(r"^(nr_\w+) (\d{1,20})", tree.text(f"{folder}/cpu.stat"), re.MULTILINE)
    )
    periods = int(counts.get("nr_periods", 0))
    return cores, int(counts.get("nr_throttled", 0)) / periods if periods else None


def _quota_cores(tree: Tree, folder: str) -> float | None:
    v1 = " ".join(tree.text(f"{folder}/cpu.cfs_{name}_us") for name in ("quota", "period"))
    both = re.fullmatch(r"(\d{1,15}) ([1-9]\d{0,15})", tree.text(f"{folder}/cpu.max") or v1)
    return int(both[1]) / int(both[2]) if both else None
