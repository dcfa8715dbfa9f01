"""The engine's end of the channel: one JSON object a line, commands in, events out."""

import ctypes
import json
import os
import queue
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

from ovdiag.engine.failures import explain
from ovdiag.records.codec import encode
from ovdiag.records.errors import BadInputError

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
        self.inbox: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def send(self, message: dict[str, Any]) -> None:
        line = json.dumps(message).encode() + b"\n"
        with self._lock:
            try:
                self._events.write(line)
                self._events.flush()
            except OSError:
                os._exit(0)

    def listen(self) -> None:
        for line in self._commands:
            self.inbox.put(json.loads(line))
        # The parent is gone. Leave at once, even mid-compile.
        os._exit(0)

    def beat(self) -> None:
        while True:
            self.send({"event": "beat", "pid": os.getpid()})
            time.sleep(HEARTBEAT_S)


def serve() -> None:
    channel = _Channel()
    _be_the_first_to_go()
    threading.Thread(target=channel.beat, daemon=True).start()
    try:
        # Imported late: a broken OpenVINO must be reported over the channel. On Windows, a thread
        # that is blocked on a pipe can stall the loading of a DLL, so listening starts after it.
        _refuse_old_openvino()
        from ovdiag.engine.commands import Commands
    except Exception as error:
        message = f"OpenVINO could not be loaded by {sys.executable}: {explain(error)}"
        channel.send({"event": "error", "message": message})
        channel.listen()
    threading.Thread(target=channel.listen, daemon=True).start()
    commands = Commands(channel.send)
    while True:
        command = channel.inbox.get()
        try:
            result = commands.execute(command["name"], command["arguments"])
            channel.send({"event": "result", "value": encode(result)})
        except Exception as error:
            channel.send(
                {
                    "event": "error",
                    "message": str(error),
                    "detail": getattr(error, "detail", None),
                    "bad_input": isinstance(error, BadInputError),
                }
            )


def _refuse_old_openvino() -> None:
    import openvino

    version = getattr(openvino, "__version__", "older than 2023.1").partition("-")[0]
    if version.startswith("older") or tuple(map(int, version.split(".")[:2])) < _OLDEST_OPENVINO:
        raise RuntimeError(f"it is {version}, and ovdiag needs 2024.6 or later")


def _be_the_first_to_go() -> None:
    """Die with the parent even when stopped, and before the customer's programs if RAM ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        try:
            Path("/proc/self/oom_score_adj").write_text("800")
        except OSError:
            return
