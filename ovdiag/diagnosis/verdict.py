"""From a report's evidence to its findings, verdict and advice."""

from collections.abc import Mapping
from dataclasses import replace

from ovdiag.diagnosis import advice
from ovdiag.diagnosis.case import Case, Rule
from ovdiag.diagnosis.gain import Gain
from ovdiag.diagnosis.thresholds import PROBLEM_LOSS, WORTHWHILE_SPEEDUP
from ovdiag.records.comparison import LATENCY
from ovdiag.records.finding import (
    NOTE,
    PROBLEM,
    SKIPPED,
    SPEED,
    TRADE,
    WARNING,
    Chart,
    Diagnosis,
    Evidence,
    Finding,
    Point,
    worst_first,
)
from ovdiag.records.report import Report
from ovdiag.records.video import Pipeline
from ovdiag.wording.comparisons import before_and_after, interval, reading
from ovdiag.wording.figures import count, elapsed, percent

_MOST_BARS = 9


def conclude(report: Report, rules: Mapping[str, Rule]) -> Report:
    diagnosis = report.diagnosis
    assert diagnosis
    findings = [
        finding
        for evidence in diagnosis.evidence
        if evidence.check in rules
        for finding in _judge(Case(report, evidence), rules[evidence.check])
    ]
    if (video := report.pipeline_run) and video.pipeline:
        findings = [_within_pipeline(finding, video.pipeline) for finding in findings]
    report = replace(report, findings=_ranked(findings))
    if not report.runs[0].summary.fps:
        error = report.runs[0].error
        verdict = f"The model does not run. {error}" if error else "Nothing was measured."
        return replace(report, diagnosis=replace(diagnosis, verdict=verdict))
    done = (e for e in diagnosis.evidence if e.check == advice.CONFIRMATION and e.comparisons)
    confirmation = next(done, None)
    gain, fix = None, advice.broken_output_fix(report)
    if confirmation and (held := advice.confirmed(Case(report, confirmation))):
        gain, fix = held
    elif confirmation:
        refuted = Case(report, confirmation).gains(confirmation.comparisons)[0]
        report = replace(report, findings=_ranked([_doubted(f, refuted) for f in findings]))
    fix = fix or next((f.fix for f in advice.winners(report)), None) or advice.cache_fix(report)
    diagnosis = replace(diagnosis, advice=fix, charts=_overview(report, diagnosis))
    verdict, detail = _verdict(report, diagnosis, gain), _detail(report, diagnosis, gain)
    return replace(report, diagnosis=replace(diagnosis, verdict=verdict, detail=detail))


def _judge(case: Case, rule: Rule) -> list[Finding]:
    evidence = case.evidence
    if evidence.skipped is None:
        try:
            return rule(case)
        except (ArithmeticError, LookupError, ValueError) as error:
            evidence = Evidence(evidence.check, skipped=f"Its figures made no sense: {error!r}.")
    action = "Nothing to do."
    if evidence.needs_s is not None:
        action = f"Give it about {elapsed(max(1, evidence.needs_s))} more."
    title = f"The {evidence.check} check did not run."
    return [case.finding(SKIPPED, title, evidence.skipped or "", action)]


def _ranked(findings: list[Finding]) -> tuple[Finding, ...]:
    return worst_first(sorted(findings, key=lambda finding: -finding.cost))


def _within_pipeline(finding: Finding, pipeline: Pipeline) -> Finding:
    """Other checks time the model alone, so a pipeline gains only that part of what they find."""
    if finding.id == "pipeline" or finding.comparison is None:
        return finding
    share = pipeline.alone.model_ms / sum(pipeline.alone.measured.values())
    cost, status = finding.cost * share, finding.status
    if finding.fix and finding.fix.kind in (SPEED, TRADE):
        if cost < 1 - 1 / WORTHWHILE_SPEEDUP:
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
        evidence=f"{finding.evidence} Its call is {percent(share)} of a video frame's work.",
    )


def _doubted(finding: Finding, refuted: Gain) -> Finding:
    if not finding.fix or finding.fix.kind != SPEED:
        return finding
    return replace(
        finding,
        status=NOTE,
        title=f"Unconfirmed: {finding.title}",
        evidence=f"{finding.evidence} In fresh processes it measured {interval(refuted.estimate)}.",
        action="Change nothing on this evidence. Run the check alone for a finer answer.",
        fix=None,
    )


def _verdict(report: Report, diagnosis: Diagnosis, gain: Gain | None) -> str:
    top = report.findings[0] if report.findings else None
    stages = next((f for f in report.findings if f.id == "pipeline" and f.status != SKIPPED), None)
    if top and top.status in (PROBLEM, WARNING):
        if gain and diagnosis.advice and top.fix and top.fix.kind == SPEED:
            result = before_and_after(gain.comparison, diagnosis.goal)
            cause = (stages or top).title[:-1]
            return f"{cause}; the fix ({diagnosis.advice.summary}) gives {result}."
        return top.title
    if diagnosis.settings.has_pipeline:
        # The model's own speed is not what the user sees.
        return stages.title if stages else "The checks that ran found nothing wrong with the model."
    summary, goal = report.runs[0].summary, diagnosis.goal
    speed = reading(summary.latency_ms.p50 if goal == LATENCY else summary.fps, goal)
    broke = any(each.failed for each in diagnosis.evidence) or any(run.error for run in report.runs)
    if broke or diagnosis.pending or not diagnosis.complete or not diagnosis.finished:
        return f"The checks that ran found nothing wrong; the model runs at {speed}."
    return f"Nothing is wrong: {speed} is what this hardware does with this model."


def _detail(report: Report, diagnosis: Diagnosis, gain: Gain | None) -> str:
    parts = []
    if gain and diagnosis.advice:
        where = "again" if diagnosis.settings.in_process else "in fresh processes"
        change = f"The fix ({diagnosis.advice.summary})"
        parts.append(f"{change} was confirmed {where}: {interval(gain.estimate)}. {gain.price}")
    elif diagnosis.advice and diagnosis.advice.kind == SPEED:
        parts.append("The gain is not yet confirmed in fresh processes.")
    checked = {finding.id for finding in report.findings if finding.status != SKIPPED}
    parts.append(f"Goal: {diagnosis.goal}.")
    parts.append(f"{count(len(checked), 'check')} in {elapsed(diagnosis.seconds)}.")
    if diagnosis.pending:
        names = ", ".join(evidence.check for evidence in diagnosis.pending)
        parts.append(f"Still to do: {names} (about {elapsed(diagnosis.pending_s)}).")
    return " ".join(parts)


def _overview(report: Report, diagnosis: Diagnosis) -> tuple[Chart, ...]:
    """Every change that was set against the start, scaled to the start's own figure."""
    goal, start = diagnosis.goal, report.runs[0]
    own = start.summary.latency_ms.p50 if goal == LATENCY else start.summary.fps
    points: dict[str, Point] = {}
    for comparison in report.comparisons:
        estimate, after = comparison.on(goal), report.runs[comparison.b]
        against_start = report.runs[comparison.a].settings == start.settings
        if not own or not estimate.speedup or not against_start or after.settings.rate:
            continue
        if goal == LATENCY and after.settings.batch != start.settings.batch:
            # A call that holds more frames is no rival in latency, and would dwarf the rest.
            continue
        power = -1 if goal == LATENCY else 1
        ends = sorted(own * end**power for end in (estimate.low, estimate.high) if end)
        low, high = ends or (None, None)
        name = after.label + " (bound)" * (after.settings.feed in ("none", "device"))
        points[name] = Point(own * estimate.speedup**power, name, 0, low, high, estimate.verdict)
    if not points or not own or diagnosis.settings.has_pipeline:
        return ()
    best_first = sorted(points.values(), key=lambda p: p.y, reverse=goal != LATENCY)[:_MOST_BARS]
    bars = sorted([*best_first, Point(own, "Your settings", tone="base")], key=lambda p: p.y)
    if goal == LATENCY:
        return (Chart("Latency against your settings", "bars", "ms", tuple(bars)),)
    return (Chart("Throughput against your settings", "bars", "fps", tuple(reversed(bars))),)
