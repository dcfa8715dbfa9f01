"""Ends a traced program so that it can close its files."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import psutil

from ovdiag.records.trace import ASKED, FORCED, UNHANDLED
from ovdiag.runner.trace import roles
from ovdiag.runner.trace.terminal import is_in_foreground
from ovdiag.system.programs import has_openvino

# Time to finish a video or an upload, as a service manager allows it.
PATIENCE_S = 60.0
# For the last request, and for the kernel after a kill.
_LAST_S = 3.0
# A wait is announced once it is this long.
_NOTICEABLE_S = 1.5
# A helper, such as tee or gzip, gets this long to notice that the program has gone.
_HELPER_S = 2.0
_POLL_S = 0.05
# One Ctrl+C can arrive twice, from the terminal and from a launcher. So can one click.
_SAME_STOP_S = 1.0
WAITING = f"Giving the program up to {PATIENCE_S:.0f} s to close its files. Stop again to force it"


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
    """Asks the program first, then its helpers, and last what launched it."""

    def __init__(self, family: Callable[[], list[psutil.Process]], stops: Stops) -> None:
        """`family` gives the program's processes that still run."""
        self._family, self._stops = family, stops
        self._asked, self._paused = set[psutil.Process](), set[psutil.Process]()
        # When each was first seen with nobody left to end it.
        self._alone_since: dict[psutil.Process, float] = {}
        self._way = ASKED

    def end(self, on_wait: Callable[[], None]) -> str:
        """Asks, waits, and forces last. Returns ASKED, UNHANDLED or FORCED."""
        begun, is_announced = time.monotonic(), False
        if self._stops.has_had_ctrl_c:
            self._asked = set(filter(_has_got_the_terminals_signal, self._family()))
        self._ask_those_due(self._family(), is_first=True)
        while (members := self._family()) and not self._stops.forced.wait(_POLL_S):
            waited_s = time.monotonic() - begun
            if waited_s > PATIENCE_S:
                return self._insist()
            if waited_s > _NOTICEABLE_S and not is_announced:
                is_announced = True
                on_wait()
            self._ask_those_due(members)
            if waited_s > PATIENCE_S / 2:
                self._untangle(members)
        return self._kill() if self._family() else self._way

    def _untangle(self, members: list[psutil.Process]) -> None:
        """Tries what may help a program that has taken long.

        It may wait on a pipe from its launcher, or for workers that expect a signal of their own.
        """
        family = roles.Family(members)
        for process in filter(has_openvino, members):
            self._ask(process, family)
        _send([each for each in self._paused if not roles.is_shell(each)], signal.SIGCONT)

    def _ask_those_due(self, members: list[psutil.Process], is_first: bool = False) -> None:
        family, now = roles.Family(members), time.monotonic()
        for process in list(self._below_launchers(family.roots, family)):
            is_program = has_openvino(process) or process in self._paused
            if (
                is_first
                or is_program
                or now - self._alone_since.setdefault(process, now) > _HELPER_S
            ):
                self._ask(process, family)

    def _below_launchers(
        self, processes: list[psutil.Process], family: roles.Family
    ) -> Iterator[psutil.Process]:
        """Yields those whose turn it is, and pauses the launchers above them.

        A running launcher could start the program again, kill it, or pass on a second signal
        that breaks off its clean-up.
        """
        for process in family.those_that_infer(processes) or processes:
            is_launcher = process in self._paused or family.is_launcher(process)
            if not (is_launcher and family.children(process)):
                yield process
                continue
            if process not in self._paused:
                self._paused.add(process)
                self._asked.discard(process)
                with suppress(psutil.Error):
                    process.suspend()
            yield from self._below_launchers(family.children(process), family)

    def _ask(self, process: psutil.Process, family: roles.Family) -> None:
        """Signals it once. Ctrl+C's signal also goes to its workers, as in a terminal."""
        if process in self._asked:
            return
        number, others = self._gentle_signal(process), []
        if number == signal.SIGINT:
            others = [
                each
                for each in family.descendants(process)
                if _group(each) == _group(process)
                and not roles.ignores(each, signal.SIGINT)
                and (roles.is_python(each) or has_openvino(each))
            ]
        if has_openvino(process) and not roles.handles(process, number):
            self._way = UNHANDLED
        _send({process, *others} - self._asked, number)
        self._asked |= {process, *others}

    def _gentle_signal(self, process: psutil.Process) -> int:
        """Returns the signal that asks it to end.

        Plain Python handles only Ctrl+C's. In any other program, a handler for SIGTERM is its own
        way to end. A shell may go on to its next command after Ctrl+C's.
        """
        if roles.is_shell(process) or roles.ignores(process, signal.SIGINT):
            return signal.SIGTERM
        is_passed_on = self._stops.signal == signal.SIGINT and roles.handles(process, signal.SIGINT)
        if roles.handles(process, signal.SIGTERM) and not is_passed_on:
            return signal.SIGTERM
        return signal.SIGINT

    def _insist(self) -> str:
        """Sends both signals, since a library may have taken the one that was tried."""
        _send(self._paused, signal.SIGTERM)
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


def _has_got_the_terminals_signal(process: psutil.Process) -> bool:
    return _group(process) == os.getpgrp() and not roles.ignores(process, signal.SIGINT)


def _group(process: psutil.Process) -> int | None:
    with suppress(OSError):
        return os.getpgid(process.pid)
    return None


def _send(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.send_signal(number)
            # One that was stopped could not act on it.
            process.resume()
