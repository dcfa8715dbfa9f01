"""The time that a check may take, and how long things take on this box."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.records.protocol import LONG_ROUND_S, rounds_in_slice


@dataclass(frozen=True)
class Pace:
    """How long things take with the user's settings. Checks size their runs by it."""

    # Reading and compiling.
    compile_s: float = 0.0
    call_s: float = 0.0
    # The time for one round of completions, and for everything in flight to finish.
    round_s: float = 0.0
    drain_s: float = 0.0

    @property
    def slice_s(self) -> float:
        round_s, drain_s = (max(s, self.call_s) for s in (self.round_s, self.drain_s))
        timed_s = max(SLICE_S, rounds_in_slice(COMPLETIONS_PER_REQUEST, round_s) * round_s)
        if drain_s > self.call_s:
            return timed_s + 2 * drain_s
        return timed_s + (round_s if round_s < LONG_ROUND_S else 0.0)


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
        """The time that the check may still spend beyond the least that it needs."""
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
