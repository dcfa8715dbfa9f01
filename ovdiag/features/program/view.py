"""What is said of a traced or watched program."""

from dataclasses import replace

from ovdiag.features.program import compared, try_words, words
from ovdiag.features.program import headline as headlines
from ovdiag.features.program.frame import frame_chart
from ovdiag.features.program.process_words import program_lines, program_name
from ovdiag.features.program.rules.gains import lead_try
from ovdiag.features.program.rules.verdict import case_of
from ovdiag.records.comparison import LANGUAGE_GOALS, LATENCY, THROUGHPUT
from ovdiag.records.finding import NOTE, OUTPUTS, PROBLEM, SPEED
from ovdiag.records.metrics import CPU, MEMORY, START_UP
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace
from ovdiag.settings.changes import as_words
from ovdiag.views import parts
from ovdiag.views.figures import count, printable, table_duration
from ovdiag.views.run_changes import Change
from ovdiag.views.view import (
    ALONE,
    ASIDE,
    MAIN,
    BeforeAfter,
    Block,
    Findings,
    Line,
    OverTime,
    Panel,
    Table,
    Text,
    View,
)

_LEFT_CHANGED = "Its last start had a change, so the files that it wrote may hold other results."


def view(report: Report) -> View | None:
    if not (run := report.watched):
        return None
    if report.is_side_by_side:
        return compared.view(report) if all(each.trace for each in report.runs) else None
    findings, trace, lines = report.program_findings, report.trace, program_lines(run)
    assert run.program
    said = headlines.of_watch(run, findings)
    if trace:
        said = headlines.of_trace(case_of(run, trace, report.machine), run, findings)
    headline = printable(f"{program_name(run.program)}: {said}")
    made = View(
        "Program",
        headline,
        subject=" · ".join(text for _, text in lines[:2]),
        proof=OverTime([run], (MEMORY, CPU)),
        blocks=[Findings(findings), OverTime([run], trace=trace), Table(lines)],
        command=["watch", "PID"],
        rank=MAIN if report.is_about_program else ASIDE,
        mention=f"Program: {headline}",
    )
    made = parts.led_by_worst(made, findings)
    if not (trace and trace.inside_share is not None):
        text = made.result.text if isinstance(made.result, Panel) else ""
        made = replace(made, result=Panel("What was found", text, lines[2:]))
    made = _with_trace(made, report, trace) if trace else made
    if trace and (trace.tries or trace.is_proved):
        return _with_tries(made, report, trace)
    is_rerun = trace and trace.changes and report.program_runs[1:]
    return compared.with_earlier_runs(made, report.program_runs) if is_rerun else made


def _with_trace(made: View, report: Report, trace: Trace) -> View:
    frame, diagnosis = frame_chart(trace), report.diagnosis if trace.is_diagnosed else None
    name = (
        words.name_of(trace.models[trace.diagnosed_model])
        if diagnosis and trace.working_models[1:]
        else ""
    )
    alone = f"{name or 'The model'} alone: {diagnosis.verdict}" if diagnosis else ""
    findings, over_time, process = made.blocks
    flags = ["--diagnose", *(["--model", name] if name else [])] if diagnosis else []
    blocks: list[Block] = [
        Text(alone, is_strong=True),
        findings,
        *filter(None, (trace.reach, frame)),
        *words.model_tables(trace),
    ]
    if frame:
        blocks.append(
            Table([(p.label, table_duration(p.y)) for p in frame.points], (frame.title, ""))
        )
    made = replace(
        made,
        subheading=headlines.subheading(report, made.headline),
        alerts=[
            *filter(None, [compared.trouble(trace, report.machine)]),
            *words.trace_alerts(report),
        ],
        blocks=[*blocks, over_time, process, Text(words.ending(trace), is_detail=True)],
        command=["watch", "PID", *flags]
        if trace.is_attached
        else ["trace", *flags, "--", "YOUR_COMMAND"],
    )
    model, program = trace.main_model, report.watched and report.watched.program
    if not (model and program):
        return replace(made, proof=frame or made.proof)
    worst = next((finding for finding in report.program_findings if finding.is_fault), None)
    leak = worst.charts if worst and worst.id == "app-memory" else ()
    version = printable(f" on OpenVINO {program.openvino}") if program.openvino else ""
    compiled = f"{words.name_of(model)} · {words.compiled_line(model)}"
    return replace(
        made,
        subject=f"{program_name(program)}{version} · {compiled}",
        result=trace.reach or made.result,
        proof=next(
            iter(leak), made.proof if worst and worst.id == "app-memory" else frame or made.proof
        ),
        lines=[Line(NOTE, alone), *made.lines] if alone else made.lines,
    )


def _with_tries(made: View, report: Report, trace: Trace) -> View:
    """Puts the program's own gain where the model's stood."""
    lead, findings = lead_try(trace), report.program_findings
    _, listed, *rest = (block for block in made.blocks if block is not trace.reach)
    tables, started = (
        try_words.tables(trace),
        Text(f"It was started {count(trace.starts, 'time')}."),
    )
    is_mended = lead and any(each.are_mended for each in lead.answers)
    faults = (f for f in report.findings if (f.id, f.status) == (OUTPUTS, PROBLEM))
    wrong = [] if is_mended else [f"{fault.title} {fault.action}" for fault in faults]
    own = lead.changes if lead and not trace.is_proved else {}
    flags = [word for change in as_words(own) for word in ("--try", printable(change))]
    made = replace(
        made,
        alerts=[*made.alerts, *wrong, *[_LEFT_CHANGED] * trace.was_last_changed],
        blocks=[listed, *tables, *_of_model(report, trace), *rest, started],
        rank=ALONE if made.rank == MAIN else made.rank,
        command=["trace", *flags, *["--prove"] * trace.is_proved, "--", "YOUR_COMMAND"],
        lines=parts.finding_lines(findings, next((f for f in findings if f.is_fault), None)),
        result=made.result if made.result is not trace.reach else next(iter(tables), None),
    )
    if not (lead and (fix := headlines.lead_finding(trace, findings))):
        return made
    made = replace(
        made,
        result=parts.evidence_panel(fix),
        action=parts.action_panel(fix),
        lines=parts.finding_lines(findings, fix),
    )
    if not lead.figures or lead.failure:
        return made
    wanted = dict.fromkeys((lead.goal, *LANGUAGE_GOALS, THROUGHPUT, LATENCY, START_UP))
    shown = [metric for metric in wanted if metric in lead.figures]
    changes = [
        Change(metric, lead.figures[metric].a_value, lead.figures[metric].b_value)
        for metric in shown
        if trace.fps or metric != THROUGHPUT
    ]
    bars = BeforeAfter("In your program", changes[:3], f"{count(lead.pairs, 'pair')} of starts")
    return replace(made, result=bars, blocks=[bars, *made.blocks])


def _of_model(report: Report, trace: Trace) -> list[Block]:
    """Returns what the diagnosis found, without gains that only the model alone has."""
    found = [f for f in report.model_findings if not (f.fix and f.fix.kind == SPEED)]
    if not (trace.is_diagnosed and found):
        return []
    title = f"{words.name_of(trace.models[trace.diagnosed_model])} alone"
    text = "These checks ran on the model by itself."
    return [Panel(title, text), Table([(title, text)]), Findings(found)]
