"""Messages that do not interrupt: a bar above the tabs, and a window for long text."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QFrame, QPlainTextEdit, QWidget

from ovdiag.gui.widgets import Button, column, dress, label, restyle, row
from ovdiag.records.errors import OvdiagError

_NEWS_MS = 6000


class TextDialog(QDialog):
    """Text to read and copy."""

    def __init__(self, parent: QWidget | None, title: str, lead: str, text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setPlainText(text)
        self.text.setTabChangesFocus(True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.copy_button = Button("Copy", "primary", self._copy)
        buttons = row(None, Button("Close", action=self.accept), self.copy_button)
        dress(self, "page", column(label(lead, wrap=True), self.text, buttons), (16, 14))
        self.resize(QSize(820, 520).boundedTo(self.screen().availableSize() - QSize(0, 40)))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.text.toPlainText())
        self.copy_button.setText("Copied")


class Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = label(wrap=True)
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
