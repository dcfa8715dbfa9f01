"""`ovdiag trace`."""

import argparse
import os
import signal
import sys
import threading

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_fail_on, checked
from ovdiag.cli.diagnose import add_scope
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.errors import BadInputError
from ovdiag.features.program.job import TraceJob
from ovdiag.features.program.traced_model import Scope
from ovdiag.records.report import Report
from ovdiag.runner.trace.launch import Command, check
from ovdiag.runner.trace.terminal import is_in_foreground
from ovdiag.settings.parsing import parse_seconds
from ovdiag.storage.timeline_format import MOST_EVENTS, timeline_file

HELP = "start a program and see inside it: where does its time go, and why?"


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
    add_scope(parser)
    parser.add_argument(
        "--timeline",
        metavar="FILE",
        help="write every call, for Perfetto",
    )
    add_fail_on(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    words = arguments.command[arguments.command[:1] == ["--"] :]
    check(Command(words))
    if not arguments.diagnose and (arguments.only or arguments.budget):
        raise BadInputError("--only and --budget are for the diagnosis. Add --diagnose.")
    named_files = [word for word in words if os.path.isfile(word)]  # noqa: PTH113
    outputs = Outputs(arguments, other_inputs=named_files, is_beside_program=True)
    command = Command(words, output=sys.stderr.fileno() if outputs.uses_stdout else None)
    with timeline_file(outputs.timeline, arguments.hide_names) as timeline:
        job = TraceJob(
            command,
            arguments.seconds,
            Scope(arguments.only, arguments.budget) if arguments.diagnose else None,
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

    def end(number: int, frame: object) -> None:
        job.stops.press(number)
        if job.stops.forced.is_set() or not job.has_begun:
            cancel.set()

    def pass_on(number: int, frame: object) -> None:
        if not (number == signal.SIGQUIT and is_in_foreground()):
            job.send(number)

    # A handler here also undoes an "ignore", which the program would otherwise inherit.
    signal.signal(signal.SIGINT, end)
    signal.signal(signal.SIGTERM, end)
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2):
        # One that is ignored, as under nohup, must stay so for the program too.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
