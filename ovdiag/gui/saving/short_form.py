"""The one-screen picture."""

from collections.abc import Iterator, Sequence

from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from ovdiag.qt import theme
from ovdiag.qt.charts import run_charts
from ovdiag.qt.charts.before_after import before_after_card
from ovdiag.qt.charts.evidence import chart_card
from ovdiag.qt.widgets.basics import column, label, panel, restyle, row
from ovdiag.qt.widgets.finding_cards import marked
from ovdiag.qt.widgets.frame_view import FrameView
from ovdiag.qt.widgets.tables import text_grid
from ovdiag.records.finding import NOTE, Chart
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.storage.brief import brief
from ovdiag.storage.brief.parts import BeforeAfter, Brief, Line, Panel
from ovdiag.views.blocks import Table
from ovdiag.views.captions import date
from ovdiag.views.figures import printable

# A GitHub comment is about 800 pixels wide, where this text is still 12 high.
WIDTH_PX = 900
_TEXT_PX = 13
_MOST_LINES, _MOST_CODE_LINES = 7, 9
_CHARTS_PX = 250
_INVITATION = "This picture holds the whole report. Open it in ovdiag to see every figure."


def short_form(report: Report) -> Iterator[QWidget]:
    said = brief(report)
    yield _heading(report, said)
    yield from _beside(_result(said), _panel(said.action))
    chart, lines = _chart(said), _lines(said.lines, bool(said.result))
    if isinstance(said.chart, Table) and said.chart.head:
        yield from filter(None, (chart, lines))
    else:
        yield from _beside(chart, lines)
    yield _card(
        column(
            *[_command(said.command)] * bool(said.command),
            _text(_INVITATION, "caption"),
            gap=3,
        )
    )


def _text(text: str, role: str = "", most_chars: int = 330) -> QWidget:
    cut = text if len(text) <= most_chars else text[:most_chars] + "…"
    return label(printable(cut), role, wrap=True)


def _command(command: str) -> QWidget:
    """A word joiner keeps a line from breaking inside a flag."""
    return label(
        printable(command[:300]).replace("-", "-\u2060") + "…" * (len(command) > 300), "code", True
    )


def _card(layout: QBoxLayout) -> QWidget:
    return panel("card", layout, (14, 10))


def _beside(*cards: QWidget | None) -> Iterator[QWidget]:
    if there := [card for card in cards if card]:
        both = row(*there)
        for place, card in enumerate(there):
            card.setSizePolicy(QSizePolicy.Policy.Ignored, card.sizePolicy().verticalPolicy())
            both.setStretch(place, 1)
        yield panel("plain", both)


def _heading(report: Report, said: Brief) -> QWidget:
    made_by = label(printable(f"ovdiag {report.machine.ovdiag}"[:40]), "caption")
    body = column(row(made_by, None, label(date(report), "caption")), gap=4)
    texts = (
        (said.headline, "verdict"),
        (said.subheading, "strong"),
        (said.subject, ""),
        (said.box, "muted"),
    )
    for text, role in texts:
        if text:
            body.addWidget(_text(text, role))
    if said.alerts:
        body.addWidget(alerts := _text(" ".join(said.alerts), "strong"))
        restyle(alerts, "status", "warning")
    whole = row(body)
    whole.setStretch(0, 1)
    if report.picture:
        whole.addWidget(frame := FrameView())
        frame.show_picture(report.picture)
    return _card(whole)


def _result(said: Brief) -> QWidget | None:
    if isinstance(said.result, BeforeAfter):
        return before_after_card(said.result)
    return (
        chart_card(said.result, _TEXT_PX) if isinstance(said.result, Chart) else _panel(said.result)
    )


def _panel(shown: Panel | None) -> QWidget | None:
    if shown is None:
        return None
    body = column(_text(shown.title, "strong"), gap=6)
    if shown.text:
        body.addWidget(_text(shown.text, "body"))
    if shown.rows:
        body.addLayout(text_grid([(name, printable(text[:160])) for name, text in shown.rows]))
    if shown.code:
        lines = [printable(line[:160]) for line in shown.code[:_MOST_CODE_LINES]]
        code = label("\n".join(lines + ["…"] * (len(shown.code) > len(lines))), "snippet", True)
        body.addWidget(panel("well", column(code), (8, 6)))
    if shown.remark:
        body.addWidget(_text(shown.remark, "muted"))
    body.addStretch(1)
    return _card(body)


def _chart(said: Brief) -> QWidget | None:
    if isinstance(said.chart, Chart):
        return chart_card(said.chart, _TEXT_PX)
    if isinstance(said.chart, Table):
        rows = [[cell[:90] for cell in cells] for cells in said.chart.rows]
        return _card(column(text_grid(rows, said.chart.head), None))
    return _over_time(said, said.chart) if said.chart else None


def _over_time(said: Brief, runs: Sequence[Run]) -> QWidget:
    kind = run_charts.ProgramCharts if runs[0].program else run_charts.LiveCharts
    charts = kind(_TEXT_PX, shortest_axis_s=1)
    charts.only = [run_charts.THROUGHPUT, run_charts.LATENCY, run_charts.MEMORY]
    if runs[0].program:
        charts.only = [run_charts.HEAP, run_charts.CPU]
    elif isinstance(said.result, BeforeAfter):
        is_paced = runs[-1].dropped_share is not None
        charts.only = [run_charts.LATENCY, run_charts.MEMORY if is_paced else run_charts.THROUGHPUT]
    charts.show_runs(runs, theme.current())
    charts.setFixedHeight(_CHARTS_PX + 50 * (len(charts.only) - 2))
    return panel("card", column(charts, None), (4, 8))


def _lines(lines: Sequence[Line], has_lead: bool) -> QWidget | None:
    if not lines:
        return None
    if (more := len(lines) - _MOST_LINES) > 0:
        lines = [
            *lines[: _MOST_LINES - 2],
            Line(NOTE, f"{more + 1} more are in the report."),
            lines[-1],
        ]
    marks = (marked(line.mark, column(_text(line.text, "", 150)), 12) for line in lines)
    return _card(
        column(label("Also found" if has_lead else "Found", "strong"), *marks, None, gap=6)
    )
