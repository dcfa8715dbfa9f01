"""Does it slow down as it runs? A capped clock is the doctor's finding, and is passed on."""

import statistics
from collections import Counter
from typing import Any

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import PROBLEM_LOSS
from ovdiag.records.finding import NOTE, OK, PROBLEM, WARNING, Chart, Finding, Point
from ovdiag.records.run import STEADY, Sample
from ovdiag.records.timeline import coarsen
from ovdiag.wording.counters import load_sentence, throttle_causes
from ovdiag.wording.figures import elapsed, fps, percent

# A flag flickers on a healthy GPU; set in a quarter of the samples, it holds the clock down.
_THROTTLED_SHARE = 0.25
_CHART_POINTS = 20


def judge(case: Case) -> list[Finding]:
    capped = [finding for finding in case.evidence.findings if finding.status in (PROBLEM, WARNING)]
    run = case.run("sustained")
    samples = [s for s in run.samples if s.phase == STEADY and s.fps] if run else []
    if run is None or len(samples) < 3:
        return capped or [case.failed()]
    third = len(samples) // 3
    early, late = _fps(samples[:third]), _fps(samples[-third:])
    loss = max(0.0, 1 - late / early)
    flags = [sample.counters.throttled_by for sample in samples if sample.counters]
    share = sum(map(bool, flags)) / len(flags) if flags else 0.0
    length = elapsed(run.summary.seconds or 0)
    evidence = (
        f"Over {length} it went from {fps(early)} to {fps(late)}. {load_sentence(run)}".strip()
    )
    points = tuple(Point(s.fps or 0, "", round(s.t_s, 1)) for s in coarsen(samples, _CHART_POINTS))
    more: dict[str, Any] = {
        "figures": {
            "early_fps": early,
            "late_fps": late,
            "throttled_share": share if flags else None,
        },
        "charts": (Chart("Speed over the seconds of a long run", "lines", "fps", points, "s"),),
    }
    if share >= _THROTTLED_SHARE:
        causes = throttle_causes(Counter(reason for reasons in flags for reason in reasons))
        evidence += f" The GPU reported throttling in {percent(share)} of the samples."
        status = WARNING if loss >= PROBLEM_LOSS or "heat" in causes else NOTE
        action = (
            "Improve the cooling."
            if "heat" in causes
            else "Raise the power limit in the firmware, or ease the CPU's load."
        )
        return [
            *capped,
            case.finding(
                status, f"The GPU is held back by {causes}.", evidence, action, cost=loss, **more
            ),
        ]
    if loss >= PROBLEM_LOSS:
        title = f"It ran {percent(loss)} slower late in the run, with no throttling reported."
        action = "That may be heat or other load. Run this check alone for some minutes."
        return [*capped, case.finding(NOTE, title, evidence, action, **more)]
    return capped or [case.finding(OK, f"The speed holds for {length}.", evidence, **more)]


def _fps(samples: list[Sample]) -> float:
    return statistics.median(sample.fps or 0 for sample in samples)
