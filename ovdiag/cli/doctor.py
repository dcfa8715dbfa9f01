"""`ovdiag doctor`."""

import argparse
import threading
from contextlib import nullcontext
from pathlib import Path

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_fail_on, checked
from ovdiag.cli.outputs import Outputs, add_outputs, check_writable
from ovdiag.errors import MeasureError
from ovdiag.experiments.doctor import examine_copy, examine_here
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path
from ovdiag.system.box import capture
from ovdiag.system.box.survey import machine_of
from ovdiag.system.box.tree import Tree
from ovdiag.system.folders import write_atomically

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
    outputs = Outputs(
        arguments, [str(path) for path in (arguments.root, arguments.capture) if path]
    )
    if arguments.capture:
        check_writable("capture", arguments.capture)
    with capture.opened(arguments.root) if arguments.root else nullcontext(Tree()) as tree:
        report = (
            examine_copy(tree)
            if arguments.root
            else examine_here(Settings(in_process=arguments.in_process), cancel, tree=tree)
        )
        try:
            if arguments.capture:
                _save_capture(tree, report, arguments.capture)
        finally:
            outputs.deliver(report)
    return report


def _save_capture(tree: Tree, report: Report, path: Path) -> None:
    assert report.box
    # A live box's facts come from elsewhere; reading them here puts their files in the capture.
    machine_of(tree)
    try:
        write_atomically(path, capture.pack(tree, report.box))
    except OSError as error:
        raise MeasureError(f"{path} could not be written: {error.strerror}.") from error
    terminal.show_remark(f"Saved {path}. Read it with: ovdiag doctor --root {path.name}")
