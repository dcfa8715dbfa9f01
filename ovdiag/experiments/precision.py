"""Does the precision suit the device? Each one that it has, in speed and in outputs."""

from ovdiag.measuring.lab import Lab

_BY_CAPABILITY = {"FP32": "f32", "FP16": "f16", "BF16": "bf16"}


def _other_precisions(lab: Lab) -> list[str]:
    devices = lab.start.effective.devices
    device = lab.machine.device(devices[0]) if devices else None
    offered = [_BY_CAPABILITY.get(name) for name in (device.capabilities if device else ())]
    return [name for name in offered if name and name != lab.start.effective.precision]


def seconds(lab: Lab) -> float:
    return lab.pace.trial_s(len(_other_precisions(lab)))


def measure(lab: Lab) -> None:
    if others := _other_precisions(lab):
        lab.trial({name: {"precision": name} for name in others})
