"""Are the results right?"""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import ROUNDING_DIFFERENCE, SAME_DIFFERENCE, WRONG_DIFFERENCE
from ovdiag.records.finding import OK, PROBLEM, REPAIR, SKIPPED, WARNING, Finding
from ovdiag.settings.inputs import is_rule, split_entry
from ovdiag.wording.figures import count, percent


def judge(case: Case) -> list[Finding]:
    return [replace(_conclude(case), figures=case.evidence.figures)]


def _conclude(case: Case) -> Finding:
    difference, non_finite = case.figure("difference"), int(case.figure("non_finite"))
    own_inputs = any(not is_rule(split_entry(entry)[1]) for entry in case.settings.inputs)
    frames = count(int(case.figure("frames")), "given frame" if own_inputs else "random frame")
    if reference_non_finite := int(case.figure("reference_non_finite")):
        title = "The outputs hold NaN or infinity, even on the CPU at f32."
        evidence = f"{count(reference_non_finite, 'value')} of {frames} are not finite."
        action = "Random inputs may not suit this model. Check it with real ones."
        if own_inputs:
            action = "Check the inputs' range and layout, and then the model itself."
        return case.finding(WARNING, title, evidence, action)
    if case.figure("self_difference") > SAME_DIFFERENCE:
        evidence = "The model gives different outputs each time for the same input."
        return case.finding(SKIPPED, "The outputs cannot be compared.", evidence)
    evidence = f"On {frames} they differ from a plain CPU run at f32 by {percent(difference)}."
    if difference <= ROUNDING_DIFFERENCE:
        return case.finding(OK, "The outputs are finite and match the CPU's.", evidence)
    where = f"{case.device} at {case.start.effective.precision or 'its own precision'}"
    title = f"The outputs of {where} are off by {percent(difference)}."
    if non_finite:
        title = f"{where} gives NaN or infinity."
        evidence = (
            f"{count(non_finite, 'value')} of {frames} are not finite; on the CPU at f32 all are."
        )
    widened = case.gain("f32")
    if widened and case.figure("f32_difference") <= ROUNDING_DIFFERENCE:
        # Random inputs can exaggerate rounding, so short of NaN this needs real data to be sure.
        return case.finding(
            PROBLEM if non_finite else WARNING,
            title,
            f"{evidence} At f32 they match, and the speed is {widened.measured}.",
            "Set INFERENCE_PRECISION_HINT to f32"
            + ("." if non_finite else ", if real data agrees."),
            cost=1.0,
            comparison=widened.index,
            fix=case.fix(REPAIR, widened.after, precision="f32"),
        )
    wrong = non_finite or difference >= WRONG_DIFFERENCE
    action = "Check with real inputs. If they differ too, use the CPU and report it to OpenVINO."
    return case.finding(PROBLEM if wrong else WARNING, title, evidence, action, cost=1.0)
