"""Runs as chart data: laid end to end on one time axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ovdiag.records.report import run_letter
from ovdiag.records.run import STEADY, Counters, Run, Sample
from ovdiag.views.figures import MIB

_NO_COUNTERS = Counters()
# Columns of `Series.table`.
_COLUMNS = 16
TIME, IS_STEADY, FPS, MEDIAN, WORST, RSS, GPU_MEMORY, BUSY, CPU, THROTTLED = range(10)
ANONYMOUS, FILE_BACKED, THREADS, FRAMES, SPAN, VIDEO = range(10, _COLUMNS)


@dataclass(frozen=True)
class Stretch:
    """Where a run lies on the time axis."""

    letter: str
    label: str
    start_s: float
    # Where compile and warm-up end.
    steady_s: float
    end_s: float
    # None while its model is not known.
    has_tokens: bool | None = None


@dataclass(frozen=True)
class Series:
    stretches: list[Stretch]
    # NaN marks what was not measured, and the break between two runs.
    table: NDArray[np.float64]

    @property
    def end_s(self) -> float:
        return self.stretches[-1].end_s if self.stretches else 0.0

    def stretch_at(self, at_s: float) -> Stretch | None:
        return next((each for each in self.stretches if each.start_s <= at_s <= each.end_s), None)

    def within(self, start_s: float, end_s: float, margin: int = 0) -> "Series":
        """Keeps the samples that overlap this time, and `margin` more on each side."""
        first, last = np.searchsorted(self.table[:, TIME], (start_s, end_s))
        return Series(self.stretches, self.table[max(0, first - margin) : last + 1 + margin])

    def throttled_spans(self) -> list[tuple[float, float]]:
        """Returns when the device was held back. A sample covers the time since the last one."""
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
            letter = run.letter if run.program else run.letter or run_letter(index)
            label = letter and f"{letter}  {run.label}"
            has_tokens = run.is_language if run.model or run.program else None
            end_s = start_s + run.duration_s
            stretches.append(Stretch(letter, label, start_s, lead_in_s, end_s, has_tokens))
            tables.append(table)
            start_s += run.duration_s
        return Series(stretches, np.concatenate(tables))


def _table(run: Run) -> NDArray[np.float64]:
    ending = (run.duration_s, *[None] * (_COLUMNS - 1))
    table = np.array([*map(_row, run.samples), ending], dtype=np.float64)
    table[:, [RSS, GPU_MEMORY, ANONYMOUS, FILE_BACKED]] /= MIB
    table[:, [BUSY, VIDEO]] *= 100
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
        sample.frames,
        sample.span_s,
        counters.video_share,
    )


def round_up(value: float) -> float:
    """The top of an axis, whose half is also a round figure."""
    if value <= 0:
        return 1.0
    decade = 10.0 ** math.floor(math.log10(value))
    return next(s * decade for s in (1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10) if s * decade >= value)


def time_ticks(start_s: float, end_s: float, most: int) -> list[tuple[float, str]]:
    steps = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 43200)
    least_s = (end_s - start_s) / max(1, most)
    step = next((step for step in steps if step >= least_s), 86400 * math.ceil(least_s / 86400))
    ticks = range(math.ceil(start_s / step) * step, int(end_s) + 1, step)
    return [(at, clock(at)) for at in ticks]


def clock(at_s: float) -> str:
    """Such as "40 s", "2:05" or "3:20:00"."""
    minutes, seconds = divmod(round(at_s), 60)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{minutes}:{seconds:02}" if minutes else f"{seconds} s"
