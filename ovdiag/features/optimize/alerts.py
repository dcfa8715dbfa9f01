"""What a reader must know before using the plan of `optimize`."""

from ovdiag.records import optimization as ids
from ovdiag.records.agreement import shows_no_fault
from ovdiag.records.finding import FAILED, NO_TIME
from ovdiag.records.optimization import Optimization, Plan
from ovdiag.records.report import Report
from ovdiag.settings import has_own_data
from ovdiag.views.alerts import guess_alert
from ovdiag.views.answers import (
    SAY_PIXELS,
    agreement_phrase,
    answers_phrase,
    crowd_alert,
    pixels_alert,
    why_unproven,
)
from ovdiag.views.changes import step
from ovdiag.views.figures import listed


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


def is_plan_harmless(report: Report) -> bool:
    return (report.plan or Plan()).is_harmless([o for o in report.options if o.in_plan])


def _named_harm(report: Report) -> str:
    plan = report.plan
    if not (plan and plan.options) or is_plan_harmless(report):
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
