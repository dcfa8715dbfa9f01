"""Parts that the views of several features share."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.finding import NO_ACTION, Chart, Finding, Fix
from ovdiag.records.metrics import MEMORY
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings import Settings
from ovdiag.views import captions, figures
from ovdiag.views.checks import folded, mark_of, shown_in_full
from ovdiag.views.fix_code import key_lines
from ovdiag.views.language import generation_rows
from ovdiag.views.pipeline import footage_caption
from ovdiag.views.view import Code, Line, OverTime, Panel, View

_MOST_BARS = 6
# The width of the code in a picture's panel.
PANEL_CHARS = 54


def model_line(settings: Settings, run: Run | None) -> str:
    parts = [captions.model_name(settings)]
    if run and run.model:
        parts.append(captions.model_caption(run.model))
    parts.append(captions.settings_caption(settings))
    if run and (device := captions.device_caption(run)):
        parts.append(f"runs o{device[1:]}")
    if run and run.pipeline and run.pipeline.footage:
        parts.append(footage_caption(run.pipeline.footage))
    return " · ".join(parts)


def box_line(report: Report) -> str:
    """Names each chip by its PCI id too, since many are sold under one name."""
    cards = (report.box and report.box.cards) or ()
    chips = [figures.printable(card.name) for card in cards if card.family]
    processor, *rest, _ = captions.report_facts(report)
    return " · ".join([processor, *chips, *rest])


def figures_panel(run: Run | None) -> Panel | None:
    if run is None or not run.speed:
        return None
    summary, latency = run.summary, run.summary.latency_ms
    tail = f", p99 {figures.table_duration(latency.p99)}" if latency.p99 else ""
    gpu = f", GPU {figures.size(summary.gpu_bytes)}" if summary.gpu_bytes else ""
    speeds = [
        ("Throughput", figures.table_fps(summary.fps)),
        ("Latency", f"median {figures.table_duration(latency.p50)}{tail}"),
    ]
    rows = [
        *(generation_rows(run.generation) if run.generation else speeds),
        ("Start-up", figures.table_duration(summary.start_ms)),
        ("Memory", f"RSS {figures.size(summary.rss_bytes)}{gpu}"),
        ("CPU use", f"{figures.number(summary.cpu_cores, 2)} cores"),
    ]
    return Panel("The figures", rows=rows)


def evidence_panel(finding: Finding, rows: Sequence[tuple[str, str]] = ()) -> Panel:
    return Panel("What was found", finding.evidence, rows)


def action_panel(finding: Finding) -> Panel | None:
    if finding.action in ("", NO_ACTION):
        return None
    return Panel(
        "What to do", finding.action, code=[*finding.commands, *finding.example.splitlines()]
    )


def log_panel(run: Run | None) -> Panel | None:
    if not (run and run.error and run.log):
        return None
    return Panel("The end of the log", code=run.log.strip().splitlines()[-6:])


def finding_lines(findings: Sequence[Finding], lead: Finding | None) -> list[Line]:
    """Returns a line for each that needs attention, and counts of the rest."""
    raised = [Line(mark_of(f), f.title) for f in shown_in_full(findings) if f is not lead]
    groups = folded(findings)
    counts = " ".join(f"{line.partition(':')[0]}." for line, _ in groups)
    return [*raised, Line(groups[0][1][0].status, counts)] if groups else raised


def with_few_bars(chart: Chart) -> Chart:
    """Returns the chart with its first bars, and the one for the user's own settings."""
    if chart.kind != "bars":
        return chart
    kept = sorted(chart.points, key=lambda point: point.tone != "base")[:_MOST_BARS]
    return replace(chart, points=tuple(point for point in chart.points if point in kept))


def code_blocks(fix: Fix | None, before: Settings) -> list[Code]:
    if fix is None:
        return []
    python = Code(fix.python, "python", key_lines(fix, before))
    return [python, Code(fix.cpp, "cpp"), Code(fix.benchmark_app, "sh")]


def before_and_after_over_time(runs: Sequence[Run]) -> OverTime:
    """Charts what a change moves. A camera sets the fps of a paced run."""
    is_paced = runs[-1].dropped_share is not None
    return OverTime(runs, (LATENCY, MEMORY if is_paced else THROUGHPUT))


def led_by_worst(made: View, findings: Sequence[Finding]) -> View:
    """Fills the picture from findings alone."""
    lead = next((finding for finding in findings if finding.is_fault), None)
    return replace(
        made,
        result=evidence_panel(lead) if lead else None,
        action=action_panel(lead) if lead else None,
        lines=finding_lines(findings, lead),
    )
