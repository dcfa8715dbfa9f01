"""Does the model cache work? First the user's own folder, then a temporary one."""

from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring import starts
from ovdiag.measuring.evidence import RunRef, figures_of, needed, stored_as
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, PROBLEM, UNCLEAR, WARNING, Finding
from ovdiag.records.outputs import output_difference
from ovdiag.records.thresholds import ROUNDING_DIFFERENCE, SAME_DIFFERENCE
from ovdiag.views.figures import duration, percent, size


@dataclass(frozen=True)
class Cache:
    filling: RunRef
    cached: RunRef = field(metadata=stored_as("model cache"))
    entry_bytes: float
    # None for outputs that cannot be compared, such as NaN.
    cached_difference: float | None = None
    # The rest is about the user's own folder.
    unwritable: str | None = None
    free_bytes: float | None = None
    entries: str | None = None
    unreadable: str | None = None
    theirs: RunRef | None = None
    their_difference: float | None = None


def measure(lab: Lab) -> Cache:
    ours = starts.round_trip(lab)
    theirs = starts.try_their_cache(lab, ours) if lab.asked.cache else starts.TheirCache()
    return Cache(
        ours.filling.run,
        ours.cached.run,
        ours.entry_bytes,
        ours.difference,
        theirs.unwritable,
        theirs.free_bytes,
        theirs.entries,
        theirs.unreadable,
        theirs.start.run if theirs.start else None,
        output_difference(ours.filling.outputs, theirs.start.outputs) if theirs.start else None,
    )


def judge(found: Cache, case: Case) -> Finding:
    finding = _their_entry(found, case) or _their_folder(found, case) or _round_trip(found, case)
    return replace(finding, figures=figures_of(found))


def _their_entry(found: Cache, case: Case) -> Finding | None:
    delete = f"Delete {found.entries} from the cache folder. The next start writes it again."
    if found.unreadable:
        title = "This user may not read the cached model."
        evidence = f"{found.entries} belongs to another user, so compiling fails."
        return case.finding(PROBLEM, title, evidence, "Give each user a cache folder.", cost=1.0)
    if found.theirs is None:
        return None
    if error := case.failure_as_answer(found.theirs):
        evidence = f"It fails to load, but a newly cached model works. {error}"
        return case.finding(PROBLEM, "The cached model is damaged.", evidence, delete, cost=1.0)
    if found.cached_difference is None:
        return None
    # A fresh entry's own difference is the yardstick, for models whose outputs vary.
    difference = needed(found.their_difference, "the outputs of your cached model")
    if difference > SAME_DIFFERENCE + 2 * found.cached_difference:
        title = "The cached model is damaged, and gives wrong outputs."
        evidence = (
            f"It loads, but its outputs differ from a fresh compile's by {percent(difference)}."
        )
        return case.finding(PROBLEM, title, evidence, delete, cost=1.0)
    return None


def _their_folder(found: Cache, case: Case) -> Finding | None:
    hit = None if found.theirs is None else case.run(found.theirs).effective.loaded_from_cache
    if hit:
        return None
    if found.unwritable:
        title = "The cache folder cannot be written, so every start compiles."
        evidence = f"Writing there fails: {found.unwritable}. OpenVINO gives no error for that."
        return case.finding(
            PROBLEM, title, evidence, "Set CACHE_DIR to a folder that you can write."
        )
    if hit is False:
        title = "The cached model is damaged or out of date."
        evidence = f"OpenVINO rejected a copy of {found.entries} and compiled again."
        action = "The next start replaces it. If it happens again, check the disk."
        return case.finding(WARNING, title, evidence, action)
    if found.free_bytes is not None and found.free_bytes < found.entry_bytes:
        evidence = (
            f"The cached model needs {size(found.entry_bytes)}, "
            f"and {size(found.free_bytes)} are free."
        )
        return case.finding(PROBLEM, "The cache's disk is full.", evidence, "Free some space.")
    return None


def _round_trip(found: Cache, case: Case) -> Finding:
    filling, cached, in_use = case.run(found.filling), case.run(found.cached), case.settings.cache
    evidence = (
        f"Compiling took {duration(filling.summary.compile_ms)}. "
        f"Loading from the cache took {duration(cached.summary.compile_ms)}."
    )
    if cached.effective.loaded_from_cache is None:
        return case.skipped(
            UNCLEAR, f"The device does not say whether it used the cache. {evidence}"
        )
    if not cached.effective.loaded_from_cache:
        action = "Do not count on the cache for this model and device."
        return case.finding(
            WARNING if in_use else NOTE, "OpenVINO never uses the cached model.", evidence, action
        )
    if found.cached_difference is None:
        evidence = "The outputs could not be compared: they vary by themselves, or hold no numbers."
        return case.skipped(
            UNCLEAR, evidence, "Check the cached model's outputs in your own program."
        )
    if found.cached_difference > ROUNDING_DIFFERENCE:
        title = f"Outputs from the cache differ by {percent(found.cached_difference)}."
        action = "Leave the cache off, unless the model's outputs vary by design."
        return case.finding(WARNING, title, evidence, action)
    if (cached.effective.streams or 0) < (filling.effective.streams or 0):
        title = "From the cache, the model runs with fewer streams."
        evidence = (
            f"Compiled, it has {filling.effective.streams} streams. From the cache it has "
            f"{cached.effective.streams}."
        )
        action = "Compare the fps with the cache off and on before you rely on it."
        return case.finding(WARNING if in_use else NOTE, title, evidence, action)
    if in_use:
        evidence += (
            " Your folder is writable." if found.theirs is None else " Your cached model works."
        )
    title = "The model cache works." if in_use else "The model cache is off, and would work."
    detail = (
        "OpenVINO confirmed that it used the cache. "
        f"The outputs differ by {percent(found.cached_difference)}."
    )
    return case.finding(OK, title, evidence, detail=detail)


CHECK = Check("cache", Cache, measure, judge)
