"""Findings as cards. A status has a shape as well as a colour."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QBoxLayout, QFrame, QMenu, QWidget

from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import Button, column, dress, label, panel, restyle, row
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.records.finding import FAILED, NOTE, OK, PROBLEM, WARNING, Finding
from ovdiag.views.checks import folded, mark_of, shown_in_full
from ovdiag.views.figures import shortened

_SHAPES = {
    PROBLEM: ((0.5, 0.05), (1, 0.95), (0, 0.95)),
    WARNING: ((0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)),
    FAILED: ((0.2, 0), (0.5, 0.3), (0.8, 0), (1, 0.2), (0.7, 0.5), (1, 0.8), (0.8, 1), (0.5, 0.7),
             (0.2, 1), (0, 0.8), (0.3, 0.5), (0, 0.2)),
    NOTE: ((0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)),
}  # fmt: skip
_MOST_IN_PICTURE, _MOST_COMMANDS, _LONGEST_CHARS = 12, 20, 2000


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
            FAILED: colours.problem,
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


class CodeButton(Button):
    """Offers a fix in each language that it has. `programs` returns their texts, by name."""

    def __init__(self, programs: Callable[[], Mapping[str, str]]) -> None:
        super().__init__("Code…", "link")
        self._programs, self._menu = programs, QMenu(self)
        self.setMenu(self._menu)
        self._menu.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self._menu.clear()
        for name, text in self._programs().items():
            if text:
                self._menu.addAction(name, partial(self._show, name, text))

    def _show(self, name: str, text: str) -> None:
        TextDialog(self.window(), name, "Run this in the folder that holds the model.", text).open()


def command_line(command: str, copyable: bool = True) -> QFrame:
    line = row(label(command, "code", True))
    line.setStretch(0, 1)
    if copyable:
        line.addWidget(Button("Copy", "link", lambda: QApplication.clipboard().setText(command)))
    return panel("well", line, (8, 5))


class FindingCard(QFrame):
    def __init__(self, finding: Finding, is_picture: bool) -> None:
        super().__init__()
        self._texts = [label("", role, True) for role in ("strong", "muted", "", "caption")]
        self.detail = self._texts[-1]
        self.detail.hide()
        self.show_texts(finding)
        body = column(*self._texts, gap=4)
        for command in finding.commands[:_MOST_COMMANDS]:
            body.addWidget(command_line(shortened(command, _LONGEST_CHARS), not is_picture))
        has_code = any(_code_of(finding).values())
        links: list[Button] = [CodeButton(lambda: _code_of(self.finding))] if has_code else []
        if finding.example:
            body.addWidget(example := command_line(finding.example))
            example.hide()
            links.append(Button("Show code", "link", lambda: _flip(example)))
        if finding.detail:
            links.append(Button("How it was measured", "link", lambda: _flip(self.detail)))
        body.addWidget(buttons := panel("plain", row(*links, None)))
        if is_picture or not links:
            buttons.hide()
        dress(self, "card", marked(mark_of(finding), body), (14, 10))
        restyle(self, "status", PROBLEM if finding.reason == FAILED else "")

    def show_texts(self, finding: Finding) -> None:
        self.finding = finding
        texts = (finding.title, finding.evidence, finding.action, finding.detail)
        for line, text in zip(self._texts, texts, strict=True):
            line.setText(shortened(text, _LONGEST_CHARS))


def _code_of(finding: Finding) -> dict[str, str]:
    fix = finding.fix
    return {"Python": fix.python, "C++": fix.cpp, "benchmark_app": fix.benchmark_app} if fix else {}


def _flip(widget: QWidget) -> None:
    widget.setVisible(widget.isHidden())


class FoldedFindings(QFrame):
    """Checks that passed, or did not run: one line, which opens to their evidence."""

    def __init__(self, heading: str, findings: Sequence[Finding]) -> None:
        super().__init__()
        self.heading, self.details = label("", wrap=True), label("", "muted", True)
        self.show_texts(heading, findings)
        self.details.hide()
        self.toggle = Button("Show", "link", self._fold)
        top = row(self.heading, self.toggle)
        top.setStretch(0, 1)
        dress(self, "card", marked(findings[0].status, column(top, self.details)), (14, 10))

    def show_texts(self, heading: str, findings: Sequence[Finding]) -> None:
        self.heading.setText(shortened(heading, _LONGEST_CHARS))
        lines = (f"{f.title} {f.evidence} {f.detail}".strip() for f in findings)
        self.details.setText("\n\n".join(lines))

    def _fold(self) -> None:
        _flip(self.details)
        self.toggle.setText("Show" if self.details.isHidden() else "Hide")


class FindingList(QWidget):
    """Keeps its cards while only their words change, so that an opened one stays open."""

    def __init__(self, findings: Sequence[Finding], is_picture: bool) -> None:
        super().__init__()
        self._shape = _shape_of(findings)
        self._most = _MOST_IN_PICTURE if is_picture else len(findings)
        self._cards = [FindingCard(f, is_picture) for f in shown_in_full(findings)[: self._most]]
        self._folded = [FoldedFindings(*group) for group in folded(findings)]
        self.setLayout(column(*self._cards, *self._folded))
        for group in self._folded if is_picture else ():
            group.toggle.hide()

    def take(self, findings: Sequence[Finding]) -> bool:
        """Shows these in place of its own. Returns False if they need other cards."""
        if _shape_of(findings) != self._shape:
            return False
        for card, finding in zip(self._cards, shown_in_full(findings), strict=False):
            card.show_texts(finding)
        for line, group in zip(self._folded, folded(findings), strict=True):
            line.show_texts(*group)
        return True


def _shape_of(findings: Sequence[Finding]) -> object:
    cards = [
        (f.id, f.status, f.reason, f.commands, f.example, bool(f.detail), bool(f.fix))
        for f in shown_in_full(findings)
    ]
    return cards, [group[0].status for _, group in folded(findings)]
