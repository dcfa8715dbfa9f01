"""Asks before a traced program is started a second time."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from ovdiag.qt.widgets.basics import Button, column, dress, label, row

_WHY = (
    "ovdiag needs a copy of the model as your program compiles it. To get one, it must start the "
    "program again, and end it once the model is compiled."
)
_RISK = (
    "Whatever the program does at its start happens again. It may empty the files that it has "
    "just written, so copy those first."
)


class SecondStartQuestion(QDialog):
    def __init__(self, parent: QWidget, on_yes: Callable[[], None]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Start the program again?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.yes_button = Button("Start it again", "secondary", self.accept)
        self.no_button = Button("Cancel", "primary", self.reject)
        texts = (
            label(self.windowTitle(), "headline"),
            label(_WHY, wrap=True),
            label(_RISK, "strong", True),
        )
        dress(self, "page", column(*texts, row(None, self.yes_button, self.no_button)), (16, 14))
        self.setMinimumWidth(460)
        self.no_button.setFocus()
        self.accepted.connect(on_yes)
