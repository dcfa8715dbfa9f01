"""The guide that F1 opens."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QTextCursor, QTextLength, QTextTable
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from ovdiag.qt.widgets.basics import Button, column, dress, row
from ovdiag.system.folders import resource


class GuideDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Guide")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QTextBrowser()
        self.text.setMarkdown(resource("guide.md").read_text(encoding="utf-8"))
        block = self.text.document().begin()
        while block.isValid():
            if not QTextCursor(block).currentTable():
                spacing = block.blockFormat()
                spacing.setBottomMargin(6)
                QTextCursor(block).setBlockFormat(spacing)
            block = block.next()
        for table in self.text.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                look = table.format()
                look.setBorder(0)
                look.setCellPadding(2)
                look.setBottomMargin(12)
                look.setColumnWidthConstraints(
                    [QTextLength(QTextLength.Type.PercentageLength, 50)] * 2
                )
                table.setFormat(look)
        close = Button("Close", "primary", self.accept)
        dress(self, "page", column(self.text, row(None, close)), (16, 14))
        self.resize(QSize(720, 680).boundedTo(self.screen().availableSize() - QSize(0, 40)))
