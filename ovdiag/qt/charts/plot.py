"""One of the charts on a time axis: its curves, its crosshair and its selected range."""

from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor

from ovdiag.qt import theme
from ovdiag.qt.charts import series as columns
from ovdiag.qt.charts.readings import range_figures, value_at
from ovdiag.qt.charts.series import Series, round_up

HEADROOM = 1.1
# From and to, in seconds.
Span = tuple[float, float]


class Curve(NamedTuple):
    column: int
    name: str = ""


class Plot(NamedTuple):
    title: str
    # One of the theme's.
    hue: str
    main: Curve
    faint: Curve | None = None

    @property
    def curves(self) -> list[Curve]:
        return [self.main, *filter(None, [self.faint])]


class PlotBox(pg.ViewBox):  # type: ignore[misc]
    """The wheel zooms, a drag moves, and a drag with Shift selects."""

    range_dragged = Signal(float, float)

    def __init__(self, plot: Plot) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.plot, self.top = plot, 1.0
        self.setMouseEnabled(x=True, y=False)
        self.disableAutoRange()
        self._region = pg.LinearRegionItem(movable=False)
        self.curves = {curve.column: pg.PlotCurveItem() for curve in reversed(plot.curves)}
        self.crosshair = pg.InfiniteLine()
        for item in (self._region, *self.curves.values(), self.crosshair):
            self.addItem(item, ignoreBounds=True)

    def draw(self, visible: Series, highest: float, view: Span) -> None:
        self.top = round_up(highest * HEADROOM)
        self.setRange(xRange=view, yRange=(0, self.top), padding=0)
        for column, curve in self.curves.items():
            values = np.minimum(visible.table[:, column], self.top * 0.995)
            curve.setData(visible.table[:, columns.TIME], values, connect="finite")

    def mark(self, cursor_s: float | None, selection: Span | None) -> None:
        self.crosshair.setVisible(cursor_s is not None)
        self._region.setVisible(selection is not None)
        if cursor_s is not None:
            self.crosshair.setValue(cursor_s)
        if selection:
            self._region.setRegion(selection)

    def recolour(self, colours: theme.Theme) -> None:
        for column, curve in self.curves.items():
            colour, is_main = (
                QColor(getattr(colours, self.plot.hue)),
                column == self.plot.main.column,
            )
            colour.setAlpha(255 if is_main else 110)
            curve.setPen(pg.mkPen(colour, width=2 if is_main else 1))
        self.crosshair.setPen(pg.mkPen(colours.text))
        tint = QColor(colours.link)
        for edge in self._region.lines:
            edge.setPen(pg.mkPen(tint))
        tint.setAlpha(40)
        self._region.setBrush(tint)

    def reading(self, series: Series, cursor_s: float | None, selection: Span | None) -> str:
        """Returns the figures of the selection, or the values at the cursor, or the legend."""
        curves = self.plot.curves
        if selection and (cursor_s is None or selection[0] <= cursor_s <= selection[1]):
            values = [range_figures(series, curve.column, *selection) for curve in curves]
        elif cursor_s is not None:
            values = [value_at(series, curve.column, cursor_s) for curve in curves]
        else:
            values = ["", "(faint)"]
        return " · ".join(f"{c.name} {v}".strip() for c, v in zip(curves, values, strict=False))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            event.accept()
            ends = (event.buttonDownPos(), event.pos())
            self.range_dragged.emit(*(self.mapToView(end).x() for end in ends))
        else:
            super().mouseDragEvent(event, axis)
