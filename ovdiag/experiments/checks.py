"""The list of checks, likely causes first. A new one is an experiment, a rule and a line here."""

from collections.abc import Iterable
from importlib import import_module
from typing import Protocol, cast

from ovdiag.diagnosis.case import Rule
from ovdiag.errors import BadInputError
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import BOX_CHECKS


class Experiment(Protocol):
    def seconds(self, lab: Lab) -> float:
        """The least time in which it can be done properly."""

    def measure(self, lab: Lab) -> None:
        """Fills `lab.evidence`."""


# Each id with the name of its module, in both `experiments` and `diagnosis.rules`.
_MODULES = {
    **dict.fromkeys(BOX_CHECKS, "box"),
    "pipeline": "pipeline",
    "warm-up": "warm_up",
    "device": "device",
    "fallback": "fallback",
    "zero-copy": "zero_copy",
    "async": "concurrency",
    "cache": "cache",
    "contention": "contention",
    "outputs": "outputs",
    "dynamic-shape": "dynamic_shape",
    "precision": "precision",
    "load-time": "load_time",
    "layers": "layers",
    "busy-wait": "busy_wait",
    "memory": "memory",
    "throttling": "throttling",
    "per-call": "per_call",
    "idle-gaps": "idle_gaps",
    "batch": "batch",
    "gpu-hang": "gpu_hang",
}
CHECKS = {
    check: cast(Experiment, import_module(f"ovdiag.experiments.{module}"))
    for check, module in _MODULES.items()
}
RULES: dict[str, Rule] = {
    check: import_module(f"ovdiag.diagnosis.rules.{module}").judge
    for check, module in _MODULES.items()
}


def choose(words: Iterable[str]) -> list[str]:
    wanted = {word.strip().lower().replace("_", "-") for word in words} - {""}
    unknown = sorted(wanted - CHECKS.keys())
    if unknown or not wanted:
        what = f"There is no check '{unknown[0]}'." if unknown else "No check was named."
        raise BadInputError(f"{what} Choose from {', '.join(CHECKS)}.")
    return [check for check in CHECKS if check in wanted]
