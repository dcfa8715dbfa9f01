"""The user-space side: the OpenCL loader and its drivers."""

import shlex

from ovdiag.features.doctor.rules.findings import fault, not_applicable, passed, unknown
from ovdiag.features.doctor.rules.packages import get_loader, get_runtime, reinstall_commands
from ovdiag.records.box import Box, DeviceTable, Icd
from ovdiag.records.finding import NOTE, PROBLEM, WARNING, Finding
from ovdiag.records.machine import Device, Machine


def broken_icds(box: Box) -> list[Icd]:
    return [icd for icd in box.icds or () if icd.exists is False or icd.load_error]


def lacks_intel_icd(box: Box) -> bool:
    return not any(
        icd.is_intel_runtime or ("intel" in icd.file.lower() and "intelocl" not in icd.library)
        for icd in box.icds or ()
    )


def opencl(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    return [openvino_fault(box) or _opencl(box, machine, table), *other_vendors(machine)]


def other_vendors(machine: Machine) -> list[Finding]:
    return [_other_vendor(gpu) for gpu in machine.gpus if gpu.is_intel is False]


def _other_vendor(gpu: Device) -> Finding:
    evidence = f"It is {gpu.full_name}. OpenVINO's GPU kernels are tuned for Intel's GPUs."
    action = "Compare it with the CPU. Its results do not predict an Intel GPU's."
    return Finding("opencl", NOTE, f"{gpu.name} is not an Intel GPU.", evidence, action, gpu.name)


def openvino_fault(box: Box) -> Finding | None:
    if box.openvino_error:
        action = "Install ovdiag again, or use a bundle, which brings its own OpenVINO."
        return fault("opencl", ("OpenVINO does not load.", box.openvino_error, action))
    if box.listing_error:
        names = ", ".join(icd.library for icd in box.icds or ()) or "none"
        evidence = f"{box.listing_error} The OpenCL drivers here are: {names}."
        action = "Install the driver again."
        action += " With several, move their .icd files away one by one." if box.linux else ""
        return fault(
            "opencl", ("A driver crashes or hangs when devices are listed.", evidence, action)
        )
    return None


def _opencl(box: Box, machine: Machine, table: DeviceTable) -> Finding:
    if broken := broken_icds(box):
        return _broken_icd(box, broken[0], machine)
    cards = [card for card in box.intel_gpus if not table.is_unsupported(card)]
    if machine.gpus and (any(gpu.is_intel for gpu in machine.gpus) or not cards):
        names = ", ".join(gpu.full_name for gpu in machine.gpus)
        return passed("opencl", "OpenCL works.", f"OpenVINO sees {names}.")
    if not box.linux:
        return not_applicable("opencl", machine.no_gpu_reason or "It applies only to Linux.")
    if box.icds is None:
        return unknown("opencl", "The copied files lack /etc.")
    if not box.intel_gpus and not box.has_dxg:
        return _without_gpu(box)
    if not cards and not box.has_dxg:
        return not_applicable("opencl", "No Intel OpenCL runtime supports this GPU.")
    remedies = [get_loader(box)] if box.has_loader is False else []
    remedies += [get_runtime(box, table, next(iter(cards), None))] if lacks_intel_icd(box) else []
    if remedies:
        title, evidence = "The OpenCL loader is not installed.", "There is no libOpenCL.so.1."
        if box.has_loader is not False:
            title = "Intel's OpenCL runtime is not installed."
            evidence = "No file in /etc/OpenCL/vendors names Intel's GPU driver."
        action = " ".join(remedy.action for remedy in remedies)
        commands = (command for remedy in remedies for command in remedy.commands)
        return fault("opencl", (title, evidence, action), *commands)
    return passed("opencl", "Intel's OpenCL runtime is registered.", _listed(box))


def _listed(box: Box) -> str:
    return f"The registered OpenCL drivers are {', '.join(icd.library for icd in box.icds or ())}."


def _without_gpu(box: Box) -> Finding:
    if box.icds and box.cards is None:
        return unknown("opencl", f"{_listed(box)} The copy does not say which GPU they are for.")
    if box.icds:
        return not_applicable("opencl", f"This box has no Intel GPU. {_listed(box)}")
    if box.cards is None:
        texts = (
            "No OpenCL driver is installed.",
            "/etc/OpenCL/vendors lists none.",
            "Install one if this box has a GPU.",
        )
        return fault("opencl", texts, status=NOTE)
    return not_applicable("opencl", "No OpenCL driver is installed, and no Intel GPU needs one.")


def _broken_icd(box: Box, icd: Icd, machine: Machine) -> Finding:
    missing = icd.exists is False or f"{icd.library}: cannot open" in (icd.load_error or "")
    state = "is missing" if missing else "does not load"
    evidence = f"{icd.file} names {icd.library or 'nothing'}. {icd.load_error or ''}".strip()
    action = "Install that driver again, or remove the file."
    commands: tuple[str, ...] = (f"sudo rm {shlex.quote(icd.file)}",)
    if icd.is_intel_runtime:
        action, commands = "Install it again.", reinstall_commands(box, icd.is_legacy_runtime)
    return fault(
        "opencl",
        (f"An OpenCL driver's library {state}.", evidence, action),
        *(commands if icd.file.startswith("/") else ()),
        status=WARNING if machine.gpus else PROBLEM,
    )
