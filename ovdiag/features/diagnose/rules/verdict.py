"""From a report's evidence to its findings, outcome and advice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ovdiag.errors import MissingEvidenceError, in_words
from ovdiag.features.diagnose.rules import advice, summary
from ovdiag.features.diagnose.rules.case import Case, Rule
from ovdiag.features.diagnose.rules.differences import with_differences
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.features.diagnose.rules.headroom import HEADROOM, headroom_of
from ovdiag.features.diagnose.rules.overview import overview
from ovdiag.measuring.evidence import RunRef, Trial
from ovdiag.records.comparison import INCONCLUSIVE
from ovdiag.records.finding import (
    CLEAR,
    CONFIRMATION,
    FAILED,
    FOUND,
    NO_TIME,
    NOT_APPLICABLE,
    NOTE,
    OPEN_REASONS,
    OUTPUTS,
    PROBLEM,
    SKIPPED,
    SPEED,
    TRADE,
    UNCLEAR,
    UNSETTLED,
    VIDEO_CHECKS,
    WARNING,
    Diagnosis,
    Evidence,
    Finding,
    Fix,
    worst_first,
)
from ovdiag.records.report import Report
from ovdiag.records.thresholds import PROBLEM_LOSS, WORTH_SAVING
from ovdiag.records.video import Pipeline
from ovdiag.settings import differences
from ovdiag.views.figures import percent, sentences

_MENDED = "This was measured without the automatic batch."
# A first test sizes a loss to about a quarter, so two that differ by less may change places.
_CLEAR_LEAD = 1.5


def conclude(report: Report, rules: Mapping[str, Rule]) -> Report:
    """Judges the report afresh. It reads only the runs, the comparisons and the evidence."""
    diagnosis = report.diagnosis
    assert diagnosis
    findings = [
        finding
        for evidence in diagnosis.evidence
        if evidence.check in rules
        for finding in _judge(report, evidence, rules[evidence.check])
    ]
    if (video := report.pipeline_run) and video.pipeline:
        findings = [_within_pipeline(finding, video.pipeline) for finding in findings]
    report, gain, fix = _confirmed(
        replace(report, findings=_ranked(findings, diagnosis)), diagnosis
    )
    if gain:
        findings = [_as_confirmed(report, finding, gain, rules) for finding in report.findings]
        report = replace(report, findings=_ranked(findings, diagnosis))
    fix = fix or advice.broken_output_fix(report)
    fix = fix or next((f.fix for f in advice.winners(report)), None) or advice.cache_fix(report)
    diagnosis = replace(
        diagnosis,
        advice=fix,
        outcome=_outcome(report, diagnosis),
        charts=overview(report, diagnosis),
    )
    verdict, detail = (
        summary.verdict(report, diagnosis, gain),
        summary.detail(report, diagnosis, gain),
    )
    diagnosis = replace(diagnosis, verdict=verdict, detail=detail)
    return replace(report, diagnosis=diagnosis, headroom=headroom_of(diagnosis))


def _judge(report: Report, evidence: Evidence, rule: Rule) -> Sequence[Finding]:
    """Applies one rule. An error in it fails that check alone."""
    case = Case(report, evidence)
    if evidence.skipped is not None:
        if evidence.hidden:
            return [case.skipped(UNCLEAR, evidence.skipped)]
        if evidence.lacked_time or evidence.needs_s is not None:
            return [case.skipped(NO_TIME, evidence.skipped, "Continue the diagnosis.")]
        return [case.skipped(FAILED if evidence.failed else NOT_APPLICABLE, evidence.skipped)]
    try:
        findings = rule(case, evidence)
        if evidence.check not in (OUTPUTS, CONFIRMATION):
            findings = with_differences(case, findings)
        if evidence.start:
            findings = [replace(f, evidence=sentences(f.evidence, _MENDED)) for f in findings]
        return _with_gaps(case, findings) if case.gaps() else findings
    except MissingEvidenceError as error:
        # A gap says why the figure is missing.
        return _with_gaps(case, []) if case.gaps() else [case.skipped(FAILED, str(error))]
    except Exception as error:
        return [case.skipped(FAILED, in_words(error))]


def _with_gaps(case: Case, findings: Sequence[Finding]) -> list[Finding]:
    """Adds what was not measured. A fault stands, and an all-clear is withdrawn."""
    gaps = case.gaps()
    reason = min((gap.reason for gap in gaps), key=OPEN_REASONS.index)
    text = " ".join(dict.fromkeys(gap.text for gap in gaps))
    if any(finding.is_fault for finding in findings):
        return [
            replace(f, missing=reason, evidence=f"{f.evidence} {text}") if f.is_fault else f
            for f in findings
        ]
    if reason != FAILED and [finding.status for finding in findings] == [NOTE]:
        # What the note says was measured. Only what else there may be is open.
        evidence = f"{findings[0].evidence} {text}"
        return [replace(findings[0], status=SKIPPED, reason=reason, evidence=evidence, fix=None)]
    known = " ".join(f"{finding.title} {finding.evidence}" for finding in findings)
    return [replace(case.skipped(reason, text), detail=known and f"What was measured: {known}")]


def _confirmed(report: Report, diagnosis: Diagnosis) -> tuple[Report, Gain | None, Fix | None]:
    """Withdraws the fixes if their confirmation failed, or did not bear them out."""
    evidence = next((each for each in diagnosis.evidence if each.check == CONFIRMATION), None)
    if evidence is None or not advice.winners(report):
        return report, None, None
    case, findings = Case(report, evidence), list(report.findings)
    doubts = _judge(report, evidence, advice.judge_confirmation)
    trials = (Trial(RunRef(evidence.runs[k]), index) for k, index in evidence.comparisons.items())
    gain = next((each for each in case.gains(trials) if each.is_advisable), None)
    if gain is None and (doubts[0].reason != NO_TIME or evidence.comparisons):
        findings = [advice.withdrawn(finding, doubts[0]) for finding in findings]
    report = replace(report, findings=_ranked([*findings, *doubts], diagnosis))
    return report, gain, advice.confirmed_fix(case, gain) if gain else None


def _as_confirmed(
    report: Report, finding: Finding, gain: Gain, rules: Mapping[str, Rule]
) -> Finding:
    """Words a finding from the confirmation, if that tested its change alone.

    Its loss and the headline's gain are then two views of one test.
    """
    assert report.diagnosis
    if finding.comparison is None or not finding.fix:
        return finding
    first = report.comparisons[finding.comparison]
    # The first test may have had the model alone, and the second the user's video too.
    change = differences(report.runs[first.a].settings, report.runs[first.b].settings)
    if change != differences(gain.before.settings, gain.after.settings):
        return finding
    evidence = next(each for each in report.diagnosis.evidence if each.check == finding.id)
    comparisons = {
        name: gain.index if index == finding.comparison else index
        for name, index in evidence.comparisons.items()
    }
    # The fix is chosen. A rival from the first test must not displace it now.
    rivals = set(comparisons.values()) - {gain.index}
    muted = tuple(
        replace(each, verdict=INCONCLUSIVE) if index in rivals else each
        for index, each in enumerate(report.comparisons)
    )
    again = (
        each
        for judged in (report, replace(report, comparisons=muted))
        for each in _judge(judged, replace(evidence, comparisons=comparisons), rules[finding.id])
    )
    return next((each for each in again if each.comparison == gain.index and each.fix), finding)


def _outcome(report: Report, diagnosis: Diagnosis) -> str:
    if any(finding.is_fault for finding in report.findings):
        return FOUND
    is_whole = diagnosis.finished and not report.open_findings and not summary.stopped_by(report)
    return CLEAR if is_whole and summary.settled_checks(report) else UNSETTLED


def _ranked(findings: list[Finding], diagnosis: Diagnosis) -> tuple[Finding, ...]:
    """Sorts them by loss. Of nearly equal losses the earlier check's leads, so noise cannot choose.

    A fix that has a price comes after one that has none.
    """
    ranked = list(worst_first(sorted(findings, key=lambda finding: -finding.cost)))
    fixes = [f for f in ranked if f.is_fault and f.fix and f.fix.kind in (SPEED, TRADE)]
    order = [each.check for each in diagnosis.evidence]
    near = [
        f for f in fixes if f.status == fixes[0].status and f.cost * _CLEAR_LEAD > fixes[0].cost
    ]
    if near:
        lead = min(near, key=lambda f: (f.fix and f.fix.kind == TRADE, order.index(f.id)))
        ranked.insert(ranked.index(fixes[0]), ranked.pop(ranked.index(lead)))
    return tuple(ranked)


def _within_pipeline(finding: Finding, pipeline: Pipeline) -> Finding:
    """Scales a finding about the model alone to the model's share of a video frame."""
    if finding.id == HEADROOM and finding.status == NOTE:
        return replace(finding, title=f"The model alone: {finding.title}")
    if finding.id in VIDEO_CHECKS or finding.comparison is None:
        return finding
    share = pipeline.alone.model_ms / sum(pipeline.alone.measured.values())
    cost, status = finding.cost * share, finding.status
    if finding.fix and finding.fix.kind in (SPEED, TRADE):
        if cost < WORTH_SAVING:
            status, finding = NOTE, replace(finding, fix=replace(finding.fix, kind=TRADE))
        elif status == PROBLEM and cost < PROBLEM_LOSS:
            status = WARNING
    elif finding.fix:
        return finding
    elif status == WARNING and share < PROBLEM_LOSS:
        status = NOTE
    return replace(
        finding,
        status=status,
        cost=cost,
        title=f"The model alone: {finding.title}",
        evidence=f"{finding.evidence} The model takes {percent(share)} of each video frame.",
    )
