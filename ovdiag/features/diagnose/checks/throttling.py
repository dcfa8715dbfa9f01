"""Does it slow down as it runs? One unbroken run, with the device's counters."""

import statistics
from collections import Counter
from dataclasses import dataclass
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.checks.memory import LONG_RUN
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import RunRef, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, WARNING, Chart, Finding, Point
from ovdiag.records.metrics import METRICS
from ovdiag.records.run import STEADY, Sample
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.records.timeline import coarsen
from ovdiag.views.comparisons import reading
from ovdiag.views.counters import load_sentence, throttle_causes
from ovdiag.views.figures import elapsed, percent

# Burst power lasts some seconds; heat takes minutes, which `--only throttling` allows.
_LEAST_S = 3.0
_LEAST_ROUNDS = 12
# A flag flickers on a healthy GPU; set in a quarter of the samples, it holds the clock down.
_THROTTLED_SHARE = 0.25
_CHART_POINTS = 20


@dataclass(frozen=True)
class Sustained:
    sustained: RunRef
    # The doctor's word on a capped clock, which is passed on.
    findings: tuple[Finding, ...] = ()


def _run_s(lab: Lab) -> float:
    return max(_LEAST_S, _LEAST_ROUNDS * lab.pace.round_s)


def measure(lab: Lab) -> Sustained:
    def run_long() -> RunRef:
        session = lab.engines.load_alone(lab.settings, "a long run")
        session.warm_up()
        session.run(max(_run_s(lab), lab.budget.left_s))
        return lab.engines.ref(session)

    # The memory check's run will do, unless there is time for a much longer one.
    has_time = lab.budget.left_s > 3 * _run_s(lab)
    capped = (each for each in lab.box_findings if each.id == "throttling" and each.is_fault)
    return Sustained(
        run_long() if has_time else lab.shared_measurement(LONG_RUN, run_long), tuple(capped)
    )


def judge(found: Sustained, case: Case) -> list[Finding]:
    capped, run = [each for each in found.findings if each.is_fault], case.run(found.sustained)
    samples = [s for s in run.samples if s.phase == STEADY and s.fps]
    third = needed(len(samples) // 3 or None, "the speed over time")
    speed_of = _usual_tokens_per_s if run.generation else _fps
    early, late = speed_of(samples[:third]), speed_of(samples[-third:])
    loss = max(0.0, 1 - late / early)
    flags = [sample.counters.throttled_by for sample in samples if sample.counters]
    share = sum(map(bool, flags)) / len(flags) if flags else None
    length = elapsed(needed(run.summary.seconds, "the run's length"))
    speed = run.goals[0]
    evidence = f"Over {length} it went from {reading(early, speed)} to {reading(late, speed)}."
    points = tuple(Point(s.fps or 0, "", round(s.t_s, 1)) for s in coarsen(samples, _CHART_POINTS))
    finding = partial(
        case.finding,
        figures={"early_fps": early, "late_fps": late, "throttled_share": share},
        charts=(Chart("Speed during a long run", "lines", METRICS[speed].unit, points, "s"),),
        detail=load_sentence(run),
    )
    if share and share >= _THROTTLED_SHARE:
        causes = throttle_causes(Counter(reason for reasons in flags for reason in reasons))
        evidence += f" The GPU reported throttling {percent(share)} of the time."
        status = WARNING if loss >= PROBLEM_LOSS or "heat" in causes else NOTE
        action = "Raise the power limit in the BIOS, or lower the CPU's load."
        if "heat" in causes:
            action = "Improve the cooling."
        return [
            *capped,
            finding(status, f"The GPU is held back by {causes}.", evidence, action, cost=loss),
        ]
    if loss >= PROBLEM_LOSS:
        title = f"It became {percent(loss)} slower during the run."
        action = (
            "The cause may be heat or another program. Run it for some minutes and watch the speed."
        )
        return [*capped, finding(NOTE, title, evidence, action)]
    return capped or [finding(OK, f"The speed holds for {length}.", evidence)]


def _fps(samples: list[Sample]) -> float:
    return statistics.median(sample.fps or 0 for sample in samples)


def _usual_tokens_per_s(samples: list[Sample]) -> float:
    """Leaves out the rare token that waits while a GPU compiles kernels for a new length."""
    return 1000 / statistics.median(sample.p50_ms for sample in samples if sample.p50_ms)


CHECK = Check("throttling", Sustained, measure, judge)
