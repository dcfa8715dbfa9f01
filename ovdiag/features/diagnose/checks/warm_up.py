"""Is the first inference typical? The starting run holds the answer."""

from dataclasses import dataclass
from typing import Any

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, Chart, Finding, Point
from ovdiag.views.comparisons import factor
from ovdiag.views.figures import count, duration

# Cold caches alone can nearly double a first call.
_ATYPICAL_RATIO = 2.0
# A call within a quarter of the median is inside a steady run's own scatter.
_STEADY_RATIO = 1.25


@dataclass(frozen=True)
class FromTheStart:
    pass


def measure(lab: Lab) -> FromTheStart:
    return FromTheStart()


def judge(found: FromTheStart, case: Case) -> Finding:
    summary = case.start.summary
    first_ms = needed(summary.first_inference_ms, "the first inference's time")
    steady_ms, early = needed(summary.latency_ms.p50, "the latency"), summary.early_ms
    slow = next((i for i, ms in enumerate(early) if ms <= _STEADY_RATIO * steady_ms), len(early))
    evidence = f"The first call took {duration(first_ms)}. Later calls take {duration(steady_ms)}."
    points = [Point(ms, "measured", x) for x, ms in enumerate(early, 1)]
    points += [Point(steady_ms, "steady", x, tone="base") for x in (1, len(early))]
    more: dict[str, Any] = {
        "figures": {"first_ms": first_ms, "steady_ms": steady_ms, "calls_until_steady": slow},
        "charts": (Chart("Time of the first calls", "lines", "ms", tuple(points), "call"),),
        "detail": f"It is steady after {count(slow, 'call')}." if 0 < slow < len(early) else "",
    }
    if summary.settled is False:
        title = "The speed did not settle during warm-up."
        action = "Read these figures with care. Look for other programs that use the box."
        return case.finding(NOTE, title, evidence, action, **more)
    if first_ms >= _ATYPICAL_RATIO * steady_ms:
        title = f"The first inference takes {factor(first_ms / steady_ms)} as long as the rest."
        action = f"Run {count(max(1, slow), 'dummy frame')} at start, before you time anything."
        return case.finding(NOTE, title, evidence, action, **more)
    return case.finding(OK, "The first inference is as fast as the rest.", evidence, **more)


CHECK = Check("warm-up", FromTheStart, measure, judge)
