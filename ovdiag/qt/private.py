"""Text on screen that no report holds, such as a typed command. A screenshot blanks it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit, QWidget

_LEFT_OUT = "(left out)"
_SECRET, _NAMED = "secret", "named"


def holds_secrets(widget: QLineEdit | QPlainTextEdit) -> None:
    """Marks a command or a program's output, where any word may be a secret."""
    widget.setProperty("private", _SECRET)


def holds_names(widget: QLineEdit | QLabel) -> None:
    """Marks a text that may name a file or a program."""
    widget.setProperty("private", _NAMED)


@contextmanager
def blanking(window: QWidget, redact: Callable[[str], str] | None) -> Iterator[None]:
    """Blanks the marked texts. `redact` takes the folders out of one whose names may stay."""
    marked = [each for each in window.findChildren(QWidget) if each.property("private")]
    shown = {widget: text for widget in marked if (text := _text_of(widget))}
    for widget, text in shown.items():
        may_stay = widget.property("private") == _NAMED
        _show(widget, redact(text) if redact and may_stay else _LEFT_OUT)
    try:
        yield
    finally:
        for widget, text in shown.items():
            _show(widget, text)


def _text_of(widget: QWidget) -> str:
    if isinstance(widget, QPlainTextEdit):
        return widget.toPlainText()
    return widget.text() if isinstance(widget, QLabel | QLineEdit) else ""


def _show(widget: QWidget, text: str) -> None:
    if isinstance(widget, QPlainTextEdit):
        widget.setPlainText(text)
    elif isinstance(widget, QLabel | QLineEdit):
        with QSignalBlocker(widget):
            widget.setText(text)
