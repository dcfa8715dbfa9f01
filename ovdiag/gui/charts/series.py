"""Runs as chart data: laid end to end on one time axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ovdiag.records.run import STEADY, Counters, Run, Sample
from ovdiag.wording.captions import stretch_letter
from ovdiag.wording.figures import MIB

_NO_COUNTERS = Counters()
# Columns of `Series.table`.
_COLUMNS = 13
TIME, IS_STEADY, FPS, MEDIAN, WORST, RSS, GPU_MEMORY, BUSY, CPU, THROTTLED = range(10)
ANONYMOUS, FILE_BACKED, THREADS = range(10, _COLUMNS)


@dataclass(frozen=True)
class Stretch:
    label: str
    start_s: float
    # Where compile and warm-up end.
    steady_s: float
    end_s: float


@dataclass(frozen=True)
class Series:
    stretches: list[Stretch]
    # NaN marks what was not measured, and the break between two runs.
    table: NDArray[np.float64]

    def throttled_spans(self) -> list[tuple[float, float]]:
        """A sample covers the time since the one before it."""
        edges = np.flatnonzero(np.diff(self.table[:, THROTTLED] == 1, prepend=False, append=False))
        times = self.table[:, TIME]
        return [(times[max(0, a - 1)], times[b - 1]) for a, b in edges.reshape(-1, 2)]

    def highest(self, column: int, steady_only: bool = False) -> float:
        values = self.table[:, column]
        if steady_only and np.any(self.table[:, IS_STEADY] == 1):
            values = values[self.table[:, IS_STEADY] == 1]
        return float(np.max(values[np.isfinite(values)], initial=0))


class SeriesBuilder:
    """Converts each finished run only once."""

    def __init__(self) -> None:
        self._tables: dict[int, tuple[Run, NDArray[np.float64]]] = {}

    def build(self, runs: Sequence[Run]) -> Series:
        self._tables = {id(run): self._tables.get(id(run)) or (run, _table(run)) for run in runs}
        stretches, tables, start_s = [], [np.empty((0, _COLUMNS))], 0.0
        for index, run in enumerate(runs):
            table = self._tables[id(run)][1].copy()
            table[:, TIME] += start_s
            lead_in_s = float(np.max(table[table[:, IS_STEADY] == 0, TIME], initial=start_s))
            label = "" if run.program else f"{stretch_letter(index)}  {run.label}"
            stretches.append(Stretch(label, start_s, lead_in_s, start_s + run.duration_s))
            tables.append(table)
            start_s += run.duration_s
        return Series(stretches, np.concatenate(tables))


def _table(run: Run) -> NDArray[np.float64]:
    ending = (run.duration_s, *[None] * (_COLUMNS - 1))
    table = np.array([*map(_row, run.samples), ending], dtype=np.float64)
    table[:, [RSS, GPU_MEMORY, ANONYMOUS, FILE_BACKED]] /= MIB
    table[:, [BUSY, CPU]] *= 100
    return table


def _row(sample: Sample) -> tuple[float | None, ...]:
    counters, usage = sample.counters or _NO_COUNTERS, sample.usage
    return (
        sample.t_s,
        sample.phase == STEADY,
        sample.fps,
        sample.p50_ms,
        sample.max_ms,
        sample.rss_bytes,
        sample.gpu_bytes,
        counters.busy_share,
        sample.cpu_cores,
        bool(counters.throttled_by),
        *((usage.anonymous_bytes, usage.file_bytes, usage.threads) if usage else (None,) * 3),
    )


def round_up(value: float) -> float:
    """The top of an axis, whose half is also a round figure."""
    if value <= 0:
        return 1.0
    decade = 10.0 ** math.floor(math.log10(value))
    return next(s * decade for s in (1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10) if s * decade >= value)


def time_ticks(end_s: float) -> list[tuple[float, str]]:
    steps = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 43200)
    step = next((step for step in steps if end_s / step <= 8), 86400 * math.ceil(end_s / 691200))
    per, unit = (3600, "h") if step >= 3600 else (60, "min") if step >= 60 else (1, "s")
    return [(at, f"{at // per} {unit}") for at in range(0, int(end_s) + 1, step)]
