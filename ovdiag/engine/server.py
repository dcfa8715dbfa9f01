"""The engine's end of the channel: one JSON object a line, commands in, events out."""

import ctypes
import os
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from ovdiag.engine.failures import explain
from ovdiag.engine.full_speed import refuse_power_throttling
from ovdiag.engine.progress import PROGRESS
from ovdiag.errors import BadInputError, OvdiagError
from ovdiag.records.protocol import Beat, Command, Done, Event, Failed, read_command, to_line

HEARTBEAT_S = 1.0
_OLDEST_OPENVINO = (2024, 6)
_PR_SET_PDEATHSIG = 1


class _Channel:
    """Takes over standard input and output, so that what drivers print lands in the log."""

    def __init__(self) -> None:
        self._commands: BinaryIO = os.fdopen(os.dup(0), "rb")
        self._events: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self.inbox: queue.SimpleQueue[tuple[Command[Any], int]] = queue.SimpleQueue()

    def send(self, event: Event) -> None:
        line = to_line(event)
        with self._lock:
            try:
                self._events.write(line)
                self._events.flush()
            except OSError:
                os._exit(0)

    def listen(self) -> None:
        for line in self._commands:
            try:
                self.inbox.put(read_command(line))
            except BadInputError as error:
                self.send(
                    Failed(f"The inference process cannot take a setting: {error}", bad_input=True)
                )
        # The parent is gone. Leave at once, even mid-compile.
        os._exit(0)

    def beat(self) -> None:
        while True:
            self.send(Beat(os.getpid(), PROGRESS.calls, time.process_time()))
            time.sleep(HEARTBEAT_S)


def serve() -> None:
    channel = _Channel()
    if sys.platform == "linux":
        _die_with_parent()
        _raise_oom_score()
    refuse_power_throttling()
    threading.Thread(target=channel.beat, daemon=True).start()
    try:
        # Imported late: a broken OpenVINO must be reported over the channel. On Windows, a thread
        # that is blocked on a pipe can stall the loading of a DLL, so listening starts after it.
        _refuse_old_openvino()
        from ovdiag.engine.commands import Commands
    except Exception as error:
        message = f"OpenVINO could not be loaded by {sys.executable}: {explain(error)}"
        channel.send(Failed(message))
        channel.listen()
    threading.Thread(target=channel.listen, daemon=True).start()
    commands = Commands(channel.send)
    while True:
        try:
            channel.send(Done(commands.execute(*channel.inbox.get())))
        except OvdiagError as error:
            bad_input = isinstance(error, BadInputError)
            channel.send(Failed(str(error), error.detail, error.failure, bad_input))


def _refuse_old_openvino() -> None:
    import openvino

    version = getattr(openvino, "__version__", "older than 2023.1").partition("-")[0]
    if version.startswith("older") or tuple(map(int, version.split(".")[:2])) < _OLDEST_OPENVINO:
        raise RuntimeError(f"it is {version}, and ovdiag needs 2024.6 or later")


def _die_with_parent() -> None:
    """Works even when this process is stopped, and so cannot see its channel close."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _raise_oom_score() -> None:
    """If RAM ends, the kernel should kill the engine and not the customer's programs."""
    # A sandbox may forbid it, which changes no measurement.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("800")
