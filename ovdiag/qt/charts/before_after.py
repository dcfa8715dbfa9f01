"""A pair of bars for each measure: grey before, and coloured after."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import column, label, panel, row
from ovdiag.views.run_changes import Change
from ovdiag.views.view import BeforeAfter

_BAR_PX, _GAP_PX, _TEXT_PX = 22, 10, 14
_HUES = {"fps": "fps", "tokens/s": "fps", "ms": "latency", "bytes": "memory"}
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class _Bars(QWidget):
    def __init__(self, change: Change, names_px: int) -> None:
        super().__init__()
        self._change, self._names_px = change, names_px
        self.setFixedHeight(2 * _BAR_PX)
        self.setAccessibleName(change.text)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours, change = QPainter(self), theme.current(), self._change
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.font(_TEXT_PX))
        painter.setPen(QColor(colours.text))
        painter.drawText(self.rect(), _LEFT, change.measure.name)
        values = (change.before or 0.0, change.after or 0.0)
        scale = (self.width() - self._names_px - 9 * _TEXT_PX) / (max(values) or 1.0)
        hues = (colours.muted, getattr(colours, _HUES.get(change.measure.unit, "device")))
        for is_after, (value, text) in enumerate(zip(values, change.readings, strict=True)):
            bar = QRectF(
                self._names_px, is_after * _BAR_PX + 2, max(2.0, value * scale), _BAR_PX - 4
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(hues[1] if is_after else colours.faint))
            painter.drawRoundedRect(bar, 3, 3)
            painter.setFont(theme.font(_TEXT_PX + is_after, bold=bool(is_after)))
            painter.setPen(QColor(hues[is_after]))
            painter.drawText(QRectF(bar.right() + 8, bar.top() - 2, 200, _BAR_PX), _LEFT, text)


def before_after_card(shown: BeforeAfter) -> QFrame:
    metrics = QFontMetrics(theme.font(_TEXT_PX))
    names_px = max((metrics.horizontalAdvance(c.measure.name) for c in shown.changes), default=0)
    top = row(label(shown.title, "strong", True), label(shown.remark, "caption"))
    top.setStretch(0, 1)
    bars = (_Bars(change, names_px + 14) for change in shown.changes)
    return panel("card", column(top, *bars, None, gap=_GAP_PX), (14, 10))
