"""Judging paired slices. Each pair gives one log ratio, so a box's drift cancels out."""

import functools
import itertools
import math
import statistics
from collections.abc import Sequence

from ovdiag.records.comparison import FASTER, INCONCLUSIVE, SAME, SLOWER, Estimate
from ovdiag.records.thresholds import NEAR_TIE_SPEEDUP, WORTHWHILE_SPEEDUP

# The standard deviation of the log ratio between two processes with the same settings. Each keeps
# its own luck in memory layout and thread placement, which no number of slices averages out.
PROCESS_SPREAD = 0.025
# The same for two sets of requests on one compiled model.
REQUEST_SPREAD = 0.005
_NORMAL_95 = 1.96
# Student's t at 95%, by the number of processes. For two or three it is held down: the usual
# spread is known as well, and 12.7 would hide any difference.
_T_95 = {2: 3.2, 3: 3.2, 4: 3.2, 5: 2.8}
# A smaller difference is never called one.
_LEAST_DIFFERENCE = math.log(1.03)
# An interval within this is "the same", and one below it rules out a gain worth advising.
_BAND = math.log(WORTHWHILE_SPEEDUP)
# The fewest pairs that give a 95% interval with no assumption about the noise.
LEAST_PAIRS = 6
_FEWEST_FOR_EARLY_STOP = 3
_WIDEST_LOG_INTERVAL = 0.5
# Beyond this, the signed-rank statistic is as good as normal.
_MOST_EXACT_PAIRS = 50
# Walsh averages grow with the square of the count, so longer series are pooled into blocks.
_MOST_BLOCKS = 400
# Student's t at 99.8%, from 2 degrees of freedom on. A look at that level can raise a false alarm
# once in 500, and a comparison takes at most ten.
_STRICT_T = (22.33, 10.21, 7.17, 5.89, 5.21, 4.79, 4.50, 4.30, 4.14, 4.02)


def estimate(
    a_values: Sequence[float],
    b_values: Sequence[float],
    more_is_faster: bool,
    spread: float = PROCESS_SPREAD,
    starts: Sequence[int] = (0,),
) -> Estimate:
    """Returns b's speed-up. `starts` are the pairs at which both sides got new processes."""
    if not a_values:
        return Estimate()
    logs = log_speedups(a_values, b_values, more_is_faster)
    a_value, bounds = statistics.median(a_values), None
    if len(logs) >= LEAST_PAIRS:
        centre, bounds = _hodges_lehmann(logs)
    else:
        centre = statistics.fmean(logs)
        bounds = _strict_interval(logs)
    b_value = a_value * math.exp(centre if more_is_faster else -centre)
    if bounds is None:
        return Estimate(math.exp(centre), a_value=a_value, b_value=b_value)
    bounds = _widened(centre, bounds, _process_margin(logs, spread, starts))
    low, high = (math.exp(max(-30.0, min(30.0, bound))) for bound in bounds)
    return Estimate(math.exp(centre), low, high, _verdict(centre, *bounds), a_value, b_value)


def estimate_of_starts(
    a_values: Sequence[float], b_values: Sequence[float], more_is_faster: bool
) -> Estimate:
    """Returns b's speed-up where each pair has had two processes of its own."""
    logs = log_speedups(a_values, b_values, more_is_faster)
    centre, a_value = statistics.fmean(logs), statistics.median(a_values)
    b_value = a_value * math.exp(centre if more_is_faster else -centre)
    if len(logs) < 2:
        return Estimate(math.exp(centre), a_value=a_value, b_value=b_value)
    margin = _process_margin(logs, PROCESS_SPREAD, range(len(logs)))
    low, high = centre - margin, centre + margin
    verdict = _verdict(centre, low, high)
    return Estimate(math.exp(centre), math.exp(low), math.exp(high), verdict, a_value, b_value)


def log_speedups(
    a_values: Sequence[float], b_values: Sequence[float], more_is_faster: bool
) -> list[float]:
    sign = 1 if more_is_faster else -1
    return [sign * math.log(b / a) for a, b in zip(a_values, b_values, strict=True)]


def is_clear(logs: Sequence[float], spread: float = PROCESS_SPREAD) -> bool:
    """Whether to stop early: a gain is ruled out, or its size is known to about a quarter."""
    bounds = _strict_interval(logs)
    if bounds is None:
        return False
    centre = statistics.fmean(logs)
    low, high = _widened(centre, bounds, _NORMAL_95 * spread)
    is_sized = high - low <= min(abs(centre), max(_WIDEST_LOG_INTERVAL, abs(centre) / 2))
    is_same = low > -2 * _BAND and high < _BAND
    return is_same or (is_sized and (low > _BAND or high < _BAND))


def is_gain(found: Estimate) -> bool:
    """Whether it is faster by enough to advise."""
    return found.verdict == FASTER and (found.speedup or 0) >= WORTHWHILE_SPEEDUP


def is_conclusive(found: Estimate) -> bool:
    """Whether the interval rules out a gain worth advising, or shows that there is one."""
    if found.speedup is None or found.high is None:
        return False
    return is_gain(found) or found.high <= WORTHWHILE_SPEEDUP


def is_roughly_known(found: Estimate) -> bool:
    """Whether it is slower, is worth having, or is a near tie. That is enough for a note."""
    if not (found.speedup and found.low and found.high):
        return False
    is_near_tie = found.low > 1 / NEAR_TIE_SPEEDUP and found.high < NEAR_TIE_SPEEDUP
    return is_gain(found) or is_near_tie or found.verdict == SLOWER


def _process_margin(logs: Sequence[float], spread: float, starts: Sequence[int]) -> float:
    """Returns the margin for the luck of processes: as usual, or as seen if that is more."""
    parts = (logs[a:b] for a, b in itertools.pairwise([*starts, len(logs)]))
    centres = [statistics.median(part) for part in parts if part]
    margin = _NORMAL_95 * spread
    if len(centres) > 1:
        margin = max(margin, _T_95.get(len(centres), 2.6) * statistics.stdev(centres))
    return margin / math.sqrt(len(centres))


def _widened(centre: float, bounds: tuple[float, float], margin: float) -> tuple[float, float]:
    below, above = (math.hypot(bound - centre, margin) for bound in bounds)
    return centre - below, centre + above


def _verdict(centre: float, low: float, high: float) -> str:
    if low > 0 and centre >= _LEAST_DIFFERENCE:
        return FASTER
    if high < 0 and centre <= -_LEAST_DIFFERENCE:
        return SLOWER
    return SAME if low >= -_BAND and high <= _BAND else INCONCLUSIVE


def _strict_interval(logs: Sequence[float]) -> tuple[float, float] | None:
    degrees = len(logs) - 1
    if not _FEWEST_FOR_EARLY_STOP <= len(logs) < _FEWEST_FOR_EARLY_STOP + len(_STRICT_T):
        return None
    margin = _STRICT_T[degrees - 2] * statistics.stdev(logs) / math.sqrt(len(logs))
    return statistics.fmean(logs) - margin, statistics.fmean(logs) + margin


def _hodges_lehmann(logs: Sequence[float]) -> tuple[float, tuple[float, float]]:
    """The estimate and 95% interval that go with Wilcoxon's signed-rank test.

    The order within each pair is random, which makes the noise symmetric, as the test needs.
    """
    size = math.ceil(len(logs) / _MOST_BLOCKS)
    blocks = [statistics.median(logs[i : i + size]) for i in range(0, len(logs), size)]
    averages = sorted((a + b) / 2 for i, a in enumerate(blocks) for b in blocks[i:])
    outside = _averages_outside(len(blocks))
    return statistics.median(averages), (averages[outside], averages[-1 - outside])


@functools.cache
def _averages_outside(count: int) -> int:
    """The largest k for which the signed-rank statistic is k or less at most 2.5% of the time."""
    total = count * (count + 1) // 2
    if count > _MOST_EXACT_PAIRS:
        return int(total / 2 - 0.5 - 1.96 * math.sqrt(total * (2 * count + 1) / 12))
    ways = [1] + [0] * total
    for rank in range(1, count + 1):
        for value in range(total, rank - 1, -1):
            ways[value] += ways[value - rank]
    tail, k = 0, -1
    while (tail := tail + ways[k + 1]) <= 0.025 * 2**count:
        k += 1
    return k
