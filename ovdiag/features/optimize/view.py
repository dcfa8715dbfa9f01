"""What is said of the changes that were tried, and of the plan that was made of them."""

from dataclasses import replace

from ovdiag.features.optimize import words
from ovdiag.records import optimization as ids
from ovdiag.records.agreement import shows_no_fault
from ovdiag.records.comparison import GOALS
from ovdiag.records.finding import FAILED, NO_TIME, NOTE, OK, WARNING
from ovdiag.records.metrics import MEMORY
from ovdiag.records.optimization import Optimization, Option, Plan
from ovdiag.records.report import Report
from ovdiag.settings import has_own_data
from ovdiag.views import parts
from ovdiag.views.alerts import guess_alert
from ovdiag.views.answers import (
    SAY_PIXELS,
    agreement_phrase,
    answers_phrase,
    crowd_alert,
    pixels_alert,
    why_unproven,
)
from ovdiag.views.captions import model_caption, model_name
from ovdiag.views.changes import answers_cell, gains_chart, option_tables, step
from ovdiag.views.commands import flags, model_word
from ovdiag.views.figures import capital, listed, sentence
from ovdiag.views.fix_code import key_lines
from ovdiag.views.language import NOT_CHECKED
from ovdiag.views.run_changes import Change
from ovdiag.views.view import ALONE, BeforeAfter, Line, Panel, Text, View


def view(report: Report) -> View | None:
    asked, plan = report.optimization, report.plan or Plan()
    if asked is None:
        return None
    before, chart = asked.settings, gains_chart(report.options, asked.settings)
    speed, wait = report.runs[0].goals if report.runs else GOALS
    changes = [
        Change(speed, plan.fps_before, plan.fps),
        Change(wait, plan.latency_before_ms, plan.latency_ms),
        Change(MEMORY, asked.memory_bytes, plan.memory_bytes),
    ]
    measured = [change for change in changes if change.is_measured and plan.options]
    fix = plan.fix if words.has_usable_code(report) else None
    code = key_lines(fix, before, parts.PANEL_CHARS) if fix else ()
    faster = sorted((o for o in report.options if o.is_faster), key=lambda o: not o.in_plan)
    return View(
        "Changes",
        words.verdict(report),
        subheading=words.answers_sentence(plan) if plan.options else "",
        subject=parts.model_line(before, report.main_run),
        alerts=alerts(report),
        result=BeforeAfter("Before and after", measured, "timed alternately")
        if measured
        else parts.figures_panel(report.main_run),
        action=Panel(
            "The plan",
            sentence(words.plan_steps(report)),
            code=code,
            remark=_file(report) if code else "",
        )
        if plan.fix
        else parts.log_panel(report.main_run),
        proof=chart and parts.with_few_bars(chart),
        lines=[Line(_mark(o), f"{capital(step(o, before))}: {answers_cell(o)}.") for o in faster],
        blocks=[
            Text(words.plan_detail(report)),
            Text(words.saving_sentence(report), is_strong=asked.wants_saving),
            Text(words.left_out_sentence(report)),
            *option_tables(report.options, before),
            Text(words.data_sentence(report)),
            *parts.code_blocks(fix, before),
        ],
        command=_command(asked),
        rank=ALONE,
    )


def _file(report: Report) -> str:
    """Says what the file is that the plan's code reads."""
    run = report.runs[-1]
    if not (report.plan and report.plan.changes_model and run.model) or run.is_language:
        return ""
    name, inputs = model_name(run.settings), model_caption(run.model).partition(" · ")[0]
    return f"{name} is the model that ovdiag saves with these changes. It takes {inputs}."


def _mark(option: Option) -> str:
    if not option.in_plan:
        return NOTE
    return OK if option.is_harmless else WARNING


def _command(asked: Optimization) -> list[str]:
    settings = asked.settings
    if not asked.pixels.is_known:
        # A report of an earlier release has the flags here, and not in its settings.
        mean, scale = (
            ",".join(f"{v:g}" for v in each) or None
            for each in (asked.pixels.mean, asked.pixels.scale)
        )
        settings = replace(settings, rgb=asked.pixels.is_rgb, mean=mean, scale=scale)
    words = ["optimize", model_word(settings), *flags(settings)]
    if asked.target_fps:
        words.append(f"--target-fps={asked.target_fps:g}")
    if asked.only:
        words.append(f"--only={','.join(asked.only)}")
    return [*words, "--accuracy-control"] if asked.controls_accuracy else words


def alerts(report: Report) -> list[str]:
    asked, model = report.optimization, report.runs[0].model if report.runs else None
    assert asked
    found = [
        _own_outputs(asked),
        pixels_alert(model),
        next(filter(None, (crowd_alert(option.agreement) for option in report.options)), ""),
        _named_harm(report),
        _why_blind(report),
        guess_alert(model),
    ]
    if open_ones := [o for o in report.options if o.gap and o.gap.reason in (FAILED, NO_TIME)]:
        found.append(f"Not measured: {listed(step(o, asked.settings) for o in open_ones)}.")
    return [text for text in (*found, asked.gap and asked.gap.text) if text]


def _own_outputs(asked: Optimization) -> str:
    agreement, difference = asked.own_agreement, asked.own_difference
    if (agreement is None and difference is None) or shows_no_fault(agreement, difference):
        return ""
    return (
        f"Your own settings may give wrong answers. Set against the CPU at f32, "
        f"{asked.settings.device} {answers_phrase(agreement, difference)}. Run a diagnosis first."
    )


def _is_plan_harmless(report: Report) -> bool:
    return (report.plan or Plan()).is_harmless([o for o in report.options if o.in_plan])


def _named_harm(report: Report) -> str:
    plan = report.plan
    if not (plan and plan.options) or _is_plan_harmless(report):
        return ""
    if plan.agreement and plan.agreement.falls_short:
        return f"The plan changes the answers: it {agreement_phrase(plan.agreement)}."
    why = why_unproven(plan.agreement) if plan.agreement else "Check it on labelled data."
    return f"The plan is not proven to keep the answers. {why}"


def _why_blind(report: Report) -> str:
    """Says why changes that were timed have no figure for their answers."""
    asked = report.optimization
    assert asked
    tried = {option.id for option in report.options if option.speedup}
    if words.is_about_language(report):
        unjudged = (
            o for o in report.options if o.speedup and o.settings.weights and not o.agreement
        )
        return NOT_CHECKED if any(unjudged) else ""
    if tried & {*ids.NEED_REAL_FRAMES} and not asked.has_real_data:
        if asked.near_copies:
            return (
                "Your frames are near copies of one scene, so they prove nothing. INT8 and smaller "
                "sizes show their speed only. Give frames that show what the model must find."
            )
        lack = (
            "There are too few frames" if has_own_data(asked.settings) else "There is no real data"
        )
        return (
            f"{lack}, so INT8 and smaller sizes show their speed only. "
            "Give a video, or inputs, with at least 60 different frames."
        )
    is_blind = (asked.lacks_pixels and tried & {*ids.NEED_REAL_FRAMES}) or ids.U8_INPUT in tried
    lacks_figures = any(o.speedup and o.output_difference is None for o in report.options)
    if is_blind and lacks_figures and not asked.pixels.is_known:
        return (
            "It is not known how pixels are prepared, so some changes show their speed only. "
            + SAY_PIXELS
        )
    return ""
