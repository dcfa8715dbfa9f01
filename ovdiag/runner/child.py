"""An engine in a child process."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil

from ovdiag.records.errors import BadInputError, CancelledError, MeasureError
from ovdiag.runner import interpreter
from ovdiag.runner.deaths import explain_exit
from ovdiag.runner.watchdog import Watchdog
from ovdiag.system.memory import oom_kills

_ENGINE_SCRIPT = Path(__file__).parent.parent / "engine" / "__main__.py"
_POLL_S = 0.05
_TICK_S = 0.25
_LOG_LINES = 60
_LOG_LINE_BYTES = 1000
_CREATE_NO_WINDOW = 0x08000000
_ENVIRONMENT = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    # numpy's own thread pool would compete with the model's.
    "OPENBLAS_NUM_THREADS": "1",
}


class ChildLink:
    """Close it on the thread that made it: on Linux the engine dies with that thread."""

    def __init__(
        self, cancel: threading.Event, environment: Mapping[str, str], python: str | None
    ) -> None:
        self._cancel = cancel
        # Until it speaks, a program that the user named may be anything.
        self._unproven = python
        self._oom_kills = oom_kills()
        self._process = _start_engine(environment, python)
        self.pid = self._process.pid
        self._events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._log: deque[str] = deque(maxlen=_LOG_LINES)
        self._readers = [
            threading.Thread(target=read, name="engine-reader", daemon=True)
            for read in (self._read_events, self._read_log)
        ]
        for reader in self._readers:
            reader.start()

    @property
    def log(self) -> str:
        return "\n".join(self._log.copy())

    def call(
        self,
        name: str,
        arguments: dict[str, Any],
        on_event: Callable[[dict[str, Any]], None] | None = None,
        patience_s: Callable[[], float | None] = lambda: None,
    ) -> Any:
        self._send({"name": name, "arguments": arguments})
        watchdog = Watchdog()
        next_tick = time.monotonic()
        while True:
            if self._cancel.is_set():
                raise CancelledError
            event = self._next_event()
            if event["event"] == "result":
                return event["value"]
            if event["event"] == "error":
                kind = BadInputError if event.get("bad_input") else MeasureError
                raise kind(event["message"], event.get("detail"))
            watchdog.heard(event["event"])
            if on_event and event["event"] not in ("beat", "silence"):
                on_event(event)
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK_S
                watchdog.check(self.pid, patience_s())
                if on_event:
                    on_event({"event": "tick"})

    def close(self) -> None:
        """An engine holds nothing worth saving, and one stuck in a driver cannot be asked."""
        # A Windows virtual environment puts a launcher between us and the engine.
        with contextlib.suppress(psutil.Error):
            if self._process.poll() is None:
                for descendant in psutil.Process(self._process.pid).children(recursive=True):
                    descendant.kill()
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        for reader in self._readers:
            reader.join(0.25)
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _send(self, command: dict[str, Any]) -> None:
        assert self._process.stdin
        # A dead engine is reported when its events end.
        with contextlib.suppress(OSError):
            self._process.stdin.write(json.dumps(command).encode() + b"\n")
            self._process.stdin.flush()

    def _next_event(self) -> dict[str, Any]:
        try:
            event = self._events.get(timeout=_POLL_S)
        except queue.Empty:
            return {"event": "silence"}
        if event is None:
            self._events.put(None)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._readers[1].join(0.25)
            if self._unproven:
                said = f" It said: {self.log.splitlines()[-1]}" if self.log else ""
                raise BadInputError(f"{self._unproven} is no Python that ovdiag can use.{said}")
            out_of_memory = oom_kills() > self._oom_kills
            raise MeasureError(explain_exit(self._process.returncode, out_of_memory, self.log))
        self.pid, self._unproven = event.get("pid", self.pid), None
        return event

    def _read_events(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                try:
                    event = json.loads(line)
                except ValueError:
                    event = None
                if isinstance(event, dict) and "event" in event:
                    self._events.put(event)
                else:
                    self._keep(line)
        self._events.put(None)

    def _read_log(self) -> None:
        assert self._process.stderr
        with self._process.stderr as text:
            while line := text.readline(_LOG_LINE_BYTES):
                self._keep(line)

    def _keep(self, line: bytes) -> None:
        if line.strip():
            self._log.append(line[:_LOG_LINE_BYTES].decode(errors="replace").rstrip())


def _start_engine(environment: Mapping[str, str], python: str | None) -> subprocess.Popen[bytes]:
    command = interpreter.command(python)
    try:
        return subprocess.Popen(
            [*command, "-X", "utf8", str(_ENGINE_SCRIPT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **_ENVIRONMENT, **interpreter.loans(python), **environment},
            # Apart from the terminal's group, so that Ctrl+C reaches only us. A new session would
            # also get a scheduler share of its own, unlike the customer's program.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=_CREATE_NO_WINDOW if sys.platform == "win32" else 0,
        )
    except OSError as error:
        if python:
            raise BadInputError(f"{python} cannot be started: {error.strerror}.") from error
        raise MeasureError(
            f"The engine process could not be started: {error.strerror}. "
            "If this box forbids child processes, use --in-process."
        ) from error
