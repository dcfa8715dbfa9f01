"""`ovdiag trace`."""

import argparse
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_fail_on, checked
from ovdiag.cli.outputs import Outputs, add_outputs, check_writable
from ovdiag.errors import BadInputError
from ovdiag.export.timeline_format import MOST_EVENTS, timeline_file
from ovdiag.jobs.trace import TraceJob
from ovdiag.records.report import Report
from ovdiag.runner.input_files import same_file
from ovdiag.runner.trace.launch import Command, check
from ovdiag.settings.parsing import parse_path, parse_seconds

HELP = "start a program and see inside it: where does its time go, and why?"
# One Ctrl+C can arrive twice: from the terminal, and passed on by a launcher.
_SAME_SIGNAL_S = 1.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "ovdiag trace [options] -- COMMAND…"
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program, with its arguments")
    parser.add_argument(
        "--seconds",
        type=checked(parse_seconds),
        metavar="S",
        help="end the program after this time (default: at its own end, or at Ctrl+C)",
    )
    parser.add_argument(
        "--diagnose", action="store_true", help="then diagnose its busiest model, with its settings"
    )
    parser.add_argument(
        "--timeline",
        type=checked(parse_path),
        metavar="FILE",
        help="write every call, for Perfetto",
    )
    add_fail_on(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    words = arguments.command[arguments.command[:1] == ["--"] :]
    check(Command(words))
    named_files = [word for word in words if os.path.isfile(word)]  # noqa: PTH113
    outputs = Outputs(arguments, other_inputs=named_files)
    command = Command(words, output=sys.stderr.fileno() if outputs.uses_stdout else None)
    path = Path(arguments.timeline) if arguments.timeline else None
    if path and same_file(path, map(Path, [*named_files, *outputs.targets.values()])):
        raise BadInputError(f"--timeline {path.name} would overwrite another file of this command.")
    if path:
        check_writable("timeline", path)
    with timeline_file(path, arguments.hide_names) as timeline:
        job = TraceJob(
            command,
            arguments.seconds,
            arguments.diagnose,
            on_events=timeline.add if timeline else None,
        )
        _pass_signals_on(job, cancel)
        # The program writes to the same terminal, so no line may be drawn over.
        report = outputs.record(job, cancel, redraws=False)
    if timeline and timeline.left_out:
        terminal.show_remark(f"The timeline holds only the first {MOST_EVENTS:,} events.")
    return report


def _pass_signals_on(job: TraceJob, cancel: threading.Event) -> None:
    """The first signal to end stops the trace, and the result stands. The next one cancels."""
    first_at = -_SAME_SIGNAL_S

    def end(number: int, frame: object) -> None:
        nonlocal first_at
        if job.is_tracing:
            if not (number == signal.SIGINT and _has_the_terminal()):
                job.send(number)
            job.stop(was_signalled=True)
            first_at = time.monotonic()
        elif time.monotonic() - first_at > _SAME_SIGNAL_S:
            job.hurry.set()
            cancel.set()

    def pass_on(number: int, frame: object) -> None:
        if not (number == signal.SIGQUIT and _has_the_terminal()):
            job.send(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"):
        number = getattr(signal, name)
        # One that is ignored, as under nohup, must stay so for the program too.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end if name in ("SIGINT", "SIGTERM") else pass_on)


def _has_the_terminal() -> bool:
    """Then the program got the signal from the keyboard too."""
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as keyboard:
        return os.tcgetpgrp(keyboard.fileno()) == os.getpgrp()
    return False
