"""What a change gains in a program, from starts with and without it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ovdiag.measuring import statistics
from ovdiag.records.comparison import (
    FASTER,
    LANGUAGE_GOALS,
    LATENCY,
    SLOWER,
    THROUGHPUT,
    TOKENS,
    Estimate,
)
from ovdiag.records.metrics import CPU, MEMORY, METRICS, START_UP, WHOLE_RUN
from ovdiag.records.thresholds import NOTABLE_MEMORY_BYTES, WORTH_A_PRICE, WORTHWHILE_SPEEDUP
from ovdiag.records.trace import Trace
from ovdiag.records.tries import Try
from ovdiag.settings.changes import PROPERTY, THROTTLE, is_about_cache, split_key

Figures = Mapping[str, float]
MOST_PAIRS, SCREENING_PAIRS, _FEWEST_PAIRS = 12, 3, 3
# Nobody would edit a program to have it start a moment sooner.
_FELT_START_UP_MS = 300
# A first look that shows less than this is not worth a full test.
_PROMISING = 1.04
# Starts differ by this much at least, however well a few pairs agree.
_LEAST_SPREAD = 0.01


def _values(
    pairs: Sequence[tuple[Figures, Figures]], metric: str
) -> tuple[list[float], list[float]]:
    whole = [(a[metric], b[metric]) for a, b in pairs if metric in a and metric in b]
    return [a for a, _ in whole], [b for _, b in whole]


def with_figures(tried: Try, pairs: Sequence[tuple[Figures, Figures]], is_paced: bool) -> Try:
    figures = {
        metric: statistics.estimate_of_starts(*values, METRICS[metric].more_is_better)
        for metric in METRICS
        if (values := _values(pairs, metric))[0]
    }
    goal = _goal(tried, figures, is_paced)
    found = figures.get(goal, Estimate())
    return replace(
        tried,
        figures=figures,
        pairs=len(pairs),
        goal=goal,
        speedup=found.speedup,
        low=found.low,
        high=found.high,
        verdict=found.verdict,
    )


def _goal(tried: Try, figures: Mapping[str, Estimate], is_paced: bool) -> str:
    """Returns the first figure that gains or loses, or else the one that the change aims at.

    A camera sets the fps of a program that keeps up, and a cache shortens only the start.
    """
    caches = [is_about_cache(key) for key in tried.changes]
    if all(caches):
        return START_UP
    # Another model may write another text, so a language model's tokens come first.
    is_paced = is_paced and TOKENS not in figures
    goals = [*LANGUAGE_GOALS, WHOLE_RUN, THROUGHPUT, *(LATENCY, CPU) * is_paced]
    if any(split_key(key)[1] == PROPERTY + THROTTLE for key in tried.changes):
        goals.append(CPU)
    goals += [START_UP] * any(caches)
    measured = [goal for goal in goals if goal in figures] or [START_UP]
    gains = [goal for goal in measured if is_felt_gain(goal, figures.get(goal, Estimate()))]
    losses = [goal for goal in measured if figures.get(goal, Estimate()).verdict == SLOWER]
    telling = [goal for goal in measured if goal in gains or (goal in losses and goal != LATENCY)]
    return next(iter(telling), LATENCY if LATENCY in measured else measured[0])


def is_felt_gain(metric: str, found: Estimate) -> bool:
    saved_ms = (found.a_value or 0) - (found.b_value or 0)
    return statistics.is_gain(found) and (metric != START_UP or saved_ms >= _FELT_START_UP_MS)


def is_notable(metric: str, found: Estimate) -> bool:
    """Says whether a figure besides the goal has clearly moved, for better or worse."""
    moved = abs((found.a_value or 0) - (found.b_value or 0))
    least = {START_UP: _FELT_START_UP_MS, MEMORY: NOTABLE_MEMORY_BYTES}.get(metric, 0)
    is_large = abs(math.log(found.speedup or 1)) >= math.log(WORTH_A_PRICE)
    return found.verdict in (FASTER, SLOWER) and is_large and moved >= least


def helps(tried: Try) -> bool:
    return not tried.failure and is_felt_gain(tried.goal, tried.estimate)


def is_ruled_out(tried: Try) -> bool:
    """Says whether the interval leaves no gain that a user would feel."""
    is_small = tried.goal == START_UP and tried.verdict == FASTER and not helps(tried)
    return is_small or (tried.high or math.inf) < WORTH_A_PRICE


def is_cut_short(tried: Try) -> bool:
    """Says whether it was stopped before it had shown anything."""
    has_shown = tried.pairs >= _FEWEST_PAIRS and (helps(tried) or is_ruled_out(tried))
    return bool(tried.pairs) and not (tried.is_finished or has_shown or tried.failure)


def costs_latency(tried: Try) -> bool:
    return tried.goal == CPU and tried.figures.get(LATENCY, Estimate()).verdict == SLOWER


def is_advisable(tried: Try) -> bool:
    return (
        helps(tried)
        and tried.pairs >= _FEWEST_PAIRS
        and tried.keeps_answers
        and not costs_latency(tried)
    )


def is_promising(tried: Try) -> bool:
    """Says whether a first look earns it a full test."""
    if tried.failure or not tried.keeps_answers or costs_latency(tried):
        return False
    return helps(tried) or (tried.goal != START_UP and (tried.speedup or 0) >= _PROMISING)


def is_settled(tried: Try, pairs: Sequence[tuple[Figures, Figures]]) -> bool:
    if not tried.is_final:
        return len(pairs) >= SCREENING_PAIRS or helps(tried) or tried.verdict == SLOWER
    more_is_better = METRICS[tried.goal].more_is_better
    logs = statistics.log_speedups(*_values(pairs, tried.goal), more_is_better)
    # Each look at the figures is a chance to be fooled, so a gain must be well clear to end early.
    is_sure = (tried.low or 0) >= WORTHWHILE_SPEEDUP or (
        tried.high or math.inf
    ) <= WORTHWHILE_SPEEDUP
    has_enough = len(pairs) >= statistics.LEAST_PAIRS and is_sure
    return len(pairs) >= MOST_PAIRS or has_enough or statistics.is_clear(logs, _LEAST_SPREAD)


def lead_try(trace: Trace) -> Try | None:
    """Returns the one that the headline is about: the best fix, or else what the user asked for."""
    final = [
        each
        for each in trace.tries
        if each.is_final and each.has_result and (each.is_asked or helps(each))
    ]
    ranked = sorted(final, key=lambda each: (is_advisable(each), each.speedup or 0))
    if not ranked:
        return None
    best = ranked[-1]
    parts = (each for each in ranked if each.changes.items() < best.changes.items())
    # Fewer changes are better, if they gain as much.
    as_good = (
        each
        for each in parts
        if is_advisable(each)
        and each.goal == best.goal
        and (each.speedup or 0) * WORTHWHILE_SPEEDUP >= (best.speedup or 0)
        and not any(map(is_about_cache, best.changes.keys() - each.changes.keys()))
    )
    return next(as_good, best)
