"""Everything that the files of a box say."""

import functools
import os
import re
import sys

import tomllib

from ovdiag.records.box import Box, DeviceTable
from ovdiag.records.codec import decode
from ovdiag.records.machine import Machine
from ovdiag.system.box import software
from ovdiag.system.box.cards import read_cards, user_ids
from ovdiag.system.box.conditions import cpu_quota
from ovdiag.system.box.tree import Tree
from ovdiag.system.folders import resource
from ovdiag.version import __version__

_INSTRUCTION_SETS = ("sse4_2", "avx", "avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16",
                     "avx512_fp16", "amx_int8", "amx_bf16")  # fmt: skip
_CPU_LINES = r"^(processor|model name|flags)\s*:.*"


@functools.cache
def device_table() -> DeviceTable:
    return decode(DeviceTable, tomllib.loads(resource("intel_devices.toml").read_text("utf-8")))


def survey(tree: Tree, live: bool) -> Box:
    flags = _field(tree.text("/proc/cpuinfo", _CPU_LINES), "flags").split()
    packages, user = software.read_packages(tree), user_ids(tree)
    groups = re.findall(
        r"^(\w+):[^:]*:(\d+)", tree.text("/etc/group", r"^(render|video):[^:]*:\d+"), re.MULTILINE
    )
    quota_cores, throttled_share = cpu_quota(tree)
    system, cards = _os_release(tree), read_cards(tree, device_table(), live)
    has_npu = any(card.kind == "NPU" for card in cards or ())
    return Box(
        live=live,
        instruction_sets=tuple(name for name in _INSTRUCTION_SETS if name in flags),
        container=_container(tree),
        virtual_machine=_virtual_machine(tree, flags),
        governor=tree.text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor") or None,
        cards=cards,
        has_dxg=tree.exists("/dev/dxg"),
        user_groups=user[1] if user else None,
        group_names={number: name for name, number in groups},
        has_loader=software.has_loader(tree, packages),
        icds=software.read_icds(tree, live),
        packages=packages,
        quota_cores=quota_cores,
        throttled_share=throttled_share,
        distributions=tuple(f"{system.get('ID', '')} {system.get('ID_LIKE', '')}".split()),
        distribution_version=system.get("VERSION_ID"),
        npu_libraries=software.npu_libraries(tree, live) if has_npu else None,
        npu_firmware=software.npu_firmware(tree) if has_npu else None,
    )


def machine_of(tree: Tree) -> Machine:
    cpu = tree.text("/proc/cpuinfo", _CPU_LINES)
    kib = re.search(r"\d{1,15}", tree.text("/proc/meminfo", r"^MemTotal:.*"))
    return Machine(
        cpu=_field(cpu, "model name"),
        cores=len(re.findall(r"^processor", cpu, re.MULTILINE)) or None,
        memory_bytes=int(kib[0]) * 1024 if kib else None,
        os=_os_release(tree).get("PRETTY_NAME", ""),
        kernel=kernel_release(tree),
        ovdiag=__version__,
    )


def usable_cores() -> float:
    """Those that this process may run on, or its quota if that is less."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(allowed, cpu_quota(Tree())[0] or allowed)


def has_video_engine() -> bool:
    return (
        sys.platform == "linux"
        and Box(cards=read_cards(Tree(), device_table(), True)).has_video_engine
    )


def has_cpu_quota() -> bool:
    return bool(cpu_quota(Tree())[0])


def _field(text: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)", text, re.MULTILINE)
    return found[1] if found else ""


def _os_release(tree: Tree) -> dict[str, str]:
    keys = r"^(PRETTY_NAME|ID|ID_LIKE|VERSION_ID)=.*"
    text = tree.text("/etc/os-release", keys) or tree.text("/usr/lib/os-release", keys)
    lines = (line.partition("=") for line in text.splitlines())
    return {key: value.strip("\"' ") for key, _, value in lines}


def kernel_release(tree: Tree) -> str:
    release = tree.text("/proc/sys/kernel/osrelease")
    return release or tree.text("/proc/version", r"^Linux version \S+").rpartition(" ")[2]


def _container(tree: Tree) -> str | None:
    if tree.exists("/.dockerenv"):
        return "Docker"
    if tree.exists("/run/.containerenv"):
        return "Podman"
    named = tree.text("/proc/1/cgroup", "docker|kubepods|libpod|lxc").partition("\n")[0]
    named = named or tree.text("/proc/self/cgroup", r"(?s).+").partition("kubepods")[1]
    kinds = {"docker": "Docker", "kubepods": "Kubernetes", "libpod": "Podman", "lxc": "LXC"}
    return kinds.get(named) or tree.text("/run/systemd/container") or None


def _virtual_machine(tree: Tree, flags: list[str]) -> str | None:
    if "microsoft" in kernel_release(tree).lower():
        return "WSL2"
    if "hypervisor" in flags:
        return tree.text("/sys/class/dmi/id/sys_vendor") or "an unnamed hypervisor"
    return None
