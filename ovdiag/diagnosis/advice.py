"""Combining the fixes that won, and deciding what to advise."""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.gain import Gain
from ovdiag.diagnosis.thresholds import ROUNDING_DIFFERENCE
from ovdiag.records.comparison import FASTER, Comparison
from ovdiag.records.finding import PROBLEM, REPAIR, SPEED, WARNING, Finding, Fix
from ovdiag.records.report import Report
from ovdiag.settings import ZERO_COPY, Settings, differences

CONFIRMATION = "confirmation"
# A combination this far short of its best part has a part that hurts.
_SHARE_OF_BEST = 0.85


def winners(report: Report) -> list[Finding]:
    """Best first. None while outputs are wrong: speed is then beside the point."""
    if broken_output_fix(report):
        return []
    found = [f for f in report.findings if f.fix and f.fix.kind == SPEED]
    return sorted(found, key=lambda finding: -finding.cost)


def broken_output_fix(report: Report) -> Fix | None:
    fixes = (f.fix for f in report.findings if f.fix and f.status == PROBLEM)
    return next((fix for fix in fixes if fix.kind == REPAIR), None)


def cache_fix(report: Report) -> Fix | None:
    fixes = (f.fix for f in report.findings if f.fix and f.status == WARNING)
    return next((fix for fix in fixes if fix.kind == REPAIR and fix.settings.cache), None)


def combinations(report: Report) -> dict[str, Settings]:
    """What to confirm: every winner together, and failing that the best alone."""
    fixes = [finding.fix for finding in winners(report) if finding.fix]
    if not fixes or not report.diagnosis:
        return {}
    start = together = report.diagnosis.settings
    for fix in reversed(fixes):
        together = replace(together, **differences(start, fix.settings))
    if together.device != start.device and together.feed in ("shared", "host"):
        together = replace(together, feed=ZERO_COPY)
    if cache_fix(report):
        together = replace(together, cache=True)
    alone = {"best": fixes[0].settings} if together != fixes[0].settings else {}
    return {"combined": together, **alone}


def holds(report: Report, comparison: Comparison | None) -> bool:
    best_speedup = 1 / (1 - min(winners(report)[0].cost, 0.9999))
    return (
        comparison is not None
        and comparison.verdict == FASTER
        and (comparison.output_difference or 0) <= ROUNDING_DIFFERENCE
        and (comparison.speedup or 0) >= _SHARE_OF_BEST * best_speedup
    )


def confirmed(case: Case) -> tuple[Gain, Fix] | None:
    """The best of what the confirmation measured, if it held."""
    gain = next((g for g in case.gains(case.evidence.comparisons) if g.is_advisable), None)
    if gain is None:
        return None
    own = {"cache_dir": case.settings.cache_dir, "rate": case.settings.rate}
    changes = differences(case.settings, replace(gain.after.settings, **own))  # type: ignore[arg-type]
    return gain, case.fix(SPEED, gain.after, **changes)
