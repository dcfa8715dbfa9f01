"""Tells an engine that is slow from one that has stopped answering."""

import time
from collections.abc import Callable

import psutil

from ovdiag.records.errors import MeasureError
from ovdiag.records.run import HUNG

# The engine beats once a second, unless a native call holds Python's lock; then it still uses the
# CPU or the disk. With neither for this long, it is not coming back.
LIFELESS_S = 15.0
SUSPENDED_S = 3.0
# A longer gap between checks means that we, or the whole box, were asleep.
_OUR_OWN_PAUSE_S = 2.0


class Watchdog:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._alive_at = self._progress_at = self._checked_at = clock()
        self._work: tuple[float, int] | None = None

    def heard(self, event: str) -> None:
        if event != "silence":
            self._alive_at = self._clock()
        if event not in ("silence", "beat"):
            self._progress_at = self._clock()

    def check(self, pid: int, patience_s: float | None) -> None:
        """`patience_s` is None during a compile, which may take any time while it lives."""
        now = self._clock()
        if now - self._checked_at > _OUR_OWN_PAUSE_S:
            self._alive_at = self._progress_at = now
        self._checked_at = now
        if now - self._alive_at > SUSPENDED_S / 2:
            self._check_signs_of_life(pid, now)
        if patience_s is not None and now - self._progress_at > patience_s:
            raise MeasureError(
                f"The engine stopped answering: {HUNG} {patience_s:.0f} s. "
                "The device or its driver may have hung."
            )

    def _check_signs_of_life(self, pid: int, now: float) -> None:
        try:
            process = psutil.Process(pid)
            suspended = process.status() == psutil.STATUS_STOPPED
            work = (sum(process.cpu_times()[:2]), process.num_ctx_switches().voluntary)
        except psutil.Error:
            return
        if self._work not in (None, work):
            self._alive_at = now
        self._work = work
        if suspended and now - self._alive_at > SUSPENDED_S:
            raise MeasureError("The engine stopped answering: its process was suspended.")
        if now - self._alive_at > LIFELESS_S:
            raise MeasureError(f"The engine stopped answering for {LIFELESS_S:.0f} s.")
