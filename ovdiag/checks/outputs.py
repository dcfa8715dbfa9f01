"""Are the results right? They are set against the CPU's at f32."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ovdiag.checks.check import Check
from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.evidence import RunRef, Trial, figures_of, needed
from ovdiag.measuring.lab import Lab
from ovdiag.measuring.trials import REFERENCE_FRAMES
from ovdiag.records.finding import OK, PROBLEM, REPAIR, UNCLEAR, WARNING, Finding
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.records.thresholds import (
    ROUNDING_DIFFERENCE,
    SAME_DIFFERENCE,
    WRONG_DIFFERENCE,
    is_within_rounding,
)
from ovdiag.settings.inputs import is_rule, split_entry
from ovdiag.wording.figures import count, percent

_CHECK_YOURSELF = "Check the outputs in your own program."


@dataclass(frozen=True)
class Outputs:
    reference: RunRef
    frames: int
    non_finite: int
    reference_non_finite: int
    # Both are None where no value is finite. The second is between two runs of the reference.
    difference: float | None = None
    self_difference: float | None = None
    # How many frames gave text, or lists whose length varies.
    uncompared: int = 0
    # Tried only when the outputs are off.
    f32: Trial | None = None
    f32_difference: float | None = None


def seconds(lab: Lab) -> float:
    return lab.pace.engine_s + 3 * REFERENCE_FRAMES * lab.pace.call_s


def measure(lab: Lab) -> Outputs:
    reference, base = lab.trials.reference, lab.engines.base
    # Without a feed, the model sees only the first frame.
    frames = 1 if lab.settings.feed == "none" else REFERENCE_FRAMES
    base.make_ready()
    expected, given = reference.outputs[:frames], base.outputs(frames)
    difference = output_difference(expected, given)
    counts = (len(given), _non_finite(given), _non_finite(expected))
    found = Outputs(reference.run, *counts, difference, reference.self_difference)
    if difference is None and not found.reference_non_finite:
        return replace(found, uncompared=found.frames)
    if difference and difference > ROUNDING_DIFFERENCE and lab.start.effective.precision != "f32":
        with lab.optional("The result at f32"):
            widened = lab.engines.load_alone(replace(lab.settings, precision="f32"))
            found = replace(
                found, f32_difference=output_difference(expected, widened.outputs(frames))
            )
            if is_within_rounding(found.f32_difference):
                found = replace(found, f32=lab.trials.alternate(base, {"": widened}, lab.goal)[""])
    return found


def _non_finite(frames: Sequence[FrameOutputs]) -> int:
    return sum(output.non_finite for frame in frames for output in frame.outputs)


def judge(found: Outputs, case: Case) -> Finding:
    finding = partial(case.finding, figures=figures_of(found))
    own_inputs = any(not is_rule(split_entry(entry)[1]) for entry in case.settings.inputs)
    frames = "your inputs" if own_inputs else count(found.frames, "random frame")
    if found.reference_non_finite:
        title = "The outputs hold NaN or infinity, even on the CPU at f32."
        evidence = f"On {frames}, {count(found.reference_non_finite, 'value')} came out that way."
        action = "Random inputs may not suit this model. Check it with real ones."
        if own_inputs:
            action = "Check the inputs' range and layout, and then the model itself."
        return finding(WARNING, title, evidence, action)
    if found.uncompared:
        evidence = "They hold text, or lists whose length varies, so they could not be compared."
        return case.skipped(UNCLEAR, evidence, _CHECK_YOURSELF)
    difference = needed(found.difference, "the difference in outputs")
    if needed(found.self_difference, "the CPU's outputs") > SAME_DIFFERENCE:
        evidence = "The model gives other outputs each time, even for the same input."
        return case.skipped(UNCLEAR, evidence, _CHECK_YOURSELF)
    evidence = f"On {frames} they differ from the CPU's f32 outputs by {percent(difference)}."
    if difference <= ROUNDING_DIFFERENCE:
        return finding(OK, "The outputs match the CPU's.", evidence)
    where = f"{case.device} at {case.start.effective.precision or 'its own precision'}"
    title = f"The outputs of {where} are off by {percent(difference)}."
    if found.non_finite:
        title = f"{where} gives NaN or infinity."
        evidence = f"On {frames}, {count(found.non_finite, 'value')} came out that way."
        evidence += " On the CPU at f32 none do."
    widened = case.gains([found.f32])
    if widened and needed(found.f32_difference, "the outputs at f32") <= ROUNDING_DIFFERENCE:
        # Random inputs can exaggerate rounding, so short of NaN this needs real data to be sure.
        return finding(
            PROBLEM if found.non_finite else WARNING,
            title,
            f"{evidence} At f32 they match.",
            "Set INFERENCE_PRECISION_HINT to f32"
            + ("." if found.non_finite else ", if your real inputs show this too.")
            + f" That is {widened[0].effect}.",
            widened[0],
            cost=1.0,
            fix=case.fix(REPAIR, widened[0].after, precision="f32"),
        )
    wrong = found.non_finite or difference >= WRONG_DIFFERENCE
    action = "Check with real inputs. If they differ too, use the CPU and report it to OpenVINO."
    return finding(PROBLEM if wrong else WARNING, title, evidence, action, cost=1.0)


CHECK = Check("outputs", Outputs, seconds, measure, judge)
