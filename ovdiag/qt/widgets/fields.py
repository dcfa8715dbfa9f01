"""Short text fields that are read by the command line's own parsers."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtWidgets import QLineEdit, QWidget

from ovdiag.errors import BadInputError
from ovdiag.qt.widgets.basics import label, set_tip

T = TypeVar("T")


def field(name: str, when_empty: str, width_px: int, tip: str) -> QLineEdit:
    made = QLineEdit(placeholderText=when_empty)
    made.setAccessibleName(name)
    made.setFixedWidth(width_px)
    set_tip(made, tip)
    return made


def labelled(typed: QLineEdit) -> tuple[QWidget, QWidget]:
    return label(typed.accessibleName(), "muted"), typed


def value_of(typed: QLineEdit, parse: Callable[[str], T]) -> T | None:
    """Returns None if it is empty."""
    try:
        return parse(typed.text().strip()) if typed.text().strip() else None
    except BadInputError as error:
        typed.setFocus()
        raise BadInputError(f"{typed.accessibleName()}: {error}") from None


def texts_of(typed: Mapping[str, QLineEdit]) -> dict[str, list[str]]:
    """Returns what was typed, as a request reads it. An empty field is left out."""
    return {name: [each.text().strip()] for name, each in typed.items() if each.text().strip()}
