"""A watched program, a matrix or the box, in one screen."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.features.matrix import view as matrix
from ovdiag.features.program.process_words import program_lines
from ovdiag.features.program.words import (
    compiled_line,
    frame_chart,
    name_of,
    speed_sentence,
    trace_alerts,
)
from ovdiag.records.finding import FAILED, NOTE, Finding
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace
from ovdiag.settings import Settings
from ovdiag.storage.brief import parts
from ovdiag.storage.brief.parts import Brief, Line, Panel
from ovdiag.views.alerts import guess_alert
from ovdiag.views.blocks import Table
from ovdiag.views.captions import model_name, settings_caption
from ovdiag.views.figures import count, printable
from ovdiag.views.inventory import chain_rows

_MOST_CELLS = 14


def _led_by_worst(report: Report, findings: Sequence[Finding]) -> Brief:
    lead = next((finding for finding in findings if finding.is_fault), None)
    return Brief(
        box=parts.box_line(report),
        result=parts.evidence_panel(lead) if lead else None,
        action=parts.action_panel(lead) if lead else None,
        lines=parts.finding_lines(findings, lead),
    )


def of_program(report: Report) -> Brief:
    assert report.watched
    made, lines = _led_by_worst(report, report.program_findings), program_lines(report.watched)
    if report.trace and report.trace.main_model:
        return _of_trace(report.trace, made, lines[0][1].partition(" · ")[0], report)
    text = made.result.text if isinstance(made.result, Panel) else ""
    return replace(
        made,
        subject=" · ".join(text for _, text in lines[:2]),
        result=Panel("What was found", text, lines[2:]),
        chart=[report.watched],
    )


def _of_trace(trace: Trace, made: Brief, program: str, report: Report) -> Brief:
    model, leak = trace.models[0], next((f for f in report.program_findings if f.is_fault), None)
    own = leak.charts if leak and leak.id == "app-memory" else ()
    seen = report.watched.program.openvino if report.watched and report.watched.program else None
    version = printable(f" on OpenVINO {seen}") if seen else ""
    advice = (
        [Line(NOTE, f"The model alone: {report.diagnosis.verdict}")]
        if report.diagnosis and trace.is_diagnosed
        else []
    )
    return replace(
        made,
        subheading=speed_sentence(trace),
        subject=f"{program}{version} · {name_of(model)} · {compiled_line(model)}",
        alerts=trace_alerts(report),
        result=trace.reach or made.result,
        chart=next(iter(own), None) or frame_chart(trace),
        lines=[*advice, *made.lines],
    )


def of_matrix(report: Report) -> Brief:
    settings = replace(report.main_settings or Settings(), device="Each device")
    more = len(report.matrix) - _MOST_CELLS
    rest = [Line(NOTE, f"The report holds {count(more, 'more row')}.")] * (more > 0)
    return Brief(
        subject=settings_caption(settings),
        box=parts.box_line(report),
        alerts=list(
            dict.fromkeys(
                f"{model_name(run.settings)}: {alert}"
                for run in report.runs
                if (alert := guess_alert(run.model))
            )
        ),
        chart=Table(matrix.rows(report.matrix)[:_MOST_CELLS], matrix.COLUMNS),
        lines=[*rest, *(Line(FAILED, text) for text in matrix.failures(report.matrix))],
    )


def of_box(report: Report) -> Brief:
    return replace(_led_by_worst(report, report.findings), chart=Table(chain_rows(report)))
