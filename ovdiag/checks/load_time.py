"""Why is starting slow? Cold, with the driver's cache, and with the model cache."""

from dataclasses import dataclass, field
from functools import partial

from ovdiag.checks.check import Check
from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.evidence import RunRef, needed, stored_as
from ovdiag.diagnosis.thresholds import ROUNDING_DIFFERENCE
from ovdiag.measuring import starts
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, REPAIR, WARNING, Chart, Finding, Point
from ovdiag.records.run import Run
from ovdiag.settings.devices import traits
from ovdiag.wording.figures import duration

# A person notices a second; a fifth of one matters only to a program that starts often.
_WARNING_SAVING_MS = 1000
_NOTE_SAVING_MS = 200
# Each start is timed once, and single starts scatter by up to a third.
_LEAST_RATIO = 1.5


@dataclass(frozen=True)
class Starts:
    cold: RunRef
    cached: RunRef = field(metadata=stored_as("model cache"))
    cached_difference: float | None = None
    driver_cached: RunRef | None = field(default=None, metadata=stored_as("driver cache"))


def seconds(lab: Lab) -> float:
    cold_s = lab.pace.engine_s
    if traits(lab.settings.device).driver_cache:
        # A cold compile on a GPU took five times as long as one that the driver had cached.
        cold_s += lab.pace.engine_s + 4 * lab.pace.compile_s
    return cold_s + starts.round_trip_seconds(lab)


def measure(lab: Lab) -> Starts:
    lab.need_fresh_processes()
    environment = starts.empty_driver_cache(lab)
    cold, warm = starts.start_once(lab, lab.settings, "cold", environment), None
    if traits(lab.settings.device).driver_cache:
        warm = starts.start_once(lab, lab.settings, "driver cache", environment).run
    trip = starts.round_trip(lab)
    return Starts(cold.run, trip.cached.run, trip.difference, warm)


def _start_ms(run: Run) -> float:
    parts_ms = (run.summary.read_ms, run.summary.compile_ms, run.summary.first_inference_ms)
    return sum(needed(ms, "the time to start") for ms in parts_ms)


def judge(found: Starts, case: Case) -> Finding:
    refs = {"cold": found.cold, "driver cache": found.driver_cached, "model cache": found.cached}
    times_ms = {name: _start_ms(case.run(ref)) for name, ref in refs.items() if ref is not None}
    cold_ms, cached_ms, cached = times_ms["cold"], times_ms["model cache"], case.run(found.cached)
    uncached_ms = times_ms.get("driver cache", cold_ms)
    bars = tuple(Point(ms, name.capitalize()) for name, ms in times_ms.items())
    finding = partial(
        case.finding,
        figures={f"{name.replace(' ', '_')}_ms": ms for name, ms in times_ms.items()},
        charts=(Chart("Time to the first result", "bars", "ms", bars),),
        detail="Each start is a new process, timed once up to its first result.",
    )
    evidence = f"Cold, it takes {duration(cold_ms)}. From the model cache, {duration(cached_ms)}."
    is_sound = (
        found.cached_difference is not None and found.cached_difference <= ROUNDING_DIFFERENCE
    )
    if not cached.effective.loaded_from_cache or not is_sound:
        title = f"A start takes {duration(uncached_ms)}, and the model cache cannot be relied on."
        return finding(NOTE, title, evidence, "See the cache check.")
    if case.settings.cache:
        return finding(OK, f"A cached start takes {duration(cached_ms)}.", evidence)
    if cold_ms - cached_ms < _NOTE_SAVING_MS or cold_ms < _LEAST_RATIO * cached_ms:
        return finding(
            OK,
            f"A start takes {duration(uncached_ms)}, and the model cache saves little.",
            evidence,
        )
    title = f"Every start takes {duration(uncached_ms)} without the model cache."
    if uncached_ms - cached_ms < _NOTE_SAVING_MS:
        title = f"A start takes {duration(cold_ms)} whenever the driver's cache is empty."
    status = WARNING if uncached_ms - cached_ms >= _WARNING_SAVING_MS else NOTE
    action = "Set CACHE_DIR to a folder that survives restarts."
    return finding(status, title, evidence, action, fix=case.fix(REPAIR, cached, cache=True))


CHECK = Check("load-time", Starts, seconds, measure, judge)
