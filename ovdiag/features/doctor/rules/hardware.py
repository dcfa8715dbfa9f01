"""The kernel's side: driver, access, BAR, link, clock and quota."""

import shlex

from ovdiag.features.doctor.rules.findings import (
    fault,
    not_applicable,
    passed,
    unknown,
    without_cards,
)
from ovdiag.records.box import DENIED, MISSING, OPENS, Box, Card
from ovdiag.records.finding import NOTE, PROBLEM, WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.views.figures import percent, printable, size

_DRIVERS = {"GPU": ("i915", "xe"), "NPU": ("intel_vpu",)}
# Without Resizable BAR the window is 256 MiB; the smallest Intel card has 4 GiB.
_SMALL_BAR_BYTES = 2**30
# Four lanes carry 1080p f32 frames faster than these cards can infer on them.
_ENOUGH_LANES = 4


def gpu_driver(box: Box, machine: Machine) -> list[Finding]:
    if box.has_dxg:
        return [passed("gpu-driver", "Windows drives the GPU.", "WSL2 offers it as /dev/dxg.")]
    nothing = without_cards("gpu-driver", box, machine, box.intel_cards, "Intel GPU or NPU")
    return nothing or [_driver(card, machine) for card in box.intel_cards]


def _driver(card: Card, machine: Machine) -> Finding:
    drivers, where = _DRIVERS[card.kind], f"{card.name} at {card.address}"
    if card.driver in drivers:
        return passed(
            "gpu-driver",
            f"The {card.kind} has its kernel driver.",
            f"{card.driver} drives {where}.",
            card,
        )
    if card.driver:
        action = (
            f"It is reserved, usually for a virtual machine. Change its driver to {drivers[0]}."
        )
        texts = (
            f"The {card.kind} is held by {card.driver}.",
            f"{card.driver} drives {where}.",
            action,
        )
        return fault("gpu-driver", texts, "grep -r vfio /etc/modprobe.d /proc/cmdline", card=card)
    texts = (
        f"The {card.kind} has no kernel driver.",
        f"{where} has none, on kernel {machine.kernel or 'unknown'}.",
        "Load the driver. If that fails, remove nomodeset or a blacklist entry, or install a "
        "newer kernel.",
    )
    commands = (
        f"sudo modprobe -a {' '.join(drivers)}",
        f"grep -rE 'nomodeset|{'|'.join(drivers)}' /proc/cmdline /etc/modprobe.d",
    )
    return fault("gpu-driver", texts, *commands, card=card)


def gpu_access(box: Box, machine: Machine) -> list[Finding]:
    if box.has_dxg:
        return [
            passed("gpu-access", "The GPU's device file exists.", "WSL2 offers it as /dev/dxg.")
        ]
    if box.virtual_machine == "WSL2" and box.container:
        texts = (
            "The container has no /dev/dxg.",
            "WSL2 reaches the GPU only through it.",
            "Add these flags.",
        )
        return [fault("gpu-access", texts, "--device /dev/dxg --volume /usr/lib/wsl:/usr/lib/wsl")]
    nothing = without_cards("gpu-access", box, machine, box.intel_cards, "Intel GPU or NPU")
    return nothing or [_access(box, card) for card in box.intel_cards]


def _access(box: Box, card: Card) -> Finding:
    if card.driver not in _DRIVERS[card.kind]:
        return not_applicable("gpu-access", f"The {card.kind} has no driver of its own yet.", card)
    if card.access is None:
        return unknown("gpu-access", "The copied files lack /dev.", card)
    if card.access == MISSING:
        return _no_node(box, card)
    if card.access == DENIED:
        return _denied(box, card)
    if card.access == OPENS:
        return passed(
            "gpu-access", f"This user may open the {card.kind}.", f"{card.node} opens.", card
        )
    evidence = f"{card.node} exists. The copy does not say whether its user could open it."
    return passed("gpu-access", f"The {card.kind}'s device file is there.", evidence, card)


def _no_node(box: Box, card: Card) -> Finding:
    node = shlex.quote(card.node or "")
    folder = shlex.quote((card.node or "").rpartition("/")[0])
    evidence = f"{card.driver} drives {card.name}, but there is no {card.node}."
    flags = f'--device {folder} --group-add "$(stat -c %g {node})"'
    if box.container:
        action = "Start the container with these flags."
        texts = (
            f"The container was not given the {card.kind}.",
            f"{evidence} This is {box.container}.",
            action,
        )
        return fault("gpu-access", texts, flags, card=card)
    action = "Have udev make it again. If this is a container, start it with the flags below."
    texts = (f"The {card.kind} has no device file.", evidence, action)
    return fault("gpu-access", texts, "sudo udevadm trigger", flags, card=card)


def _denied(box: Box, card: Card) -> Finding:
    group, name = card.node_group, box.group_names.get(str(card.node_group))
    owner = f"{card.node} belongs to group {group}" + (f" ({name})" if name else "")
    title, node = f"This user may not open the {card.kind}.", shlex.quote(card.node or "")
    if box.container:
        if group in (box.user_groups or ()):
            texts = (
                title,
                f"{owner}, which this user is in, so the container forbids it.",
                "Pass it as a device, not a volume.",
            )
            return fault("gpu-access", texts, f"--device {node}", card=card)
        action = "Add the group by its number: names differ between the host and the container."
        texts = (title, f"{owner}, which this user is not in.", action)
        return fault("gpu-access", texts, f"--group-add {group}", card=card)
    if not group or group in (box.user_groups or ()):
        texts = (
            title,
            f"{owner}, and its permissions shut this user out.",
            "Give the file to the render group, and join that group.",
        )
        commands = (
            f"sudo chgrp render {node} && sudo chmod 660 {node}",
            'sudo usermod -aG render "$USER"',
        )
        return fault("gpu-access", texts, *commands, card=card)
    texts = (
        title,
        f"{owner}, which this session is not in.",
        "Join the group, then log out and in.",
    )
    return fault("gpu-access", texts, f'sudo usermod -aG {name or group} "$USER"', card=card)


def _discrete(box: Box) -> list[Card]:
    return [card for card in box.intel_gpus if card.is_discrete]


def rebar(box: Box, machine: Machine) -> list[Finding]:
    nothing = without_cards("rebar", box, machine, _discrete(box), "discrete Intel GPU")
    return nothing or [_rebar(box, card) for card in _discrete(box)]


def _rebar(box: Box, card: Card) -> Finding:
    if box.virtual_machine and card.discrete is None:
        return unknown("rebar", "A virtual machine hides whether this GPU is a card.", card)
    if card.bar2_bytes is None:
        return unknown("rebar", "The size of the card's BAR 2 cannot be read.", card)
    evidence = f"The CPU sees {size(card.bar2_bytes)} of the card's memory."
    if card.bar2_bytes >= _SMALL_BAR_BYTES:
        return passed("rebar", "Resizable BAR is on.", evidence, card)
    effect = "the runtime refuses the GPU" if card.driver == "xe" else "the GPU runs much slower"
    action = 'Turn on "Above 4G Decoding" and "Resizable BAR" in the BIOS.'
    if box.virtual_machine:
        action += " Do that on the host, and let the virtual machine map the whole BAR."
    return fault("rebar", (f"Resizable BAR is off, so {effect}.", evidence, action), card=card)


def pcie(box: Box, machine: Machine) -> list[Finding]:
    nothing = without_cards("pcie", box, machine, _discrete(box), "discrete Intel GPU")
    if not nothing and box.virtual_machine:
        return [not_applicable("pcie", "A virtual machine does not see the real link.")]
    return nothing or [_pcie(card) for card in _discrete(box)]


def _pcie(card: Card) -> Finding:
    link = card.link
    if link is None:
        reason = "The width of the card's PCIe slot cannot be read."
        return unknown("pcie", reason, card)
    # An idle link drops its speed, so only the width is judged.
    most_width, speed = link.most_width or link.width, link.most_speed or link.speed
    evidence = f"It uses {link.width} of {most_width} lanes, at up to {speed}."
    if link.width >= max(most_width, _ENOUGH_LANES):
        return passed("pcie", "The PCIe link has all its lanes.", evidence, card)
    action = "Move the card to the x16 slot nearest the CPU, with no riser."
    status = PROBLEM if link.width < _ENOUGH_LANES else NOTE
    return fault(
        "pcie",
        (f"The PCIe link is only x{link.width}.", evidence, action),
        card=card,
        status=status,
    )


def capped_clock(box: Box, machine: Machine) -> list[Finding]:
    nothing = without_cards("throttling", box, machine, box.intel_gpus, "Intel GPU")
    return nothing or [_cap(card) for card in box.intel_gpus]


def _cap(card: Card) -> Finding:
    if not card.ceiling_mhz or not card.most_mhz:
        return unknown("throttling", "The GPU's clocks cannot be read.", card)
    evidence = f"Its limit is {card.ceiling_mhz} MHz, and it can run at {card.most_mhz} MHz."
    loss = 1 - card.ceiling_mhz / card.most_mhz
    if loss <= 0:
        return passed("throttling", "The GPU's clock is not capped.", evidence, card)
    action = "Raise the limit. A power-saving program such as TLP may have lowered it."
    return fault(
        "throttling",
        (f"The GPU's clock is capped {percent(loss)} below its maximum.", evidence, action),
        f"echo {card.most_mhz} | sudo tee {shlex.quote(card.ceiling_file or '')}",
        card=card,
        status=PROBLEM if loss >= PROBLEM_LOSS else WARNING,
    )


def cpu_limits(box: Box, machine: Machine) -> list[Finding]:
    cores, allowed = machine.cores or 0, machine.conditions and machine.conditions.allowed_cores
    action = (
        "If that is not meant, remove the limit: taskset, CPUAffinity or the container's cpuset."
    )
    held = []
    if allowed and allowed < cores:
        title = f"ovdiag may use only {allowed} of the box's {cores} cores."
        evidence = "So may every program that is started from the same place."
        held.append(fault("cpu-quota", (title, evidence, action), status=WARNING))
    if box.held_programs:
        title = "A program with OpenVINO is held to fewer cores."
        evidence = printable(f"Of {cores} cores, these may use only some: {box.held_programs}.")
        held.append(fault("cpu-quota", (title, evidence, action), status=WARNING))
    return held + [finding for finding in _cpu_quota(box, machine) if finding.is_fault or not held]


def _cpu_quota(box: Box, machine: Machine) -> list[Finding]:
    quota, cores = box.quota_cores, machine.cores
    if not box.linux:
        return [not_applicable("cpu-quota", "It applies only to Linux.")]
    if quota is None:
        return [unknown("cpu-quota", "/sys/fs/cgroup cannot be read.")]
    if not quota or (cores and quota >= cores):
        return [
            passed("cpu-quota", "No quota limits the CPU.", "Programs here may use every core.")
        ]
    evidence = f"Programs here may use {quota:g} of {cores or 'the'} cores."
    if box.throttled_share is not None:
        evidence += f" They hit that limit {percent(box.throttled_share)} of the time."
    # A quota is someone's choice, so it is no problem in itself.
    threads = max(1, int(quota))
    action = (
        f"Raise the quota, or set INFERENCE_NUM_THREADS to {threads} so that no frame is paused."
    )
    commands = [f"--cpus {cores}"] if cores and box.container else []
    return [
        fault("cpu-quota", ("A quota limits the CPU.", evidence, action), *commands, status=WARNING)
    ]
