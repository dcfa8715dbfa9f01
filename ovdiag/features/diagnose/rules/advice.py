"""Combines the fixes that won, and holds them to their confirmation."""

from dataclasses import dataclass, replace

from ovdiag.errors import MissingEvidenceError
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import TrialsByName, load
from ovdiag.records.finding import (
    NOTE,
    OUTPUTS,
    PROBLEM,
    REPAIR,
    SPEED,
    UNCLEAR,
    WARNING,
    Diagnosis,
    Evidence,
    Finding,
    Fix,
)
from ovdiag.records.report import Report
from ovdiag.records.thresholds import is_within_rounding
from ovdiag.settings import Settings, combined, differences

# A combination this far short of its best part has a part that hurts.
_SHARE_OF_BEST = 0.85


@dataclass(frozen=True)
class Confirmation:
    trials: TrialsByName


def winners(report: Report) -> list[Finding]:
    """Returns the fixes for speed, best first. While outputs are wrong, they must mend those."""
    if broken_output_fix(report):
        return []
    found = [f for f in report.findings if f.fix and f.fix.kind == SPEED]
    if any((f.id, f.status) == (OUTPUTS, PROBLEM) for f in report.findings):
        found = [f for f in found if _mends_outputs(report, f)]
    return sorted(found, key=lambda finding: -finding.cost)


def _mends_outputs(report: Report, finding: Finding) -> bool:
    index = finding.comparison
    return index is not None and is_within_rounding(report.comparisons[index].reference_difference)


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
    together = combined(report.diagnosis.settings, [fix.settings for fix in reversed(fixes)])
    if cache_fix(report):
        together = replace(together, cache=True)
    alone = {"best": fixes[0].settings} if together != fixes[0].settings else {}
    return {"combined": together, **alone}


def is_advised(diagnosis: Diagnosis, finding: Finding) -> bool:
    """Says whether the advice includes this finding's fix. After a stop, it may lack a late one."""
    if not (diagnosis.advice and finding.fix and finding.fix.kind == SPEED):
        return False
    own, advised = (
        differences(diagnosis.settings, fix.settings) for fix in (finding.fix, diagnosis.advice)
    )
    return bool(own.keys() & advised.keys())


def holds(report: Report, gain: Gain) -> bool:
    best_speedup = 1 / (1 - min(winners(report)[0].cost, 0.9999))
    return gain.is_advisable and gain.speedup >= _SHARE_OF_BEST * best_speedup


def confirmed_fix(case: Case, gain: Gain) -> Fix:
    after = replace(gain.after.settings, cache_dir=case.settings.cache_dir, rate=case.settings.rate)
    return case.fix(SPEED, gain.after, **differences(case.settings, after))


def judge_confirmation(case: Case, evidence: Evidence) -> list[Finding]:
    """Returns a finding if the fix did not hold in its second test."""
    gains = case.gains(load(Confirmation, evidence).trials.values())
    if any(gain.is_advisable for gain in gains):
        return []
    if not gains:
        raise MissingEvidenceError("Nothing was compared.")
    text = f"In a second test the fix was {gains[0].effect}. {gains[0].price}".strip()
    return [replace(case.skipped(UNCLEAR, text), detail=gains[0].detail)]


def withdrawn(finding: Finding, why: Finding) -> Finding:
    if not finding.fix or finding.fix.kind != SPEED:
        return finding
    return replace(
        finding,
        status=NOTE,
        # The video's title names its slowest stage, which stands.
        title=finding.title if finding.id == "pipeline" else f"Not confirmed: {finding.title}",
        evidence=why.evidence,
        detail=f"In the first test: {finding.evidence} {finding.detail}",
        action="Change nothing yet. Run the diagnosis again.",
        fix=None,
        missing=UNCLEAR,
    )
