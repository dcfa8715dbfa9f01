"""How many calls took how long."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from ovdiag.qt import theme
from ovdiag.records.run import LatencyCounts, Summary
from ovdiag.views.figures import count, duration, table_duration

_LINE_PX = 16
# More than ovdiag writes. A report may come from anywhere.
_MOST_BINS = 200


class LatencyHistogram(QWidget):
    """The time axis is logarithmic, so that a long tail leaves room for the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._summary = Summary()
        self.setFont(theme.font(12))
        self.setMinimumHeight(3 * _LINE_PX)
        self.setMouseTracking(True)
        self.setAccessibleName("Latency histogram")

    @property
    def bins(self) -> LatencyCounts | None:
        bins = self._summary.latency_counts
        is_sound = bins and 0 < bins.low_ms < bins.high_ms and 0 < len(bins.counts) <= _MOST_BINS
        return bins if bins and is_sound and max(bins.counts) > 0 else None

    def show_summary(self, summary: Summary) -> None:
        if summary is not self._summary:
            self._summary = summary
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours, bins = QPainter(self), theme.current(), self.bins
        painter.setPen(QColor(colours.muted))
        if bins is None:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Not measured")
            return
        area = QRectF(self.rect()).adjusted(0, _LINE_PX, 0, -_LINE_PX)
        foot = QRectF(0, area.bottom() + 1, area.width(), _LINE_PX)
        painter.drawText(foot, Qt.AlignmentFlag.AlignLeft, table_duration(bins.low_ms))
        painter.drawText(foot, Qt.AlignmentFlag.AlignRight, table_duration(bins.high_ms))
        width, most = area.width() / len(bins.counts), max(bins.counts)
        for index, calls in enumerate(bins.counts):
            # A single slow call is what one looks for.
            height = max(2.0, area.height() * calls / most) if calls > 0 else 0.0
            bar = QRectF(index * width, area.bottom() - height, max(1.0, width - 1), height)
            painter.fillRect(bar, QColor(colours.latency))
        self._draw_percentiles(painter, area, bins)

    def _draw_percentiles(self, painter: QPainter, area: QRectF, bins: LatencyCounts) -> None:
        latency, free_x = self._summary.latency_ms, 0.0
        painter.setPen(QPen(QColor(theme.current().muted), 1, Qt.PenStyle.DashLine))
        for name, ms in (("median", latency.p50), ("p99", latency.p99)):
            if ms and bins.low_ms <= ms <= bins.high_ms:
                x = area.width() * math.log(ms / bins.low_ms, bins.high_ms / bins.low_ms)
                width = self.fontMetrics().horizontalAdvance(name)
                left = min(max(free_x, x - width / 2), area.width() - width)
                painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
                if left >= free_x:
                    painter.drawText(QPointF(left, _LINE_PX - 4), name)
                free_x = left + width + 6

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (bins := self.bins) and 0 <= event.position().x() < self.width():
            index = int(event.position().x() / self.width() * len(bins.counts))
            step = (bins.high_ms / bins.low_ms) ** (1 / len(bins.counts))
            low, high = (duration(bins.low_ms * step**edge, 3) for edge in (index, index + 1))
            text = f"{count(bins.counts[index], 'call')} took {low} to {high}"
            QToolTip.showText(event.globalPosition().toPoint(), text, self)
