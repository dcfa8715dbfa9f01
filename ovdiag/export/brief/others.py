"""A watched program, a matrix or the box, in one screen."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.export.brief import parts
from ovdiag.export.brief.parts import Brief, Line, Panel
from ovdiag.records.finding import FAILED, NOTE, Finding
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.wording import matrix
from ovdiag.wording.alerts import guess_alert
from ovdiag.wording.blocks import Table
from ovdiag.wording.captions import model_name, settings_caption
from ovdiag.wording.figures import count
from ovdiag.wording.inventory import chain_rows
from ovdiag.wording.program import program_lines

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
    text = made.result.text if isinstance(made.result, Panel) else ""
    return replace(
        made,
        subject=" · ".join(text for _, text in lines[:2]),
        result=Panel("What was found", text, lines[2:]),
        chart=[report.watched],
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
