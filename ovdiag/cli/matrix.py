"""`ovdiag matrix`."""

import argparse
import threading

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_settings, checked
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.errors import MeasureError
from ovdiag.experiments.matrix import DEFAULT_ITERATIONS, DEFAULT_ROUNDS, Matrix
from ovdiag.records.report import Report
from ovdiag.runner.catalog import describe_machine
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
    outputs = Outputs(arguments, models, streams_calls=True)
    machine = describe_machine(settings, cancel)
    every_device = [settings.device] if settings.device else [d.name for d in machine.devices]
    matrix = Matrix(settings, models, arguments.devices or every_device, machine, cancel)
    with (
        outputs.recording(matrix.report) as autosave,
        outputs.calls() as rows_for,
        terminal.progress() as show,
    ):
        matrix.on_progress = lambda stage, done: show(stage, f"({done:.0%})")
        matrix.on_change = lambda: autosave.save(matrix.report())
        matrix.rows_for = rows_for
        matrix.run(arguments.rounds, arguments.iterations)
    if not any(cell.rounds for cell in matrix.report().matrix):
        raise MeasureError("No model ran on any device.")
    return matrix.report()
