"""The parts of the one-screen picture. One that is missing leaves its room to the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ovdiag.records.finding import NO_ACTION, Chart, Finding
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings import Settings
from ovdiag.views import captions, figures
from ovdiag.views.blocks import Table
from ovdiag.views.checks import folded, mark_of, shown_in_full
from ovdiag.views.pipeline import footage_caption
from ovdiag.views.run_changes import Change

_MOST_BARS = 6


class Line(NamedTuple):
    # A finding's status, or that it failed.
    mark: str
    text: str


@dataclass(frozen=True)
class BeforeAfter:
    title: str
    changes: Sequence[Change]
    # How it was measured.
    remark: str


@dataclass(frozen=True)
class Panel:
    title: str
    text: str = ""
    rows: Sequence[tuple[str, str]] = ()
    code: Sequence[str] = ()
    remark: str = ""


@dataclass(frozen=True)
class Brief:
    headline: str = ""
    subheading: str = ""
    # The model or the program, and then the box.
    subject: str = ""
    box: str = ""
    alerts: Sequence[str] = ()
    result: BeforeAfter | Panel | Chart | None = None
    action: Panel | None = None
    # The proof. Runs are drawn over time.
    chart: Chart | Table | Sequence[Run] | None = None
    lines: Sequence[Line] = ()
    command: str = ""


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
    if run is None or not run.summary.fps:
        return None
    summary, latency = run.summary, run.summary.latency_ms
    tail = f", p99 {figures.table_duration(latency.p99)}" if latency.p99 else ""
    gpu = f", GPU {figures.size(summary.gpu_bytes)}" if summary.gpu_bytes else ""
    rows = [
        ("Throughput", figures.table_fps(summary.fps)),
        ("Latency", f"median {figures.table_duration(latency.p50)}{tail}"),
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
    """The user's own settings stay."""
    if chart.kind != "bars":
        return chart
    kept = sorted(chart.points, key=lambda point: point.tone != "base")[:_MOST_BARS]
    return replace(chart, points=tuple(point for point in chart.points if point in kept))
