"""Blanks private text and pictures on screen for as long as a screenshot takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QPlainTextEdit, QWidget

from ovdiag.qt.widgets.basics import ElidedLabel
from ovdiag.storage.privacy import LEFT_OUT

_redact: Callable[[str], str] | None = None
_hides_pictures = False
_PRIVATE = "is_private"


def shown(text: str) -> str:
    """For text that is painted rather than put in a label."""
    return _redact(text) if _redact else text


def keep_private(widget: QLineEdit | QPlainTextEdit) -> None:
    """For a command or a program's output, where any word may be a secret."""
    widget.setProperty(_PRIVATE, True)


def hides_pictures() -> bool:
    return _hides_pictures


def _texts(window: QWidget) -> Iterator[tuple[QWidget, str, Callable[[str], None]]]:
    """Yields each widget that shows a text, the text, and how to change it."""
    for label in window.findChildren(QLabel):
        if isinstance(label, ElidedLabel):
            yield label, label.full_text, label.show_text
        else:
            yield label, label.text(), label.setText
    for typed in window.findChildren(QLineEdit):
        yield typed, typed.text(), typed.setText
    for page in window.findChildren(QPlainTextEdit):
        yield page, page.toPlainText(), page.setPlainText
    for chooser in window.findChildren(QComboBox):
        if not chooser.isEditable():
            rename = partial(chooser.setItemText, chooser.currentIndex())
            yield chooser, chooser.currentText(), rename


@contextmanager
def censoring(window: QWidget, redact: Callable[[str], str], pictures: bool) -> Iterator[None]:
    global _redact, _hides_pictures
    restores = []
    for widget, text, show in list(_texts(window)):
        if (safe := LEFT_OUT if text and widget.property(_PRIVATE) else redact(text)) != text:
            show(safe)
            restores.append((show, text))
    _redact, _hides_pictures = redact, pictures
    try:
        yield
    finally:
        _redact, _hides_pictures = None, False
        for show, text in restores:
            show(text)
