"""Starts a program with the probe preloaded, and ends it."""

import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.trace import ASKED, FORCED
from ovdiag.settings.parsing import parse_path
from ovdiag.system import programs
from ovdiag.system.folders import resource

_RING = "OVDIAG_TRACE_RING"
_GRACE_S = 5.0
LONGEST_STOP_S = 2 * _GRACE_S
_USE_WATCH = "Start the program yourself, and use ovdiag watch."


@dataclass(frozen=True)
class Command:
    """It may hold secrets, so it is never put in a report."""

    words: Sequence[str]
    folder: str | None = None
    # Where its output goes. None leaves it ours.
    output: IO[bytes] | int | None = None
    # Without our terminal: no input, and its errors go with its output.
    is_detached: bool = False


def typed_command(text: str, folder: str) -> Command:
    """Takes a line as it is typed in a terminal. Plain words need no shell."""
    line = text.strip().removeprefix("$ ")
    if not line:
        raise BadInputError("Type the command that starts your program, such as: python app.py")
    is_plain = re.fullmatch(r"[\w./ ,:+-]+", line)
    words = line.split() if is_plain else [shutil.which("bash") or "/bin/sh", "-c", line]
    return Command(words, parse_path(folder) if folder.strip() else None, is_detached=True)


def check(command: Command) -> None:
    if sys.platform != "linux":
        raise MeasureError(f"Tracing needs Linux. {_USE_WATCH}")
    if not command.words:
        raise BadInputError(
            "Give the program's command after --, as in: ovdiag trace -- python app.py"
        )
    if command.folder and not Path(command.folder).is_dir():
        raise BadInputError(f"There is no folder {command.folder}.")


def usable_probe(scratch: Path) -> Path:
    """A probe that the loader refuses would keep the program from starting, so it is tried."""
    folder = resource("probe") / platform.machine()
    if not (folder / "hooks.so").exists() or not (folder / "recorder.so").exists():
        note = folder / "missing.txt"
        why = note.read_text() if note.exists() else f"It was not built for {platform.machine()}."
        raise MeasureError(
            f"This ovdiag has no probe for tracing. {why} "
            "Install g++ and then ovdiag again, or use ovdiag watch."
        )
    if {" ", ":"} & set(str(folder)):
        # LD_PRELOAD has no way to quote these.
        folder = Path(shutil.copytree(folder, scratch / "probe"))
    both = f"{folder / 'hooks.so'} {folder / 'recorder.so'}"
    tried = subprocess.run(
        ["/bin/sh", "-c", ":"],
        env={**os.environ, "LD_PRELOAD": both},
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    if tried.returncode or tried.stderr:
        raise MeasureError(
            f"The probe does not load on this system, which may be too old. {_USE_WATCH}",
            tried.stderr.decode(errors="replace"),
        )
    return folder / "hooks.so"


def probe_environment(hooks: Path, ring: Path, copies: Path | None = None) -> dict[str, str]:
    def added(name: str, value: object) -> dict[str, str]:
        return {name: ":".join(filter(None, [os.environ.get(name), str(value)]))}

    return {
        **added("LD_PRELOAD", hooks),
        # A program built with the address sanitizer would refuse a library that comes before it.
        **added("ASAN_OPTIONS", "verify_asan_link_order=0"),
        _RING: str(ring),
        **({"OVDIAG_TRACE_COPIES": str(copies)} if copies else {}),
    }


class Launched:
    def __init__(self, command: Command, environment: Mapping[str, str]) -> None:
        self._ring, self._family = environment[_RING], set[psutil.Process]()
        self.stopped: str | None = None
        try:
            self._child = subprocess.Popen(
                command.words,
                cwd=command.folder,
                env={**os.environ, **environment},
                stdin=subprocess.DEVNULL if command.is_detached else None,
                stdout=command.output,
                stderr=subprocess.STDOUT if command.is_detached else None,
                start_new_session=command.is_detached,
                # Descriptors that ovdiag was given are meant for the program.
                close_fds=command.is_detached,
            )
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise BadInputError(
                f"{Path(command.words[0]).name} cannot be started: {why}."
            ) from error
        self.process = psutil.Process(self._child.pid)

    @property
    def exit_status(self) -> int | None:
        return self._child.poll()

    def part(self, pid: int) -> psutil.Process | None:
        """Returns the process if it belongs to the program. An event may name any number."""
        with suppress(psutil.Error, OSError, OverflowError):
            process = psutil.Process(pid)
            if process in self.family() or process.environ().get(_RING) == self._ring:
                self._family.add(process)
                return process
        return None

    def family(self) -> list[psutil.Process]:
        """Returns those that are still running. A child outlives its parent here."""
        known = {self.process, *self._family, *programs.family_of(self.process)}
        self._family = {each for each in known if _is_alive(each)}
        return list(self._family)

    def send(self, number: int) -> None:
        self._child.send_signal(number)

    def stop(self, has_been_asked: bool, hurry: threading.Event) -> None:
        """Asks it to end, and forces it only after a while."""
        if not (family := self.family()):
            return
        self.stopped = ASKED
        if not has_been_asked or not self._has_ended_within(_GRACE_S, hurry):
            _signal_each(self.family() if has_been_asked else family, signal.SIGTERM)
        if not self._has_ended_within(_GRACE_S, hurry):
            self.stopped = FORCED
            _signal_each(self.family(), signal.SIGKILL)
            self._has_ended_within(_GRACE_S, threading.Event())

    def _has_ended_within(self, seconds: float, hurry: threading.Event) -> bool:
        deadline = time.monotonic() + seconds
        while self.family():
            if time.monotonic() > deadline or hurry.wait(0.05):
                return False
        return True


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        # A process whose first thread has ended shows as a zombie.
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() < 2
        return process.is_running() and not is_zombie
    return False


def _signal_each(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.send_signal(number)
