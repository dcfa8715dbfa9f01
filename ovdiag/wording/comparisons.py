"""Comparisons in words."""

from ovdiag.records.comparison import (
    FASTER,
    LATENCY,
    SAME,
    SLOWER,
    THROUGHPUT,
    Comparison,
    Estimate,
)
from ovdiag.records.metrics import METRICS
from ovdiag.wording.figures import DASH, count, duration, fps, number, percent, printable

AIMS = {THROUGHPUT: "most frames a second", LATENCY: "lowest latency"}


def times(speedup: float | None) -> str:
    if speedup is None:
        return DASH
    return f"{speedup:.2f}×" if 0.1 <= speedup < 10 else f"{number(speedup)}×"


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return f"{times(estimate.speedup)} (too few runs for an interval)"
    return f"{times(estimate.speedup)} ({times(estimate.low)[:-1]} to {times(estimate.high)[:-1]})"


def reading(value: float | None, metric: str) -> str:
    return duration(value) if METRICS.get(metric, METRICS[THROUGHPUT]).unit == "ms" else fps(value)


def from_to(before: float | None, after: float | None, metric: str) -> str:
    first, second = reading(before, metric), reading(after, metric)
    return f"{first.removesuffix(' ' + second.rpartition(' ')[2])} → {second}"


def before_and_after(comparison: Comparison, metric: str) -> str:
    estimate = comparison.on(metric)
    return from_to(estimate.a_value, estimate.b_value, metric)


def factor(ratio: float) -> str:
    """Two significant figures."""
    return f"{ratio:.1f}×" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}×"


def speed_change(speedup: float) -> str:
    if speedup >= 2:
        return f"{factor(speedup)} as fast"
    if 0 < speedup <= 0.5:
        return f"{factor(1 / speedup)} slower"
    share = round(100 * (speedup - 1))
    return f"{abs(share)}% {'faster' if share > 0 else 'slower'}" if share else "no faster"


def conclusion(comparison: Comparison) -> str:
    a_name, b_name = printable(comparison.a_name or "A"), printable(comparison.b_name or "B")
    relation = {
        FASTER: f"{b_name} is faster than {a_name}",
        SLOWER: f"{b_name} is slower than {a_name}",
        SAME: f"{b_name} and {a_name} are the same, within 5%",
    }.get(comparison.verdict, f"No clear difference between {a_name} and {b_name}")
    metric = comparison.metric
    return f"{relation}: {interval(comparison.on(metric))} in {printable(metric)}."


def particulars(comparison: Comparison) -> str:
    parts = [
        f"Throughput {before_and_after(comparison, 'throughput')}, "
        f"latency {before_and_after(comparison, LATENCY)}, "
        f"over {count(comparison.pairs, 'pair')} of short runs, taken in turn."
    ]
    if comparison.output_difference is not None:
        parts.append(f"Outputs differ by {percent(comparison.output_difference)}.")
    else:
        parts.append(
            "The outputs could not be compared. They differ in shape or input, or hold no numbers."
        )
    if comparison.loaded_in_turn:
        parts.append("The two did not fit in memory together, so they were loaded in turn.")
    return " ".join(parts)
