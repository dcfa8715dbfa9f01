"""What is said of a traced or watched program."""

from dataclasses import replace

from ovdiag.features.program import headline as headlines
from ovdiag.features.program import words
from ovdiag.features.program.frame import frame_chart
from ovdiag.features.program.process_words import program_lines, program_name
from ovdiag.features.program.rules.verdict import case_of
from ovdiag.records.finding import NOTE
from ovdiag.records.metrics import CPU, MEMORY
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace
from ovdiag.views import parts
from ovdiag.views.figures import printable, table_duration
from ovdiag.views.view import ASIDE, MAIN, Block, Findings, Line, OverTime, Panel, Table, Text, View


def view(report: Report) -> View | None:
    if not (run := report.watched):
        return None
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
    return _with_trace(made, report, trace) if trace else made


def _with_trace(made: View, report: Report, trace: Trace) -> View:
    frame, diagnosis = frame_chart(trace), report.diagnosis if trace.is_diagnosed else None
    name = (
        words.name_of(trace.models[trace.diagnosed_model]) if diagnosis and trace.models[1:] else ""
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
        alerts=words.trace_alerts(report),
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
