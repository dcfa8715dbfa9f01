"""Does a program's memory follow the shapes of its inputs? And is a step in it explained?"""

import statistics
from dataclasses import replace

from ovdiag.features.program.rules import advice as ways
from ovdiag.features.program.rules.advice import advice
from ovdiag.features.program.words import name_of
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, UNCLEAR, WARNING, Finding
from ovdiag.records.run import Run
from ovdiag.records.trace import COMPILE, REQUEST, Trace
from ovdiag.records.traced_model import Shapes, TracedModel
from ovdiag.views.figures import MIB, count, elapsed, printable, size

_CHECK = "app-memory"
_STEP_BYTES, _STEP_SHARE, _GRAVE_BYTES = 64 * MIB, 0.25, 256 * MIB
_MANY_SHAPES, _GROWTH_BYTES = 8, 16 * MIB
_PAD = "Pad the inputs to a few sizes, such as the next multiple of 64."


def with_shapes(over_time: Finding, run: Run, trace: Trace) -> Finding:
    """Takes what the trend shows, and names the inputs behind it."""
    heaps = [(each.t_s, each.usage.anonymous_bytes) for each in run.samples if each.usage]
    fed = [(model, model.shapes) for model in trace.models if model.shapes and model.shapes.first_s]
    if fed and heaps:
        model, shapes = max(fed, key=lambda pair: pair[1].gained_bytes)
        # What it loaded at its start is not kept for any shape.
        steady = [pair for pair in heaps if pair[0] >= (trace.steady_from_s or 0)] or heaps
        if finding := _one_large(model, shapes, heaps) or _many(model, shapes, steady):
            return finding
    if over_time.status == PROBLEM and not any(trace.step(k).repeats for k in (COMPILE, REQUEST)):
        action = "It makes no new requests or models. Look for frames or results that it keeps."
        return over_time if trace.is_attached else replace(over_time, action=action)
    return over_time if over_time.is_fault else _with_step(over_time, heaps, trace)


def _kept_since(heaps: list[tuple[float, int]], since_s: float) -> float:
    """Returns what the heap has at the end, over what it had just before that time."""
    before = [heap for t_s, heap in heaps if t_s <= since_s] or [heaps[0][1]]
    # The very last sample may show the program ending.
    late = [heap for t_s, heap in heaps if t_s > since_s][-5:] or [heaps[-1][1]]
    return statistics.median_high(late) - min(before[-8:])


def _one_large(
    model: TracedModel, shapes: Shapes, heaps: list[tuple[float, int]]
) -> Finding | None:
    gained = shapes.costliest_bytes
    if gained < max(_STEP_BYTES, shapes.gained_bytes / 2):
        return None
    kept = min(_kept_since(heaps, shapes.costliest_s or 0), gained)
    evidence = printable(
        f"That call of {name_of(model)} came after {elapsed(shapes.costliest_s or 0)}. "
        f"Its input was {shapes.costliest}."
    )
    if kept < gained / 2:
        title = f"One call took {size(gained)}, and most of that was given back."
        return Finding(_CHECK, NOTE, title, evidence, NO_ACTION)
    action, example = advice(ways.GIVE_MEMORY_BACK, model)
    return Finding(
        _CHECK,
        PROBLEM if kept >= _GRAVE_BYTES else WARNING,
        f"Its memory rose by {size(kept)} in one call, and that is kept.",
        f"{evidence} OpenVINO keeps its buffers at the largest size that it has seen.",
        action,
        cost=1.0,
        figures={"kept_bytes": kept},
        example=example,
    )


def _many(model: TracedModel, shapes: Shapes, heaps: list[tuple[float, int]]) -> Finding | None:
    grown = _kept_since(heaps, shapes.first_s or 0)
    if shapes.count < _MANY_SHAPES or not _GROWTH_BYTES <= grown <= 2 * shapes.gained_bytes:
        return None
    kept = min(grown, shapes.gained_bytes)
    has_more = grown - kept >= max(_GROWTH_BYTES, _STEP_SHARE * grown)
    evidence = (
        f"{name_of(model)} was fed {count(shapes.count, 'different shape')}. "
        f"The heap grew by {size(kept)}, in their first calls."
    )
    evidence += f" Another {size(grown - kept)} grew outside those calls." * has_more
    figures: dict[str, float | None] = {"kept_bytes": kept, "shapes": shapes.count}
    if (shapes.last_s or 0) < heaps[-1][0] / 2:
        if has_more:
            return None
        title = f"No leak: {size(kept)} are kept for its input shapes, and no new one has come."
        return Finding(_CHECK, OK, title, evidence, NO_ACTION, figures=figures)
    title = f"Memory is kept for each new input shape: {size(kept / shapes.count)} each."
    action = _PAD + " Look for frames or results that it keeps, too." * has_more
    return Finding(_CHECK, PROBLEM, title, evidence, action, cost=1.0, figures=figures)


def _with_step(over_time: Finding, heaps: list[tuple[float, int]], trace: Trace) -> Finding:
    """Withdraws an all-clear beside a large rise that nothing explains."""
    # A program fills its queues in its first second.
    from_s = (trace.steady_from_s or 0) + 1
    steady = [(t_s, heap) for t_s, heap in heaps if t_s > from_s]
    if len(steady) < 4 or over_time.figures.get("kept_once_bytes") is not None:
        return over_time
    rise = statistics.median_low(heap for _, heap in steady[-5:]) - steady[0][1]
    is_sawtooth = (over_time.figures.get("falls") or 0) > 1
    if rise < max(_STEP_BYTES, _STEP_SHARE * steady[0][1]) or is_sawtooth:
        return over_time
    at_s = next(t_s for t_s, heap in steady if heap >= steady[0][1] + rise / 2)
    # The step may have begun in that first second.
    rise += steady[0][1] - min(heap for t_s, heap in heaps if from_s - 1 < t_s <= steady[0][0])
    title = f"Its memory rose by {size(rise)} after about {elapsed(at_s)}, and has stayed there."
    if any(mark.kind == COMPILE and from_s < mark.t_s <= at_s for mark in trace.marks):
        return replace(over_time, evidence=f"{over_time.evidence} It compiled a model meanwhile.")
    why = "" if trace.is_attached else " No compile or new input shape explains it."
    action = "Look for a buffer or a queue that filled then. Give it longer, to see if it recurs."
    return Finding(
        _CHECK,
        NOTE,
        title,
        over_time.evidence + why,
        action,
        figures=over_time.figures,
        missing=UNCLEAR,
    )
