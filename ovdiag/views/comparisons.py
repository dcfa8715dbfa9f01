"""Comparisons in words."""

from collections.abc import Callable

from ovdiag.records.agreement import NEXT_TOKENS
from ovdiag.records.comparison import (
    FASTER,
    FIRST_TOKEN,
    LATENCY,
    SAME,
    SLOWER,
    THROUGHPUT,
    TOKENS,
    Comparison,
    Estimate,
    goals_beside,
)
from ovdiag.records.metrics import METRICS
from ovdiag.records.run import Run
from ovdiag.views.answers import agreement_phrase
from ovdiag.views.figures import (
    DASH,
    SENTENCE_DIGITS,
    TABLE_DIGITS,
    count,
    duration,
    fps,
    number,
    percent,
    printable,
    sentences,
    size,
    tokens_per_s,
)

AIMS = {
    THROUGHPUT: "most frames a second",
    LATENCY: "lowest latency",
    TOKENS: "most tokens a second",
    FIRST_TOKEN: "the soonest first token",
}
# Takes a value and its significant digits.
Show = Callable[[float | None, int], str]


def times(speedup: float | None) -> str:
    if speedup is None:
        return DASH
    return f"{speedup:.2f}×" if 0.1 <= speedup < 10 else f"{number(speedup)}×"


_SHOWS: dict[str, Show] = {
    "fps": fps,
    "tokens/s": tokens_per_s,
    "ms": duration,
    "bytes": lambda value, _: size(value),
    "share": lambda value, _: DASH if value is None else percent(value),
    "cores": lambda value, _: DASH if value is None else f"{value:.1f} cores",
}


def _show(metric: str) -> Show:
    return _SHOWS[METRICS.get(metric, METRICS[THROUGHPUT]).unit]


def reading(value: float | None, metric: str, digits: int = SENTENCE_DIGITS) -> str:
    return _show(metric)(value, digits)


def speed_of(run: Run, digits: int = SENTENCE_DIGITS) -> str:
    return reading(run.speed, run.goals[0], digits)


def readings(before: float | None, after: float | None, metric: str) -> tuple[str, str]:
    return both_readings(before, after, _show(metric))


def both_readings(before: float | None, after: float | None, show: Show) -> tuple[str, str]:
    """Gives a third digit where two would hide the change."""
    is_alike = show(before, SENTENCE_DIGITS) == show(after, SENTENCE_DIGITS)
    digits = TABLE_DIGITS if is_alike and before != after else SENTENCE_DIGITS
    return show(before, digits), show(after, digits)


def arrow(first: str, second: str) -> str:
    """Such as "66 → 79 fps"."""
    return f"{first.removesuffix(' ' + second.rpartition(' ')[2])} → {second}"


def from_to(before: float | None, after: float | None, metric: str) -> str:
    return arrow(*readings(before, after, metric))


def before_and_after(comparison: Comparison, metric: str) -> str:
    estimate = comparison.on(metric)
    return from_to(estimate.a_value, estimate.b_value, metric)


def factor(ratio: float) -> str:
    """Two significant figures."""
    return f"{ratio:.1f}×" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}×"


def speed_change(speedup: float) -> str:
    if speedup >= 2:
        return f"{factor(speedup)} faster"
    if 0 < speedup <= 0.5:
        return f"{factor(1 / speedup)} slower"
    share = round(100 * (speedup - 1))
    return f"{abs(share)}% {'faster' if share > 0 else 'slower'}" if share else "no faster"


def conclusion(comparison: Comparison) -> str:
    a_name, b_name = printable(comparison.a_name or "A"), printable(comparison.b_name or "B")
    if comparison.verdict in (FASTER, SLOWER) and comparison.speedup:
        how = f"{comparison.verdict} than {a_name}, by {_margin(comparison.speedup)}"
        return f"{b_name} is {how} ({before_and_after(comparison, comparison.metric)})."
    if comparison.verdict == SAME:
        return f"{b_name} and {a_name} are the same, within 5%."
    return f"No clear difference between {a_name} and {b_name}."


def _margin(speedup: float) -> str:
    return speed_change(speedup).rpartition(" ")[0]


def particulars(comparison: Comparison) -> str:
    speed, wait = (
        f"{METRICS[metric].name} {before_and_after(comparison, metric)}"
        for metric in goals_beside(comparison.metric)
    )
    return f"{speed}, {wait[0].lower()}{wait[1:]}. {outputs_sentence(comparison)}"


def outputs_sentence(comparison: Comparison) -> str:
    if comparison.output_difference is None:
        return "The outputs could not be compared."
    if (found := comparison.agreement) and found.kind == NEXT_TOKENS and found.same < found.of:
        return f"The second {agreement_phrase(found)}."
    if not comparison.output_difference:
        return "The two sides give the same outputs."
    return f"The two sides' outputs differ by {percent(comparison.output_difference)}."


def method(comparison: Comparison, estimate: Estimate | None = None) -> str:
    """Says how it was measured, and how sure it is."""
    estimate = estimate or comparison.on(comparison.metric)
    sure = "There were too few runs for an interval."
    if estimate.low is not None and estimate.high is not None:
        sure = f"The 95% interval is {times(estimate.low)} to {times(estimate.high)}."
    return sentences(
        f"The two were timed alternately, in {count(comparison.pairs, 'pair')} of short runs.",
        f"The speed-up is {times(estimate.speedup)}.",
        sure,
        "Memory was short, so they were loaded one at a time." if comparison.loaded_in_turn else "",
    )
