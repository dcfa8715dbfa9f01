"""Is a frame slower at a camera's pace?"""

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.thresholds import PROBLEM_LOSS
from ovdiag.records.comparison import LATENCY, SLOWER
from ovdiag.records.finding import NOTE, OK, WARNING, Finding
from ovdiag.wording.figures import duration, fps

# However large its share, nobody sees less than this in a camera's frame.
_FELT_MS = 1.0


def judge(case: Case) -> list[Finding]:
    gain = case.gain("paced", LATENCY)
    if gain is None:
        return [case.failed()]
    rate, most_fps = case.settings.rate, case.start.summary.fps or 0
    evidence = (
        f"Latency is {duration(gain.estimate.a_value)} back to back, and "
        f"{duration(gain.estimate.b_value)} at {fps(gain.after.settings.rate)}."
    )
    if rate and rate > most_fps:
        title = f"The model cannot keep up with {fps(rate)}."
        evidence = f"Back to back it reaches {fps(most_fps)}. {evidence}"
        action = "Drop frames, or speed it up as the other findings say."
        return [case.finding(WARNING, title, evidence, action, cost=1 - most_fps / rate)]
    loss = 1 - gain.speedup
    if gain.estimate.verdict == SLOWER and loss >= PROBLEM_LOSS:
        extra_ms = (gain.estimate.b_value or 0) - (gain.estimate.a_value or 0)
        title = f"After a pause, a frame takes {duration(extra_ms)} longer."
        action = (
            "Expect the paced figure with a camera. A performance power profile may narrow the gap."
        )
        status, cost = (WARNING, loss) if rate and extra_ms >= _FELT_MS else (NOTE, 0.0)
        return [case.finding(status, title, evidence, action, cost=cost, **case.citing(gain))]
    title = "Pauses between frames cost no clear time."
    return [case.finding(OK, title, evidence, **case.citing(gain))]
