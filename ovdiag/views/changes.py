"""Each change that was tried, as a phrase, a row and a bar."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.records import optimization as ids
from ovdiag.records.comparison import SAME, SLOWER
from ovdiag.records.finding import Chart, Point
from ovdiag.records.optimization import Option, Plan
from ovdiag.records.thresholds import NOTABLE_LATENCY_RISE, SAME_DIFFERENCE
from ovdiag.settings import Settings
from ovdiag.views.advice import steps
from ovdiag.views.answers import answers_phrase, why_unproven
from ovdiag.views.comparisons import factor, times
from ovdiag.views.figures import DASH, capital, percent, printable, size
from ovdiag.views.view import Table, Tick

_STEPS = {
    ids.STATIC_SHAPE: "fix the input size",
    ids.U8_INPUT: "convert u8 pixels inside the model",
    ids.INT8: "quantize to INT8",
    ids.CONTROLLED_INT8: "quantize to INT8 with accuracy control",
    ids.INT4: "compress the weights to int4",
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
    if option.id in _STEPS and option.settings.weights == before.weights:
        return _STEPS[option.id] + (f" to {'×'.join(map(str, option.size))}" if option.size else "")
    return steps(before, option.settings) or _UNTRIED.get(option.id) or printable(option.id)


def answers_cell(found: Option | Plan) -> str:
    agreement, difference = found.agreement, found.output_difference
    if agreement:
        text = answers_phrase(agreement, difference).removeprefix("gives ").removeprefix("had ")
        return (
            text
            if not (agreement.of and why_unproven(agreement)) or agreement.falls_short
            else f"{text} (too few)"
        )
    if difference is None:
        is_other_weights = isinstance(found, Option) and found.settings.weights
        return "not checked" if is_other_weights else "not compared"
    return (
        "the same outputs"
        if difference <= SAME_DIFFERENCE
        else f"outputs differ by {percent(difference)}"
    )


def _speed_cell(option: Option) -> str:
    word = "" if option.is_faster else _NO_GAIN.get(option.verdict or "", "unclear")
    interval = f"{times(option.low).removesuffix('×')} to {times(option.high).removesuffix('×')}"
    slowdown = 1 / (option.latency_speedup or 1)
    is_later = option.is_faster and slowdown >= NOTABLE_LATENCY_RISE
    remark = f"{factor(slowdown)} the latency" if is_later else word
    return f"{times(option.speedup)} ({interval}){f', {remark}' if remark else ''}"


def option_tables(options: Sequence[Option], before: Settings) -> list[Table]:
    """Returns the changes that keep the results, those that trade accuracy, and the unmeasured."""
    fastest_first = sorted(enumerate(options), key=lambda pair: -(pair[1].speedup or 0))
    tables = []
    for title, trades in (("Keeps the results", False), ("Trades accuracy", True)):
        own = {i: o for i, o in fastest_first if not o.gap and o.trades_accuracy == trades}
        rows = [
            [
                capital(step(option, before)),
                _speed_cell(option),
                size(option.memory_bytes),
                answers_cell(option),
                "yes" if option.in_plan else DASH,
            ]
            for option in own.values()
        ]
        head = (title, "Speed (95% interval)", "Memory", "Answers", "In plan")
        tables.append(Table(rows, head, ticks=[Tick(i, o.in_plan) for i, o in own.items()]))
    # Several sizes may be out for one reason.
    gaps = {(o.id, o.gap.text): replace(o, size=()) for o in options if o.gap}
    reasons = [(capital(step(o, before)), printable(text)) for (_, text), o in gaps.items()]
    return [table for table in (*tables, Table(reasons, ("Not measured", "Why"))) if table.rows]


def gains_chart(options: Sequence[Option], before: Settings) -> Chart | None:
    measured = sorted((o for o in options if o.speedup), key=lambda o: -(o.speedup or 0))
    points = tuple(
        Point(
            o.speedup or 0,
            capital(step(o, before)),
            low=o.low,
            high=o.high,
            tone=o.verdict or "",
        )
        for o in measured
    )
    return Chart("Speed of each change alone", "bars", "× yours", points) if points else None
