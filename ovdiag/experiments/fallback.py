"""Does it run where the user thinks? If AUTO kept the CPU, what would the others have given?"""

from ovdiag.experiments import device
from ovdiag.measuring.lab import Lab
from ovdiag.settings import device_kind


def _left_on_cpu(lab: Lab) -> bool:
    on_cpu = all(device_kind(name) == "CPU" for name in lab.start.effective.devices)
    return on_cpu and device_kind(lab.settings.device) != "CPU"


def seconds(lab: Lab) -> float:
    return device.seconds(lab) if _left_on_cpu(lab) else 0.0


def measure(lab: Lab) -> None:
    if _left_on_cpu(lab):
        device.measure(lab)
