"""The changes that `optimize` tried, and its plan, in words."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.records import optimization as ids
from ovdiag.records.comparison import SAME, SLOWER
from ovdiag.records.finding import FAILED, NO_TIME, Chart, Point
from ovdiag.records.optimization import LEAST_FRAMES, Optimization, Option, Pixels, Plan
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.thresholds import NOTABLE_LATENCY_RISE, SAME_DIFFERENCE, is_within_rounding
from ovdiag.settings import Settings
from ovdiag.wording.advice import steps
from ovdiag.wording.alerts import guess_alert
from ovdiag.wording.blocks import Block, Code, Table, Text
from ovdiag.wording.captions import model_name
from ovdiag.wording.commands import flags, model_word
from ovdiag.wording.comparisons import arrow, both_readings, factor, speed_change, times
from ovdiag.wording.figures import (
    DASH,
    capital,
    count,
    duration,
    fps,
    listed,
    percent,
    printable,
    sentence,
    sentences,
    size,
)
from ovdiag.wording.fix_code import key_lines

NO_ACCURACY_TEST = (
    "A difference in outputs is no accuracy test. Check a changed model on labelled data."
)
_STEPS = {
    ids.STATIC_SHAPE: "fix the input size",
    ids.U8_INPUT: "convert u8 pixels inside the model",
    ids.INT8: "quantize to INT8",
    ids.INPUT_SIZE: "shrink the input",
    ids.SOURCE_SIZE: "shrink the video",
}
_UNTRIED = {
    ids.DEVICE: "use another device",
    ids.PRECISION: "use another precision",
    ids.ZERO_COPY: "turn zero-copy on",
    ids.DECODING: "decode on other threads",
}
_NO_GAIN = {SAME: "no gain", SLOWER: "slower"}


def step(option: Option, before: Settings) -> str:
    """Such as "shrink the input to 320×320"."""
    if option.id in _STEPS:
        return _STEPS[option.id] + f" to {'×'.join(map(str, option.size))}" * bool(option.size)
    return steps(before, option.settings) or _UNTRIED.get(option.id) or printable(option.id)


def plan_steps(report: Report) -> str:
    assert report.optimization
    return listed(step(o, report.optimization.settings) for o in report.options if o.in_plan)


def verdict(report: Report) -> str:
    asked, plan = report.optimization, report.plan
    assert asked
    if report.runs and report.runs[0].error:
        return report.runs[0].error
    if plan is None:
        return "It was stopped before it had a plan."
    target = f"{asked.target_fps:g} fps" if asked.target_fps else ""
    if not plan.options:
        return _without_plan(report, plan, target)
    gain = (
        f"{speed_change(plan.speedup or 1)} "
        f"({arrow(*both_readings(plan.fps_before, plan.fps, fps))})"
    )
    if plan.reaches_target is False:
        return f"{_falls_short(report, target)} The fastest is {gain}."
    return sentences(
        sentence(f"{plan_steps(report)}: {gain}"), f"That reaches {target}." * bool(target)
    )


def _falls_short(report: Report, target: str) -> str:
    gaps = [report.optimization and report.optimization.gap, *(o.gap for o in report.options)]
    if any(gap and gap.reason == NO_TIME for gap in gaps):
        return f"Time ran out before a plan reached {target}."
    return f"No plan reaches {target}."


def _without_plan(report: Report, plan: Plan, target: str) -> str:
    if target:
        if plan.reaches_target:
            return f"Your settings reach {target} already: they give {fps(plan.fps)}."
        return f"{_falls_short(report, target)} Your settings give {fps(plan.fps)}."
    measured = [option for option in report.options if option.speedup]
    best = max(measured, key=lambda option: option.speedup or 0, default=None)
    if best is None:
        return f"No change could be tried. Your settings give {fps(plan.fps)}."
    if best.is_faster and report.optimization and not is_within_rounding(best.output_difference):
        how = (
            "were not compared"
            if best.output_difference is None
            else f"differ by {percent(best.output_difference)}"
        )
        return (
            f"{capital(step(best, report.optimization.settings))}: "
            f"{speed_change(best.speedup or 1)}, "
            f"but the outputs {how}. No safe change is clearly faster."
        )
    return f"No change that was tried is clearly faster. Your settings give {fps(plan.fps)}."


def outputs_cell(difference: float | None) -> str:
    if difference is None:
        return "not compared"
    return "the same" if difference <= SAME_DIFFERENCE else f"differ by {percent(difference)}"


def plan_detail(report: Report) -> str:
    asked, plan = report.optimization, report.plan
    if not (asked and plan and plan.options):
        return ""
    lead = sentence(f"it would {plan_steps(report)}") if plan.reaches_target is False else ""
    outputs = outputs_cell(plan.output_difference)
    return sentences(
        lead,
        f"Confirmed in new processes: {times(plan.low)} to {times(plan.high)}.",
        f"Latency {arrow(*both_readings(plan.latency_before_ms, plan.latency_ms, duration))}.",
        f"Memory {arrow(size(asked.memory_bytes), size(plan.memory_bytes))}.",
        f"The outputs {'' if outputs.startswith('differ') else 'are '}{outputs}.",
        "The fps includes decoding and resizing the video." * bool(asked.settings.source),
        "The latency is the model's call, which now includes the resizing."
        * bool(asked.settings.source and ids.U8_INPUT in plan.options),
    )


def why_not_saved(report: Report) -> str:
    """Empty if the plan's model can be saved."""
    asked, plan = report.optimization, report.plan
    if not (asked and plan):
        return "No model was saved, since it stopped before it had a plan."
    if not plan.options:
        return "No model was saved, since there is no plan that changes anything."
    if ids.INT8 in plan.options and not asked.has_real_data:
        return "No model was saved: INT8 that is calibrated on made-up data gives wrong results."
    return ""


def saving_sentence(report: Report) -> str:
    asked, plan = report.optimization, report.plan
    if asked and asked.saved_model:
        name = model_name(Settings(asked.saved_model))
        return (
            f"Saved {name}, with its weights, and the code to use it in "
            f"{name.removesuffix('.xml')}.example.py."
        )
    if asked and asked.wants_saving:
        return why_not_saved(report) or "No model was saved."
    if plan and plan.changes_model and not why_not_saved(report):
        return "The plan changes the model. Save it with --save-model, or from the Faster tab."
    return ""


def alerts(report: Report) -> list[str]:
    """What a reader must know before using the plan."""
    asked, plan = report.optimization, report.plan or Plan()
    assert asked
    tried = {option.id for option in report.options if option.speedup}
    found = [guess_alert(report.runs[0].model if report.runs else None)]
    if plan.options and plan.output_difference is None:
        found.append("The plan's outputs were not compared with yours. Check its accuracy.")
    elif plan.options and not is_within_rounding(plan.output_difference):
        found.append(
            f"The plan moves the outputs by {percent(plan.output_difference or 0)}. "
            "Check its accuracy."
        )
    if not asked.has_real_data and tried & {ids.INT8, ids.INPUT_SIZE, ids.SOURCE_SIZE}:
        found.append(
            "There is no real data, so INT8 and smaller sizes show their speed only. "
            f"Give your video, or at least {LEAST_FRAMES} different inputs."
        )
    takes_pixels = ids.U8_INPUT in plan.options or (asked.reads_pictures and asked.has_real_data)
    if takes_pixels and asked.pixels == Pixels():
        found.append(
            "The model was given BGR pixels from 0 to 255. If your program scales them first, give "
            "its mean and scale, or a saved model will be wrong."
        )
    if open_ones := [o for o in report.options if o.gap and o.gap.reason in (FAILED, NO_TIME)]:
        found.append(f"Not measured: {listed(step(o, asked.settings) for o in open_ones)}.")
    return [text for text in (*found, asked.gap and asked.gap.text) if text]


def _speed_cell(option: Option) -> str:
    word = "" if option.is_faster else _NO_GAIN.get(option.verdict or "", "unclear")
    interval = f"{times(option.low).removesuffix('×')} to {times(option.high).removesuffix('×')}"
    slowdown = 1 / (option.latency_speedup or 1)
    is_later = option.is_faster and slowdown >= NOTABLE_LATENCY_RISE
    remark = f"{factor(slowdown)} the latency" if is_later else word
    return f"{times(option.speedup)} ({interval}){f', {remark}' * bool(remark)}"


def option_tables(report: Report) -> list[Table]:
    assert report.optimization
    before = report.optimization.settings
    measured = sorted((o for o in report.options if not o.gap), key=lambda o: -(o.speedup or 0))
    tables = [
        Table(
            [
                [
                    capital(step(o, before)),
                    _speed_cell(o),
                    size(o.memory_bytes),
                    outputs_cell(o.output_difference),
                    "yes" if o.in_plan else DASH,
                ]
                for o in measured
                if o.trades_accuracy == trades
            ],
            (title, "Speed (95% interval)", "Memory", "Outputs", "In plan"),
        )
        for trades, title in ((False, "Keeps the results"), (True, "Trades accuracy"))
    ]
    # Several sizes may be out for one reason.
    gaps = {(o.id, o.gap.text): o for o in report.options if o.gap}
    rows = [
        (capital(step(replace(o, size=()), before)), printable(text))
        for (_, text), o in gaps.items()
    ]
    return [table for table in (*tables, Table(rows, ("Not measured", "Why"))) if table.rows]


def data_sentence(report: Report) -> str:
    asked = report.optimization
    measured = {option.id: option for option in report.options if option.speedup}
    if not (asked and measured):
        return ""
    changed = [
        o for o in measured.values() if o.id not in (ids.REQUESTS, ids.ZERO_COPY, ids.DECODING)
    ]
    is_compared = asked.has_real_data and any(o.output_difference is not None for o in changed)
    resized = measured.get(ids.U8_INPUT) if asked.settings.source else None
    return sentences(
        f"Your settings use {size(asked.memory_bytes)}." * bool(asked.memory_bytes),
        f"The outputs were compared on {count(asked.judging_frames, 'frame')} of yours."
        * is_compared,
        f"INT8 was calibrated on {count(asked.calibration_frames, 'other')}."
        * (is_compared and ids.INT8 in measured),
        "Resizing inside the model rounds pixels differently, which moves the outputs a little."
        * bool(resized and (resized.output_difference or 0) > SAME_DIFFERENCE),
        NO_ACCURACY_TEST,
    )


def blocks(report: Report) -> list[Block]:
    asked, fix = report.optimization, report.plan.fix if report.plan else None
    assert asked
    found: list[Block] = [
        Text(plan_detail(report)),
        *(Text(alert, is_strong=True) for alert in alerts(report)),
        Text(saving_sentence(report), is_strong=True),
        *option_tables(report),
        Text(data_sentence(report)),
    ]
    if fix and not why_not_saved(report):
        short = "\n".join(key_lines(fix, asked.settings))
        found += [Code(fix.python, "python", True, short), Code(fix.benchmark_app, "sh", True)]
    return found


def command(asked: Optimization) -> list[str]:
    pixels = {"mean": asked.pixels.mean, "scale": asked.pixels.scale}
    return [
        "optimize",
        model_word(asked.settings),
        *flags(asked.settings),
        *[f"--target-fps={asked.target_fps or 0:g}"] * bool(asked.target_fps),
        *[f"--only={','.join(asked.only)}"] * bool(asked.only),
        *(
            f"--{name}={','.join(f'{v:g}' for v in values)}"
            for name, values in pixels.items()
            if values
        ),
        *["--rgb"] * asked.pixels.is_rgb,
    ]


def gains_chart(report: Report) -> Chart | None:
    assert report.optimization
    measured = sorted((o for o in report.options if o.speedup), key=lambda o: -(o.speedup or 0))
    points = tuple(
        Point(
            o.speedup or 0,
            capital(step(o, report.optimization.settings)),
            low=o.low,
            high=o.high,
            tone=o.verdict or "",
        )
        for o in measured
    )
    return Chart("Speed of each change alone", "bars", "× yours", points) if points else None


def code_heading(asked: Optimization, options: Sequence[Option], run: Run) -> str:
    done, port = listed(step(o, asked.settings) for o in options), run.model and run.model.picture
    if not port:
        return done
    if any(option.id == ids.U8_INPUT for option in options):
        form = "BGR pixels as u8"
        return f"{done}. Feed it {form}, {port.sizes['W']}×{port.sizes['H']}, and do not scale them"
    pixels = asked.pixels
    numbers = [",".join(f"{value:g}" for value in each) for each in (pixels.mean, pixels.scale)]
    how = ["RGB" if pixels.is_rgb else "BGR"]
    how += [
        f"{verb} {text}" for verb, text in zip(("less", "divided by"), numbers, strict=True) if text
    ]
    return done if pixels == Pixels() else f"{done}. Its pixels are as before: {', '.join(how)}"
