"""What do bad habits cost? We cannot see the user's code, so this is never more than a note."""

import statistics

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.curves import saving_per_call
from ovdiag.diagnosis.thresholds import WORTHWHILE_SPEEDUP
from ovdiag.records.finding import NOTE, TRADE, Chart, Finding, Point
from ovdiag.wording.comparisons import times
from ovdiag.wording.figures import duration


def judge(case: Case) -> list[Finding]:
    series = case.evidence.series
    reused_ms = statistics.median(series["reused_ms"])
    compiled_ms = statistics.median(series["new_compile_ms"])
    saving = saving_per_call(series["new_request_ms"], series["reused_ms"])
    requested_ms = reused_ms + saving.median
    costs = saving.low > 0 and requested_ms >= WORTHWHILE_SPEEDUP * reused_ms
    request = f"adds {duration(saving.median)}" if costs else "adds little"
    bars = (
        Point(compiled_ms, "New compile"),
        Point(requested_ms, "New request"),
        Point(reused_ms, "Both reused", tone="base"),
    )
    return [
        case.finding(
            NOTE,
            f"Compiling for every call would take {times(compiled_ms / reused_ms)} as long.",
            f"A plain infer() takes {duration(reused_ms)}. A new request for each {request}, "
            f"and a new compile adds {duration(compiled_ms - reused_ms)}.",
            "If your application is slower than this, check that it makes both only once.",
            figures={
                "reused_ms": reused_ms,
                "new_request_adds_ms": saving.median,
                "new_compile_adds_ms": compiled_ms - reused_ms,
            },
            fix=case.fix(TRADE, case.start),
            charts=(Chart("One call, by what it makes anew", "bars", "ms", bars),),
        )
    ]
