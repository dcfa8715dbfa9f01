"""An engine in a child process."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.protocol import Beat, Event, read_event
from ovdiag.runner import interpreter
from ovdiag.runner.deaths import explain_exit
from ovdiag.runner.link import InProcessLink, Link, WatchedLink
from ovdiag.settings import Settings
from ovdiag.system.memory import oom_kills

_ENGINE_SCRIPT = Path(__file__).parent.parent / "engine" / "__main__.py"
_POLL_S = 0.05
_LOG_LINES = 60
_LOG_LINE_BYTES = 1000
_CREATE_NO_WINDOW = 0x08000000
_ENVIRONMENT = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    # numpy's own thread pool would compete with the model's.
    "OPENBLAS_NUM_THREADS": "1",
}


class ChildLink(WatchedLink):
    """Close it on the thread that made it: on Linux the engine dies with that thread."""

    def __init__(
        self,
        cancel: threading.Event,
        environment: Mapping[str, str],
        python: str | None,
        cores: Sequence[int] = (),
    ) -> None:
        super().__init__(cancel)
        # Until it speaks, a program that the user named may be anything.
        self._unproven = python
        self._oom_kills = oom_kills()
        self._process = _start_engine(environment, python)
        self.pid = self._process.pid
        if cores:
            # It has no threads yet, and they will take this over. A dead one is reported later.
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(self.pid).cpu_affinity([*cores])
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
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

    def _send(self, line: bytes) -> None:
        assert self._process.stdin
        # A dead engine is reported when its events end.
        with contextlib.suppress(OSError):
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _next_event(self) -> Event | None:
        try:
            event = self._events.get(timeout=_POLL_S)
        except queue.Empty:
            return None
        if event is None:
            self._events.put(None)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._readers[1].join(0.25)
            if self._unproven:
                said = f" It said: {self.log.splitlines()[-1]}" if self.log else ""
                raise BadInputError(f"{self._unproven} is no Python that ovdiag can use.{said}")
            out_of_memory = oom_kills() > self._oom_kills
            message, failure = explain_exit(self._process.returncode, out_of_memory, self.log)
            raise MeasureError(message, failure=failure)
        self.pid, self._unproven = event.pid if isinstance(event, Beat) else self.pid, None
        return event

    def _read_events(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if event := read_event(line):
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


def open_link(
    settings: Settings, cancel: threading.Event, environment: Mapping[str, str] | None = None
) -> Link:
    """Starts an engine. Every engine starts here, so tests can put a scripted one in its place."""
    if not settings.in_process:
        own = {**settings.variables, **(environment or {})}
        return ChildLink(cancel, own, settings.python, _first_cores(settings.cores))
    if settings.python:
        raise BadInputError("Another Python needs a process of its own: leave out --in-process.")
    if settings.cores or settings.variables:
        raise BadInputError(
            "--cores and --env need a process of their own: leave out --in-process."
        )
    return InProcessLink(cancel)


def _first_cores(count: int | None) -> list[int]:
    if count is None:
        return []
    allowed = psutil.Process().cpu_affinity() or []
    if count > len(allowed):
        raise BadInputError(f"cores: ovdiag itself may use only {len(allowed)}.")
    return allowed[:count]


def _start_engine(environment: Mapping[str, str], python: str | None) -> subprocess.Popen[bytes]:
    command = interpreter.command(python)
    variables = {**os.environ, **_ENVIRONMENT, **interpreter.loans(python), **environment}
    try:
        return subprocess.Popen(
            [*command, "-X", "utf8", str(_ENGINE_SCRIPT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: value for name, value in variables.items() if environment.get(name) != ""},
            # Apart from the terminal's group, so that Ctrl+C reaches only us. A new session would
            # also get a scheduler share of its own, unlike the customer's program.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=_CREATE_NO_WINDOW if sys.platform == "win32" else 0,
        )
    except OSError as error:
        if python:
            raise BadInputError(f"{python} cannot be started: {error.strerror}.") from error
        raise MeasureError(
            f"The inference process could not be started: {error.strerror}. "
            "If this box forbids child processes, use --in-process."
        ) from error
