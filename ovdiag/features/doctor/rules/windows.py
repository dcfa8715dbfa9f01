"""Windows: the device, its problem code, its driver, OpenCL and the power mode."""

from ovdiag.features.doctor.rules.findings import fault, not_applicable, passed, unknown
from ovdiag.features.doctor.rules.runtime import openvino_fault, other_vendors
from ovdiag.records.box import (
    DISABLED,
    NEEDS_RESTART,
    NO_DRIVER,
    POWER_MODES,
    POWER_SAVER,
    Box,
    Card,
    ChainLink,
    DeviceTable,
)
from ovdiag.records.finding import FAILED, NOTE, OK, PROBLEM, SKIPPED, WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.views.figures import sentences

_BASIC_DRIVER = "basicdisplay"
_INSTALL = "Install Intel's driver for it, from Intel or from the box's maker."
_REINSTALL = "Install its driver again, and restart."
# What each of Device Manager's codes says of a device, and what to do.
_PROBLEMS = {
    10: ("failed to start", _REINSTALL),
    12: ("lacks resources", 'Turn on "Above 4G Decoding" in the BIOS.'),
    NEEDS_RESTART: ("waits for a restart", "Restart Windows."),
    DISABLED: ("is disabled", "Enable it in Device Manager."),
    NO_DRIVER: ("has no driver", _INSTALL),
    31: ("has a driver that does not load", _REINSTALL),
    43: ("was stopped after it reported a fault", _REINSTALL),
    48: ("has a driver that Windows blocks", "Install a newer driver."),
    52: ("has an unsigned driver", _INSTALL),
}
_LINUX_ONLY = ("gpu-access", "rebar", "pcie", "throttling", "cpu-quota")


def findings(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    """In the order of the chain."""
    rest = [not_applicable(check, "It is checked only on Linux.") for check in _LINUX_ONLY]
    drivers, versions = (
        [*map(_driver, box.intel_cards)],
        [_version(c, table) for c in box.intel_gpus],
    )
    if box.cards is None:
        why = f"Windows' devices could not be listed: {box.survey_error}."
        drivers, versions = (
            [unknown(c, why, reason=FAILED)] for c in ("gpu-driver", "runtime-version")
        )
    opencl = [_opencl(box, machine, table, card) for card in box.intel_gpus]
    if crash := openvino_fault(box):
        opencl = [crash]
    elif not opencl and machine.gpus:
        opencl = [passed("opencl", "OpenCL works.", f"OpenVINO sees {machine.gpus[0].full_name}.")]
    none = "This box has no Intel GPU."
    return [
        *(drivers or [not_applicable("gpu-driver", "This box has no Intel GPU or NPU.")]),
        *(opencl or [not_applicable("opencl", machine.no_gpu_reason or none)]),
        *other_vendors(machine),
        *(versions or [not_applicable("runtime-version", none)]),
        *rest,
    ]


def _has_own_driver(card: Card) -> bool:
    return bool(card.driver) and (card.driver or "").lower() != _BASIC_DRIVER


def _driver(card: Card) -> Finding:
    if card.problem_code is None:
        return unknown("gpu-driver", f"Windows does not tell the state of {card.name}.", card)
    if card.problem_code:
        state, action = _PROBLEMS.get(card.problem_code, ("has a problem", "See Device Manager."))
        evidence = f"Device Manager gives code {card.problem_code} for {card.name}."
        return fault("gpu-driver", (f"The {card.kind} {state}.", evidence, action), card=card)
    if not _has_own_driver(card):
        evidence = f"{card.name} has {'only the basic display driver' if card.driver else 'none'}."
        return fault(
            "gpu-driver", (f"The {card.kind} lacks Intel's driver.", evidence, _INSTALL), card=card
        )
    evidence = f"{card.name} has version {card.driver_version or 'unknown'}."
    return passed("gpu-driver", f"The {card.kind} has its driver.", evidence, card)


def _version(card: Card, table: DeviceTable) -> Finding:
    if table.is_unsupported(card):
        texts = ("OpenVINO does not support this GPU.", f"{card.name} is too old.", "Use the CPU.")
        return fault("runtime-version", texts, card=card, status=NOTE)
    if _driver(card).status != OK:
        return not_applicable("runtime-version", "The GPU has no working driver yet.", card)
    if card.driver_version is None:
        return unknown("runtime-version", "The driver does not state its version.", card)
    evidence = "Windows installs only a driver that lists this GPU."
    return passed("runtime-version", f"The driver is {card.driver_version}.", evidence, card)


def _opencl(box: Box, machine: Machine, table: DeviceTable, card: Card) -> Finding:
    if gpu := machine.gpu_of(card):
        return passed("opencl", "OpenCL works.", f"OpenVINO sees {gpu.full_name}.", card)
    if table.is_unsupported(card) or _driver(card).is_fault:
        return not_applicable("opencl", "The GPU has no driver that OpenVINO can use.", card)
    icd = card.opencl_driver or next(
        (each for each in box.icds or () if each.is_intel_runtime), None
    )
    whole = "Install Intel's whole graphics driver again. It brings that."
    if box.has_loader is False:
        texts = ("The OpenCL loader is not installed.", "There is no OpenCL.dll.", whole)
    elif icd is None:
        evidence = "Neither the driver nor the registry's OpenCL list names one."
        texts = ("Intel's OpenCL driver is not installed.", evidence, whole)
    elif icd.exists is False:
        texts = ("Intel's OpenCL library is missing.", f"There is no {icd.library}.", whole)
    else:
        evidence = sentences(f"The drivers for {card.name} look right.", machine.no_gpu_reason)
        action = "Update the graphics driver, and restart."
        texts = ("OpenVINO does not see the GPU, and the cause is unknown.", evidence, action)
    return fault("opencl", texts, card=card)


def power_mode(box: Box) -> Finding:
    power = box.power
    if power is None:
        return not_applicable("power-mode", "It applies only to Windows.")
    evidence = sentences(
        f"The power plan is {power.plan}." if power.plan else "",
        f"The mode is {power.mode}." if power.mode else "",
        "The box runs on battery." if power.on_battery else "",
    )
    if power.plan == POWER_SAVER or power.mode in POWER_MODES[:2]:
        action = "Choose Best performance in Settings, under Power."
        if power.plan == POWER_SAVER:
            # Settings offers no mode under this plan.
            action = (
                "Choose the Balanced plan in Control Panel, under Power Options, or run "
                "powercfg /setactive SCHEME_BALANCED. Then choose Best performance in Settings."
            )
        return fault(
            "power-mode", ("Windows is set to save power.", evidence, action), status=WARNING
        )
    if power.on_battery:
        texts = ("On battery, the CPU and the GPU may be slower.", evidence, "Plug the box in.")
        return fault("power-mode", texts, status=WARNING)
    if power.mode is None:
        return unknown("power-mode", sentences("Windows does not tell its power mode.", evidence))
    return passed("power-mode", "Windows is not set to save power.", evidence)


def chain(box: Box, machine: Machine, found: list[Finding]) -> list[ChainLink]:
    """Up to OpenCL, for the first GPU with a problem, or else the first GPU."""
    faulty = {finding.device for finding in found if finding.status == PROBLEM}
    card = min(box.intel_gpus, key=lambda each: each.address not in faulty, default=None)
    names = ("PCI device", "Device Manager", "Driver", "OpenCL driver")
    if card is None:
        first = "not known" if box.cards is None else "no Intel GPU"
        return [ChainLink(name, SKIPPED, first if name == names[0] else "–") for name in names]
    code, icd = card.problem_code, card.opencl_driver
    state = {None: (SKIPPED, "not known"), 0: (OK, "working")}.get(code, (PROBLEM, f"code {code}"))
    driver = (
        (OK, card.driver_version or "installed")
        if _has_own_driver(card)
        else (PROBLEM, "not Intel's")
    )
    status = next(
        (f.status for f in found if (f.id, f.device) == ("opencl", card.address)), SKIPPED
    )
    is_there = machine.gpu_of(card) or (icd and icd.exists)
    opencl = (OK, "installed") if is_there else (status, "missing" if status == PROBLEM else "–")
    states = ((OK, card.pci_id), state, driver, opencl)
    return [ChainLink(name, *each) for name, each in zip(names, states, strict=True)]
