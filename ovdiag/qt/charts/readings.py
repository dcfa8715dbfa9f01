"""A chart's values at one moment, and its figures over a range of time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ovdiag.qt.charts import series as columns
from ovdiag.qt.charts.series import Series
from ovdiag.views.figures import DASH, number

Rows = NDArray[np.float64]


def value_at(series: Series, column: int, at_s: float) -> str:
    rows = series.within(at_s, at_s).table
    is_measured = len(rows) and np.isfinite(rows[0, column])
    return number(float(rows[0, column])) if is_measured else DASH


def range_figures(series: Series, column: int, start_s: float, end_s: float) -> str:
    rows = series.within(start_s, end_s).table
    if column in (columns.FPS, columns.MEDIAN, columns.WORST):
        # As in every other figure, compiling and warm-up do not count.
        rows = rows[rows[:, columns.IS_STEADY] == 1]
    if not np.isfinite(rows[:, column]).any():
        return DASH
    if column in _SIZES and series.stretch_at(start_s) is not series.stretch_at(end_s):
        # Each run is another process, so the difference would be no growth.
        return _extremes(rows, column)
    return _FIGURES.get(column, _mean)(rows, column)


def _measured(rows: Rows, column: int) -> Rows:
    return rows[np.isfinite(rows[:, column])]


def _speed(rows: Rows, column: int) -> str:
    """Words the fps of a range. Time without a finished frame counts too."""
    fps = rows[:, columns.FRAMES].sum() / rows[:, columns.SPAN].sum()
    return f"mean {number(float(fps))} {_extremes(rows, column)}"


def _mean(rows: Rows, column: int) -> str:
    rows = _measured(rows, column)
    mean = np.average(rows[:, column], weights=np.maximum(rows[:, columns.SPAN], 1e-9))
    return f"mean {number(float(mean))} {_extremes(rows, column)}"


def _extremes(rows: Rows, column: int) -> str:
    values = _measured(rows, column)[:, column]
    return f"({number(float(values.min()))} to {number(float(values.max()))})"


def _median(rows: Rows, column: int) -> str:
    """Words the median of the samples' medians, weighed by their frames."""
    rows = _measured(rows, column)
    rows = rows[np.argsort(rows[:, column])]
    frames = np.cumsum(rows[:, columns.FRAMES])
    return f"about {number(float(rows[np.searchsorted(frames, frames[-1] / 2), column]))}"


def _highest(rows: Rows, column: int) -> str:
    return number(float(np.nanmax(rows[:, column])))


def _growth(rows: Rows, column: int) -> str:
    first, last = map(float, _measured(rows, column)[[0, -1], column])
    return f"{number(first)} → {number(last)} ({last - first:+,.1f})"


_SIZES = (columns.RSS, columns.GPU_MEMORY, columns.ANONYMOUS, columns.FILE_BACKED, columns.THREADS)
_FIGURES: dict[int, Callable[[Rows, int], str]] = {
    columns.FPS: _speed,
    columns.MEDIAN: _median,
    columns.WORST: _highest,
    **dict.fromkeys(_SIZES, _growth),
}
