"""A card for each run. The baseline's stays in view."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy, QWidget

from ovdiag.features.run.card_words import CardText, card_text
from ovdiag.qt.widgets.basics import (
    Button,
    ElidedLabel,
    button_text,
    column,
    dress,
    restyle,
    row,
    set_tip,
)
from ovdiag.records.report import Report

_NARROWEST_PX = 220


class RunCard(QFrame):
    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.letter, self._text = "", CardText("", "", (), False, "")
        # What its text was made of. Finished runs are not gone through again.
        self.made_of: tuple[object, ...] = ()
        self.title, self.change = ElidedLabel("strong"), ElidedLabel()
        self.lines = [ElidedLabel("caption"), ElidedLabel("caption")]
        self.compare_button, self.menu_button = Button("Compare", "link"), Button(" ⋯ ", "link")
        self.menu_button.setAccessibleName("More for this run")
        for button in (self.compare_button, self.menu_button):
            # The row of cards has keys for these.
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        top = row(self.title, self.compare_button, self.menu_button, gap=2)
        top.setStretch(0, 1)
        dress(self, "card", column(top, self.change, *self.lines, gap=0), (10, 4))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def show_run(self, letter: str, text: CardText) -> None:
        self.letter = letter
        if text != self._text:
            self._text = text
            self.title.show_text(text.title)
            self.change.show_text(("Unsteady. " if text.is_shaky else "") + text.change)
            restyle(self.change, "status", "warning" if text.is_shaky else "")
            for line, words in zip(self.lines, [*text.lines, "", ""], strict=False):
                line.show_text(words)
            set_tip(self, text.tip)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.menu_button.isVisible():
            self.menu_button.click()


class RunCards(QWidget):
    # Each carries the letters of runs.
    chosen = Signal(str)
    baseline_asked = Signal(str)
    delete_asked = Signal(str)
    compare_asked = Signal(str, str)

    def __init__(self, words: Callable[[Report, str, str], CardText] = card_text) -> None:
        """`words` takes the report, a run's letter and the open model."""
        super().__init__()
        self._words = words
        self._all: list[RunCard] = []
        self._report, self._selected, self._can_edit = Report(), "", False
        self._first, self._model = 0, ""
        self._row = row(gap=6)
        self.earlier_button = Button("\u2039", "tool", partial(self._step, -1, by_page=True))
        self.later_button = Button("\u203a", "tool", partial(self._step, 1, by_page=True))
        for button, name in ((self.earlier_button, "Earlier"), (self.later_button, "Later")):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setAccessibleName(f"{name} runs")
            set_tip(button, f"{name} runs")
        layout = row(self._row, column(self.earlier_button, self.later_button, gap=2), gap=6)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Runs")

    @property
    def cards(self) -> dict[str, RunCard]:
        """Those in view, by their run's letter."""
        return {card.letter: card for card in self._all if not card.isHidden()}

    def show_runs(self, report: Report, selected: str, can_edit: bool, model: str) -> None:
        """`model` is the one whose baseline stays in view."""
        self._report, self._selected, self._can_edit, self._model = (
            report,
            selected,
            can_edit,
            model,
        )
        runs, letters = report.lettered_runs, self._in_view()
        while len(self._all) < len(letters):
            self._add_card()
        for card in self._all[len(letters) :]:
            card.hide()
        for letter, card in zip(letters, self._all, strict=False):
            up_to_it = list(runs.values())[: list(runs).index(letter) + 1]
            made_of = (*up_to_it, len(runs), len(report.comparisons), model)
            if made_of != card.made_of:
                card.made_of = made_of
                card.show_run(letter, self._words(report, letter, model))
            card.compare_button.setVisible(can_edit and bool(self._rivals(letter)))
            card.menu_button.setVisible(can_edit)
            status = "problem" if runs[letter].error else ""
            restyle(card, "status", self._mark if letter == selected else status)
            card.show()
        for button, end in ((self.earlier_button, 0), (self.later_button, -1)):
            button.setVisible(len(letters) < len(runs))
            button.setEnabled(not set(self._others()[end:][:1]) <= set(letters))
        self.setVisible(bool(runs))

    @property
    def _mark(self) -> str:
        return "focus" if self.hasFocus() else "selected"

    def _others(self) -> list[str]:
        baseline = self._report.baseline_of(self._model)
        return [name for name, run in self._report.lettered_runs.items() if run is not baseline]

    @property
    def _room(self) -> int:
        """For cards beside the baseline's."""
        return max(2, (self.width() - 40) // _NARROWEST_PX) - bool(
            self._report.baseline_of(self._model)
        )

    def _in_view(self) -> list[str]:
        others, room = self._others(), self._room
        if self._selected in others:
            place = others.index(self._selected)
            self._first = min(max(self._first, place - room + 1), place)
        self._first = max(0, min(self._first, len(others) - room))
        pinned = [letter for letter in self._report.lettered_runs if letter not in others]
        return pinned + others[self._first : self._first + room]

    def _add_card(self) -> None:
        card = RunCard()
        card.clicked.connect(lambda: self.chosen.emit(card.letter))
        card.compare_button.clicked.connect(lambda: self._compare(card.letter))
        card.menu_button.clicked.connect(lambda: self._offer_more(card.letter))
        self._all.append(card)
        self._row.addWidget(card, 1)

    def _step(self, direction: int, by_page: bool = False) -> None:
        letters = self._others() if by_page else list(self._report.lettered_runs)
        if by_page:
            place = self._first - self._room if direction < 0 else self._first + 2 * self._room - 1
        else:
            place = letters.index(self._selected) + direction if self._selected in letters else 0
        self.chosen.emit(letters[min(max(0, place), len(letters) - 1)])

    def _rivals(self, letter: str) -> list[str]:
        measured = [name for name, run in self._report.lettered_runs.items() if run.speed]
        return [name for name in measured if name != letter] if letter in measured else []

    def _compare(self, letter: str) -> None:
        """Asks for a comparison, with the earlier run as its first side."""
        runs = self._report.lettered_runs
        choices = [
            (
                f"with {other}  {runs[other].label}",
                partial(self.compare_asked.emit, *sorted((other, letter), key=list(runs).index)),
            )
            for other in self._rivals(letter)
        ]
        if len(choices) == 1:
            choices[0][1]()
        elif choices:
            self._offer(self.cards[letter].compare_button, choices)

    def _choose_baseline(self, letter: str) -> None:
        if self._report.lettered_runs[letter].speed:
            self.baseline_asked.emit(letter)

    def _offer_more(self, letter: str) -> None:
        choices = [("Delete this run\tDelete", partial(self.delete_asked.emit, letter))]
        if letter in self._others() and self._report.lettered_runs[letter].speed:
            choices.insert(0, ("Make it the baseline\tB", partial(self._choose_baseline, letter)))
        self._offer(self.cards[letter].menu_button, choices)

    def _offer(self, button: QWidget, choices: Sequence[tuple[str, Callable[[], object]]]) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text, act in choices:
            menu.addAction(button_text(text)).triggered.connect(lambda _=False, act=act: act())
        menu.popup(button.mapToGlobal(button.rect().bottomLeft()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        actions: dict[int, Callable[[], object]] = {
            Qt.Key.Key_Left: partial(self._step, -1),
            Qt.Key.Key_Right: partial(self._step, 1),
        }
        if self._can_edit and self._selected in self.cards:
            actions[Qt.Key.Key_B] = partial(self._choose_baseline, self._selected)
            actions[Qt.Key.Key_C] = partial(self._compare, self._selected)
            actions[Qt.Key.Key_Delete] = partial(self.delete_asked.emit, self._selected)
        actions.get(event.key(), event.ignore)()

    def _show_again(self, event: object) -> None:
        self.show_runs(self._report, self._selected, self._can_edit, self._model)

    resizeEvent = focusInEvent = focusOutEvent = _show_again
