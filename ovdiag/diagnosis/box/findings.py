"""Short ways to make the box's findings."""

from ovdiag.records.box import Box, Card
from ovdiag.records.finding import OK, PROBLEM, SKIPPED, Finding


def passed(check: str, title: str, evidence: str, card: Card | None = None) -> Finding:
    return Finding(check, OK, title, evidence, "Nothing to do.", card.address if card else None)


def unknown(check: str, reason: str, card: Card | None = None) -> Finding:
    title = f"The {check} check did not run."
    return Finding(check, SKIPPED, title, reason, "Nothing to do.", card.address if card else None)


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


def without_cards(check: str, box: Box, cards: list[Card], what: str) -> list[Finding]:
    """The finding of a check that has nothing to look at, if so."""
    if not box.linux:
        return [unknown(check, "It applies only to Linux.")]
    if box.cards is None:
        return [unknown(check, "The copy has no sys/bus/pci or sys/class/drm.")]
    if not cards:
        return [passed(check, f"There is no {what}.", "None is on the PCI bus, which is no fault.")]
    return []
