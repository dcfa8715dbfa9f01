"""`ovdiag run`."""

import argparse
import threading

from ovdiag.cli.arguments import add_model, add_settings, checked, settings_from
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.features.run.job import DEFAULT_RUN_S, RunJob
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_count, parse_seconds

HELP = "run a model and report its fps, latency and memory"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--seconds",
        type=checked(parse_seconds),
        metavar="S",
        help=f"time to measure, after warm-up (default {DEFAULT_RUN_S:g})",
    )
    length.add_argument(
        "--iterations", type=checked(parse_count), metavar="N", help="calls to measure instead"
    )
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings, seconds, iterations = (
        settings_from(arguments),
        arguments.seconds,
        arguments.iterations,
    )
    if (pasted := arguments.pasted) and not (seconds or iterations):
        seconds = pasted.seconds and parse_seconds(pasted.seconds)
        iterations = pasted.iterations and parse_count(pasted.iterations)
    outputs = Outputs(arguments, [settings], streams_calls=True)
    job = RunJob(settings, None if iterations else seconds or DEFAULT_RUN_S, iterations)
    with outputs.calls() as job.rows_for:
        return outputs.record(job, cancel)
