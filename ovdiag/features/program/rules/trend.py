"""The shape of a program's memory over time."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ovdiag.measuring.curves import floor

# The floor near the end proves little: no later trough has had the chance to lower it.
_UNPROVEN_SHARE = 0.1
_FEW_STEPS = 4


@dataclass(frozen=True)
class Trend:
    # The floor's slope in each third of the time, in bytes a second.
    slopes: tuple[float, ...]
    span_s: float
    first_floor: float
    last_floor: float
    # The largest drop from a peak to a later trough, and how many were at least half that.
    fall: float
    falls: int
    # From the highest of the first third to the highest of the last.
    peak_rise: float
    # What the floor's few largest steps add up to.
    largest_steps: float

    @property
    def rise(self) -> float:
        return self.last_floor - self.first_floor


def read_trend(times_s: Sequence[float], lows: Sequence[float], highs: Sequence[float]) -> Trend:
    floors, start_s = floor(lows), times_s[0]
    span_s = (times_s[-1] - start_s) * (1 - _UNPROVEN_SHARE)
    # A line from trough to trough, or the floor's steps would make even thirds look uneven.
    touching = [
        (t, low) for t, low, level in zip(times_s, lows, floors, strict=True) if low == level
    ]
    edges = [_on_line(touching, start_s + span_s * part / 3) for part in range(4)]
    # Within one sample, the order of the low and the high is not known.
    peaks = itertools.accumulate(highs, max)
    fall = max((peak - low for peak, low in zip(peaks, lows[1:], strict=False)), default=0.0)
    return Trend(
        slopes=tuple((b - a) / (span_s / 3) for a, b in itertools.pairwise(edges)),
        span_s=span_s,
        first_floor=edges[0],
        last_floor=edges[-1],
        fall=max(0.0, fall),
        falls=_count_falls(lows, highs, fall / 2) if fall > 0 else 0,
        peak_rise=max(highs[bisect.bisect_left(times_s, times_s[-1] - span_s / 3) :])
        - max(highs[: bisect.bisect_right(times_s, start_s + span_s / 3)]),
        largest_steps=sum(sorted(b - a for a, b in itertools.pairwise(floors))[-_FEW_STEPS:]),
    )


def _on_line(points: list[tuple[float, float]], at_s: float) -> float:
    after = bisect.bisect_left(points, (at_s,))
    if after == 0:
        return points[0][1]
    (early_s, early), (late_s, late) = points[after - 1 : after + 1]
    return early + (late - early) * (at_s - early_s) / (late_s - early_s)


def _count_falls(lows: Sequence[float], highs: Sequence[float], least: float) -> int:
    """Counts the falls in memory. It must rise again before the next one counts."""
    count, peak, trough = 0, highs[0], None
    for low, high in zip(lows[1:], highs[1:], strict=True):
        if trough is None:
            if peak - low >= least:
                count, trough = count + 1, low
            peak = max(peak, high)
        elif high - trough >= least:
            peak, trough = high, None
        else:
            trough = min(trough, low)
    return count
