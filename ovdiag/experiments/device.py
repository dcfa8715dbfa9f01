"""Is this the best device? Every other one gets the same work."""

from contextlib import nullcontext
from typing import Any

from ovdiag.measuring.lab import Lab
from ovdiag.settings import ZERO_COPY

_SHARED = "devices"


def other_devices(lab: Lab) -> list[str]:
    in_use = [lab.machine.device(name) for name in lab.start.effective.devices]
    return [device.name for device in lab.machine.devices if in_use != [device]]


def seconds(lab: Lab) -> float:
    return 0.0 if lab.has_measured(_SHARED) else len(other_devices(lab)) * lab.pace.trial_s()


def measure(lab: Lab) -> None:
    def try_each() -> None:
        # One at a time: a device that turns out to be slow must not hold the others' results up.
        for name in other_devices(lab):
            with lab.optional() if lab.evidence.comparisons else nullcontext():
                lab.trial({name: _moved_to(lab, name)})

    lab.once(_SHARED, try_each)


def _moved_to(lab: Lab, device: str) -> dict[str, Any]:
    """Tuning for one device means nothing on another, or is refused there."""
    feed = ZERO_COPY if lab.settings.zero_copy else lab.settings.feed
    untuned: dict[str, Any] = {"streams": None, "threads": None, "requests": None, "properties": {}}
    precision = "f32" if lab.settings.precision == "f32" else None
    return {"device": device, "feed": feed, "precision": precision, **untuned}
