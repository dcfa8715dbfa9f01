"""Why is starting slow?"""

from typing import Any

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import ROUNDING_DIFFERENCE
from ovdiag.records.finding import NOTE, OK, REPAIR, WARNING, Chart, Finding, Point
from ovdiag.records.run import Run
from ovdiag.wording.figures import duration

# A person notices a second; a fifth of one matters only to a program that starts often.
_WARNING_SAVING_MS = 1000
_NOTE_SAVING_MS = 200
# Each start is timed once, and single starts scatter by up to a third.
_LEAST_RATIO = 1.5
_NAMES = {"cold": "Cold", "driver cache": "Driver cache only", "model cache": "Model cache"}


def _start_ms(run: Run) -> float:
    summary = run.summary
    return (summary.read_ms or 0) + (summary.compile_ms or 0) + (summary.first_inference_ms or 0)


def judge(case: Case) -> list[Finding]:
    runs = {role: run for role in _NAMES if (run := case.run(role))}
    starts = {role: _start_ms(run) for role, run in runs.items()}
    cached, cached_ms = runs["model cache"], starts["model cache"]
    uncached_ms = starts.get("driver cache", starts["cold"])
    hit = cached.effective.loaded_from_cache
    listed = ", ".join(f"{_NAMES[role].lower()} {duration(ms)}" for role, ms in starts.items())
    evidence = (
        f"To the first result, in new processes: {listed} ({'hit confirmed' if hit else 'no hit'})."
    )
    bars = tuple(Point(ms, _NAMES[role]) for role, ms in starts.items())
    more: dict[str, Any] = {
        "figures": {f"{role.replace(' ', '_')}_ms": ms for role, ms in starts.items()},
        "charts": (Chart("Time to the first result", "bars", "ms", bars),),
    }
    if case.settings.cache:
        return [case.finding(OK, f"A cached start takes {duration(cached_ms)}.", evidence, **more)]
    if not hit or case.figure("cached_difference") > ROUNDING_DIFFERENCE:
        title = f"A start takes {duration(uncached_ms)}, and the model cache cannot be relied on."
        return [case.finding(NOTE, title, evidence, "See the cache check.", **more)]
    saving_ms = starts["cold"] - cached_ms
    if saving_ms < _NOTE_SAVING_MS or starts["cold"] < _LEAST_RATIO * cached_ms:
        title = f"A start takes {duration(uncached_ms)}, and the model cache saves little."
        return [case.finding(OK, title, evidence, **more)]
    every_time = uncached_ms - cached_ms >= _NOTE_SAVING_MS
    title = f"Every start takes {duration(uncached_ms)} without the model cache."
    if not every_time:
        title = f"A start takes {duration(starts['cold'])} whenever the driver's cache is empty."
    return [
        case.finding(
            WARNING if uncached_ms - cached_ms >= _WARNING_SAVING_MS else NOTE,
            title,
            evidence,
            "Set CACHE_DIR to a folder that survives restarts.",
            fix=case.fix(REPAIR, cached, cache=True),
            **more,
        )
    ]
