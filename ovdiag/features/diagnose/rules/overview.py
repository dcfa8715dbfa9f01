"""The chart of every change that a diagnosis tried."""

from functools import partial

from ovdiag.records.comparison import LATENCY
from ovdiag.records.finding import Chart, Diagnosis, Point
from ovdiag.records.metrics import METRICS
from ovdiag.records.report import Report

_MOST_BARS = 9


def overview(report: Report, diagnosis: Diagnosis) -> tuple[Chart, ...]:
    """Each change that was set against the user's settings, scaled to their own figure."""
    metric, start = METRICS[diagnosis.goal], report.runs[0]
    own = metric.of_run(start)
    points: dict[str, Point] = {}
    for comparison in report.comparisons:
        estimate, after = comparison.on(diagnosis.goal), report.runs[comparison.b]
        against_start = report.runs[comparison.a].settings == start.settings
        if not own or not estimate.speedup or not against_start or after.settings.rate:
            continue
        if diagnosis.goal == LATENCY and after.settings.batch != start.settings.batch:
            # A call that holds more frames is no rival in latency, and would dwarf the rest.
            continue
        ends = sorted(metric.sped_up(own, end) for end in (estimate.low, estimate.high) if end)
        low, high = ends or (None, None)
        name = after.label + (
            " (limit of zero-copy)"
            if after.settings.feed in ("none", "device") and not after.effective.copies_frames
            else ""
        )
        value = metric.sped_up(own, estimate.speedup)
        points[name] = Point(value, name, 0, low, high, estimate.verdict)
    if not points or not own or diagnosis.settings.has_pipeline:
        return ()
    best_first = partial(sorted, key=lambda point: point.y, reverse=metric.more_is_better)
    bars = best_first(
        [*best_first(points.values())[:_MOST_BARS], Point(own, "Your settings", tone="base")]
    )
    title = f"{metric.name} with each change"
    return (Chart(title, "bars", metric.unit, tuple(bars)),)
