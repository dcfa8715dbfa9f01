"""Small building blocks. Text in them is always plain: names come from users' files."""

import html
import re
from collections.abc import Callable, Sequence
from typing import ClassVar

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QGridLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

# Widgets, layouts, fixed gaps in pixels, or None for a gap that stretches.
Item = QWidget | QLayout | int | None


def restyle(widget: QWidget, name: str, value: str) -> None:
    """Sets a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def as_tip(text: str) -> str:
    """Escapes a tip, since Qt takes one that looks like HTML for HTML."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def set_tip(widget: QWidget, text: str) -> None:
    widget.setToolTip(as_tip(text))


def button_text(text: str) -> str:
    """Doubles each &, since a single one marks a shortcut in buttons and menus."""
    return text.replace("&", "&&")


class WrappingLabel(QLabel):
    """Qt breaks lines at spaces, so it would clip a long name and part a unit from its figure."""

    _LONG_WORD = re.compile(r"[^\s\u200b]{24,}")
    _BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:ms|s|min|h|fps|[MG]iB)\b|→)|(?<=→) (?=\d)")

    def __init__(self) -> None:
        super().__init__()
        self._plain = ""
        self.setWordWrap(True)
        # Or a long word would widen the window.
        self.setMinimumWidth(1)

    def setText(self, text: str) -> None:
        self._plain = text
        breakable = self._LONG_WORD.sub(lambda word: "\u200b".join(word[0]), text)
        breakable = breakable.replace("–", "–\u200b")
        super().setText(self._BEFORE_UNIT.sub("\u00a0", breakable))

    def text(self) -> str:
        return self._plain


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = WrappingLabel() if wrap else QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    return made


class ElidedLabel(QLabel):
    """One line that gives way at its end, or a name in its middle. The tip has the whole text."""

    def __init__(self, role: str = "", is_name: bool = False) -> None:
        super().__init__()
        self._cut = Qt.TextElideMode.ElideMiddle if is_name else Qt.TextElideMode.ElideRight
        self.full_text = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def show_text(self, text: str) -> None:
        self.full_text = text
        self.ensurePolished()
        shown = self.fontMetrics().elidedText(text, self._cut, self.width())
        self.setText(shown)
        set_tip(self, text if shown != text else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_text(self.full_text)


class Button(QPushButton):
    """A click does not take the focus, so Space goes on starting and stopping."""

    def __init__(self, text: str, role: str = "", action: Callable[[], object] | None = None):
        super().__init__(text)
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAutoDefault(False)
        if action:
            self.clicked.connect(lambda: action())

    def setMenu(self, menu: QMenu) -> None:
        super().setMenu(menu)
        # The menu swallows the mouse's leaving, and the button would stay lit.
        menu.aboutToHide.connect(lambda: self.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)


def _box(direction: QBoxLayout.Direction, items: Sequence[Item], gap: int) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(gap)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def row(*items: Item, gap: int = 8) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, items, gap)


def column(*items: Item, gap: int = 8) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, gap)


def dress(frame: QWidget, role: str, layout: QLayout, margins: tuple[int, int] = (0, 0)) -> None:
    frame.setProperty("role", role)
    layout.setContentsMargins(margins[0], margins[1], margins[0], margins[1])
    frame.setLayout(layout)


def panel(role: str, layout: QLayout, margins: tuple[int, int] = (0, 0)) -> QFrame:
    frame = QFrame()
    dress(frame, role, layout, margins)
    return frame


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class Scroller(QScrollArea):
    """Scrolls up and down only."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidget(panel("plain", layout))
        self.verticalScrollBar().rangeChanged.connect(self._offer_focus)

    def _offer_focus(self, start: int, end: int) -> None:
        """Lets Tab stop here only while there is something to scroll to."""
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if end > start else Qt.FocusPolicy.NoFocus)

    def focusInEvent(self, event: QFocusEvent) -> None:
        restyle(self.verticalScrollBar(), "status", "focus")

    def focusOutEvent(self, event: QFocusEvent) -> None:
        restyle(self.verticalScrollBar(), "status", "")

    def minimumSizeHint(self) -> QSize:
        return QSize(100, 60)


class Overflow(QScrollArea):
    """Scrolls only where the screen is too small for the widget, as at 200% on a small one."""

    def __init__(self, widget: QWidget) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._inner = widget
        self.setWidget(widget)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit()
        return super().eventFilter(watched, event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Sizes the widget. Qt's own resizing would give wrapped text more height, and scroll."""
        self._inner.resize(self.viewport().size().expandedTo(self._inner.minimumSizeHint()))


class Segmented(QFrame):
    """One choice of a few. `chosen` fires for the user's choice, by mouse or by arrow key."""

    chosen = Signal(str)
    _STEPS: ClassVar[dict[int, int]] = {
        Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1,
    }  # fmt: skip

    def __init__(self, name: str, choices: Sequence[str], most_in_a_row: int = 4) -> None:
        super().__init__()
        self.buttons: dict[str, Button] = {}
        self._name, self._most_in_a_row = name, most_in_a_row
        self._grid = QGridLayout()
        self._grid.setSpacing(0)
        dress(self, "well", self._grid, (1, 1))
        self._group = QButtonGroup(self)
        self._group.buttonToggled.connect(self._on_toggled)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(name)
        self.offer(choices)

    def offer(self, choices: Sequence[str]) -> None:
        if list(choices) == list(self.buttons):
            return
        for old in self.buttons.values():
            self._group.removeButton(old)
        empty(self._grid)
        self.buttons = {choice: Button(button_text(choice), "segment") for choice in choices}
        in_a_row = len(choices) if len(choices) <= self._most_in_a_row else 3
        for index, (choice, button) in enumerate(self.buttons.items()):
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setAccessibleName(f"{self._name}: {choice}")
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._group.addButton(button, index)
            self._grid.addWidget(button, *divmod(index, in_a_row))

    def select(self, choice: str) -> None:
        if choice in self.buttons:
            self._group.blockSignals(True)
            self.buttons[choice].setChecked(True)
            self._group.blockSignals(False)
        elif checked := self._group.checkedButton():
            self._group.setExclusive(False)
            checked.setChecked(False)
            self._group.setExclusive(True)

    @property
    def choice(self) -> str:
        return next((name for name, button in self.buttons.items() if button.isChecked()), "")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = self._STEPS.get(event.key())
        usable = [button for button in self.buttons.values() if button.isEnabled()]
        if step and usable:
            place = next((i for i, button in enumerate(usable) if button.isChecked()), -step)
            usable[(place + step) % len(usable)].click()
        else:
            event.ignore()

    def _on_toggled(self, button: QPushButton, checked: bool) -> None:
        if checked:
            self.chosen.emit(list(self.buttons)[self._group.id(button)])
