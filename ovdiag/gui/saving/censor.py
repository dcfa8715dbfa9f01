"""Blanks private text and pictures on screen for as long as a screenshot takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QWidget

from ovdiag.gui.widgets.basics import ElidedLabel

_redact: Callable[[str], str] | None = None
_hides_pictures = False


def shown(text: str) -> str:
    """For text that is painted rather than put in a label."""
    return _redact(text) if _redact else text


def hides_pictures() -> bool:
    return _hides_pictures


@contextmanager
def censoring(window: QWidget, redact: Callable[[str], str], pictures: bool) -> Iterator[None]:
    global _redact, _hides_pictures
    restores = []
    for label in window.findChildren(QLabel):
        show: Callable[[str], None] = label.setText
        text = label.text()
        if isinstance(label, ElidedLabel):
            text, show = label.full_text, label.show_text
        if redact(text) != text:
            show(redact(text))
            restores.append((show, text))
    for typed in window.findChildren(QLineEdit):
        if redact(text := typed.text()) != text:
            typed.setText(redact(text))
            restores.append((typed.setText, text))
    for chooser in window.findChildren(QComboBox):
        if not chooser.isEditable() and redact(text := chooser.currentText()) != text:
            rename = partial(chooser.setItemText, chooser.currentIndex())
            rename(redact(text))
            restores.append((rename, text))
    _redact, _hides_pictures = redact, pictures
    try:
        yield
    finally:
        _redact, _hides_pictures = None, False
        for show, text in restores:
            show(text)
