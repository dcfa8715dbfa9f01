"""The long picture, and the sections of it that can be added to the short one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QLayout, QWidget

from ovdiag.features.doctor.tab import chain_view
from ovdiag.features.matrix.tab import matrix_view
from ovdiag.features.program.process_words import program_name
from ovdiag.features.program.words import frame_chart, model_lines
from ovdiag.features.run.tab.pipeline_panel import PipelinePanel
from ovdiag.qt import theme
from ovdiag.qt.charts.evidence import chart_card
from ovdiag.qt.charts.run_charts import LiveCharts, ProgramCharts
from ovdiag.qt.widgets.basics import column, label, panel, row
from ovdiag.qt.widgets.finding_cards import command_line, marked
from ovdiag.qt.widgets.section_view import section_view
from ovdiag.qt.widgets.tables import text_grid
from ovdiag.qt.widgets.tiles import ProgramTiles, Tiles
from ovdiag.records.finding import Finding
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.storage.brief.parts import model_line
from ovdiag.views import captions, figures
from ovdiag.views.blocks import Section
from ovdiag.views.captions import date
from ovdiag.views.checks import folded, mark_of, shown_in_full
from ovdiag.views.comparisons import conclusion, particulars
from ovdiag.views.inventory import inventory
from ovdiag.views.layers import type_rows
from ovdiag.views.run_changes import since_diagnosis
from ovdiag.views.run_summary import run_lines
from ovdiag.views.sections import (
    BOX,
    DIAGNOSIS,
    MATRIX,
    PROGRAM,
    RUNS,
    SIDE_BY_SIDE,
    headline,
    sections,
    untold_failure,
)

WIDTH_PX = 1000
_TEXT_PX = 13
_MOST_FINDINGS = 4
_MOST_STRETCHES = 6
_MOST_MODELS = 30
_LOG_LINES = 8
_LONGEST_CHARS = 600
Drawer = Callable[[Report], list[QWidget]]


def long_form(report: Report) -> Iterator[QWidget]:
    for draw in _drawers(report):
        yield from draw(report)


def further_sections(report: Report) -> dict[str, Drawer]:
    """Returns those that this report can fill, by name."""
    has_model = bool(report.main_settings) and not (
        report.is_side_by_side or report.is_about_matrix
    )
    offered: dict[str, tuple[object, Drawer]] = {
        "Findings in full": (report.diagnosis or report.is_about_box, _findings),
        "Runs and charts": (has_model, _measurements),
        "Layers by type": (report.profiles, _layers),
        "The program's charts": (report.watched, _program),
        "The matrix's table": (report.matrix, _matrix),
        "Settings in full": (has_model, _facts),
        "The box in full": (report.box, _box_facts),
    }
    return {name: draw for name, (is_there, draw) in offered.items() if is_there}


def _layers(report: Report) -> list[QWidget]:
    return [
        _boxed(
            text_grid(
                type_rows(run.layers), (f"On {run.settings.device}", "Layers", "Time", "Share")
            )
        )
        for run in report.profiles[-2:]
    ]


def _drawers(report: Report) -> list[Drawer]:
    parts = sections(report)
    bodies: dict[str, Drawer] = {
        DIAGNOSIS: _findings, PROGRAM: _program, RUNS: _measurements, MATRIX: _matrix, BOX: _box,
    }  # fmt: skip
    endings: dict[str, list[Drawer]] = {
        SIDE_BY_SIDE: [],
        MATRIX: [_matrix_facts],
        BOX: [_box_facts],
    }
    drawers = (bodies.get(part.title) or partial(_as_blocks, part) for part in parts)
    # Drawn as blocks, the first section has it already.
    failure = [_failure] if untold_failure(report) and parts[0].title in bodies else []
    return [_heading, *failure, *drawers, *endings.get(parts[0].title, [_facts])]


def _failure(report: Report) -> list[QWidget]:
    return [label(untold_failure(report), "alert", True)]


def _as_blocks(section: Section, report: Report) -> list[QWidget]:
    return section_view(section)


def _box(report: Report) -> list[QWidget]:
    if report.is_about_box:
        return [chain_view(report.chain), *_findings(report)]
    # A live run on a sound box has nothing to say here.
    is_news = not report.diagnosis and any(f.is_fault for f in report.box_findings)
    return _findings(report) if is_news else []


def _matrix(report: Report) -> list[QWidget]:
    return [matrix_view(report.matrix, _MOST_MODELS)] if report.matrix else []


def _matrix_facts(report: Report) -> list[QWidget]:
    settings = replace(report.main_settings or Settings(), device="Each device")
    machine = " · ".join(captions.report_facts(report))
    return [
        _boxed(text_grid([("Settings", captions.settings_caption(settings)), ("Machine", machine)]))
    ]


def _box_facts(report: Report) -> list[QWidget]:
    return [_boxed(text_grid([*inventory(report), ("ovdiag", report.machine.ovdiag)]))]


def _text(text: str, role: str = "") -> QWidget:
    cut = text if len(text) <= _LONGEST_CHARS else text[:_LONGEST_CHARS] + "…"
    return label(cut, role, wrap=True)


def _boxed(layout: QLayout) -> QWidget:
    return panel("card", layout, (14, 10))


def _heading(report: Report) -> list[QWidget]:
    top = row(label("ovdiag report", "muted"), None, label(date(report), "muted"))
    body = column(top, _text(headline(report), "headline"), gap=4)
    if report.diagnosis and report.diagnosis.detail:
        body.addWidget(_text(report.diagnosis.detail, "muted"))
    if applied := since_diagnosis(report):
        body.addWidget(_text(applied, "strong"))
    for comparison in report.own_comparisons[-1:]:
        said = "" if conclusion(comparison) == headline(report) else conclusion(comparison)
        body.addWidget(_text(f"{said} {particulars(comparison)}".strip(), "muted"))
    return [_boxed(body)]


def _finding(finding: Finding) -> QWidget:
    commands = [command_line(line[:_LONGEST_CHARS], False) for line in finding.commands[:3]]
    texts = (
        _text(finding.title, "strong"),
        _text(finding.evidence, "muted"),
        _text(finding.action),
    )
    return _boxed(marked(mark_of(finding), column(*texts, *commands, None, gap=3)))


def _findings(report: Report) -> list[QWidget]:
    findings = report.model_findings
    raised = shown_in_full(findings)
    left = column(*map(_finding, raised[:_MOST_FINDINGS]))
    rest = column(gap=4)
    for finding in raised[_MOST_FINDINGS : 3 * _MOST_FINDINGS]:
        rest.addLayout(marked(mark_of(finding), column(_text(finding.title))))
    for line, group in folded(findings):
        rest.addLayout(marked(group[0].status, column(_text(line, "muted"))))
    if rest.count():
        rest.addStretch(1)
        left.addWidget(_boxed(rest))
    both = row(left)
    both.setStretch(0, 4)
    if charts := report.charts()[: max(2, min(3, len(raised)))]:
        both.addLayout(column(*(chart_card(chart, _TEXT_PX) for chart in charts)), 3)
    return [panel("plain", both)]


def _measurements(report: Report) -> list[QWidget]:
    run, stretches = report.main_run, report.stretches
    parts: list[QWidget] = []
    if run and run.summary.first_inference_ms and (stretches or report.diagnosis):
        whose = next((name for name, each in captions.named_runs(report) if each is run), "Run")
        parts += [_text(f"{whose}: {model_line(run.settings, run)}", "muted"), tiles := Tiles()]
        tiles.show_run(run, None)
    if run and run.pipeline and run.pipeline.together.measured:
        parts.append(pipeline := PipelinePanel())
        pipeline.show_run(run, report.picture)
    if any(stretch.summary.first_inference_ms for stretch in stretches):
        charts = LiveCharts(_TEXT_PX, shortest_axis_s=1)
        charts.show_runs(stretches, theme.current())
        charts.setFixedHeight(440)
        parts.append(panel("card", column(charts), (4, 8)))
    named = [pair for pair in captions.named_runs(report) if not pair[1].program][-_MOST_STRETCHES:]
    if len(named) > 1:
        rows = [
            [name, captions.settings_caption(each.settings), captions.device_caption(each),
             "failed" if each.error else figures.fps(each.summary.fps),
             figures.duration(each.summary.latency_ms.p50), figures.size(each.summary.rss_bytes)]
            for name, each in named
        ]  # fmt: skip
        head = ["", "Settings", "Took effect", "Throughput", "Latency", "RSS"]
        parts.append(_boxed(text_grid(rows, head, (3, 2, 1, 1, 1))))
    return parts


def _program(report: Report) -> list[QWidget]:
    if report.watched is None or report.watched.program is None:
        return []
    heading = _text(f"Program: {program_name(report.watched.program)}", "strong")
    tiles, charts = ProgramTiles(), ProgramCharts(_TEXT_PX, shortest_axis_s=1)
    charts.trace = report.trace
    charts.show_runs([report.watched], theme.current())
    charts.setFixedHeight(420)
    cards = [_finding(finding) for finding in report.program_findings]
    findings = panel("plain", column(*(row(*cards[i : i + 3]) for i in range(0, len(cards), 3))))
    parts: list[QWidget] = [
        heading,
        findings,
        panel("plain", column(tiles)),
        panel("card", column(charts), (4, 8)),
    ]
    tiles.show_run(report.watched, report.trace)
    if trace := report.trace:
        drawn = [chart_card(c, _TEXT_PX) for c in (frame_chart(trace), trace.reach) if c]
        parts.append(panel("plain", row(*drawn)))
        parts += [_boxed(text_grid(model_lines(trace)[:_MOST_STRETCHES]))] if trace.models else []
    if not report.is_about_program:
        parts.append(_boxed(text_grid(run_lines(report.watched)[:2])))
    return parts


def _facts(report: Report) -> list[QWidget]:
    run, settings = report.main_run, report.main_settings
    lines = dict(run_lines(run)) if run else {}
    if settings:
        lines["Settings"] = captions.settings_caption(settings)
    rows = [
        [key, text] for key, text in lines.items() if key not in ("Throughput", "Latency", "Memory")
    ]
    rows.append(["Machine", " · ".join(captions.report_facts(report))])
    if report.machine.no_gpu_reason:
        rows.append(["No GPU", report.machine.no_gpu_reason])
    if run and run.log:
        tail = run.log.strip().splitlines()[-_LOG_LINES:]
        rows.append(["Log", "\n".join(figures.printable(line)[:200] for line in tail)])
    return [_boxed(text_grid([[key, text[:1700]] for key, text in rows]))]
