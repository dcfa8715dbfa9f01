"""`ovdiag doctor`."""

import argparse
import threading
from pathlib import Path

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_fail_on, checked
from ovdiag.cli.outputs import Outputs, add_outputs, check_writable
from ovdiag.features.doctor.job import DoctorJob
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path

HELP = "say why the GPU is missing or held back; needs no model or root"


def configure(parser: argparse.ArgumentParser) -> None:
    path = checked(lambda text: Path(parse_path(text)))
    parser.add_argument(
        "--root", type=path, metavar="DIR", help="read a copy of another box's files, or a capture"
    )
    parser.add_argument(
        "--capture", type=path, metavar="FILE", help="save the files that were read, as a .tar.gz"
    )
    parser.add_argument("--in-process", action="store_true", help="start no child process")
    add_fail_on(parser)
    add_outputs(parser)


def execute(arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    root, capture_to = arguments.root, arguments.capture
    outputs = Outputs(arguments, other_inputs=filter(None, (root, capture_to)))
    if capture_to:
        check_writable("capture", capture_to)
    report = outputs.record(
        DoctorJob(Settings(in_process=arguments.in_process), root, capture_to), cancel
    )
    if capture_to:
        terminal.show_remark(
            f"Saved {capture_to}. Read it with: ovdiag doctor --root {capture_to.name}"
        )
    return report
