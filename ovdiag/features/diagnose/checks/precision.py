"""Does the precision suit the device? Each one that it has is tried, for speed and outputs."""

from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.changes import other_precisions
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import TrialsByName, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, WARNING, Finding
from ovdiag.records.thresholds import SAME_DIFFERENCE
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import percent


@dataclass(frozen=True)
class Precisions:
    trials: TrialsByName = field(default_factory=dict)


def measure(lab: Lab) -> Precisions:
    others = {
        name: replace(lab.settings, precision=name)
        for name in other_precisions(lab.start, lab.machine)
    }
    # The outputs check may have timed f32, and one change has one price.
    known = {
        name: t for name, each in others.items() if (t := lab.trials.known(lab.settings, each))
    }
    rest = {name: each for name, each in others.items() if name not in known}
    return Precisions(known | lab.trials.against_base(rest, lab.goal))


def judge(found: Precisions, case: Case) -> Finding:
    finding, model, own = (
        _judge_speeds(found, case),
        case.start.model,
        case.start.effective.precision,
    )
    is_widened = model and model.weight_type == "f16" and not model.quantized and own != "f16"
    if not (is_widened and own and case.device == "CPU" and finding.status == OK):
        return finding
    return replace(
        finding,
        status=NOTE,
        title=f"The f16 weights only halve the file: this CPU computes in {own}.",
        action="For more speed, try INT8 with ovdiag optimize, or use a GPU.",
    )


def _judge_speeds(found: Precisions, case: Case) -> Finding:
    if needed(case.start.model, "the model").dynamically_quantized:
        return case.finding(
            WARNING,
            "The model is dynamically quantized, which usually runs slower than the float model.",
            "It works out INT8 ranges in every call, as ONNX's DynamicQuantizeLinear does.",
            "Use the float model, or quantize that statically with ovdiag optimize. "
            "ovdiag compare times one file against the other.",
        )
    own = case.start.effective.precision or "its own precision"
    device = case.report.machine.device(case.device)
    if (
        needed(case.start.model, "the model").quantized
        and device
        and "INT8" not in device.capabilities
    ):
        title = f"The model is INT8, and {case.device} has no INT8."
        evidence = f"It supports only {', '.join(device.capabilities)}."
        return case.finding(WARNING, title, evidence, "Try the FP16 model on this device.")
    names = other_precisions(case.start, case.report.machine)
    gains = case.gains(needed(found.trials.get(name), f"the speed at {name}") for name in names)
    # OpenVINO silently swaps a precision that the hardware lacks.
    real = [g for g in gains if g.after.effective.precision == g.after.settings.precision]
    if not real:
        evidence = "It offers no other floating-point precision."
        return case.finding(OK, f"{case.device} computes in {own}.", evidence)
    if best := next((gain for gain in real if gain.is_advisable), None):
        return _advice(case, best, own)
    for gain in real:
        name = gain.after.settings.precision
        # Rounding explains other outputs here, so they settle the question.
        is_too_coarse = gain.is_faster and gain.comparison.output_difference is not None
        if not is_too_coarse and (doubt := case.open_question(f"Computing in {name}", gain)):
            return doubt
    evidence = " ".join(f"At {g.after.settings.precision} it is {g.effect}." for g in real)
    if real[0].is_faster:
        title = f"{real[0].after.settings.precision} is faster, but changes the outputs too much."
        return case.finding(
            NOTE, title, f"{evidence} {real[0].outputs}", f"Stay at {own}.", real[0]
        )
    return case.finding(OK, f"No precision is faster than {own}.", evidence, gain=real[0])


def _advice(case: Case, best: Gain, own: str) -> Finding:
    name, difference = best.after.settings.precision, best.comparison.output_difference
    evidence = f"At {name} it is {best.effect}."
    if name == "f32" or needed(difference, "the outputs") <= SAME_DIFFERENCE / 10:
        title = (
            f"Changing from {own} to {best.after.settings.precision} saves "
            f"{percent(best.loss)} of each call."
        )
        action = f"Set INFERENCE_PRECISION_HINT to {name}."
        return case.finding_with_fix(best.status, title, evidence, action, best, SPEED)
    title = f"{name} would be {speed_change(best.speedup)}, at some cost in accuracy."
    action = f"Check the accuracy on real data, then set INFERENCE_PRECISION_HINT to {name}."
    return case.finding_with_fix(best.status_at_a_price, title, evidence, action, best, TRADE)


CHECK = Check("precision", Precisions, measure, judge, compares=True)
