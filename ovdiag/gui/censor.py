"""Blanks private text on screen for as long as a screenshot takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtWidgets import QLabel, QWidget

from ovdiag.gui.widgets import ElidedLabel

_redact: Callable[[str], str] | None = None


def shown(text: str) -> str:
    """For text that is painted rather than put in a label."""
    return _redact(text) if _redact else text


@contextmanager
def censoring(window: QWidget, redact: Callable[[str], str]) -> Iterator[None]:
    global _redact
    restores = []
    for label in window.findChildren(QLabel):
        show: Callable[[str], None] = label.setText
        text = label.text()
        if isinstance(label, ElidedLabel):
            text, show = label.full_text, label.show_text
        if redact(text) != text:
            show(redact(text))
            restores.append((show, text))
    _redact = redact
    try:
        yield
    finally:
        _redact = None
        for show, text in restores:
            show(text)
