"""Short ways to make the box's findings."""

from ovdiag.records.box import Box, Card
from ovdiag.records.finding import NO_ACTION, NOT_APPLICABLE, OK, PROBLEM, SKIPPED, UNCLEAR, Finding
from ovdiag.records.machine import Machine
from ovdiag.views.checks import skipped_title


def passed(check: str, title: str, evidence: str, card: Card | None = None) -> Finding:
    return Finding(check, OK, title, evidence, NO_ACTION, card.address if card else None)


def unknown(check: str, why: str, card: Card | None = None, reason: str = UNCLEAR) -> Finding:
    title, device = skipped_title(check, reason), card.address if card else None
    return Finding(check, SKIPPED, title, why, NO_ACTION, device, reason=reason)


def not_applicable(check: str, why: str, card: Card | None = None) -> Finding:
    return unknown(check, why, card, NOT_APPLICABLE)


def fault(
    check: str,
    texts: tuple[str, str, str],
    *commands: str,
    card: Card | None = None,
    status: str = PROBLEM,
) -> Finding:
    """`texts` are the title, the evidence and the action."""
    device = card.address if card else None
    return Finding(check, status, *texts, device, cost=float(status == PROBLEM), commands=commands)


def sees_unlisted_gpu(box: Box, machine: Machine) -> bool:
    """A sandbox may pass a GPU on and still hide the PCI bus."""
    return not box.intel_gpus and any(gpu.is_intel and gpu.pci_address for gpu in machine.gpus)


def without_cards(
    check: str, box: Box, machine: Machine, cards: list[Card], what: str
) -> list[Finding]:
    """The finding of a check that has nothing to look at, if so."""
    if not box.linux:
        return [not_applicable(check, "It applies only to Linux.")]
    if box.cards is None:
        return [unknown(check, "The copied files lack /sys/bus/pci and /sys/class/drm.")]
    if cards:
        return []
    if box.has_dxg:
        return [not_applicable(check, "WSL2 leaves the GPU's hardware to Windows.")]
    if sees_unlisted_gpu(box, machine):
        return [unknown(check, "OpenVINO sees an Intel GPU, but /sys does not list it.")]
    return [not_applicable(check, f"This box has no {what}.")]
