"""Is the first inference typical?"""

from typing import Any

from ovdiag.diagnosis.case import Case
from ovdiag.records.finding import NOTE, OK, Chart, Finding, Point
from ovdiag.wording.figures import count, duration, number

# Cold caches alone can nearly double a first call.
_ATYPICAL_RATIO = 2.0
# A call within a quarter of the median is inside a steady run's own scatter.
_STEADY_RATIO = 1.25


def judge(case: Case) -> list[Finding]:
    summary = case.start.summary
    first_ms, steady_ms = summary.first_inference_ms, summary.latency_ms.p50
    if not first_ms or not steady_ms:
        return [case.failed()]
    early = summary.early_ms
    slow = next((i for i, ms in enumerate(early) if ms <= _STEADY_RATIO * steady_ms), len(early))
    evidence = f"The first took {duration(first_ms)} and a steady one takes {duration(steady_ms)}"
    evidence += f"; it is steady after {count(slow, 'call')}." if 0 < slow < len(early) else "."
    points = [Point(ms, "measured", x) for x, ms in enumerate(early, 1)]
    points += [Point(steady_ms, "steady", x, tone="base") for x in (1, len(early))]
    more: dict[str, Any] = {
        "figures": {"first_ms": first_ms, "steady_ms": steady_ms, "calls_until_steady": slow},
        "charts": (Chart("First against steady inferences", "lines", "ms", tuple(points), "call"),),
    }
    if summary.settled is False:
        title = "The speed did not settle during warm-up."
        action = "Read these figures with care, and look for other programs using the box."
        return [case.finding(NOTE, title, evidence, action, **more)]
    if first_ms >= _ATYPICAL_RATIO * steady_ms:
        title = f"The first inference takes {number(first_ms / steady_ms)}× as long as the rest."
        action = f"Never time a single inference. Run {count(slow, 'dummy frame')} at start."
        return [case.finding(NOTE, title, evidence, action, **more)]
    return [case.finding(OK, "The first inference is typical.", evidence, **more)]
