"""`ovdiag watch`."""

import argparse
import threading

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_fail_on, checked
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.errors import BadInputError, MeasureError
from ovdiag.experiments.watch import DEFAULT_WATCH_S, watch_report
from ovdiag.records.report import Report
from ovdiag.runner.catalog import describe_machine
from ovdiag.runner.watcher import Watcher
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_count, parse_positive
from ovdiag.system import programs
from ovdiag.system.facts import host_facts
from ovdiag.wording import figures
from ovdiag.wording.program import listing_caption, program_name, runtime_caption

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
        type=checked(parse_positive),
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
    outputs, watcher = Outputs(arguments, []), Watcher(arguments.pid)
    try:
        machine = describe_machine(Settings(), cancel)
    except MeasureError:
        # The program has an OpenVINO of its own.
        machine = host_facts()

    def report() -> Report:
        return watch_report(watcher.snapshot(), machine)

    with outputs.recording(report) as autosave, terminal.progress() as show:

        def on_sample() -> None:
            run = watcher.snapshot()
            so_far = f"{figures.elapsed(run.duration_s)} · {figures.size(run.summary.rss_bytes)}"
            show("Watching", so_far)
            autosave.offer(report)

        watcher.run(arguments.seconds, cancel, on_sample)
    if not watcher.snapshot().samples:
        raise MeasureError(f"Process {arguments.pid} ended before anything was measured.")
    return report()
