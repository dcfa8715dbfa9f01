"""Reading shapes out of series: knees, fixed costs and memory floors."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# While a call takes no more than this many times a single frame's, the device is not yet full.
_FLAT_RATIO = 1.3
# Throughput this near the best is as good as the best.
_NEAR_BEST = 0.9


@dataclass(frozen=True)
class BatchCurve:
    """Flat while the device has room and then a slope, so one straight line misdescribes it."""

    # What a call of one frame takes beyond that frame's own cost.
    fixed: float
    # The slope once the device is full.
    per_frame: float
    # The last batch on the flat part.
    knee: int
    # The first batch that is within a tenth of the best throughput.
    full: int


def fit_batch_curve(batches: Sequence[float], times: Sequence[float]) -> BatchCurve:
    points = sorted(zip(batches, times, strict=True))
    flat = list(itertools.takewhile(lambda point: point[1] <= _FLAT_RATIO * points[0][1], points))
    sloped = points[min(len(flat) - 1, len(points) - 2) :]
    per_frame = max(0.0, _median_slope(sloped))
    best_rate = max(batch / time for batch, time in points)
    return BatchCurve(
        fixed=max(0.0, points[0][1] - per_frame * points[0][0]),
        per_frame=per_frame,
        knee=int(flat[-1][0]),
        full=int(next(batch for batch, time in points if batch / time >= _NEAR_BEST * best_rate)),
    )


@dataclass(frozen=True)
class Saving:
    median: float
    # The quartiles.
    low: float
    high: float


def saving_per_call(with_habit: Sequence[float], without: Sequence[float]) -> Saving:
    """Returns the time that each call saves.

    A fixed cost shows as a steady difference between paired calls, whatever their ratio.
    """
    differences = [a - b for a, b in zip(with_habit, without, strict=True)]
    low, median, high = statistics.quantiles(differences, n=4, method="inclusive")
    return Saving(median, low, high)


def floor(values: Sequence[float]) -> list[float]:
    """The lowest that each value is ever seen again. Passing spikes leave no mark on it."""
    return list(itertools.accumulate(reversed(values), min))[::-1]


def lasting_growth(values: Sequence[float]) -> float:
    """Growth for each step that holds in every third of the floor; none if it levels off.

    The last value is left out: nothing after it can show whether it was a spike.
    """
    lows = floor(values)[:-1]
    if len(lows) < 4:
        return 0.0
    edges = [round(part * (len(lows) - 1) / 3) for part in range(4)]
    return min((lows[b] - lows[a]) / (b - a) for a, b in itertools.pairwise(edges))


def _median_slope(points: Sequence[tuple[float, float]]) -> float:
    pairs = itertools.combinations(points, 2)
    return statistics.median((y2 - y1) / (x2 - x1) for (x1, y1), (x2, y2) in pairs)
