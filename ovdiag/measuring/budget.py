"""The time that a check may take, and how long things take on this box."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.measuring.statistics import LEAST_PAIRS


@dataclass(frozen=True)
class Pace:
    """How long things took in the starting run, for planning."""

    # From a new process to a warm model, and the part of that spent reading and compiling.
    engine_s: float
    compile_s: float
    call_s: float
    # The time for each request to complete once.
    round_s: float

    def slice_s(self, requests: int = 1) -> float:
        round_s = max(self.round_s, self.call_s * requests)
        overhead_rounds = 2 if round_s > self.call_s else 1
        return max(SLICE_S, COMPLETIONS_PER_REQUEST * round_s) + overhead_rounds * round_s

    def trial_s(self, challengers: int = 1, requests: int = 1) -> float:
        each_s = self.engine_s + LEAST_PAIRS * self.slice_s(requests)
        return challengers * each_s + LEAST_PAIRS * self.slice_s() if challengers else 0.0


class Budget(threading.Event):
    """An event that is set when the user cancels, or when the check in hand is cut off."""

    def __init__(self, cancel: threading.Event) -> None:
        super().__init__()
        self.cancel = cancel
        self._due = self._cut_off = math.inf

    def is_set(self) -> bool:
        return self.cancel.is_set() or time.monotonic() > self._cut_off

    @property
    def left_s(self) -> float:
        """Until the check should be done. It may go on for the pairs that it needs."""
        return self._due - time.monotonic()

    @property
    def until_cut_off_s(self) -> float:
        return self._cut_off - time.monotonic()

    @contextmanager
    def allowing(self, planned_s: float, limit_s: float = math.inf) -> Iterator[None]:
        before, now = (self._due, self._cut_off), time.monotonic()
        self._due, self._cut_off = now + planned_s, min(self._cut_off, now + limit_s)
        try:
            yield
        finally:
            self._due, self._cut_off = before
