"""What does not reusing the model or the request cost? The user's code is not seen."""

import statistics
from dataclasses import dataclass

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.curves import saving_per_call
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, TRADE, Chart, Finding, Point
from ovdiag.records.protocol import TimeHabits
from ovdiag.records.thresholds import WORTHWHILE_SPEEDUP
from ovdiag.views.comparisons import factor
from ovdiag.views.figures import duration

_PROBE_S = 1.5


@dataclass(frozen=True)
class Habits:
    reused_ms: tuple[float, ...]
    new_request_ms: tuple[float, ...]
    new_compile_ms: tuple[float, ...]


def measure(lab: Lab) -> Habits:
    return Habits(**vars(lab.engines.sync_session().call(TimeHabits(_PROBE_S))))


def judge(found: Habits, case: Case) -> Finding:
    reused_ms = statistics.median(found.reused_ms)
    compiled_ms = statistics.median(found.new_compile_ms)
    saving = saving_per_call(found.new_request_ms, found.reused_ms)
    requested_ms = reused_ms + saving.median
    costs = saving.low > 0 and requested_ms >= WORTHWHILE_SPEEDUP * reused_ms
    bars = (
        Point(compiled_ms, "New compile"),
        Point(requested_ms, "New request"),
        Point(reused_ms, "Both reused", tone="base"),
    )
    return case.finding(
        NOTE,
        "A program that compiles for every frame would be "
        f"{factor(compiled_ms / reused_ms)} slower.",
        f"One inference takes {duration(reused_ms)}. A new request adds "
        f"{duration(saving.median) if costs else 'little'}. "
        f"A new compile adds {duration(compiled_ms - reused_ms)}.",
        "Check that your program compiles once and reuses its request.",
        figures={
            "reused_ms": reused_ms,
            "new_request_adds_ms": saving.median,
            "new_compile_adds_ms": compiled_ms - reused_ms,
        },
        fix=case.fix(TRADE, case.start),
        charts=(Chart("Cost of not reusing the model or the request", "bars", "ms", bars),),
    )


CHECK = Check("per-call", Habits, measure, judge)
