"""Does the cache work?"""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import ROUNDING_DIFFERENCE, SAME_DIFFERENCE
from ovdiag.records.finding import NOTE, OK, PROBLEM, WARNING, Finding
from ovdiag.records.run import Run
from ovdiag.wording.figures import duration, percent, size


def judge(case: Case) -> list[Finding]:
    filling, cached = case.run("filling"), case.run("model cache")
    if not filling or not cached:
        return [case.failed()]
    finding = _their_folder(case) or _round_trip(case, filling, cached)
    return [replace(finding, figures=case.evidence.figures)]


def _their_folder(case: Case) -> Finding | None:
    facts, theirs = case.evidence.facts, case.run("theirs")
    entries = facts.get("entries", "")
    delete = f"Delete {entries} from the cache folder. The next start writes it again."
    if "unreadable" in facts:
        title = "This user may not read the cached model."
        evidence = f"{entries} exists, but belongs to someone else. Compiling fails on that."
        return case.finding(PROBLEM, title, evidence, "Give each user a cache folder.", cost=1.0)
    if theirs and theirs.error:
        evidence = f"A copy of it fails where a fresh entry works. {theirs.error}"
        return case.finding(PROBLEM, "The cached model is damaged.", evidence, delete, cost=1.0)
    # A fresh entry's own difference is the yardstick, for models whose outputs vary.
    difference = case.figure("their_difference")
    if difference > SAME_DIFFERENCE + 2 * case.figure("cached_difference"):
        title = "The cached model is damaged, and gives wrong outputs."
        evidence = (
            f"It loads, but its outputs differ from a fresh compile's by {percent(difference)}."
        )
        return case.finding(PROBLEM, title, evidence, delete, cost=1.0)
    if theirs and theirs.effective.loaded_from_cache:
        return None
    if "unwritable" in facts:
        title = "The cache folder cannot be written, so every start compiles."
        evidence = f"Writing there fails: {facts['unwritable']}. OpenVINO does not report that."
        return case.finding(
            PROBLEM, title, evidence, "Set CACHE_DIR to a folder that you can write."
        )
    if theirs and theirs.effective.loaded_from_cache is False:
        title = "The cached model is damaged or out of date."
        evidence = f"OpenVINO rejected a copy of {entries} and compiled again."
        action = "The next start replaces it. If this recurs, check the disk and driver updates."
        return case.finding(WARNING, title, evidence, action)
    free_bytes, entry_bytes = case.evidence.figures.get("free_bytes"), case.figure("entry_bytes")
    if free_bytes is not None and free_bytes < entry_bytes:
        evidence = f"The entry needs {size(entry_bytes)}, and {size(free_bytes)} are free."
        return case.finding(PROBLEM, "The cache's disk is full.", evidence, "Free some space.")
    return None


def _round_trip(case: Case, filling: Run, cached: Run) -> Finding:
    in_use, difference = case.settings.cache, case.figure("cached_difference")
    times = (
        f"compiling took {duration(filling.summary.compile_ms)} and the next load "
        f"{duration(cached.summary.compile_ms)}"
    )
    evidence = f"In a temporary folder, {times}"
    if not cached.effective.loaded_from_cache:
        unknown = cached.effective.loaded_from_cache is None
        title = "A cache hit cannot be confirmed." if unknown else "The model cache never hits."
        action = "Do not count on the cache for this model and device."
        return case.finding(
            WARNING if in_use and not unknown else NOTE, title, f"{evidence}.", action
        )
    if difference > ROUNDING_DIFFERENCE:
        title = f"Outputs from the cache differ by {percent(difference)}."
        action = "Leave the cache off, unless the model's outputs vary by design."
        return case.finding(WARNING, title, f"{evidence}.", action)
    if (cached.effective.streams or 0) < (filling.effective.streams or 0):
        title = "From the cache, the model runs with fewer streams."
        evidence = (
            f"Compiled, it has {filling.effective.streams} streams; loaded from the cache, "
            f"{cached.effective.streams}."
        )
        action = "Compare the cache off and on before you rely on it for throughput."
        return case.finding(WARNING if in_use else NOTE, title, evidence, action)
    evidence += f": a confirmed hit. Outputs differ by {percent(difference)}."
    if in_use:
        evidence += (
            " Your own entry is sound." if case.run("theirs") else " Your folder is writable."
        )
    title = "The model cache works." if in_use else "The model cache is off, and would work."
    return case.finding(OK, title, evidence)
