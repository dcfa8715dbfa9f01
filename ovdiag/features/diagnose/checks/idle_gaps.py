"""Is a frame slower at a camera's pace, when the device has time to doze off?"""

from dataclasses import dataclass, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import Trial, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import LATENCY, SLOWER
from ovdiag.records.finding import NOTE, OK, UNCLEAR, WARNING, Finding
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.settings.sources import CAMERA_FPS
from ovdiag.views.figures import duration, fps

# A longer gap would take minutes to measure, and devices doze off well within this one.
_LONGEST_GAP_S = 0.5
# However large its share, nobody sees less than this in a camera's frame.
_FELT_MS = 1.0


@dataclass(frozen=True)
class Paced:
    paced: Trial


def _rate(lab: Lab) -> float:
    """Returns the user's rate or a camera's, slowed until the device idles a third of the time."""
    batch, call_s = lab.start.effective.batch or 1, lab.pace.call_s
    period_s = min(batch / (lab.asked.rate or CAMERA_FPS), call_s + _LONGEST_GAP_S)
    return float(f"{batch / max(period_s, 1.5 * call_s):.3g}")


def measure(lab: Lab) -> Paced:
    plain = lab.engines.sync_session()
    paced = lab.engines.session(replace(plain.settings, rate=_rate(lab)), host=plain)
    is_rough = not lab.asked.rate
    return Paced(**lab.trials.alternate(plain, {"paced": paced}, LATENCY, is_rough=is_rough))


def judge(found: Paced, case: Case) -> Finding:
    gain, rate = case.gain(found.paced, LATENCY), case.settings.rate
    most_fps = needed(case.start.summary.fps, "the fps")
    busy_ms = needed(gain.estimate.a_value, "the latency")
    paced_ms = busy_ms / gain.speedup
    evidence = (
        f"At full speed, a frame takes {duration(busy_ms)}. "
        f"At {fps(gain.after.settings.rate)} it takes {duration(paced_ms)}."
    )
    if rate and rate > most_fps:
        title, evidence = (
            f"The model cannot keep up with {fps(rate)}.",
            f"It reaches {fps(most_fps)} at most.",
        )
        action = "Drop frames, or speed it up as the other findings say."
        return case.finding(WARNING, title, evidence, action, cost=1 - most_fps / rate)
    loss = 1 - gain.speedup
    if gain.estimate.verdict == SLOWER:
        title = f"After a pause, a frame takes {duration(paced_ms - busy_ms)} longer."
        action = (
            "Expect the slower time with a camera. The system's performance power mode may help."
        )
        is_felt = rate and loss >= PROBLEM_LOSS and paced_ms - busy_ms >= _FELT_MS
        status, cost = (WARNING, loss) if is_felt else (NOTE, 0.0)
        return case.finding(status, title, evidence, action, gain, cost=cost)
    low = gain.estimate.low
    if low and (low > 1 - PROBLEM_LOSS or busy_ms / low - busy_ms < _FELT_MS):
        return case.finding(OK, "Pauses between frames cost little.", evidence, gain=gain)
    evidence += " The times vary too much to be sure."
    if not rate:
        title, action = "A pause may or may not slow a frame.", "Give your camera's rate to see."
        return case.finding(NOTE, title, evidence, action, gain)
    return replace(case.skipped(UNCLEAR, evidence), detail=gain.detail)


CHECK = Check("idle-gaps", Paced, measure, judge)
