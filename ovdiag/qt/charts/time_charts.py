"""Charts stacked on one time axis."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QFrame

from ovdiag.qt import theme
from ovdiag.qt.charts import series as columns
from ovdiag.qt.charts.plot import Plot, PlotBox, Span
from ovdiag.qt.charts.series import Series, SeriesBuilder, Stretch, time_ticks
from ovdiag.records.run import Run

_LONGEST_WAIT_S = 5.0
_NARROWEST_VIEW_S = 2.0
# A chart with less height has its title beside it.
_ROOMY_PX = 76
_TICK_PX = 90


class TimeCharts(pg.GraphicsView):  # type: ignore[misc]
    """pyqtgraph draws the curves. Grid, labels and shading span them all, so we paint those."""

    # The view, the cursor or the selection has changed.
    explored = Signal()

    def __init__(self, text_px: int = 12, shortest_axis_s: float = 20.0) -> None:
        # The base class resizes itself while it is being made.
        self.boxes: list[PlotBox] = []
        self._text_px, self._shortest_axis_s = text_px, shortest_axis_s
        super().__init__(background=None)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("background: transparent")
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setMinimumHeight(160)
        # Dropped files are for the window.
        self.setAcceptDrops(False)
        self.colours, self.hint, self.marked_letter = theme.current(), "", ""
        self._builder = SeriesBuilder()
        self.series = self._visible = self._builder.build([])
        # None while the charts show everything, and follow what is new.
        self.zoomed: Span | None = None
        self.cursor_s: float | None = None
        self.selection: Span | None = None
        self._all_boxes: dict[Plot, PlotBox] = {}

    def plots(self, series: Series) -> list[Plot]:
        raise NotImplementedError

    def highest(self, plot: Plot, visible: Series) -> float:
        return max(visible.highest(curve.column) for curve in plot.curves)

    @property
    def legend(self) -> str:
        """Explains the marks that a subclass draws."""
        return ""

    @property
    def whole_s(self) -> float:
        return max(self._shortest_axis_s, self.series.end_s * 1.02)

    @property
    def view(self) -> Span:
        return self.zoomed or (0.0, self.whole_s)

    def readings(self) -> dict[str, str]:
        return {
            box.plot.title: box.reading(self.series, self.cursor_s, self.selection)
            for box in self.boxes
        }

    def show_runs(self, runs: Sequence[Run], colours: theme.Theme, growing: bool = False) -> None:
        if growing and colours is self.colours and not self._has_visibly_grown(runs):
            return
        before, self.series = self.series, self._builder.build(runs)
        if _places(before) != _places(self.series) or self.series.end_s < before.end_s:
            # A new run should be seen, and after a deletion other runs lie at these times.
            self.zoomed = self.cursor_s = self.selection = None
            self.explored.emit()
        boxes = [self._box(plot) for plot in self.plots(self.series)]
        if boxes != self.boxes or colours is not self.colours:
            self.boxes, self.colours = boxes, colours
            for box in self._all_boxes.values():
                box.setVisible(box in boxes)
                box.recolour(colours)
            self._place_boxes()
            self.setAccessibleName("Charts: " + "; ".join(box.plot.title for box in boxes))
        self._draw()

    def show_span(self, start_s: float, end_s: float) -> None:
        """Zooms to this time, within the runs. A span that holds them all goes back to live."""
        width_s = max(_NARROWEST_VIEW_S, end_s - start_s)
        start_s = min(max(0.0, (start_s + end_s - width_s) / 2), self.whole_s - width_s)
        is_whole = width_s >= 0.999 * self.whole_s or not self.series.stretches
        self.zoomed = None if is_whole else (start_s, start_s + width_s)
        self._draw()
        self.explored.emit()

    def mark(self, cursor_s: float | None, selection: Span | None) -> None:
        self.cursor_s, self.selection = cursor_s, selection
        for box in self.boxes:
            box.mark(cursor_s, selection)
        self.scene().update()
        self.explored.emit()

    def select(self, from_s: float, to_s: float) -> None:
        """Selects a range, and puts the cursor where the selecting ended."""
        ends = [min(max(0.0, at), self.series.end_s) for at in (from_s, to_s)]
        self.mark(ends[1], (min(ends), max(ends)) if ends[0] != ends[1] else None)

    def time_at(self, x: float) -> float | None:
        """Returns None beside the charts."""
        area, (start_s, end_s) = self.boxes[0].geometry(), self.view
        share = float((x - area.left()) / area.width())
        return start_s + share * (end_s - start_s) if 0 <= share <= 1 else None

    def x_of(self, at_s: float) -> float:
        """Returns where this time is drawn. One that is out of view is put at the edge."""
        area, (start_s, end_s) = self.boxes[0].geometry(), self.view
        share = min(max(0.0, (at_s - start_s) / (end_s - start_s)), 1.0)
        return float(area.left() + area.width() * share)

    def _draw(self) -> None:
        self._visible = self.series.within(*self.view, margin=1)
        for box in self.boxes:
            box.draw(self._visible, self.highest(box.plot, self._visible), self.view)
            box.mark(self.cursor_s, self.selection)
        # The scene's own update is merged with its items'. The viewport's would paint twice.
        self.scene().update()

    def _has_visibly_grown(self, runs: Sequence[Run]) -> bool:
        """Says whether a label or a pixel would change. On a long axis, many samples make one."""
        if not runs or len(runs) != len(self.series.stretches):
            return True
        if not all(
            each.label == f"{each.letter}  {run.label}"
            for each, run in zip(self.series.stretches, runs, strict=True)
            if each.label
        ):
            return True
        grown_s = sum(run.duration_s for run in runs) - self.series.end_s
        pixel_s = (self.view[1] - self.view[0]) / max(1, self.width())
        return not 0 <= grown_s < min(_LONGEST_WAIT_S, pixel_s)

    def _box(self, plot: Plot) -> PlotBox:
        if plot not in self._all_boxes:
            self._all_boxes[plot] = box = PlotBox(plot)
            box.sigRangeChangedManually.connect(partial(self._follow, plot))
            box.range_dragged.connect(self.select)
            self.addItem(box)
        return self._all_boxes[plot]

    def _follow(self, plot: Plot, axes: object) -> None:
        self.show_span(*self._all_boxes[plot].viewRange()[0])

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._place_boxes()

    @property
    def _each_px(self) -> float:
        return float(self.height() - 2 * self._text_px - 14) / max(1, len(self.boxes))

    def _place_boxes(self) -> None:
        each = self._each_px
        left = self._text_px * (4.5 if each >= _ROOMY_PX else 7.5)
        head = self._text_px + 12 if each >= _ROOMY_PX else 6
        for index, box in enumerate(self.boxes):
            top = self._text_px + 6 + index * each + head
            box.setGeometry(QRectF(left, top, self.width() - left - self._text_px, each - head))

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        if not self.boxes:
            return
        painter.setFont(theme.font(self._text_px))
        in_view = [s for s in self.series.stretches if self.x_of(s.end_s) > self.x_of(s.start_s)]
        for box in self.boxes:
            self._draw_shading(painter, box, in_view)
            self._draw_grid(painter, box)
        area = self.boxes[-1].geometry()
        for at_s, text in time_ticks(*self.view, int(area.width() / _TICK_PX)):
            half = painter.fontMetrics().horizontalAdvance(text) / 2
            x = min(self.x_of(at_s), self.width() - half - 1)
            painter.drawText(QPointF(x - half, area.bottom() + self._text_px + 5), text)
        if not self.series.stretches:
            painter.setFont(theme.font(self._text_px + 2))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.boxes[0].geometry(), flags, self.hint)
        self._draw_run_labels(painter, in_view)

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        backing = QColor(self.colours.card)
        backing.setAlpha(215)
        is_reading = self.cursor_s is not None or self.selection is not None
        for box, reading in zip(self.boxes, self.readings().values(), strict=True):
            area, height = box.geometry(), self._text_px + 4
            x, y = area.left(), area.top() - height - 3
            title = box.plot.title
            if self._each_px < _ROOMY_PX:
                self._draw_title_beside(painter, box)
                title, reading, y = "", reading if is_reading else "", area.bottom() - height
            for text, colour, is_bold in (
                (title, getattr(self.colours, box.plot.hue), True),
                (reading, self.colours.text if is_reading else self.colours.muted, False),
            ):
                painter.setFont(theme.font(self._text_px, is_bold))
                width = painter.fontMetrics().horizontalAdvance(text) + 8 * bool(text)
                painter.fillRect(QRectF(x, y, width, height), backing)
                painter.setPen(QColor(colour))
                painter.drawText(QRectF(x, y, width, height), Qt.AlignmentFlag.AlignVCenter, text)
                x += width

    def _draw_title_beside(self, painter: QPainter, box: PlotBox) -> None:
        area = box.geometry()
        painter.setFont(theme.font(self._text_px, bold=True))
        painter.setPen(QColor(getattr(self.colours, box.plot.hue)))
        painter.drawText(
            QRectF(4, area.top() + 6, area.left() - 6, area.height()),
            Qt.AlignmentFlag.AlignVCenter,
            box.plot.title.replace(", ", "\n"),
        )

    def _draw_shading(self, painter: QPainter, box: PlotBox, in_view: list[Stretch]) -> None:
        throttled = self._visible.throttled_spans() if columns.BUSY in box.curves else []
        area = box.geometry()
        for colour, alpha, spans in (
            (self.colours.muted, 38, [(each.start_s, each.steady_s) for each in in_view]),
            (self.colours.warning, 70, throttled),
        ):
            shade = QColor(colour)
            shade.setAlpha(alpha)
            for begin_s, end_s in spans:
                left, right = self.x_of(begin_s), self.x_of(end_s)
                width = max(right - left, spans is throttled)
                painter.fillRect(QRectF(left, area.top(), width, area.height()), shade)

    def _draw_grid(self, painter: QPainter, box: PlotBox) -> None:
        area, is_roomy = box.geometry(), self._each_px >= _ROOMY_PX
        for share in (0, 0.5, 1):
            y = area.bottom() - share * area.height()
            painter.setPen(QColor(self.colours.line))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(QColor(self.colours.muted))
            if self.series.stretches and (share == 1 or is_roomy):
                painter.drawText(
                    QRectF(0, y - 20, area.left() - 8, 40),
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    f"{share * box.top:,g}",
                )

    def _draw_run_labels(self, painter: QPainter, in_view: list[Stretch]) -> None:
        painter.setFont(theme.font(self._text_px, bold=True))
        metrics, bottom = painter.fontMetrics(), self.boxes[-1].geometry().bottom()
        for stretch in in_view:
            x = self.x_of(stretch.start_s)
            if stretch.start_s > self.view[0]:
                painter.setPen(QPen(QColor(self.colours.muted), 1, Qt.PenStyle.DashLine))
                painter.drawLine(QPointF(x, 0), QPointF(x, bottom))
                x += 5
            room = (self.width() if stretch is in_view[-1] else self.x_of(stretch.end_s) - 2) - x
            text = metrics.elidedText(stretch.label, Qt.TextElideMode.ElideRight, int(room))
            if len(text) <= len(stretch.letter) + 3:
                text = stretch.letter if metrics.horizontalAdvance(stretch.letter) <= room else ""
            is_marked = stretch.letter == self.marked_letter
            painter.setPen(QColor(self.colours.link if is_marked else self.colours.text))
            painter.drawText(QPointF(x, self._text_px + 1), text)


def _places(series: Series) -> list[tuple[str, float]]:
    return [(stretch.letter, stretch.start_s) for stretch in series.stretches]
