"""What the rules for a traced program share."""

import math
from dataclasses import dataclass

from ovdiag.records.finding import PROBLEM, WARNING
from ovdiag.records.machine import Machine
from ovdiag.records.program import BusyThread, Program, busy_helper
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.records.trace import Trace, TracedModel
from ovdiag.settings.devices import device_kind

# A program that sleeps for this much of its time has speed to spare.
_SPARE_SHARE = 0.1
_FULL_SHARE = 0.85


@dataclass(frozen=True)
class Traced:
    trace: Trace
    program: Program
    machine: Machine
    # Whether other programs took the cores that it wanted.
    is_disturbed: bool = False

    @property
    def helper(self) -> BusyThread | None:
        """Another thread of its own, for which the calling threads wait."""
        if self.trace.waiting_share < _SPARE_SHARE:
            return None
        return busy_helper(
            self.program, set(self.trace.spans.threads), self.trace.inside_share or 0
        )

    @property
    def fills_the_cpu(self) -> bool:
        threads = self.program.threads or ()
        cores = self.program.allowed_cores or math.inf
        return sum(thread.cores for thread in threads) >= _FULL_SHARE * cores

    @property
    def is_paced(self) -> bool:
        """Whether it waits for something other than its own work, such as a camera."""
        is_working = self.helper or self.fills_the_cpu or self.trace.is_held_by_callbacks
        # On a crowded box it also sleeps while its own threads, such as a decoder's, lack a core.
        least = max(_SPARE_SHARE, (self.trace.work_share or 0) if self.is_disturbed else 0)
        return self.trace.waiting_share >= least and not is_working

    def status_of_loss(self, share: float) -> str:
        """Returns the status for a loss. A program with speed to spare loses no frames by it."""
        return PROBLEM if share >= PROBLEM_LOSS and not self.is_paced else WARNING

    def example(self, python: str, cpp: str) -> str:
        places = [model.called_at for model in self.trace.models]
        return cpp if any(places) and not any(".py:" in place for place in places) else python


def is_on_cpu(model: TracedModel) -> bool:
    return {device_kind(name.strip("()")) for name in model.device.split()} <= {"CPU"}
