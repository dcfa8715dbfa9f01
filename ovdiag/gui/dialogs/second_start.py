"""Asks before a traced program is started again."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from ovdiag.qt.widgets.basics import Button, column, dress, label, row

_RISK = (
    "Whatever the program writes or sends, it does each time, also with the changes. It may send "
    "alerts, or empty the files that it has just written, so copy those first."
)


class SecondStartQuestion(QDialog):
    def __init__(
        self, parent: QWidget, why: str, answers: Mapping[str, Callable[[], None]]
    ) -> None:
        """`answers` has the text of each button that starts it, with what the button does."""
        super().__init__(parent)
        self.setWindowTitle("Start the program again?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.buttons = [Button(text, "secondary", self.accept) for text in answers]
        for button, action in zip(self.buttons, answers.values(), strict=True):
            button.clicked.connect(lambda _=False, action=action: action())
        self.no_button, self.why = Button("Cancel", "primary", self.reject), label(why, wrap=True)
        texts = (label(self.windowTitle(), "headline"), self.why, label(_RISK, "strong", True))
        dress(self, "page", column(*texts, row(None, *self.buttons, self.no_button)), (16, 14))
        self.setMinimumWidth(500)
        self.no_button.setFocus()
