"""Charts stacked on one time axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QFrame

from ovdiag.gui import theme
from ovdiag.gui.charts import series as columns
from ovdiag.gui.charts.series import Series, SeriesBuilder, round_up, time_ticks
from ovdiag.gui.saving.censor import shown
from ovdiag.records.run import Run

HEADROOM = 1.1
_LONGEST_WAIT_S = 5.0


class Plot(NamedTuple):
    """The theme's hue, and columns of the series: a main curve, and perhaps a faint one."""

    hue: str
    main: int
    faint: int | None = None


class _Chart:
    def __init__(self, plot: Any, hue: str, main: int, faint: int | None) -> None:
        self.plot, self.hue, self.title, self.top = plot, hue, "", 1.0
        self.curves = {column: pg.PlotCurveItem() for column in (faint, main) if column is not None}
        self._main = main
        for curve in self.curves.values():
            plot.addItem(curve)

    def show(self, series: Series, title: str, highest: float, end_s: float) -> None:
        self.title, self.top = title, round_up(highest * HEADROOM)
        self.plot.setRange(xRange=(0, end_s), yRange=(0, self.top), padding=0)
        for column, curve in self.curves.items():
            values = np.minimum(series.table[:, column], self.top * 0.995)
            curve.setData(series.table[:, columns.TIME], values, connect="finite")

    def recolour(self, colours: theme.Theme, width: float) -> None:
        for column, curve in self.curves.items():
            colour = QColor(getattr(colours, self.hue))
            colour.setAlpha(255 if column == self._main else 110)
            curve.setPen(pg.mkPen(colour, width=width if column == self._main else 1))


class TimeCharts(pg.GraphicsView):  # type: ignore[misc]
    """pyqtgraph draws the curves. Grid, labels and shading span them all, so we paint those."""

    def __init__(self, text_px: int = 12, shortest_axis_s: float = 20.0) -> None:
        # The base class resizes itself while it is being made.
        self._charts: list[_Chart] = []
        self._text_px, self._end_s = text_px, shortest_axis_s
        self._shortest_axis_s = shortest_axis_s
        super().__init__(background=None)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("background: transparent")
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setMinimumHeight(220)
        # Dropped files are for the window.
        self.setAcceptDrops(False)
        self.colours = theme.current()
        self._builder = SeriesBuilder()
        self.series = self._builder.build([])
        self.hint = ""
        self._all_charts: dict[Plot, _Chart] = {}

    def plots(self, series: Series) -> list[tuple[Plot, str, float]]:
        """What to draw: each plot with its title and its highest value."""
        raise NotImplementedError

    def show_runs(self, runs: Sequence[Run], colours: theme.Theme, growing: bool = False) -> None:
        if growing and colours is self.colours and not self._has_visibly_grown(runs):
            return
        self.series = series = self._builder.build(runs)
        self.colours = colours
        total_s = series.stretches[-1].end_s if series.stretches else 0.0
        self._end_s = max(self._shortest_axis_s, total_s * 1.02)
        charts = []
        for plot, title, highest in self.plots(series):
            charts.append(chart := self._chart(plot))
            chart.show(series, title, highest, self._end_s)
            chart.recolour(colours, 2)
        self.setAccessibleName("Charts: " + "; ".join(chart.title for chart in charts))
        if charts != self._charts:
            self._charts = charts
            for chart in self._all_charts.values():
                chart.plot.setVisible(chart in charts)
            self._place_charts()
        # The scene's own update is merged with its items'. The viewport's would paint twice.
        self.scene().update()

    def _has_visibly_grown(self, runs: Sequence[Run]) -> bool:
        """On a long axis, many samples make one pixel."""
        if not runs or len(runs) != len(self.series.stretches):
            return True
        grown_s = sum(run.duration_s for run in runs) - self.series.stretches[-1].end_s
        return not 0 <= grown_s < min(_LONGEST_WAIT_S, self._end_s / max(1, self.width()))

    def _chart(self, plot: Plot) -> _Chart:
        if plot not in self._all_charts:
            box = pg.ViewBox(enableMouse=False, enableMenu=False)
            self.addItem(box)
            self._all_charts[plot] = _Chart(box, *plot)
        return self._all_charts[plot]

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._place_charts()

    def _place_charts(self) -> None:
        line = self._text_px + 8
        left, top, bottom = 5 * self._text_px, line, line + 2
        each = (self.height() - top - bottom) / max(1, len(self._charts))
        for index, chart in enumerate(self._charts):
            head = line + 6
            width = self.width() - left - self._text_px
            chart.plot.setGeometry(QRectF(left, top + index * each + head, width, each - head))

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        if not self._charts:
            return
        painter.setFont(theme.font(self._text_px))
        for chart in self._charts:
            self._draw_frame(painter, chart)
        area = self._charts[-1].plot.geometry()
        painter.setPen(QColor(self.colours.muted))
        for at_s, text in time_ticks(self._end_s):
            half = painter.fontMetrics().horizontalAdvance(text) / 2
            x = min(self._x(at_s), self.width() - half - 1)
            painter.drawText(QPointF(x - half, area.bottom() + self._text_px + 6), text)
        if not self.series.stretches:
            painter.setFont(theme.font(self._text_px + 2))
            upper = self._charts[0].plot.geometry()
            upper.setHeight(upper.height() / 2)
            painter.drawText(upper, Qt.AlignmentFlag.AlignCenter, self.hint)
        self._draw_stretch_labels(painter)

    def _x(self, at_s: float) -> float:
        area = self._charts[0].plot.geometry()
        return float(area.left() + area.width() * at_s / self._end_s)

    def _draw_frame(self, painter: QPainter, chart: _Chart) -> None:
        area = chart.plot.geometry()
        shade = QColor(self.colours.muted)
        shade.setAlpha(38)
        for stretch in self.series.stretches:
            left, right = self._x(stretch.start_s), self._x(stretch.steady_s)
            painter.fillRect(QRectF(left, area.top(), right - left, area.height()), shade)
        shade = QColor(self.colours.warning)
        shade.setAlpha(70)
        for begin_s, end_s in self.series.throttled_spans() if columns.BUSY in chart.curves else ():
            left, right = self._x(begin_s), self._x(end_s)
            painter.fillRect(QRectF(left, area.top(), max(1, right - left), area.height()), shade)
        painter.setFont(theme.font(self._text_px))
        for share in (0, 0.5, 1):
            y = area.bottom() - share * area.height()
            painter.setPen(QColor(self.colours.line))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(QColor(self.colours.muted))
            painter.drawText(
                QRectF(0, y - 20, area.left() - 8, 40),
                Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                f"{share * chart.top:,g}" if self.series.stretches else "",
            )
        painter.setFont(theme.font(self._text_px, bold=True))
        painter.setPen(QColor(getattr(self.colours, chart.hue)))
        painter.drawText(QPointF(area.left(), area.top() - 7), chart.title)
        painter.setFont(theme.font(self._text_px))

    def _draw_stretch_labels(self, painter: QPainter) -> None:
        painter.setFont(theme.font(self._text_px, bold=True))
        stretches = self.series.stretches
        for index, stretch in enumerate(stretches):
            x = self._x(stretch.start_s)
            if index:
                painter.setPen(QPen(QColor(self.colours.muted), 1, Qt.PenStyle.DashLine))
                for chart in self._charts:
                    area = chart.plot.geometry()
                    painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
                painter.drawLine(QPointF(x, 0), QPointF(x, self._text_px + 4))
                x += 5
            right = self.width() if stretch is stretches[-1] else self._x(stretch.end_s) - 2
            metrics, letter = painter.fontMetrics(), stretch.label.partition(" ")[0]
            text = metrics.elidedText(
                shown(stretch.label), Qt.TextElideMode.ElideRight, int(right - x)
            )
            if len(text) <= len(letter) + 3:
                text = letter if metrics.horizontalAdvance(letter) <= right - x else ""
            painter.setPen(QColor(self.colours.text))
            painter.drawText(QPointF(x, self._text_px + 1), text)
