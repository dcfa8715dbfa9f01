"""The user-space side: the OpenCL loader, its drivers, and their versions."""

import re
import shlex

from ovdiag.diagnosis.box.findings import fault, not_applicable, passed, unknown, without_cards
from ovdiag.records.box import Box, Card, DeviceTable, Icd
from ovdiag.records.finding import NOTE, PROBLEM, WARNING, Finding
from ovdiag.records.machine import Machine

REGULAR, LEGACY = "intel-opencl-icd", "intel-opencl-icd-legacy1"


def broken_icds(box: Box) -> list[Icd]:
    return [icd for icd in box.icds or () if icd.exists is False or icd.load_error]


def lacks_intel_icd(box: Box) -> bool:
    return not any(
        "igdrcl" in icd.library or ("intel" in icd.file.lower() and "intelocl" not in icd.library)
        for icd in box.icds or ()
    )


def opencl(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    return [_openvino_fault(box) or _opencl(box, machine, table)]


def _openvino_fault(box: Box) -> Finding | None:
    if box.openvino_error:
        action = "Install ovdiag again, or use a bundle, which brings its own OpenVINO."
        return fault("opencl", ("OpenVINO does not load.", box.openvino_error, action))
    if box.listing_error:
        names = ", ".join(icd.library for icd in box.icds or ()) or "none"
        evidence = f"{box.listing_error} The OpenCL drivers here are: {names}."
        action = "Install the driver again. With several, move their .icd files away one by one."
        return fault(
            "opencl", ("A driver crashes or hangs when devices are listed.", evidence, action)
        )
    return None


def _opencl(box: Box, machine: Machine, table: DeviceTable) -> Finding:
    needs_legacy = any(table.legacy_family(card.pci_id) for card in box.intel_gpus)
    install = f"sudo apt install ocl-icd-libopencl1 {REGULAR}"
    action = "Install these packages."
    if needs_legacy:
        action += f" If apt's is {table.legacy_from} or later, take {LEGACY} from {table.releases}."
    if broken := broken_icds(box):
        return _broken_icd(broken[0], machine, install)
    sees_intel = any("intel" in gpu.full_name.lower() for gpu in machine.gpus)
    if machine.gpus and (sees_intel or not box.intel_gpus):
        names = ", ".join(gpu.full_name for gpu in machine.gpus)
        return passed("opencl", "OpenCL works.", f"OpenVINO sees {names}.")
    if not box.linux:
        return not_applicable("opencl", machine.no_gpu_reason or "It applies only to Linux.")
    if box.icds is None:
        return unknown("opencl", "The copy has no etc.")
    if not box.intel_gpus and not box.has_dxg:
        return _without_gpu(box)
    if box.has_loader is False:
        texts = ("The OpenCL loader is not installed.", "There is no libOpenCL.so.1.", action)
        return fault("opencl", texts, install)
    if lacks_intel_icd(box):
        evidence = "No ICD file in /etc/OpenCL/vendors names Intel's GPU driver."
        return fault(
            "opencl", ("Intel's OpenCL runtime is not installed.", evidence, action), install
        )
    return passed("opencl", "Intel's OpenCL runtime is registered.", _listed(box))


def _listed(box: Box) -> str:
    return f"ICD files name {', '.join(icd.library for icd in box.icds or ())}."


def _without_gpu(box: Box) -> Finding:
    if box.icds:
        return passed(
            "opencl", "OpenCL is installed, and there is no Intel GPU for it.", _listed(box)
        )
    if box.cards is None:
        texts = ("No OpenCL driver is installed.", "There is no ICD file.", "A GPU would need one.")
        return fault("opencl", texts, status=NOTE)
    return not_applicable("opencl", "No OpenCL driver is installed, and no Intel GPU needs one.")


def _broken_icd(icd: Icd, machine: Machine, install: str) -> Finding:
    missing = icd.exists is False or f"{icd.library}: cannot open" in (icd.load_error or "")
    state = "is missing" if missing else "does not load"
    evidence = f"{icd.file} names {icd.library or 'nothing'}. {icd.load_error or ''}".strip()
    is_intels = "igdrcl" in icd.library
    command = (
        install.replace("install", "install --reinstall")
        if is_intels
        else f"sudo rm {shlex.quote(icd.file)}"
    )
    action = "Install it again." if is_intels else "Install that driver again, or remove the file."
    return fault(
        "opencl",
        (f"An OpenCL driver's library {state}.", evidence, action),
        *[command] * icd.file.startswith("/"),
        status=WARNING if machine.gpus else PROBLEM,
    )


def _numbers(version: str) -> tuple[int, ...]:
    """Without Debian's epoch and revision."""
    upstream = re.match(r"(?:\d+:)?([\d.]*)", version)
    return tuple(map(int, re.findall(r"\d{1,9}", upstream[1] if upstream else "")))


def runtime_version(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    nothing = without_cards("runtime-version", box, box.intel_gpus, "Intel GPU")
    return nothing or [_version(box, machine, table, card) for card in box.intel_gpus]


def _version(box: Box, machine: Machine, table: DeviceTable, card: Card) -> Finding:
    check, title = "runtime-version", "The runtime supports this GPU."
    only_one = len(box.intel_gpus) == 1
    for gpu in machine.gpus:
        unplaced = only_one and not gpu.pci_address and "intel" in gpu.full_name.lower()
        if gpu.pci_address == card.address or unplaced:
            return passed(check, title, f"OpenVINO sees {card.name} through {gpu.driver}.", card)
    regular, legacy = ((box.packages or {}).get(name) for name in (REGULAR, LEGACY))
    if found := _address_space_fault(box, machine, table, card, regular):
        return found
    if not regular and not legacy:
        reason = (
            "The package database lists no Intel runtime."
            if box.packages is not None
            else "There is no dpkg database to read."
        )
        return unknown(check, reason, card)
    installed = ", ".join(f"{n} {v}" for n, v in ((REGULAR, regular), (LEGACY, legacy)) if v)
    evidence, family = f"It has {installed}, for {card.name}.", table.legacy_family(card.pci_id)
    get_legacy = (
        f"Install {LEGACY} {table.newest_legacy} and its dependencies from {table.releases}."
    )
    command = f"sudo apt install ./{LEGACY}_{table.newest_legacy}_amd64.deb"
    if family and not legacy and _numbers(regular or "") >= _numbers(table.legacy_from):
        evidence += f" From {table.legacy_from} on, that package leaves out Gen{family.generation}."
        return fault(
            check,
            ("The OpenCL runtime is too new for this GPU.", evidence, get_legacy),
            command,
            card=card,
        )
    if (
        family
        and family.needs_newest
        and legacy
        and _numbers(legacy) < _numbers(table.newest_legacy)
    ):
        texts = (
            f"{family.name} needs a newer legacy runtime on recent kernels.",
            evidence,
            get_legacy,
        )
        return fault(check, texts, command, card=card, status=PROBLEM if box.live else WARNING)
    if not family and not regular:
        texts = (
            "Only the legacy runtime is installed, and this GPU is newer.",
            evidence,
            "Install the regular one.",
        )
        return fault(check, texts, f"sudo apt install {REGULAR}", card=card)
    return passed(check, "No known fault applies to this runtime and GPU.", evidence, card)


def _address_space_fault(
    box: Box, machine: Machine, table: DeviceTable, card: Card, regular: str | None
) -> Finding | None:
    known = table.address_space_fault
    matches = _numbers(machine.kernel)[:2] == _numbers(known.kernel) and _numbers(regular or "")[
        :2
    ] == _numbers(known.broken)
    if not box.found_with_workaround and not matches:
        return None
    variables = " ".join(f"{name}={value}" for name, value in known.variables.items())
    evidence = f"Runtime {regular or 'unknown'} runs on kernel {machine.kernel}."
    evidence += f" With {variables}, the GPU appears." * box.found_with_workaround
    action = f"Update {REGULAR} to {known.fixed} or later. Until then, set these variables."
    texts = ("This runtime loses the GPU on this kernel.", evidence, action)
    return fault("runtime-version", texts, f"export {variables}", card=card)
