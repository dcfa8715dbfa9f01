"""Findings as cards. A status has a shape as well as a colour."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QBoxLayout, QFrame, QMenu, QWidget

from ovdiag.gui import theme
from ovdiag.gui.dialogs.text import TextDialog
from ovdiag.gui.widgets.basics import Button, column, dress, label, panel, row
from ovdiag.records.finding import NOTE, OK, PROBLEM, SKIPPED, WARNING, Finding, Fix

_SHAPES = {
    PROBLEM: ((0.5, 0.05), (1, 0.95), (0, 0.95)),
    WARNING: ((0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)),
    NOTE: ((0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)),
}


class StatusMark(QWidget):
    def __init__(self, status: str, size_px: int = 14) -> None:
        super().__init__()
        self._status = status
        self.setFixedSize(size_px, size_px + 2)
        self.setAccessibleName(status)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, side = theme.current(), self.width()
        hues = {
            PROBLEM: colours.problem,
            WARNING: colours.warning,
            NOTE: colours.link,
            OK: colours.ok,
        }
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(0, 2)
        if self._status in hues:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(hues[self._status]))
        else:
            painter.setPen(QPen(QColor(colours.muted), 1.6))
        if self._status in _SHAPES:
            painter.drawPolygon([QPointF(x * side, y * side) for x, y in _SHAPES[self._status]])
        else:
            painter.drawEllipse(QRectF(1.2, 1.2, side - 2.4, side - 2.4))


def marked(status: str, body: QBoxLayout, size_px: int = 14) -> QBoxLayout:
    layout = row(column(StatusMark(status, size_px), None), body, gap=10)
    layout.setStretch(1, 1)
    return layout


def _code_viewers(fix: Fix, parent: QWidget) -> dict[str, Callable[[], None]]:
    def show(name: str, text: str) -> None:
        lead = f"The change: {fix.summary}. Run this in the folder that holds the model."
        TextDialog(parent.window(), name, lead, text).open()

    texts = {"Python": fix.python, "C++": fix.cpp, "benchmark_app": fix.benchmark_app}
    return {name: partial(show, name, text) for name, text in texts.items() if text}


def code_links(fix: Fix, parent: QWidget) -> QBoxLayout:
    return row(
        *(Button(name, "link", show) for name, show in _code_viewers(fix, parent).items()), None
    )


def code_menu(fix: Fix, parent: QWidget) -> Button:
    button = Button("Code…", "link")
    menu = QMenu(button)
    for name, show in _code_viewers(fix, parent).items():
        menu.addAction(name).triggered.connect(lambda _=False, show=show: show())
    button.setMenu(menu)
    return button


def command_line(command: str, copyable: bool = True) -> QFrame:
    line = row(label(command, "code", True))
    line.setStretch(0, 1)
    if copyable:
        line.addWidget(Button("Copy", "link", lambda: QApplication.clipboard().setText(command)))
    return panel("well", line, (8, 5))


class FindingCard(QFrame):
    def __init__(self, finding: Finding) -> None:
        super().__init__()
        self._texts = [label("", role, True) for role in ("strong", "muted", "")]
        self.show_texts(finding)
        body = column(*self._texts, gap=4)
        for command in finding.commands:
            body.addWidget(command_line(command))
        if finding.fix:
            body.addLayout(code_links(finding.fix, self))
        dress(self, "card", marked(finding.status, body), (14, 10))

    def show_texts(self, finding: Finding) -> None:
        self.finding = finding
        texts = (finding.title, finding.evidence, finding.action)
        for line, text in zip(self._texts, texts, strict=True):
            line.setText(text)


class FoldedFindings(QFrame):
    """Checks that passed, or did not run: one line, which opens to their evidence."""

    def __init__(self, status: str, findings: Sequence[Finding]) -> None:
        super().__init__()
        names = ", ".join(dict.fromkeys(finding.id for finding in findings))
        heading = f"{len(findings)} {'not checked' if status == SKIPPED else 'passed'}: {names}"
        lines = (
            f"{f.id}: {f.evidence}" if status == SKIPPED else f"{f.title} {f.evidence}"
            for f in findings
        )
        self.details = label("\n\n".join(lines), "muted", True)
        self.details.hide()
        self.toggle = Button("Show", "link", self._fold)
        top = row(label(heading, wrap=True), self.toggle)
        top.setStretch(0, 1)
        dress(self, "card", marked(status, column(top, self.details)), (14, 10))

    def _fold(self) -> None:
        self.details.setVisible(self.details.isHidden())
        self.toggle.setText("Show" if self.details.isHidden() else "Hide")


def finding_cards(findings: Sequence[Finding]) -> list[QFrame]:
    cards: list[QFrame] = [FindingCard(f) for f in findings if f.status not in (OK, SKIPPED)]
    for status in (OK, SKIPPED):
        if folded := [finding for finding in findings if finding.status == status]:
            cards.append(FoldedFindings(status, folded))
    return cards
