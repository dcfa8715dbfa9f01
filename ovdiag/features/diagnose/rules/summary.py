"""A diagnosis in a headline and a line of detail."""

from ovdiag.errors import CRASHED, FILE_CHANGED, HUNG
from ovdiag.features.diagnose.rules.advice import is_advised
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.records.comparison import LATENCY
from ovdiag.records.finding import (
    CLEAR,
    CONFIRMATION,
    FAILED,
    FOUND,
    NO_TIME,
    NOTE,
    OPEN_REASONS,
    SKIPPED,
    SPEED,
    UNCLEAR,
    VIDEO_CHECKS,
    WARNING,
    Diagnosis,
    Finding,
)
from ovdiag.records.report import Report
from ovdiag.settings import SURFACE
from ovdiag.views.advice import steps
from ovdiag.views.checks import check_name, check_names, no_time_phrase
from ovdiag.views.comparisons import AIMS, speed_change
from ovdiag.views.figures import count, duration, elapsed, fps, listed, sentence, sentences
from ovdiag.views.language import generation_sentences

# More names than this would bury the headline.
_MOST_NAMED = 3


def settled_checks(report: Report) -> list[str]:
    unsettled = {finding.id for finding in report.open_findings}
    ran = (finding.id for finding in report.findings if finding.status != SKIPPED)
    return [check for check in dict.fromkeys(ran) if check not in unsettled]


def stopped_by(report: Report) -> str | None:
    """Returns what ended the whole diagnosis, if anything did."""
    start = report.runs[0]
    if changed := [run.error for run in report.runs if run.failure == FILE_CHANGED]:
        return changed[-1]
    if start.speed:
        return None
    if start.failure in (CRASHED, HUNG):
        return f"No answer yet: the run with your settings failed. {start.error}"
    if start.error:
        return f"The model does not run. {start.error}"
    failures = (f.evidence for f in report.findings if f.reason == FAILED)
    return f"Nothing was measured. {next(failures, '')}".strip()


def verdict(report: Report, diagnosis: Diagnosis, gain: Gain | None) -> str:
    if stopped := stopped_by(report):
        return stopped
    if diagnosis.outcome == FOUND:
        failed = _open_checks(report, FAILED)
        cause = _cause_and_cure(report, diagnosis, gain)
        return f"{cause} Not answered yet: {failed}." if failed else cause
    settled = settled_checks(report)
    known = f"No fault in {count(len(settled), 'check')}" if settled else "No answer yet"
    if diagnosis.outcome == CLEAR:
        scope = "" if diagnosis.complete else f": {listed(map(check_name, settled))}"
        if video := _video_finding(report):
            return f"{video.title} {known}{scope}."
        return f"{known}{scope}. {_speed(report, diagnosis)}"
    parts = [part for reason in OPEN_REASONS if (part := _open_checks(report, reason))]
    if not diagnosis.finished:
        parts.append("the diagnosis has not finished")
    if not parts:
        return f"No check applies here. {' '.join(f.evidence for f in report.findings[:1])}"
    failures = [f.evidence for f in report.findings if f.reason == FAILED]
    doubted = (f for f in report.findings if f.status == NOTE and f.missing)
    lead = [first.title] if (first := next(doubted, None) or _video_finding(report)) else []
    return " ".join([*lead, f"{known}.", *map(sentence, parts), *failures[:1]])


def _open_checks(report: Report, reason: str) -> str:
    findings = [finding for finding in report.open_findings if finding.open_reason == reason]
    number = len({finding.id for finding in findings})
    if not number:
        return ""
    names = check_names(findings) if number <= _MOST_NAMED else count(number, "check")
    if reason == FAILED:
        return f"the {names} check failed" if number == 1 else f"{names} failed"
    if reason == NO_TIME:
        return f"{names} {no_time_phrase(findings)}"
    is_busy = any(f.id == "contention" and f.status in (WARNING, NOTE) for f in report.findings)
    since = ", since the box is busy" if is_busy else ""
    return f"{names} {'is' if number == 1 else 'are'} unclear{since}"


def _video_finding(report: Report) -> Finding | None:
    """Someone who has turned zero-copy on wants to know first what that gains."""
    run = report.pipeline_run
    order = VIDEO_CHECKS[:: -1 if run and run.effective.feed == SURFACE else 1]
    found = (f for check in order for f in report.findings if f.id == check and f.charts)
    return next(found, None)


def _cause_and_cure(report: Report, diagnosis: Diagnosis, gain: Gain | None) -> str:
    top = report.findings[0]
    if not (gain and diagnosis.advice and top.fix and top.fix.kind == SPEED):
        return top.title
    cure = f"{steps(diagnosis.settings, diagnosis.advice.settings)}: {speed_change(gain.speedup)}"
    if gain.before.settings.source and top.id not in VIDEO_CHECKS:
        # The cause was measured on the model alone.
        cure += " on your video"
    if not is_advised(diagnosis, top):
        cure = f"its fix is not confirmed yet. What is confirmed is to {cure}"
    elif sum(is_advised(diagnosis, finding) for finding in report.findings) > 1:
        cure += ", with these fixes together"
    return sentences(top.title, sentence(cure), gain.latency_cost)


def _speed(report: Report, diagnosis: Diagnosis) -> str:
    summary = report.runs[0].summary
    if generation := report.runs[0].generation:
        return generation_sentences("It", generation)
    subject = "The model alone" if diagnosis.settings.has_pipeline else "The model"
    if diagnosis.goal == LATENCY:
        return f"{subject} takes {duration(summary.latency_ms.p50)} a call."
    return f"{subject} runs at {fps(summary.fps)}."


def detail(report: Report, diagnosis: Diagnosis, gain: Gain | None) -> str:
    parts = []
    if gain and diagnosis.advice:
        parts.append(f"The fix was confirmed in a second test: {gain.effect}.")
        drift = "The box's speed had changed since the first tests." if gain.has_drifted else ""
        parts.append(sentences(drift, gain.other_costs, gain.outputs))
    elif diagnosis.advice and diagnosis.advice.kind == SPEED:
        parts.append("The gain is not yet confirmed in a second test.")
    hidden = (each.check for each in diagnosis.evidence if each.hidden)
    unclear = {finding.id for finding in report.findings if finding.open_reason == UNCLEAR}
    done = count(len({*settled_checks(report), *unclear} - {CONFIRMATION, *hidden}), "check")
    parts.append(f"{done} took {elapsed(diagnosis.seconds)}, aiming for {AIMS[diagnosis.goal]}.")
    if report.open_findings:
        parts.append(f"Not answered yet: {check_names(report.open_findings)}.")
    return " ".join(parts)
