"""`ovdiag watch`."""

import argparse
import threading

from ovdiag.cli.arguments import add_fail_on, checked
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.errors import BadInputError
from ovdiag.features.program.process_words import listing_caption, program_name, runtime_caption
from ovdiag.features.program.watch_job import DEFAULT_WATCH_S, WatchJob
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_count, parse_seconds
from ovdiag.system import programs

HELP = "watch a running program: does it leak, and does it use the GPU?"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pid",
        nargs="?",
        type=checked(parse_count),
        metavar="PID",
        help="the process; without it, those with OpenVINO loaded are listed",
    )
    parser.add_argument(
        "--seconds",
        type=checked(parse_seconds),
        default=DEFAULT_WATCH_S,
        metavar="S",
        help=f"time to watch (default {DEFAULT_WATCH_S:g})",
    )
    add_fail_on(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    if arguments.pid is None:
        found, unreadable = programs.with_openvino()
        lines = [f"  {program_name(each)}: {runtime_caption(each)}" for each in found]
        caption = listing_caption(len(found), unreadable)
        raise BadInputError("\n".join([f"Give a process's number. {caption}", *lines]))
    return Outputs(arguments, is_beside_program=True).record(
        WatchJob(arguments.pid, arguments.seconds), cancel
    )
