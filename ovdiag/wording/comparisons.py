"""Comparisons in words."""

from ovdiag.records.comparison import FASTER, LATENCY, SAME, SLOWER, Comparison, Estimate
from ovdiag.wording.figures import DASH, count, duration, fps, number, percent, printable


def times(speedup: float | None) -> str:
    if speedup is None:
        return DASH
    return f"{speedup:.2f}×" if 0.1 <= speedup < 10 else f"{number(speedup)}×"


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return f"{times(estimate.speedup)} (too few slices for an interval)"
    return f"{times(estimate.speedup)} ({times(estimate.low)[:-1]} to {times(estimate.high)[:-1]})"


def reading(value: float | None, metric: str) -> str:
    return duration(value) if metric == LATENCY else fps(value)


def before_and_after(comparison: Comparison, metric: str) -> str:
    estimate = comparison.on(metric)
    before, after = reading(estimate.a_value, metric), reading(estimate.b_value, metric)
    unit = " " + after.rpartition(" ")[2]
    return f"{before.removesuffix(unit)} → {after}"


def conclusion(comparison: Comparison) -> str:
    a_name, b_name = printable(comparison.a_name or "A"), printable(comparison.b_name or "B")
    relation = {
        FASTER: f"{b_name} is faster than {a_name}",
        SLOWER: f"{b_name} is slower than {a_name}",
        SAME: f"{b_name} and {a_name} are the same, within 3%",
    }.get(comparison.verdict, f"No clear difference between {a_name} and {b_name}")
    metric = comparison.metric
    return f"{relation}: {interval(comparison.on(metric))} in {printable(metric)}."


def particulars(comparison: Comparison) -> str:
    parts = [
        f"Throughput {before_and_after(comparison, 'throughput')}, "
        f"latency {before_and_after(comparison, LATENCY)}, "
        f"over {count(comparison.pairs, 'pair')} of alternating slices."
    ]
    if comparison.output_difference is not None:
        parts.append(f"Outputs differ by {percent(comparison.output_difference)}.")
    if comparison.loaded_in_turn:
        parts.append("The two did not fit in memory together, so they were loaded in turn.")
    return " ".join(parts)
