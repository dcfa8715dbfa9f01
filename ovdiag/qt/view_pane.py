"""A view in a tab: its headline and one sentence, the tab's controls, and then its blocks."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QProgressBar, QWidget

from ovdiag.qt import drawer, theme
from ovdiag.qt.state import State
from ovdiag.qt.widgets.basics import (
    Button,
    ElidedLabel,
    Item,
    Scroller,
    column,
    empty,
    label,
    panel,
    restyle,
    row,
)
from ovdiag.qt.widgets.finding_cards import CodeButton, FindingList
from ovdiag.views.figures import printable
from ovdiag.views.view import Block, Code, Findings, Text, View

_LANGUAGES = {"python": "Python", "cpp": "C++", "sh": "benchmark_app"}


class _Slot(QWidget):
    """Holds the widget of one block, and draws it again only when the block has changed."""

    def __init__(self) -> None:
        super().__init__()
        self._block: Block | None = None
        self._drawn: QWidget | None = None
        self.setLayout(layout := column())
        self._layout = layout

    def show_block(self, block: Block) -> None:
        before, self._block, drawn = self._block, block, self._drawn
        if block == before:
            return
        if (
            isinstance(block, Findings)
            and isinstance(drawn, FindingList)
            and drawn.take(block.findings)
        ):
            return
        empty(self._layout)
        self._drawn = drawer.draw(block)
        self._layout.addWidget(self._drawn)
        self._drawn.show()


class Blocks(QWidget):
    """Draws blocks that change. Those that have stayed the same keep their widgets."""

    def __init__(self) -> None:
        super().__init__()
        self._body, self._slots = column(), list[_Slot]()
        self._shape: object = None
        self.setLayout(self._body)

    def show_blocks(self, blocks: Sequence[Block]) -> None:
        rows = drawer.arranged(blocks)
        shape = (theme.current(), [[[*map(type, each)] for each in cells] for cells in rows])
        if shape != self._shape:
            empty(self._body)
            self._shape, self._slots = shape, []
            for cells in rows:
                slots = [[_Slot() for _ in each] for each in cells]
                self._slots += [slot for each in slots for slot in each]
                self._body.addWidget(
                    made := drawer.abreast(slots, not isinstance(cells[0][0], Findings))
                )
                made.show()
        in_order = (block for cells in rows for each in cells for block in each)
        for slot, block in zip(self._slots, in_order, strict=True):
            slot.show_block(block)


class ViewPane(Scroller):
    def __init__(self, *controls: Item) -> None:
        self.subject, self.verdict = ElidedLabel("caption"), label("", "headline", True)
        self.subheading, self.advice = label("", "body", True), label("", "strong", True)
        self.alerts, self.details = label("", "strong", True), label("", "muted", True)
        restyle(self.alerts, "status", "warning")
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.details_button = Button("Details", "link", self._show_details)
        self.details_button.setCheckable(True)
        self.code_button = CodeButton(
            lambda: {_LANGUAGES[code.language]: code.text for code in self._code}
        )
        self.controls, self._blocks = panel("plain", column(*controls, gap=6)), Blocks()
        self._code: list[Code] = []
        top = row(self.subject, self.code_button, self.details_button)
        top.setStretch(0, 1)
        texts = (self.verdict, self.subheading, self.alerts, self.advice, self.details)
        banner = column(top, *texts, self.progress, self.controls, gap=5)
        self.banner = panel("card", banner, (16, 10))
        super().__init__(column(self.banner, self._blocks, None))

    def show_view(self, view: View, state: State, is_working: bool = False) -> None:
        """Shows it. While its job works, the stage stands in place of the headline."""
        self.controls.setVisible(state.can_begin and bool(self.controls.findChildren(QWidget)))
        self.progress.setVisible(is_working)
        self.progress.setValue(round(100 * state.done))
        texts = [block for block in view.blocks if isinstance(block, Text) and block.text]
        self._code = [
            b for b in view.blocks if isinstance(b, Code) and b.text and b.language in _LANGUAGES
        ]
        if is_working:
            view, texts, self._code = (
                replace(view, headline=f"{state.stage}…", subheading="", alerts=()),
                [],
                [],
            )
        self.subject.show_text(printable(view.subject))
        self.subject.setVisible(bool(view.subject or texts))
        for line, text in (
            (self.verdict, view.headline),
            (self.subheading, view.subheading),
            (self.alerts, " ".join(view.alerts)),
            (self.advice, " ".join(each.text for each in texts if each.is_strong)),
        ):
            line.setText(printable(text))
            line.setVisible(bool(text))
        self.details.setText(
            "\n".join(printable(each.text) for each in texts if not each.is_strong)
        )
        self._show_details()
        self.code_button.setVisible(bool(self._code))
        self._blocks.show_blocks([block for block in view.blocks if not _is_in_banner(block)])

    def _show_details(self) -> None:
        self.details_button.setVisible(bool(self.details.text()))
        self.details.setVisible(bool(self.details.text()) and self.details_button.isChecked())


def _is_in_banner(block: Block) -> bool:
    return isinstance(block, Text) or (isinstance(block, Code) and block.language in _LANGUAGES)
