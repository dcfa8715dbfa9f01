"""Draws a section that has no drawing of its own."""

from PySide6.QtWidgets import QWidget

from ovdiag.qt.widgets.basics import label, panel
from ovdiag.qt.widgets.finding_cards import command_line, finding_cards
from ovdiag.qt.widgets.tables import text_grid
from ovdiag.views.blocks import Code, Findings, Section, Table, Text


def section_view(section: Section) -> list[QWidget]:
    parts: list[QWidget] = []
    for block in section.blocks:
        match block:
            case Text(text) if text:
                parts.append(label(text, "strong" if block.is_strong else "muted", True))
            case Table(rows, head):
                parts.append(panel("card", text_grid(rows, head), (14, 10)))
            case Code(text) if text:
                parts.append(command_line(text))
            case Findings(findings):
                parts += finding_cards(findings)
    return parts
