"""Why is starting slow? Cold, with the driver's cache, and with the model cache."""

from dataclasses import dataclass, field
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring import starts
from ovdiag.measuring.evidence import RunRef, needed, stored_as
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, REPAIR, WARNING, Chart, Finding, Point
from ovdiag.records.run import Run
from ovdiag.records.thresholds import is_within_rounding
from ovdiag.views.figures import duration

# A person notices a second; a fifth of one matters only to a program that starts often.
_WARNING_SAVING_MS = 1000
_NOTE_SAVING_MS = 200
# Each start is timed once, and single starts scatter by up to a third.
_LEAST_RATIO = 1.5
_NAMES = {"cold": "No cache", "driver cache": "Driver's cache", "model cache": "Model cache"}


@dataclass(frozen=True)
class Starts:
    cold: RunRef
    cached: RunRef = field(metadata=stored_as("model cache"))
    cached_difference: float | None = None
    # With whatever cache the box's driver keeps. The CPU has none.
    everyday: RunRef | None = field(default=None, metadata=stored_as("driver cache"))


def measure(lab: Lab) -> Starts:
    lab.need_fresh_processes()
    (cold, everyday), trip = starts.uncached(lab), starts.round_trip(lab)
    return Starts(cold, trip.cached.run, trip.difference, None if everyday == cold else everyday)


def _start_ms(run: Run) -> float:
    return needed(run.summary.start_ms, "the time to start")


def judge(found: Starts, case: Case) -> Finding:
    refs = {"cold": found.cold, "driver cache": found.everyday, "model cache": found.cached}
    times_ms = {name: _start_ms(case.run(ref)) for name, ref in refs.items() if ref is not None}
    cold_ms, cached_ms, cached = times_ms["cold"], times_ms["model cache"], case.run(found.cached)
    uncached_ms = times_ms.get("driver cache", cold_ms)
    bars = tuple(Point(ms, _NAMES[name]) for name, ms in times_ms.items())
    finding = partial(
        case.finding,
        figures={f"{name.replace(' ', '_')}_ms": ms for name, ms in times_ms.items()},
        charts=(Chart("Time to the first result", "bars", "ms", bars),),
        detail="Each start is a new process, timed once up to its first result.",
    )
    evidence = f"With the model cache it takes {duration(cached_ms)}."
    if found.everyday is not None and cold_ms >= _LEAST_RATIO * uncached_ms:
        evidence += f" With the driver's own cache empty it takes {duration(cold_ms)}."
    elif found.everyday is not None:
        evidence += " The driver's own cache does not shorten it."
    is_sound = is_within_rounding(found.cached_difference)
    if not cached.effective.loaded_from_cache:
        title = f"Starting takes {duration(uncached_ms)}, and the model cache is not used."
        return finding(NOTE, title, evidence, "See the model cache check.")
    if case.settings.cache and is_sound:
        evidence = f"Without the model cache it takes {duration(uncached_ms)}."
        return finding(OK, f"From the model cache, starting takes {duration(cached_ms)}.", evidence)
    if cold_ms - cached_ms < _NOTE_SAVING_MS or cold_ms < _LEAST_RATIO * cached_ms:
        return finding(
            OK,
            f"Starting takes {duration(uncached_ms)}, and the model cache saves little.",
            evidence,
        )
    title = f"Starting takes {duration(uncached_ms)}."
    status = WARNING if uncached_ms - cached_ms >= _WARNING_SAVING_MS else NOTE
    if not is_sound:
        return finding(
            status, title, evidence, "See the model cache check before you turn the cache on."
        )
    action = "Turn the model cache on. Set CACHE_DIR to a folder that survives restarts."
    return finding(status, title, evidence, action, fix=case.fix(REPAIR, cached, cache=True))


CHECK = Check("load-time", Starts, measure, judge)
