"""A window for text that is too long for a notice."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from ovdiag.qt.widgets.basics import Button, column, dress, label, row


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
