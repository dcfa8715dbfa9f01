"""The ways to reach an engine."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from ovdiag.errors import BadInputError, CancelledError, MeasureError
from ovdiag.records.codec import encode
from ovdiag.records.protocol import Beat, Command, Done, Event, Failed, OnEvent, Tick, to_line
from ovdiag.runner.watchdog import Watchdog

R = TypeVar("R")
# Returns the longest time without a finished call that is not a hang. None means a compile.
HangTimeout = Callable[[], float | None]
_TICK_S = 0.25


class Link(ABC):
    pid: int

    @property
    def log(self) -> str:
        """What the engine and its drivers have printed."""
        return ""

    @abstractmethod
    def call(
        self,
        command: Command[R],
        slot: int = 0,
        on_event: OnEvent = lambda event: None,
        hang_timeout_s: HangTimeout = lambda: None,
    ) -> R: ...

    @abstractmethod
    def close(self) -> None: ...


class WatchedLink(Link):
    """An engine that works apart from the caller, so that it can be watched and cancelled."""

    def __init__(self, cancel: threading.Event) -> None:
        self._cancel = cancel

    def call(
        self,
        command: Command[R],
        slot: int = 0,
        on_event: OnEvent = lambda event: None,
        hang_timeout_s: HangTimeout = lambda: None,
    ) -> R:
        self._send(to_line(command, slot))
        watchdog, next_tick = Watchdog(time.monotonic), time.monotonic()
        while not self._cancel.is_set():
            event = self._next_event()
            if isinstance(event, Done):
                return _answer(command, event)
            if isinstance(event, Failed):
                kind = BadInputError if event.bad_input else MeasureError
                raise kind(event.message, event.detail, event.failure)
            watchdog.heard(event)
            if event and not isinstance(event, Beat):
                on_event(event)
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK_S
                watchdog.check(self.pid, hang_timeout_s())
                on_event(Tick())
        raise CancelledError

    @abstractmethod
    def _send(self, line: bytes) -> None: ...

    @abstractmethod
    def _next_event(self) -> Event | None:
        """Returns None after a short silence. Raises if the engine has died."""


def _answer(command: Command[R], done: Done) -> R:
    try:
        return command.read_answer(done.value)
    except BadInputError as error:
        raise MeasureError(f"The inference process's answer is incomplete: {error}") from error


class InProcessLink(Link):
    """The engine on the calling thread. It can be stopped only between events."""

    def __init__(self, cancel: threading.Event) -> None:
        # Imported late, so that only this mode loads OpenVINO into the window's process.
        try:
            from ovdiag.engine.commands import Commands
        except ImportError as error:
            raise MeasureError(f"OpenVINO could not be loaded: {error}") from error
        self.pid, self._cancel = os.getpid(), cancel
        self._on_event: OnEvent | None = None
        self._commands: Commands | None = Commands(self._emit)

    def call(
        self,
        command: Command[R],
        slot: int = 0,
        on_event: OnEvent = lambda event: None,
        hang_timeout_s: HangTimeout = lambda: None,
    ) -> R:
        assert self._commands, "the link is closed"
        self._on_event = on_event
        self._emit(Tick())
        return _answer(command, Done(encode(self._commands.execute(command, slot))))

    def close(self) -> None:
        if self._commands:
            self._commands.close()
        self._commands = self._on_event = None

    def _emit(self, event: Event) -> None:
        if self._on_event:
            self._on_event(event)
        if self._cancel.is_set():
            raise CancelledError
