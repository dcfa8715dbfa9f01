"""A bar under the tabs, for messages that do not interrupt."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from ovdiag.errors import OvdiagError
from ovdiag.qt.private import holds_names
from ovdiag.qt.widgets.basics import Button, dress, label, restyle, row
from ovdiag.qt.widgets.text_dialog import TextDialog

_NEWS_MS = 6000


class Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = label(wrap=True)
        holds_names(self.message)
        self.details_button = Button("Details", "link", self._show_details)
        self.offer_button = Button("", "link", self._take_offer)
        self._offer: Callable[[], None] = self.hide
        layout = row(
            self.message,
            self.offer_button,
            self.details_button,
            Button("Dismiss", "link", self.hide),
        )
        layout.setStretch(0, 1)
        dress(self, "card", layout, (12, 8))
        self._detail = ""
        self._timer = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    @property
    def is_error(self) -> bool:
        return bool(self.property("status") == "problem")

    def show_error(self, error: OvdiagError) -> None:
        self._show(str(error), error.detail or "", "problem")
        self._timer.stop()

    def show_news(self, text: str) -> None:
        self._show(text, "", "")
        self._timer.start()

    def show_lasting(self, text: str) -> None:
        self._show(text, "", "")
        self._timer.stop()

    def show_offer(self, text: str, button: str, action: Callable[[], None]) -> None:
        self.show_lasting(text)
        self._offer = action
        self.offer_button.setText(button)
        self.offer_button.show()

    def _take_offer(self) -> None:
        self.hide()
        self._offer()

    def _show(self, text: str, detail: str, status: str) -> None:
        self.message.setText(text)
        self._detail = detail
        self.offer_button.hide()
        self.details_button.setVisible(bool(detail))
        restyle(self, "status", status)
        self.show()

    def _show_details(self) -> None:
        TextDialog(self, "Details", self.message.text(), self._detail).open()
