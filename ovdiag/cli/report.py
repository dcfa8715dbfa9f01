"""`ovdiag report`."""

import argparse
import signal
from pathlib import Path

from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.records.report import side_by_side
from ovdiag.settings.parsing import parse_path
from ovdiag.storage.reading import load_report

HELP = "show a saved report or picture, convert it, or set several side by side"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a JSON or PNG that ovdiag saved")
    add_outputs(parser)


def execute(arguments: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    paths = [parse_path(file) for file in arguments.files]
    outputs = Outputs(arguments, paths)
    reports = [(Path(path).name, load_report(path)) for path in paths]
    report = side_by_side(reports) if len(reports) > 1 else reports[0][1]
    outputs.deliver(report)
