"""Does waiting for the GPU burn a core?"""

from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.settings import device_kind

THROTTLE = "GPU_QUEUE_THROTTLE"


def _can_throttle(lab: Lab) -> bool:
    already = lab.settings.properties.get(THROTTLE, "").upper() == "LOW"
    return device_kind(lab.settings.device) == "GPU" and not already


def seconds(lab: Lab) -> float:
    return lab.pace.trial_s() if _can_throttle(lab) else 0.0


def measure(lab: Lab) -> None:
    if device_kind(lab.settings.device) != "GPU":
        raise NotApplicableError("It applies only when the device is a GPU.")
    if _can_throttle(lab):
        lab.trial({"low": {"properties": lab.settings.properties | {THROTTLE: "LOW"}}})
