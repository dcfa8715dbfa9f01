"""What would make a model faster, in one screen."""

from ovdiag.features.optimize import words as faster
from ovdiag.features.optimize.alerts import alerts
from ovdiag.records.finding import NOTE, OK, WARNING
from ovdiag.records.optimization import Option, Plan
from ovdiag.records.report import Report
from ovdiag.storage.brief import parts
from ovdiag.storage.brief.parts import BeforeAfter, Brief, Line, Panel
from ovdiag.views.changes import answers_cell, gains_chart, step
from ovdiag.views.figures import capital, sentence
from ovdiag.views.fix_code import key_lines
from ovdiag.views.run_changes import LATENCY, MEMORY, THROUGHPUT, Change

_CODE_CHARS = 54


def _mark(option: Option) -> str:
    if not option.in_plan:
        return NOTE
    return OK if option.is_harmless else WARNING


def of_optimization(report: Report) -> Brief:
    asked, plan, chart = report.optimization, report.plan or Plan(), gains_chart(report)
    assert asked
    changes = [
        Change(THROUGHPUT, plan.fps_before, plan.fps),
        Change(LATENCY, plan.latency_before_ms, plan.latency_ms),
        Change(MEMORY, asked.memory_bytes, plan.memory_bytes),
    ]
    result = BeforeAfter(
        "Before and after", [c for c in changes if c.is_measured], "timed alternately"
    )
    action = plan.fix and Panel(
        "The plan",
        sentence(faster.plan_steps(report)),
        code=key_lines(plan.fix, asked.settings, _CODE_CHARS)
        if faster.has_usable_code(report)
        else (),
        remark=faster.answers_sentence(plan),
    )
    faster_ones = sorted((o for o in report.options if o.is_faster), key=lambda o: not o.in_plan)
    lines = [
        Line(
            _mark(option),
            f"{capital(step(option, asked.settings))}: {answers_cell(option)}.",
        )
        for option in faster_ones
    ]
    return Brief(
        subject=parts.model_line(asked.settings, report.main_run),
        box=parts.box_line(report),
        alerts=alerts(report),
        result=result if plan.options else parts.figures_panel(report.main_run),
        action=action or parts.log_panel(report.main_run),
        chart=chart and parts.with_few_bars(chart),
        lines=lines,
    )
