"""Does the precision suit the device?"""

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import SAME_DIFFERENCE
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, WARNING, Finding
from ovdiag.wording.comparisons import interval
from ovdiag.wording.figures import change, percent


def judge(case: Case) -> list[Finding]:
    own = case.start.effective.precision or "its own precision"
    device = case.report.machine.device(case.device)
    quantized = bool(case.start.model and case.start.model.quantized)
    if quantized and device and "INT8" not in device.capabilities:
        title = f"The model is INT8, and {case.device} has no INT8."
        evidence = f"It lists only {', '.join(device.capabilities)}."
        return [case.finding(WARNING, title, evidence, "Try the FP16 model on this device.")]
    gains = case.gains(case.evidence.runs)
    # OpenVINO silently swaps a precision that the hardware lacks.
    real = [g for g in gains if g.after.effective.precision == g.after.settings.precision]
    if not real:
        if case.evidence.runs and not gains:
            return [case.failed()]
        evidence = "It offers no other floating-point precision."
        return [case.finding(OK, f"{case.device} computes in {own}.", evidence)]
    best, name = real[0], real[0].after.settings.precision
    if not best.is_faster:
        tried = "; ".join(
            f"{g.after.settings.precision} gives {interval(g.estimate)}" for g in real
        )
        title = f"No precision is clearly faster than {own}."
        return [case.finding(OK, title, f"Against {own}, {tried}.", **case.citing(best))]
    evidence = f"At {name}: {best.measured}. {best.price}"
    if name == "f32" or best.difference <= SAME_DIFFERENCE / 10:
        title = f"Computing in {own} costs {percent(best.loss)} of the time."
        action = f"Set INFERENCE_PRECISION_HINT to {name}."
        return [case.finding(best.status, title, evidence, action, **case.advising(best, SPEED))]
    if not best.is_advisable:
        title = f"{name} is faster, but changes the outputs too much."
        return [case.finding(NOTE, title, evidence, f"Stay at {own}.", **case.citing(best))]
    title = f"{name} would be faster ({change(best.speedup)}), at some cost in accuracy."
    action = f"Check the accuracy on real data, then set INFERENCE_PRECISION_HINT to {name}."
    more = case.advising(best, TRADE)
    return [case.finding(best.status_at_a_price, title, evidence, action, **more)]
