"""Ends a traced program so that it can close its files."""

import math
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from ovdiag.records.trace import ASKED, FORCED
from ovdiag.runner.trace.terminal import is_in_foreground
from ovdiag.system.facts import read_text

# Time to finish a video or an upload, as a service manager allows it.
PATIENCE_S = 60.0
# For the last request, and for the kernel after a kill.
_LAST_S = 3.0
# A wait is announced once it is this long.
_NOTICEABLE_S = 1.5
# A helper that nobody signals gets this long to notice that its parent has gone.
_ORPHAN_S = 1.0
_POLL_S = 0.05
# One Ctrl+C can arrive twice, from the terminal and from a launcher. So can one click.
_SAME_STOP_S = 1.0
_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "busybox")
WAITING = f"Giving the program up to {PATIENCE_S:.0f} s to close its files. Stop again to force it"


def _signals(process: psutil.Process, mask: str) -> set[int]:
    """Returns the signals that it handles, for the mask SigCgt, or ignores, for SigIgn."""
    found = re.search(rf"(?m)^{mask}:\s*([0-9a-f]+)", read_text(f"/proc/{process.pid}/status"))
    bits = int(found[1], 16) if found else 0
    return {number for number in range(1, 32) if bits >> (number - 1) & 1}


def _gentle_signal(process: psutil.Process, given: int | None = None) -> int | None:
    """Returns the signal that asks it to end. None if it ignores Ctrl+C and handles no other.

    Plain Python handles only Ctrl+C's, and after that one a shell waits for its command. In any
    other program, a handler for SIGTERM is its own way to end. A SIGINT that ovdiag was `given`
    is passed on.
    """
    ignores_ctrl_c = signal.SIGINT in _signals(process, "SigIgn")
    handled = _signals(process, "SigCgt")
    prefers_ctrl_c = signal.SIGINT in handled and (given == signal.SIGINT or _is_shell(process))
    if signal.SIGTERM in handled and not prefers_ctrl_c:
        return signal.SIGTERM
    return None if ignores_ctrl_c else signal.SIGINT


def _is_shell(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return Path(process.exe()).name in _SHELLS
    return False


def _is_launcher(process: psutil.Process) -> bool:
    """Says whether it only waits for another program, as timeout and uv do.

    It would pass a signal on, and a second signal breaks off the clean-up that the first began.
    """
    with suppress(psutil.Error):
        does_work = re.search("python|openvino", read_text(f"/proc/{process.pid}/maps"))
        return bool(process.children()) and not does_work and not _is_shell(process)
    return False


class Stops:
    """What the user has pressed. The first stop asks the program to end, and the next forces it."""

    def __init__(self) -> None:
        self.asked, self.forced = threading.Event(), threading.Event()
        # The terminal has already signalled the processes in its foreground.
        self.has_had_ctrl_c = False
        self.signal: int | None = None
        self.has_program = False
        self._asked_at = math.inf

    def press(self, number: int | None = None) -> None:
        """Takes the signal, if it was one."""
        if time.monotonic() - self._asked_at > _SAME_STOP_S:
            self.forced.set()
        elif not self.asked.is_set():
            self.signal = number
            self.has_had_ctrl_c = number == signal.SIGINT and is_in_foreground()
        self.ask()

    def ask(self) -> None:
        self._asked_at = min(self._asked_at, time.monotonic())
        self.asked.set()


class Ending:
    def __init__(self, family: Callable[[], list[psutil.Process]], stops: Stops) -> None:
        """`family` gives the program's processes that still run."""
        self._family, self._stops = family, stops

    def end(self, on_wait: Callable[[], None]) -> str:
        """Asks, waits, and forces last. Returns ASKED or FORCED."""
        begun, first = time.monotonic(), self._family()
        asked = {process for process in first if self._ask(process)}
        rest = [process for process in first if process not in asked]
        rest_due, is_announced = begun if not asked else math.inf, False
        while (family := self._family()) and not self._stops.forced.wait(_POLL_S):
            now = time.monotonic()
            if now - begun > PATIENCE_S:
                return self._insist()
            if now - begun > _NOTICEABLE_S and not is_announced:
                is_announced = True
                on_wait()
            if asked.isdisjoint(family):
                rest_due = min(rest_due, now + _ORPHAN_S)
            while rest and now >= rest_due:
                _send([rest[-1]], _gentle_signal(rest.pop()) or signal.SIGTERM)
        return self._kill() if self._family() else ASKED

    def _ask(self, process: psutil.Process) -> bool:
        """Returns False for one that is left to end with the others, such as a shielded worker."""
        ignores_ctrl_c = signal.SIGINT in _signals(process, "SigIgn")
        if self._stops.has_had_ctrl_c and _is_in_our_group(process) and not ignores_ctrl_c:
            return True
        number = None if _is_launcher(process) else _gentle_signal(process, self._stops.signal)
        if number:
            _send([process], number)
        return bool(number)

    def _insist(self) -> str:
        """Sends both signals, since a library may have taken the one that was tried."""
        _send(self._family(), signal.SIGINT)
        if not self._has_ended_within(_LAST_S):
            _send(self._family(), signal.SIGTERM)
            self._has_ended_within(_LAST_S / 3)
        return self._kill()

    def _kill(self) -> str:
        _send(self._family(), signal.SIGKILL)
        self._has_ended_within(_LAST_S / 2)
        return FORCED

    def _has_ended_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._family() and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        return not self._family()


def _is_in_our_group(process: psutil.Process) -> bool:
    with suppress(OSError):
        return os.getpgid(process.pid) == os.getpgrp()
    return False


def _send(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.send_signal(number)
            # One that was stopped could not act on it.
            process.resume()
