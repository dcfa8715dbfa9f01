"""What is said of a diagnosis. Every gain is told from the run with the user's settings."""

from dataclasses import replace

from ovdiag.features.diagnose.rules.advice import is_advised
from ovdiag.features.diagnose.rules.gain import Gain, gain_of, latency_rise
from ovdiag.records.comparison import GOALS, LATENCY, THROUGHPUT, goal_among
from ovdiag.records.finding import CONFIRMATION, NOTE, SPEED, Diagnosis, Finding, Fix
from ovdiag.records.headroom import COMPUTE
from ovdiag.records.metrics import CPU, GPU_MEMORY, MEMORY, START_UP
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.thresholds import NOTABLE_CORES, NOTABLE_MEMORY_BYTES
from ovdiag.records.timeline import unbroken
from ovdiag.settings import differences
from ovdiag.views import parts
from ovdiag.views.advice import steps
from ovdiag.views.alerts import alerts
from ovdiag.views.commands import flags, model_word
from ovdiag.views.figures import sentence, sentences, table_duration
from ovdiag.views.fix_code import key_lines
from ovdiag.views.run_changes import Change, after_diagnosis, since_diagnosis
from ovdiag.views.view import CAUSES, BeforeAfter, Block, Findings, OverTime, Panel, Text, View

_TITLE = "Before and after the fix"
_NEXT_STEP = (
    "To go further, try INT8 or a smaller input. Changes, or ovdiag optimize, measures them."
)
# A side effect is drawn if it changes by this factor, and by this much.
_NOTABLE_RATIO = 1.5
_NOTABLE = {GPU_MEMORY: NOTABLE_MEMORY_BYTES, CPU: NOTABLE_CORES}


def view(report: Report) -> View | None:
    diagnosis, start = report.diagnosis, report.main_run
    if diagnosis is None:
        return None
    lead = next((finding for finding in report.model_findings[:1] if finding.is_fault), None)
    first, _, rest = diagnosis.detail.partition(". ")
    made = View(
        "Diagnosis",
        diagnosis.verdict or "Nothing was measured.",
        subheading=sentence(first) if first else "",
        subject=parts.model_line(diagnosis.settings, start),
        alerts=alerts(start) if start else (),
        result=_figures(report, lead),
        action=(lead and parts.action_panel(lead)) or parts.log_panel(start),
        proof=_proof(report, lead, None),
        lines=parts.finding_lines(report.model_findings, lead),
        blocks=[
            Text(rest),
            Text(_NEXT_STEP if _is_limited_by_the_model(report) else "", is_strong=True),
            Findings(report.model_findings),
            *replace(report, findings=tuple(report.model_findings)).charts(),
            *parts.code_blocks(diagnosis.advice, diagnosis.settings),
        ],
        command=_command(diagnosis),
        rank=CAUSES,
    )
    if since := since_diagnosis(report):
        made = replace(made, subheading=since, blocks=[Text(diagnosis.detail), *made.blocks[1:]])
    if lead is None or lead.fix is None:
        return made
    fix = diagnosis.advice if diagnosis.advice and is_advised(diagnosis, lead) else lead.fix
    gain = _gain(report, diagnosis, lead)
    made = replace(
        made,
        result=_before_and_after(diagnosis, lead, gain) or made.result,
        action=_fix_panel(diagnosis, lead, fix, gain),
        proof=_proof(report, lead, gain),
    )
    pair = after_diagnosis(report)
    if not (pair and pair.sentence and report.fixed_run and fix == diagnosis.advice):
        return made
    rises = (latency_rise(c.before, c.after) for c in pair.changes if c.metric == LATENCY)
    # The test's own gain would be a second figure for the same thing.
    return replace(
        made,
        headline=sentences(pair.sentence, *rises),
        subheading=f"Before the fix: {lead.title}",
        alerts=alerts(pair.after),
        result=BeforeAfter(_TITLE, pair.changes, "measured after it was applied"),
        action=replace(_fix_panel(diagnosis, lead, fix, None), remark=gain.outputs if gain else ""),
        proof=_over_time(pair.before, pair.after),
        lines=parts.finding_lines(
            [_once_applied(f, diagnosis) for f in report.model_findings if f is not lead], None
        ),
    )


def _is_limited_by_the_model(report: Report) -> bool:
    model = report.runs[0].model if report.runs else None
    is_at_limit = report.headroom is not None and report.headroom.bound == COMPUTE
    return is_at_limit and model is not None and not model.quantized


def _command(diagnosis: Diagnosis) -> list[str]:
    words = ["diagnose", model_word(diagnosis.settings), *flags(diagnosis.settings)]
    if not diagnosis.complete:
        asked = (each.check for each in diagnosis.evidence if each.check != CONFIRMATION)
        words.append(f"--only={','.join(asked)}")
    return [*words, "--goal", goal_among(GOALS, diagnosis.goal)]


def _figures(report: Report, lead: Finding | None) -> Panel | None:
    """Returns the starting run's figures, under the evidence if there is a fault."""
    assert report.diagnosis
    panel = parts.figures_panel(report.main_run)
    rows = dict(panel.rows) if panel else {}
    starts = next((f.figures for f in report.findings if f.id == "load-time"), {})
    if rows and (usual_ms := starts.get("driver_cache_ms") or starts.get("cold_ms")):
        # The run's own start may have been the first ever, which fills the driver's cache.
        is_cached = report.diagnosis.settings.cache
        rows["Start-up"] = table_duration(starts.get("model_cache_ms") if is_cached else usual_ms)
    if "Throughput" in rows and report.diagnosis.settings.has_pipeline and not report.pipeline_run:
        rows["Throughput"] += ", of the model alone"
    if lead:
        return parts.evidence_panel(lead, list(rows.items()))
    return panel and replace(panel, rows=list(rows.items()))


def _gain(report: Report, diagnosis: Diagnosis, lead: Finding) -> Gain | None:
    """Returns the confirmation of the advice, or else the finding's own test."""
    confirmed = (
        index
        for each in diagnosis.evidence
        if each.check == CONFIRMATION and is_advised(diagnosis, lead)
        for index in each.comparisons.values()
    )
    gains = [
        gain_of(report, index, diagnosis.goal)
        for index in (*confirmed, lead.comparison)
        if index is not None
        and 0 <= index < len(report.comparisons)
        and report.comparisons[index].on(diagnosis.goal).speedup
    ]
    return next((gain for gain in gains if gain.is_advisable), gains[-1] if gains else None)


def _before_and_after(diagnosis: Diagnosis, lead: Finding, gain: Gain | None) -> BeforeAfter | None:
    if cached_ms := lead.figures.get("model_cache_ms"):
        usual_ms = lead.figures.get("driver_cache_ms") or lead.figures.get("cold_ms")
        return BeforeAfter(_TITLE, [Change(START_UP, usual_ms, cached_ms)], "each in a new process")
    if gain is None:
        return None
    # A camera sets the speed of a paced run.
    goals = gain.before.goals
    metrics = [LATENCY] if gain.before.settings.rate else dict.fromkeys([gain.metric, *goals])
    changes = [Change(metric, *gain.values(metric)) for metric in metrics if metric in goals]
    sides = (Change.between(measure, gain.before, gain.after) for measure in _NOTABLE)
    changes += filter(_is_notable, sides)
    is_alone = diagnosis.settings.has_pipeline and not gain.before.settings.has_pipeline
    how = "the model alone" if is_alone else "timed alternately"
    return BeforeAfter(_TITLE, [c for c in changes if c.is_measured][:3], how)


def _is_notable(change: Change) -> bool:
    low, high = sorted((change.before or 0, change.after or 0))
    is_large = high >= _NOTABLE_RATIO * low and high - low >= _NOTABLE[change.metric]
    return change.is_measured and is_large


def _fix_panel(diagnosis: Diagnosis, lead: Finding, fix: Fix, gain: Gain | None) -> Panel:
    text = sentence(steps(diagnosis.settings, fix.settings)) if fix.kind == SPEED else lead.action
    remark = gain.outputs if gain and gain.outputs not in text else ""
    return Panel(
        "The fix", text, code=key_lines(fix, diagnosis.settings, parts.PANEL_CHARS), remark=remark
    )


def _proof(report: Report, lead: Finding | None, gain: Gain | None) -> Block | None:
    assert report.diagnosis
    charts = [*(lead.charts if lead else ())]
    if gain and gain.before.settings.rate and not charts:
        return _over_time(gain.before, gain.after)
    if gain or not lead:
        charts += report.diagnosis.charts or report.charts()
    if charts:
        return parts.with_few_bars(charts[0])
    start = report.main_run
    if not (start and start.speed):
        return None
    return OverTime([_named(start, "Your settings")], (THROUGHPUT, LATENCY, MEMORY))


def _over_time(before: Run, after: Run) -> OverTime:
    return parts.before_and_after_over_time([_named(before, "Before"), _named(after, "After")])


def _named(run: Run, name: str) -> Run:
    return replace(run, letter=name, label="", samples=unbroken(run) if run.trial else run.samples)


def _once_applied(finding: Finding, diagnosis: Diagnosis) -> Finding:
    """Marks a finding as fixed, if its own fix is part of the advice."""
    if not (finding.fix and diagnosis.advice):
        return finding
    own, advised = (
        differences(diagnosis.settings, f.settings) for f in (finding.fix, diagnosis.advice)
    )
    is_fixed = own and all(advised.get(name) == value for name, value in own.items())
    return (
        replace(finding, status=NOTE, title=f"Fixed too: {finding.title}") if is_fixed else finding
    )
