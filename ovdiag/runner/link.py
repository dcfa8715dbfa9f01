"""The two ways to reach an engine share this interface."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from ovdiag.records.codec import encode
from ovdiag.records.errors import BadInputError, CancelledError, MeasureError
from ovdiag.records.settings import Settings
from ovdiag.runner.child import ChildLink

OnEvent = Callable[[dict[str, Any]], None]


class Link(Protocol):
    @property
    def pid(self) -> int: ...

    @property
    def log(self) -> str: ...

    def call(
        self,
        name: str,
        arguments: dict[str, Any],
        on_event: OnEvent | None = None,
        patience_s: Callable[[], float | None] = lambda: None,
    ) -> Any:
        """Run an engine command. `patience_s` is the longest silence that is not a hang."""

    def close(self) -> None: ...


class InProcessLink:
    """The engine on the calling thread. It can be stopped only between events."""

    log = ""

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
        name: str,
        arguments: dict[str, Any],
        on_event: OnEvent | None = None,
        patience_s: Callable[[], float | None] = lambda: None,
    ) -> Any:
        assert self._commands, "the link is closed"
        self._on_event = on_event
        self._emit({"event": "tick"})
        return encode(self._commands.execute(name, arguments))

    def close(self) -> None:
        if self._commands:
            self._commands.close()
        self._commands = self._on_event = None

    def _emit(self, event: dict[str, Any]) -> None:
        if self._on_event:
            self._on_event(event)
        if self._cancel.is_set():
            raise CancelledError


def open_link(
    settings: Settings, cancel: threading.Event, environment: Mapping[str, str] | None = None
) -> Link:
    if not settings.in_process:
        return ChildLink(cancel, environment or {}, settings.python)
    if settings.python:
        raise BadInputError("Another Python needs a process of its own: leave out --in-process.")
    return InProcessLink(cancel)
