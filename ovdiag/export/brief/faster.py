"""What would make a model faster, in one screen."""

from ovdiag.export.brief import parts
from ovdiag.export.brief.parts import BeforeAfter, Brief, Line, Panel
from ovdiag.records.finding import NOTE, OK, SKIPPED, WARNING
from ovdiag.records.optimization import Option, Plan
from ovdiag.records.report import Report
from ovdiag.records.thresholds import is_within_rounding
from ovdiag.wording import faster
from ovdiag.wording.figures import capital, sentence
from ovdiag.wording.fix_code import key_lines
from ovdiag.wording.run_changes import LATENCY, MEMORY, THROUGHPUT, Change

_CODE_CHARS = 54


def _mark(option: Option) -> str:
    if not option.in_plan:
        return NOTE
    return OK if is_within_rounding(option.output_difference) else WARNING


def of_optimization(report: Report) -> Brief:
    asked, plan, chart = report.optimization, report.plan or Plan(), faster.gains_chart(report)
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
        code=key_lines(plan.fix, asked.settings, _CODE_CHARS),
        remark=f"Outputs: {faster.outputs_cell(plan.output_difference)}.",
    )
    faster_ones = sorted((o for o in report.options if o.is_faster), key=lambda o: not o.in_plan)
    lines = [
        Line(
            _mark(option),
            f"{capital(faster.step(option, asked.settings))}: outputs "
            f"{faster.outputs_cell(option.output_difference)}.",
        )
        for option in faster_ones
    ]
    return Brief(
        subject=parts.model_line(asked.settings, report.main_run),
        box=parts.box_line(report),
        alerts=faster.alerts(report),
        result=result if plan.options else parts.figures_panel(report.main_run),
        action=action or parts.log_panel(report.main_run),
        chart=chart and parts.with_few_bars(chart),
        lines=[*lines, Line(SKIPPED, faster.NO_ACCURACY_TEST)],
    )
