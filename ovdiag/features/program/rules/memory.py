"""Does the watched program leak? A leak is a floor that keeps rising, sawtooth or not."""

import itertools
from dataclasses import replace

from ovdiag.features.program.rules.trend import Trend, read_trend
from ovdiag.measuring.curves import lasting_growth
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.program import Program
from ovdiag.records.run import Run, Usage
from ovdiag.views.figures import MIB, count, elapsed, mebibytes, sentences, size

_CHECK = "app-memory"
_LEAST_S, _LEAST_SAMPLES = 8.0, 8
# Allocators move by a few MiB, or a percent of a large heap, with no leak behind it.
_NOTABLE_BYTES, _NOTABLE_SHARE = 4 * MIB, 0.01
# Pools and caches fill ever more slowly. A leak keeps at least this much of its pace.
_STEADY_PACE = 0.5
_EVEN_PACE = 0.25
# A short trough is not always caught at its lowest.
_SHARE_OF_TOOTH = 0.25
# Reopening a video, or a thread's new heap, makes a few steps. Only large ones count as a leak.
_SHARE_IN_STEPS, _LEAST_IN_STEPS_BYTES = 0.8, 32 * MIB
# A language model's key-value cache may fill for this long, and by this much, with no leak.
_CACHE_FILLS_S, _CACHE_FILLS_BYTES = 120, 128 * MIB
_TEARDOWN_S = 1.5
_CREEP_BYTES = MIB // 4
_WATCH_LONGER = "Give it ten times as long, while it does its usual work."


def judge_memory(run: Run, after_start_up: bool = False) -> Finding:
    assert run.program
    usages = [(sample.t_s, sample.usage) for sample in run.samples if sample.usage]
    if run.duration_s < _LEAST_S or len(usages) < _LEAST_SAMPLES:
        why = "It ended after" if run.program.ended else "It has been watched for"
        why = "After its start-up, it was seen for" if after_start_up else why
        evidence = f"{why} {elapsed(int(run.duration_s))}. A trend needs {_LEAST_S:.0f} s."
        title, action = (
            "Its memory cannot be judged yet.",
            "Give it 20 s or more of its usual work.",
        )
        return Finding(_CHECK, SKIPPED, title, evidence, action, reason=UNCLEAR)
    finding = _judge_anonymous(usages, run.program.free_bytes)
    if finding.status != PROBLEM:
        finding = _leak_until_an_exit(usages, run.program) or finding
    on_gpu = [(sample.t_s, sample.gpu_bytes) for sample in run.samples if sample.gpu_bytes]
    if finding.status != PROBLEM and len(on_gpu) > 0.8 * len(usages):
        times_s, sizes = zip(*on_gpu, strict=True)
        of_gpu = _judge(read_trend(times_s, sizes, sizes), "GPU memory", None)
        finding = of_gpu if of_gpu.status == PROBLEM else finding
    threads = [usage.threads for _, usage in usages]
    if finding.status == PROBLEM and lasting_growth(threads) > 0:
        more = f" Its threads grew too, from {threads[0]} to {threads[-1]}."
        finding = replace(finding, evidence=finding.evidence + more)
    return finding


def allowing_for_text(finding: Finding, run: Run) -> Finding:
    """Takes the verdict on a program that writes text, whose cache grows with its first answers."""
    is_small = (finding.figures.get("floor_rise_bytes") or 0) < _CACHE_FILLS_BYTES
    if finding.status != PROBLEM or not is_small or run.duration_s >= _CACHE_FILLS_S:
        return finding
    title = "It is too early to tell a leak: its key-value cache may still be filling."
    return Finding(_CHECK, NOTE, title, finding.evidence, _WATCH_LONGER)


def _judge_anonymous(usages: list[tuple[float, Usage]], free_bytes: int | None) -> Finding:
    trend = read_trend(
        [t_s for t_s, _ in usages],
        [usage.anonymous_low_bytes for _, usage in usages],
        [usage.anonymous_bytes for _, usage in usages],
    )
    return _judge(trend, "memory", free_bytes)


def _leak_until_an_exit(usages: list[tuple[float, Usage]], program: Program) -> Finding | None:
    """Looks for a leak before a process ended, since an exit gives the memory back."""
    lives = [list(life) for _, life in itertools.groupby(usages, lambda pair: pair[1].exits)]
    for life in lives if program.ended else lives[:-1]:
        before = [pair for pair in life if pair[0] <= life[-1][0] - _TEARDOWN_S]
        if len(before) >= _LEAST_SAMPLES and before[-1][0] - before[0][0] >= _LEAST_S:
            finding = _judge_anonymous(before, None)
            if finding.status == PROBLEM and program.processes == 1:
                return replace(finding, evidence=f"{finding.evidence} Then it ended.")
            if finding.status == PROBLEM:
                title = f"{finding.title[:-1]}, until one of its processes ends."
                # A job that fills its memory and then finishes looks the same.
                return replace(finding, status=WARNING, title=title)
    return None


def _judge(trend: Trend, what: str, free_bytes: int | None) -> Finding:
    notable = max(_NOTABLE_BYTES, _NOTABLE_SHARE * trend.first_floor)
    evidence = (
        f"Over {elapsed(trend.span_s)}, its lowest {what} use went from "
        f"{size(trend.first_floor)} to {size(trend.last_floor)}."
    )
    if trend.fall >= notable:
        evidence += f" It dropped {count(trend.falls, 'time')}, by up to {size(trend.fall)}."
    keeps_rising = _keeps_rising(trend)
    # Having freed this much once, it may be on the long slope of a single tooth.
    one_tooth = trend.falls == 1 and trend.fall >= trend.rise / 2
    figures = {"floor_rise_bytes": trend.rise, "fall_bytes": trend.fall, "falls": trend.falls}
    if keeps_rising and trend.rise >= _least_leak(trend, notable) and not one_tooth:
        finding = _leak(trend, evidence, what, free_bytes)
    else:
        status, title, action = _no_leak(trend, notable, keeps_rising)
        finding = Finding(_CHECK, status, title, evidence, action)
    return replace(finding, figures={**figures, **finding.figures})


def _least_leak(trend: Trend, notable: float) -> float:
    is_in_steps = trend.largest_steps >= _SHARE_IN_STEPS * trend.rise
    return max(notable, _SHARE_OF_TOOTH * trend.fall, _LEAST_IN_STEPS_BYTES if is_in_steps else 0)


def _keeps_rising(trend: Trend) -> bool:
    """Troughs of chance depth also make a floor that rises, but unevenly, and not the peaks."""
    even = min(trend.slopes) > _EVEN_PACE * trend.rise / trend.span_s
    lasts = trend.slopes[-1] >= _STEADY_PACE * trend.slopes[0]
    return even and lasts and (trend.falls < 2 or trend.peak_rise >= _EVEN_PACE * trend.rise)


def _leak(trend: Trend, evidence: str, what: str, free_bytes: int | None) -> Finding:
    rate = trend.rise / trend.span_s
    left_s = free_bytes / rate if free_bytes else None
    place = " on the GPU" if what.startswith("GPU") else ""
    title = f"It leaks {mebibytes(3600 * rate)} MiB an hour{place}"
    if left_s:
        title += f". Memory will run out in about {elapsed(_coarse_s(left_s))}"
    action = "Look for requests, tensors or compiled models that are made again and again and kept."
    figures = {"leak_bytes_per_hour": 3600 * rate, "time_left_s": left_s}
    detail = sentences(
        "It grew at the start, in the middle and at the end of that time.",
        f"{size(free_bytes)} are free." if free_bytes else "",
        "A cache that is still filling looks the same. Watch for longer to rule that out.",
    )
    return Finding(
        _CHECK, PROBLEM, f"{title}.", evidence, action, cost=1.0, figures=figures, detail=detail
    )


def _coarse_s(seconds: float) -> float:
    step_s = 3600 if seconds > 10 * 3600 else 600 if seconds > 3600 else 60 if seconds > 120 else 1
    return round(seconds / step_s) * step_s


def _no_leak(trend: Trend, notable: float, keeps_rising: bool) -> tuple[str, str, str]:
    lately = trend.slopes[-1] * trend.span_s / 3
    is_sawtooth = trend.fall >= notable
    if keeps_rising and _CREEP_BYTES <= trend.rise < _least_leak(trend, notable):
        return (
            NOTE,
            "Its memory grows slowly. That is too little to call a leak yet.",
            _WATCH_LONGER,
        )
    if is_sawtooth and trend.falls > 1 and lately < max(notable, trend.fall):
        return OK, "No leak: its memory rises and falls, but does not grow.", NO_ACTION
    if is_sawtooth and trend.falls == 1 and lately < notable:
        return (
            NOTE,
            f"It is too early to tell a leak: its memory fell once, by {size(trend.fall)}.",
            _WATCH_LONGER,
        )
    if lately >= notable or is_sawtooth:
        return NOTE, "It is too early to tell a leak: its memory is still changing.", _WATCH_LONGER
    if trend.rise >= notable:
        return (
            OK,
            f"No leak: its memory rose by {size(trend.rise)} and then stayed level.",
            NO_ACTION,
        )
    return OK, "No leak so far: its memory stays level.", NO_ACTION
