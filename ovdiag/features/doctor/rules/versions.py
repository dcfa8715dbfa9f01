"""Whether the installed runtime knows each GPU."""

from ovdiag.features.doctor.rules.findings import (
    fault,
    not_applicable,
    passed,
    unknown,
    without_cards,
)
from ovdiag.features.doctor.rules.packages import Remedy, get_legacy, get_runtime, installed_version
from ovdiag.features.doctor.rules.runtime import lacks_intel_icd
from ovdiag.records.box import Box, Card, DeviceTable, version_numbers
from ovdiag.records.finding import PROBLEM, WARNING, Finding
from ovdiag.records.machine import Machine

_CHECK = "runtime-version"


def runtime_version(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    if box.has_dxg and not box.intel_gpus and not machine.gpus:
        return [unknown(_CHECK, "WSL2 does not say which GPU this is.")]
    nothing = without_cards(_CHECK, box, machine, box.intel_gpus, "Intel GPU")
    return nothing or [_version(box, machine, table, card) for card in box.intel_gpus]


def _version(box: Box, machine: Machine, table: DeviceTable, card: Card) -> Finding:
    if gpu := machine.gpu_of(card):
        evidence = f"OpenVINO sees {card.name} through {gpu.driver or 'its driver'}."
        return passed(_CHECK, "The runtime supports this GPU.", evidence, card)
    if table.is_unsupported(card):
        evidence = f"{card.name} is in neither Intel's regular runtime nor its legacy one."
        texts = ("This GPU is too old for OpenVINO.", evidence, "Use the CPU.")
        return fault(_CHECK, texts, card=card, status=WARNING)
    regular, legacy = installed_version(box, legacy=False), installed_version(box, legacy=True)
    evidence = f"{card.name} has " + " and ".join(
        f"{name} {version or 'of an unknown version'}"
        for name, version in (("runtime", regular), ("legacy runtime", legacy))
        if version is not None
    )
    judge = _legacy_fault if table.is_legacy(card) else _current_fault
    if found := judge(box, table, card, regular, legacy):
        title, why, remedy, status = found
        texts = (title, f"{evidence}. {why}", remedy.action)
        return fault(_CHECK, texts, *remedy.commands, card=card, status=status)
    if lost := _address_space_fault(box, machine, table, card, regular):
        return lost
    if regular is None and legacy is None and box.icds is not None and lacks_intel_icd(box):
        return not_applicable(_CHECK, "Intel's OpenCL runtime is not installed yet.", card)
    if not version_for(box, table, card):
        return unknown(_CHECK, "No library or package gives the runtime's version.", card)
    if not table.family(card.pci_id):
        return unknown(_CHECK, f"{evidence}. ovdiag does not know which one it needs.", card)
    return passed(_CHECK, "No known fault applies to this runtime and GPU.", f"{evidence}.", card)


def version_for(box: Box, table: DeviceTable, card: Card | None) -> str | None:
    """Of the runtime that would drive this card."""
    legacy = installed_version(box, legacy=True) if card and table.is_legacy(card) else None
    return installed_version(box, legacy=False) if legacy is None else legacy


def _legacy_fault(
    box: Box, table: DeviceTable, card: Card, regular: str | None, legacy: str | None
) -> tuple[str, str, Remedy, str] | None:
    family, remedy = table.family(card.pci_id), get_legacy(box, table)
    assert family
    if legacy is None and regular and not _is_before(regular, table.legacy_from):
        why = f"From {table.legacy_from} on, it does not support Gen{family.generation}."
        return "The OpenCL runtime is too new for this GPU.", why, remedy, PROBLEM
    if family.needs_newest and legacy and _is_before(legacy, table.newest_legacy):
        title = f"{family.name} needs a newer legacy runtime on recent kernels."
        return title, f"It needs {table.newest_legacy}.", remedy, PROBLEM if box.live else WARNING
    return None


def _current_fault(
    box: Box, table: DeviceTable, card: Card, regular: str | None, legacy: str | None
) -> tuple[str, str, Remedy, str] | None:
    if regular is None and legacy is not None:
        title = "Only the legacy runtime is installed, and this GPU is newer."
        return (
            title,
            "The legacy runtime is for Gen8 to Gen11.",
            get_runtime(box, table, card),
            PROBLEM,
        )
    family = table.family(card.pci_id)
    if regular and family and family.first_release and _is_before(regular, family.first_release):
        why = f"No release before {family.first_release} knows this GPU."
        action = (
            f"Install a current runtime from {table.releases}. Your system's own may be too old."
        )
        return "The OpenCL runtime is too old for this GPU.", why, Remedy(action), PROBLEM
    return None


def _is_before(version: str, other: str) -> bool:
    """Goes by the numbers that both have: a library gives three, and a package four."""
    first, second = version_numbers(version), version_numbers(other)
    return first[: len(second)] < second[: len(first)]


def _address_space_fault(
    box: Box, machine: Machine, table: DeviceTable, card: Card, regular: str | None
) -> Finding | None:
    known = table.address_space_fault
    pairs = ((machine.kernel, known.kernel), (regular or "", known.broken))
    matches = all(version_numbers(ours)[:2] == version_numbers(bad) for ours, bad in pairs)
    if not box.found_with_workaround and not matches:
        return None
    variables = " ".join(f"{name}={value}" for name, value in known.variables.items())
    evidence = f"Runtime {regular or 'unknown'} runs on kernel {machine.kernel}."
    evidence += f" With {variables}, the GPU appears." if box.found_with_workaround else ""
    action = f"Update the runtime to {known.fixed} or later. Until then, set these variables."
    texts = ("This OpenCL runtime cannot see the GPU on this kernel.", evidence, action)
    return fault(_CHECK, texts, f"export {variables}", card=card)
