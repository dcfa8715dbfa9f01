"""Do dynamic shapes cost? Fixing a shape narrows what the model accepts, so it has a price."""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import PROBLEM_LOSS
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, WARNING, Finding
from ovdiag.wording.figures import duration, percent, size

# A first call at a shape that takes this many steady ones shows as a stutter.
_STUTTER_RATIO = 3.0


def judge(case: Case) -> list[Finding]:
    model = case.start.model
    if model is None or not model.dynamic:
        shapes = ", ".join(port.shape for port in (model.inputs[:3] if model else ()))
        return [case.finding(OK, "The shapes are static.", f"The inputs are {shapes}.")]
    changing = any(len(set(port.data_shapes)) > 1 for port in model.inputs)
    guessed = any(port.guessed for port in model.inputs)
    gain = case.gain("static", THROUGHPUT if changing else None)
    switch_loss, stutter, changes = _changes(case)
    fixed = "Fixed at the largest shape" if changing else "Fixed at this shape"
    evidence = f"{fixed}: {gain.measured}. {changes}".strip() if gain else changes
    if not evidence:
        return [case.failed()]
    if gain and gain.is_advisable:
        # Only a user who feeds one shape, and has said which, gives nothing up.
        free = not changing and not guessed
        kind = "Changing" if changing else "Dynamic"
        finding = case.finding(
            gain.status if free else gain.status_at_a_price,
            f"{kind} shapes cost {percent(gain.loss)} of the time.",
            f"{evidence} {gain.price}",
            "Reshape the model before compiling, and pad or resize inputs to that shape.",
            **case.advising(gain, SPEED if free else TRADE),
        )
    elif switch_loss >= PROBLEM_LOSS or stutter >= _STUTTER_RATIO:
        title = f"Changing the shape costs {percent(switch_loss)} of the next call."
        if switch_loss < PROBLEM_LOSS:
            title = f"Each new shape stalls one call, to {stutter:.0f} times its usual length."
        action = "Use a few fixed shapes, and run each once at start."
        status = WARNING if changing else NOTE
        finding = case.finding(status, title, evidence, action, cost=switch_loss * changing)
    else:
        finding = case.finding(OK, "Dynamic shapes cost little here.", evidence)
    return [replace(finding, figures=finding.figures | {"switch_loss": switch_loss})]


def _changes(case: Case) -> tuple[float, float, str]:
    series = case.evidence.series
    if "held_ms" not in series:
        return 0.0, 0.0, ""
    shapes = len(series["held_ms"])
    held_ms, switched_ms = (sum(series[name]) / shapes for name in ("held_ms", "switched_ms"))
    # The very first call is the model's warm-up, not the shape's.
    first_ms = sum(series["first_ms"][1:]) / (shapes - 1)
    text = (
        f"Over {shapes} shapes, a call takes {duration(held_ms)} when the shape repeats, "
        f"{duration(switched_ms)} when it has changed and {duration(first_ms)} when it is new. "
        f"They took {size(max(0, case.figure('grown_bytes')))}, which is kept for each shape "
        "and is no leak."
    )
    stutter = sum(series["first_ms"][1:]) / sum(series["held_ms"][1:])
    return max(0.0, 1 - held_ms / switched_ms), stutter, text
