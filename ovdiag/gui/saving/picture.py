"""Lays views out as a picture: one screen, or every block."""

from collections.abc import Iterator, Sequence

from PySide6.QtWidgets import QWidget

from ovdiag.qt.drawer import abreast, arranged, card, draw
from ovdiag.qt.widgets.basics import column, label, restyle, row
from ovdiag.qt.widgets.finding_cards import marked
from ovdiag.qt.widgets.frame_view import FrameView
from ovdiag.records.finding import NOTE
from ovdiag.records.report import Report
from ovdiag.views import parts
from ovdiag.views.captions import date
from ovdiag.views.figures import printable, shortened
from ovdiag.views.quoting import shell_line
from ovdiag.views.view import Findings, Line, Table, View

# A GitHub comment is about 800 pixels wide, where this text is still 12 high.
WIDTH_PX, LONG_WIDTH_PX = 900, 1000
_MOST_LINES = 7
_INVITATION = "This picture holds the whole report. Open it in ovdiag to see every figure."


def one_screen(report: Report, views: Sequence[View]) -> Iterator[QWidget]:
    lead, *rest = views
    yield heading(report, lead)
    yield from _beside(*(draw(block, True) for block in (lead.result, lead.action) if block))
    mentions = [Line(NOTE, view.mention) for view in rest if view.mention]
    proof = draw(lead.proof, True) if lead.proof else None
    lines = _lines([*mentions, *lead.lines], bool(lead.result))
    if isinstance(lead.proof, Table) and lead.proof.head:
        yield from filter(None, (proof, lines))
    else:
        yield from _beside(proof, lines)
    command = [_command(shell_line(["ovdiag", *lead.command]))] if lead.command else []
    yield card(column(*command, _text(_INVITATION, "caption"), gap=3))


def in_full(view: View) -> Iterator[QWidget]:
    for cells in arranged(view.blocks):
        columns = [[draw(block, True) for block in each] for each in cells]
        yield abreast(columns, not isinstance(cells[0][0], Findings))


def _text(text: str, role: str = "", most_chars: int = 330) -> QWidget:
    return label(printable(shortened(text, most_chars)), role, wrap=True)


def _command(command: str) -> QWidget:
    """Returns its label. A word joiner keeps a line from breaking inside a flag."""
    return label(printable(shortened(command, 300)).replace("-", "-\u2060"), "code", True)


def _beside(*cards: QWidget | None) -> Iterator[QWidget]:
    if there := [[each] for each in cards if each]:
        yield abreast(there, is_even=True)


def heading(report: Report, said: View) -> QWidget:
    made_by = label(printable(f"ovdiag {report.machine.ovdiag}"[:40]), "caption")
    body = column(row(made_by, None, label(date(report), "caption")), gap=4)
    texts = (
        (said.headline, "verdict"),
        (said.subheading, "body"),
        (said.subject, ""),
        (parts.box_line(report), "muted"),
    )
    for text, role in texts:
        if text:
            body.addWidget(_text(text, role))
    if said.alerts:
        body.addWidget(alerts := _text(" ".join(said.alerts), "strong"))
        restyle(alerts, "status", "warning")
    whole = row(body)
    whole.setStretch(0, 1)
    if report.picture:
        whole.addWidget(frame := FrameView())
        frame.show_picture(report.picture)
    return card(whole)


def _lines(lines: Sequence[Line], has_lead: bool) -> QWidget | None:
    if not lines:
        return None
    if (more := len(lines) - _MOST_LINES) > 0:
        lines = [
            *lines[: _MOST_LINES - 2],
            Line(NOTE, f"{more + 1} more are in the report."),
            lines[-1],
        ]
    marks = (marked(line.mark, column(_text(line.text, "", 150)), 12) for line in lines)
    return card(column(label("Also found" if has_lead else "Found", "strong"), *marks, None, gap=6))
