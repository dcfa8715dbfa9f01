"""Starts a program with the probe preloaded, and ends it."""

import errno
import itertools
import os
import platform
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import psutil

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.trace import ASKED
from ovdiag.runner.trace.ending import Ending, Stops
from ovdiag.runner.trace.orders import Orders
from ovdiag.runner.trace.terminal import Terminal
from ovdiag.settings.parsing import parse_path
from ovdiag.system import programs
from ovdiag.system.folders import resource

_RING = "OVDIAG_TRACE_RING"
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# A daemon that is forking just now may be missed, so it is looked for more than once.
_LOOKS, _BETWEEN_LOOKS_S = 3, 0.03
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
    # Its errors go with its output, though it keeps the terminal.
    joins_errors: bool = False

    @property
    def program(self) -> list[str]:
        """Its words without the variables in front, as in `FOO=1 python app.py`."""
        return list(itertools.dropwhile(_ASSIGNMENT.match, self.words))

    @property
    def variables(self) -> dict[str, str]:
        return dict(
            word.split("=", 1) for word in itertools.takewhile(_ASSIGNMENT.match, self.words)
        )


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
    if not command.program:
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


def probe_environment(
    hooks: Path, ring: Path, orders: Orders | None = None, own: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Returns the program's `own` environment with the probe added."""
    orders = orders or Orders()
    own = {**own, **orders.variables}

    def added(name: str, value: object) -> dict[str, str]:
        return {name: ":".join(filter(None, [own.get(name), str(value)]))}

    return {
        **own,
        **added("LD_PRELOAD", hooks),
        # A program built with the address sanitizer would refuse a library that comes before it.
        **added("ASAN_OPTIONS", "verify_asan_link_order=0"),
        _RING: str(ring),
        **orders.environment(),
    }


class Launched:
    def __init__(self, command: Command, environment: Mapping[str, str]) -> None:
        self._ring, self._family = environment[_RING], set[psutil.Process]()
        self.stopped: str | None = None
        self._terminal = None if command.is_detached else Terminal()
        try:
            self._child: subprocess.Popen[bytes] = _start(command, environment)
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise BadInputError(
                f"{Path(command.program[0]).name} cannot be started: {why}."
            ) from error
        self.process = psutil.Process(self._child.pid)
        self._begun = self.process.create_time()
        # When the process that was started ended.
        self.ended_ns: int | None = None
        threading.Thread(target=self._await_end, daemon=True).start()

    def _await_end(self) -> None:
        # Its status is left for `exit_status`, which may also have taken it already.
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOWAIT)
        self.ended_ns = time.monotonic_ns()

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
        """Returns those that are still running, also in the background."""
        for look in range(_LOOKS):
            known = {
                each for root in {self.process, *self._family} for each in programs.family_of(root)
            }
            self._family = {each for each in known if _is_alive(each)}
            if not self._family:
                time.sleep(_BETWEEN_LOOKS_S * bool(look))
                self.find_strays()
            if self._family:
                break
        return list(self._family)

    def find_strays(self) -> None:
        """Finds the parts whose parent has gone, by the probe's mark in their environment."""
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_new = process.create_time() >= self._begun and process not in self._family
                if is_new and process.environ().get(_RING) == self._ring and _is_alive(process):
                    self._family.add(process)

    def send(self, number: int) -> None:
        self._child.send_signal(number)

    def stop(self, stops: Stops, on_wait: Callable[[], None]) -> None:
        """Ends what still runs. `on_wait` is called if that takes a while."""
        self.find_strays()
        if self.family():
            self.stopped = ASKED
            self.stopped = Ending(self.family, stops).end(on_wait)
        elif stops.has_had_ctrl_c:
            self.stopped = ASKED
        if self._terminal:
            self._terminal.restore()


def _start(command: Command, environment: Mapping[str, str]) -> Any:
    start: Callable[[list[str]], Any] = partial(
        subprocess.Popen,
        cwd=command.folder,
        env=environment,
        stdin=subprocess.DEVNULL if command.is_detached else None,
        stdout=command.output,
        stderr=subprocess.STDOUT if command.is_detached or command.joins_errors else None,
        start_new_session=command.is_detached,
        # Descriptors that ovdiag was given are meant for the program.
        close_fds=command.is_detached,
    )
    name, *arguments = command.program
    try:
        return start([name, *arguments])
    except OSError as error:
        found = name if "/" in name else shutil.which(name, path=environment.get("PATH"))
        if (
            error.errno != errno.ENOEXEC
            or not found
            or not _is_text(Path(command.folder or "", found))
        ):
            raise
    # A shell runs a script that has no #! line by itself.
    return start(["/bin/sh", found, *arguments])


def _is_text(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"\0" not in stream.read(80)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        # A process whose first thread has ended shows as a zombie.
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() < 2
        return process.is_running() and not is_zombie
    return False
