"""The plan of `optimize`, in words."""

from collections.abc import Callable, Sequence

from ovdiag.records import optimization as ids
from ovdiag.records.agreement import NEXT_TOKENS
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NO_TIME
from ovdiag.records.metrics import METRICS
from ovdiag.records.optimization import Optimization, Option, Plan
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.thresholds import NOTABLE_LATENCY_RISE, WORTHWHILE_SPEEDUP
from ovdiag.settings import Settings, has_own_data
from ovdiag.views.answers import (
    SAY_PIXELS,
    answers_phrase,
    pixels_caption,
    pixels_sentence,
    why_unproven,
)
from ovdiag.views.captions import example_name, model_name
from ovdiag.views.changes import step
from ovdiag.views.comparisons import arrow, both_readings, speed_change, times
from ovdiag.views.figures import (
    count,
    duration,
    fps,
    listed,
    sentence,
    sentences,
    size,
    tokens_per_s,
)


def _speed(report: Report) -> Callable[..., str]:
    return tokens_per_s if is_about_language(report) else fps


def plan_steps(report: Report) -> str:
    assert report.optimization
    return listed(step(o, report.optimization.settings) for o in report.options if o.in_plan)


def verdict(report: Report) -> str:
    asked, plan = report.optimization, report.plan
    assert asked
    if report.runs and report.runs[0].error:
        return report.runs[0].error
    if plan is None:
        return report.failure or "It was stopped before it had a plan."
    unit = METRICS[report.runs[0].goals[0] if report.runs else THROUGHPUT].unit
    target = f"{asked.target_fps:g} {unit}" if asked.target_fps else ""
    if not plan.options:
        return _without_plan(report, plan, target)
    if plan.speedup is None:
        return f"{sentence(plan_steps(report))} These were not timed together."
    speeds = both_readings(plan.fps_before, plan.fps, _speed(report))
    gain = f"{speed_change(plan.speedup)} ({arrow(*speeds)})"
    if plan.reaches_target is False:
        return f"{_falls_short(report, target)} The fastest is {gain}."
    return sentences(
        sentence(f"{plan_steps(report)}: {gain}"),
        f"That reaches {target}." if target else "",
        _latency_cost(report, plan),
    )


def _wait_name(report: Report) -> str:
    return "The time to the first token" if is_about_language(report) else "Latency"


def _latency_cost(report: Report, plan: Plan) -> str:
    before_ms, after_ms = plan.latency_before_ms, plan.latency_ms
    if not (before_ms and after_ms and after_ms >= NOTABLE_LATENCY_RISE * before_ms):
        return ""
    return f"{_wait_name(report)} rises ({arrow(*both_readings(before_ms, after_ms, duration))})."


def _falls_short(report: Report, target: str) -> str:
    gaps = [report.optimization and report.optimization.gap, *(o.gap for o in report.options)]
    if any(gap and gap.reason == NO_TIME for gap in gaps):
        return f"Time ran out before a plan reached {target}."
    return f"No plan reaches {target}{' with proven answers' if left_out(report) else ''}."


def left_out(report: Report) -> list[Option]:
    """Returns the changes that are faster but not proven harmless, the mildest first."""
    only = report.optimization.only if report.optimization else ()
    used = {option.id for option in report.options if option.in_plan}
    if used & {*ids.QUANTIZING}:
        used |= {*ids.QUANTIZING}
    found = (
        o
        for o in report.options
        if o.is_faster and not o.is_harmless and o.id not in {*only, *used}
    )
    return sorted(found, key=lambda o: -((o.agreement and o.agreement.share) or 0))


def _without_plan(report: Report, plan: Plan, target: str) -> str:
    own = _speed(report)(plan.fps)
    if target:
        if plan.reaches_target:
            return f"Your settings reach {target} already: they give {own}."
        return f"{_falls_short(report, target)} Your settings give {own}."
    if not any(option.speedup for option in report.options):
        return f"No change could be tried. Your settings give {own}."
    promising = (o for o in report.options if o.is_faster and o.is_harmless)
    best = max(promising, key=lambda option: option.speedup or 0, default=None)
    if best and report.optimization and (best.speedup or 0) >= WORTHWHILE_SPEEDUP:
        return (
            f"No gain held in a second test. At first it was {speed_change(best.speedup or 1)} to "
            f"{step(best, report.optimization.settings)}. Close other programs, and run it again."
        )
    if left_out(report):
        return f"No change is both faster and proven to keep the answers. Your settings give {own}."
    return f"No change that was tried is clearly faster. Your settings give {own}."


def is_about_language(report: Report) -> bool:
    return bool(report.runs) and report.runs[0].is_language


def answers_sentence(plan: Plan) -> str:
    if plan.agreement is None and plan.output_difference is None:
        return "Its answers were not compared with your model's."
    phrase = answers_phrase(plan.agreement, plan.output_difference)
    has_new_weights = plan.agreement and plan.agreement.kind == NEXT_TOKENS and plan.changes_model
    against = "at f32" if has_new_weights else "with your settings"
    return f"Set against your model {against}, it {phrase}."


def plan_detail(report: Report) -> str:
    asked, plan = report.optimization, report.plan
    if not (asked and plan and plan.options and plan.is_confirmed):
        return ""
    lead = sentence(f"it would {plan_steps(report)}") if plan.reaches_target is False else ""
    waits = both_readings(plan.latency_before_ms, plan.latency_ms, duration)
    latency = f"{_wait_name(report)} {arrow(*waits)}."
    return sentences(
        lead,
        f"Confirmed in new processes: {times(plan.low)} to {times(plan.high)}.",
        "" if _latency_cost(report, plan) and plan.reaches_target is not False else latency,
        f"Memory {arrow(size(asked.memory_bytes), size(plan.memory_bytes))}.",
        "The fps includes decoding and resizing the video." if asked.settings.source else "",
        "The latency is the model's call, which now includes the resizing."
        if asked.settings.source and ids.U8_INPUT in plan.options and asked.pixels.resize
        else "",
    )


def why_not_saved(report: Report) -> str:
    """Returns why the plan's model cannot be saved, or nothing if it can."""
    asked, plan = report.optimization, report.plan
    if not (asked and plan):
        return "No model was saved, since it stopped before it had a plan."
    if not plan.options:
        named = next((o.id for o in left_out(report) if o.settings.weights), "")
        how = f" To save {named} weights all the same, add --only {named}." if named else ""
        return f"No model was saved, since there is no plan that changes anything.{how}"
    if not plan.changes_model:
        return (
            "There is no model to save: the plan changes only settings. "
            "Keep your model, and use the plan's code."
        )
    if is_about_language(report):
        return ""
    names = set(plan.options)
    lacks_pixels = (asked.lacks_pixels and names & {*ids.NEED_REAL_FRAMES}) or (
        ids.U8_INPUT in names and not asked.pixels.is_known
    )
    if lacks_pixels:
        return f"No model was saved: it depends on how pixels are prepared. {SAY_PIXELS}"
    model = report.runs[0].model if report.runs else None
    is_resized_inside = ids.U8_INPUT in names and asked.settings.source and asked.pixels.resize
    is_fixed = names & {ids.STATIC_SHAPE, ids.INPUT_SIZE} or is_resized_inside
    if is_fixed and model and any(port.guessed for port in model.inputs):
        return (
            "No model was saved: it would be fixed at a guessed input size. "
            "Give yours with --data-shape, or under Inputs."
        )
    if names & {*ids.QUANTIZING} and not asked.has_real_data:
        data = "so few frames" if has_own_data(asked.settings) else "made-up data"
        data = "near copies of one scene" if asked.near_copies else data
        return f"No model was saved: INT8 that is calibrated on {data} gives wrong results."
    return ""


def has_usable_code(report: Report) -> bool:
    """Says whether the plan's code works with a model that the user can have."""
    return bool(report.plan and not (report.plan.changes_model and why_not_saved(report)))


def saving_sentence(report: Report) -> str:
    asked, plan = report.optimization, report.plan
    if asked and asked.saved_model:
        name = model_name(Settings(asked.saved_model))
        return (
            f"Saved {name}, with its weights, and the code to use it in "
            f"{example_name(asked.saved_model)}."
        )
    if asked and asked.wants_saving:
        return "" if report.failure else why_not_saved(report) or "No model was saved."
    if plan and plan.changes_model and not why_not_saved(report):
        return "The plan changes the model. On the command line, save it with --save-model."
    return ""


def offers_accuracy_control(report: Report) -> bool:
    tried = {option.id: option for option in report.options}
    int8 = tried.get(ids.INT8)
    is_short = bool(int8 and int8.is_faster and int8.agreement and int8.agreement.falls_short)
    is_short = is_short and not is_about_language(report)
    return is_short and ids.CONTROLLED_INT8 not in tried


def left_out_sentence(report: Report) -> str:
    """Tells of the best change that the plan does without, and what the user can do about it."""
    option = next(
        (o for o in left_out(report) if o.agreement or o.output_difference is not None), None
    )
    if not (option and report.optimization and report.plan):
        return ""
    name, agreement = step(option, report.optimization.settings), option.agreement
    why = why_unproven(agreement) if agreement else "That does not prove that its answers hold."
    return sentences(
        f"Left out: {name}. It is {speed_change(option.speedup or 1)}, but it "
        f"{answers_phrase(agreement, option.output_difference)}.",
        why,
        f"To take it anyway, tick it, or name it in --only, as {option.id}.",
        "INT8 may agree if some layers stay in floating point: add --accuracy-control."
        if offers_accuracy_control(report)
        else "",
    )


def data_sentence(report: Report) -> str:
    asked = report.optimization
    measured = {option.id: option for option in report.options if option.speedup}
    if not (asked and measured):
        return ""
    parts = [f"Your settings use {size(asked.memory_bytes)}." if asked.memory_bytes else ""]
    if is_about_language(report):
        is_judged = any(option.agreement for option in report.options)
        parts.append("The next tokens were judged on ovdiag's sample of English." * is_judged)
    elif frames := max((o.agreement.frames for o in report.options if o.agreement), default=0):
        parts.append(f"The answers were judged on {count(frames, 'frame')} of yours.")
        if measured.keys() & {*ids.QUANTIZING}:
            parts.append(f"INT8 was calibrated on {count(asked.calibration_frames, 'other')}.")
        if asked.near_copies:
            parts.append(f"Near copies were left out: {count(asked.near_copies, 'frame')}.")
        if asked.reads_pictures and not asked.pixels.resize:
            parts.append(
                "No --resize was given, so some were stretched, some letterboxed and some cropped."
            )
    return sentences(*parts, pixels_sentence(asked.pixels))


def code_heading(asked: Optimization, options: Sequence[Option], run: Run) -> str:
    done, port = listed(step(o, asked.settings) for o in options), run.model and run.model.picture
    if not port:
        return done
    if any(option.id == ids.U8_INPUT for option in options):
        width, height = port.size
        return f"{done}. Feed it BGR pixels as u8, {width}×{height}, and do not scale them"
    how = f": {pixels_caption(asked.pixels)}" if asked.pixels.is_known else ""
    return f"{done}. Its pixels are as before{how}"
