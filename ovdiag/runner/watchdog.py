"""Tells an engine that is slow from one that has stopped answering."""

from collections.abc import Callable

import psutil

from ovdiag.errors import CRASHED, HUNG, MeasureError
from ovdiag.records.protocol import Beat, Event

# The engine beats once a second, unless a native call holds Python's lock; then it still uses the
# CPU or the disk. With neither for this long, it is not coming back.
LIFELESS_S = 15.0
SUSPENDED_S = 3.0
# A compile may take any time while it works. Without a second of CPU in this long, it is stuck.
IDLE_COMPILE_S = 600.0
# A longer gap between checks means that we, or the whole box, were asleep.
_OUR_OWN_PAUSE_S = 2.0


class Watchdog:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._alive_at = self._progress_at = self._worked_at = self._checked_at = clock()
        self._calls: int | None = None
        self._cpu_s = 0.0
        self._work: tuple[float, int] | None = None

    def heard(self, event: Event | None) -> None:
        if event is None:
            return
        self._alive_at = now = self._clock()
        if not isinstance(event, Beat):
            self._progress_at = self._worked_at = now
            return
        if self._calls not in (None, event.calls):
            self._progress_at = now
        self._calls = event.calls
        if event.cpu_s >= self._cpu_s + 1:
            self._cpu_s, self._worked_at = event.cpu_s, now

    def check(self, pid: int, timeout_s: float | None) -> None:
        """Raises if no call has finished within `timeout_s`, which is None during a compile."""
        now = self._clock()
        if now - self._checked_at > _OUR_OWN_PAUSE_S:
            self._alive_at = self._progress_at = self._worked_at = now
        self._checked_at = now
        if now - self._alive_at > SUSPENDED_S / 2:
            self._check_signs_of_life(pid, now)
        since = self._worked_at if timeout_s is None else self._progress_at
        if now - since > (limit_s := timeout_s or IDLE_COMPILE_S):
            raise MeasureError(
                f"The inference process stopped answering: nothing finished for {limit_s:.0f} s. "
                "The device or its driver may have hung.",
                failure=HUNG,
            )

    def _check_signs_of_life(self, pid: int, now: float) -> None:
        try:
            process = psutil.Process(pid)
            suspended = process.status() == psutil.STATUS_STOPPED
            work = (sum(process.cpu_times()[:2]), process.num_ctx_switches().voluntary)
        except psutil.Error:
            return
        if self._work not in (None, work):
            self._alive_at = self._worked_at = now
        self._work = work
        if suspended and now - self._alive_at > SUSPENDED_S:
            message = "The inference process stopped answering: it was suspended."
            raise MeasureError(message, failure=CRASHED)
        if now - self._alive_at > LIFELESS_S:
            raise MeasureError(
                f"The inference process stopped answering for {LIFELESS_S:.0f} s.", failure=HUNG
            )
