"""Is a frame slower at a camera's pace, when the device has time to doze off?"""

from dataclasses import replace

from ovdiag.measuring.lab import Lab
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import LATENCY

_CAMERA_FPS = 30.0
# A longer gap would take minutes to measure, and devices doze off well within this one.
_LONGEST_GAP_S = 0.5


def _rate(lab: Lab) -> float:
    """The user's rate or a camera's, slowed until the device idles a third of the time."""
    batch, call_s = lab.start.effective.batch or 1, lab.pace.call_s
    period_s = min(batch / (lab.asked.rate or _CAMERA_FPS), call_s + _LONGEST_GAP_S)
    return float(f"{batch / max(period_s, 1.5 * call_s):.3g}")


def seconds(lab: Lab) -> float:
    period_s = (lab.start.effective.batch or 1) / _rate(lab)
    return lab.pace.engine_s + 5 * period_s + LEAST_PAIRS * (lab.pace.slice_s() + 5 * period_s)


def measure(lab: Lab) -> None:
    plain = lab.plain()
    paced = lab.session("paced", replace(plain.settings, rate=_rate(lab)), host=plain)
    lab.alternate(plain, {"paced": paced}, LATENCY)
