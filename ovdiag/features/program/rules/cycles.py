"""Over a program's loads and releases, is memory kept once or lost each time?"""

import statistics
from collections import Counter
from dataclasses import replace
from itertools import accumulate

from ovdiag.features.program.words import at
from ovdiag.measuring.curves import lasting_growth
from ovdiag.records.finding import NO_ACTION, OK, PROBLEM, Chart, Finding, Point
from ovdiag.records.trace import COMPILE, RELEASE, REQUEST, Mark, Trace
from ovdiag.views.figures import MIB, count, sentences, size

_LEAST_CYCLES = 6
# An allocator's pools move by about this much, with no leak behind it.
_LOST_BYTES, _NOTABLE_BYTES = MIB // 4, 8 * MIB
_CHART_POINTS = 60


def with_cycles(over_time: Finding, trace: Trace) -> Finding:
    """Takes what the trend over time shows, and adds what the cycles do."""
    marks = _cycle_marks(trace)
    if len(marks) < _LEAST_CYCLES:
        return _with_kept_requests(over_time, trace)
    heaps = [float(mark.heap_bytes or 0) for mark in marks]
    lost, before = lasting_growth(heaps[1:]), _before_first_compile(trace, marks[0].pid)
    step = 1 + len(heaps) // _CHART_POINTS
    points = tuple(Point(heap / MIB, "", n + 1) for n, heap in enumerate(heaps))[::step]
    chart = Chart("Heap after each load and release", "lines", "MiB", points, "cycle")
    evidence = (
        f"Over {len(heaps)} cycles, its heap went from {size(heaps[0])} to {size(heaps[-1])}."
    )
    if lost >= _LOST_BYTES and lost * len(heaps) >= _NOTABLE_BYTES:
        # It releases them all as it ends.
        kept = max(accumulate(1 if mark.kind == COMPILE else -1 for mark in trace.marks))
        each = (heaps[-1] - heaps[1]) / (len(heaps) - 2)
        is_holding = marks[0].kind == COMPILE
        cause = (
            f"It held up to {count(kept, 'compiled model')}."
            if is_holding
            else "Each model was released."
        )
        return Finding(
            "app-memory",
            PROBLEM,
            f"Every load of a model loses {size(each)}.",
            sentences(evidence, cause),
            "Look for what keeps each model or request alive. "
            f"They are compiled{at(trace.step(COMPILE).where) or ' in a loop'}."
            if is_holding
            else "Diagnose the model to see whether OpenVINO or the program loses it.",
            cost=1.0,
            figures=over_time.figures | {"lost_bytes_per_cycle": each},
            charts=(chart,),
        )
    if over_time.is_fault:
        return replace(
            over_time, evidence=f"{over_time.evidence} Its loads and releases lose nothing."
        )
    kept_bytes = max(0.0, statistics.median(heaps[len(heaps) // 2 :]) - (before or heaps[0]))
    title = f"No leak: {size(kept_bytes)} stay after the first release, and that does not grow."
    detail = "OpenVINO's plugin, the driver and the allocator keep memory for the next load."
    figures = over_time.figures | {"kept_once_bytes": kept_bytes}
    return Finding(
        "app-memory",
        OK,
        title,
        evidence,
        NO_ACTION,
        figures=figures,
        charts=(chart,),
        detail=detail,
    )


def _cycle_marks(trace: Trace) -> list[Mark]:
    """Returns one process's releases, or its compiles if it keeps its models."""
    measured = [mark for mark in trace.marks if mark.heap_bytes]
    groups = Counter((mark.pid, mark.model) for mark in measured if mark.kind == COMPILE)
    if not groups:
        return []
    (pid, model), compiles = groups.most_common(1)[0]
    own = [mark for mark in measured if (mark.pid, mark.model) == (pid, model)]
    last_compile_s = max(mark.t_s for mark in own if mark.kind == COMPILE)
    # At its end, a program releases everything.
    releases = [mark for mark in own if mark.kind == RELEASE and mark.t_s < last_compile_s]
    if len(releases) >= compiles / 2:
        return releases
    is_repeating = trace.step(COMPILE).repeats >= _LEAST_CYCLES
    return [mark for mark in own if mark.kind == COMPILE and is_repeating]


def _before_first_compile(trace: Trace, pid: int) -> int | None:
    return next((mark.heap_bytes for mark in trace.marks if mark.pid == pid), None)


def _with_kept_requests(over_time: Finding, trace: Trace) -> Finding:
    step = trace.step(REQUEST)
    if over_time.status != PROBLEM or step.repeats < _LEAST_CYCLES:
        return over_time
    more = f"It keeps making requests{at(step.where)}. Check that it lets go of them."
    return replace(over_time, evidence=f"{over_time.evidence} {more}")
