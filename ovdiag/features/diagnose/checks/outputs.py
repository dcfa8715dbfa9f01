"""Are the results right? They are set against the CPU's at f32."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import RunRef, Trial, figures_of, needed
from ovdiag.measuring.lab import Lab
from ovdiag.measuring.referee import exact
from ovdiag.measuring.trials import REFERENCE_FRAMES
from ovdiag.records.agreement import Agreement, shows_no_fault
from ovdiag.records.finding import (
    FAILED,
    OK,
    OUTPUTS,
    PROBLEM,
    REPAIR,
    UNCLEAR,
    WARNING,
    Finding,
    Gap,
)
from ovdiag.records.outputs import FrameOutputs, output_difference, token_agreement
from ovdiag.records.thresholds import SAME_DIFFERENCE, WRONG_DIFFERENCE, is_within_rounding
from ovdiag.settings.inputs import names_files
from ovdiag.views.answers import SAY_PIXELS, agreement_phrase, answers_phrase
from ovdiag.views.figures import count, percent, sentences

_CHECK_YOURSELF = "Check the outputs in your own program."
_YOURS = "yours"
# Rounding moves a few answers across a threshold, but not a fifth of them.
_WRONG_SHARE = 0.8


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
    # "yours", where the frames are the user's.
    frames_of: str | None = None
    # With the CPU at f32. It needs the user's frames and pixels, and outputs that differ.
    agreement: Agreement | None = None


def measure(lab: Lab) -> Outputs:
    reference, base = lab.trials.reference, lab.engines.base
    # Without a feed, the model sees only the first frame.
    frames = 1 if lab.settings.feed == "none" else REFERENCE_FRAMES
    base.make_ready()
    expected, given = reference.outputs[:frames], base.outputs(frames)
    difference = output_difference(expected, given)
    counts = (len(given), _non_finite(given), _non_finite(expected))
    found = Outputs(reference.run, *counts, difference, reference.self_difference)
    if lab.trials.referee:
        found = replace(found, frames_of=_YOURS)
    elif lab.frames_error:
        lab.gaps.append(Gap(FAILED, f"Your frames could not be used. {lab.frames_error}"))
    if difference is None and not found.reference_non_finite:
        return replace(found, uncompared=found.frames)
    found = replace(found, agreement=token_agreement(expected, given))
    if difference and difference > SAME_DIFFERENCE and not found.agreement:
        with lab.optional("What it finds in your frames"):
            agreement = lab.trials.agreement(exact(lab.settings), lab.settings)
            found = replace(found, agreement=agreement)
    is_off = difference and not shows_no_fault(found.agreement, difference)
    if is_off and lab.start.effective.precision != "f32":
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


def _inputs(found: Outputs, case: Case) -> tuple[str, bool]:
    """Returns what the model was fed, and whether that is real."""
    if case.start.is_language:
        return ("a sample of English", True) if found.agreement else ("random tokens", False)
    if found.frames_of == _YOURS and case.settings.source:
        return f"{count(found.frames, 'frame')} of your video", True
    is_own = found.frames_of == _YOURS or names_files(case.settings.inputs)
    return "your inputs" if is_own else count(found.frames, "random frame"), is_own


def judge(found: Outputs, case: Case) -> Finding:
    finding = partial(case.finding, figures=figures_of(found))
    frames, is_own = _inputs(found, case)
    if found.reference_non_finite:
        title = "The outputs hold NaN or infinity, even on the CPU at f32."
        evidence = f"On {frames}, {count(found.reference_non_finite, 'value')} came out that way."
        action = "Random inputs may not suit this model. Check it with real ones."
        if is_own:
            action = "Check the inputs' range and layout, and then the model itself."
        return finding(WARNING, title, evidence, action)
    if found.uncompared:
        evidence = "They hold text, or lists whose length varies, so they could not be compared."
        return case.skipped(UNCLEAR, evidence, _CHECK_YOURSELF)
    difference = needed(found.difference, "the difference in outputs")
    if needed(found.self_difference, "the CPU's outputs") > SAME_DIFFERENCE:
        evidence = "The model gives other outputs each time, even for the same input."
        return case.skipped(UNCLEAR, evidence, _CHECK_YOURSELF)
    evidence = f"On {frames} the outputs differ from the CPU's at f32 by {percent(difference)}."
    if (agreement := found.agreement) and agreement.of:
        judged = (
            frames if case.start.is_language else f"{count(agreement.frames, 'frame')} of yours"
        )
        phrase = answers_phrase(agreement, difference)
        evidence = f"Set against the CPU at f32 on {judged}, it {phrase}."
    elif agreement:
        evidence += " The model finds nothing in your frames, so its answers were not checked."
    if shows_no_fault(agreement, difference):
        return finding(OK, "The outputs match the CPU's at f32.", evidence)
    if found.non_finite:
        evidence = f"On {frames}, {count(found.non_finite, 'value')} came out that way."
        evidence += " On the CPU at f32 none do."
    fault = _fault(found, case, evidence, is_own)
    return replace(fault, figures=fault.figures | figures_of(found))


def _fault(found: Outputs, case: Case, evidence: str, is_own: bool) -> Finding:
    where = f"{case.device} at {case.start.effective.precision or 'its own precision'}"
    difference, agreement = found.difference or 0, found.agreement
    title = f"The outputs of {where} are off by {percent(difference)}."
    is_wrong = difference >= WRONG_DIFFERENCE
    # Random inputs can exaggerate rounding, so short of NaN this needs real answers to be sure.
    is_sure = bool(found.non_finite)
    if agreement and agreement.falls_short:
        is_sure = is_wrong = agreement.is_surely_below(_WRONG_SHARE)
        effect = "gives wrong answers" if is_wrong else "changes some answers"
        title = f"{where} {effect}: it {agreement_phrase(agreement)}."
    if found.non_finite:
        title, is_sure, is_wrong = f"{where} gives NaN or infinity.", True, True
    widened = case.gains([found.f32])
    if widened and is_within_rounding(needed(found.f32_difference, "the outputs at f32")):
        condition = "" if is_sure or is_own else ", if your real inputs show this too"
        price = "The model alone is then" if case.settings.has_pipeline else "That is"
        return case.finding(
            PROBLEM if is_sure else WARNING,
            title,
            f"{evidence} At f32 they match.",
            sentences(
                f"Set INFERENCE_PRECISION_HINT to f32{condition}. {price} {widened[0].effect}.",
                widened[0].latency_cost if case.start.is_language else "",
            ),
            widened[0],
            cost=1.0,
            fix=case.fix(REPAIR, widened[0].after, precision="f32"),
        )
    action = _advice(case, is_own, is_wrong)
    return case.finding(PROBLEM if is_wrong else WARNING, title, evidence, action, cost=1.0)


def _advice(case: Case, is_own: bool, is_wrong: bool) -> str:
    if not is_own:
        return "Check with real inputs. If they differ too, use the CPU and report it to OpenVINO."
    if is_wrong:
        return "Use the CPU, and report this to OpenVINO."
    model = case.start.model
    if model and model.picture and not model.pixels.is_known:
        return f"To count what it still finds, ovdiag must know its pixels. {SAY_PIXELS}"
    return _CHECK_YOURSELF


CHECK = Check(OUTPUTS, Outputs, measure, judge)
