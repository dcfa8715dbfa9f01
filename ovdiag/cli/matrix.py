"""`ovdiag matrix`."""

import argparse
import threading
from dataclasses import replace

from ovdiag.cli.arguments import add_settings, checked
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.features.matrix.job import DEFAULT_ITERATIONS, DEFAULT_ROUNDS, MatrixJob
from ovdiag.records.report import Report
from ovdiag.runner.model_files import expand_folders
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import parse_count, parse_devices, parse_model

HELP = "time many models on many devices"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="models, or folders of them")
    parser.add_argument(
        "--devices", type=checked(parse_devices), metavar="CPU,GPU", help="default: every device"
    )
    for flag, default, text in (
        ("--rounds", DEFAULT_ROUNDS, "times to reload each model"),
        ("--iterations", DEFAULT_ITERATIONS, "calls to time in each round"),
    ):
        parser.add_argument(
            flag,
            type=checked(parse_count),
            default=default,
            metavar="N",
            help=f"{text} (default {default})",
        )
    add_settings(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    settings = apply_options(Settings(), arguments.options)
    models = expand_folders([parse_model(text) for text in arguments.models])
    outputs = Outputs(arguments, [replace(settings, model=m) for m in models], streams_calls=True)
    job = MatrixJob(
        settings, models, arguments.devices or (), arguments.rounds, arguments.iterations
    )
    with outputs.calls() as job.rows_for:
        return outputs.record(job, cancel)
