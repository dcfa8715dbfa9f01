"""`ovdiag` with no command: the window."""

import argparse

from ovdiag.cli.arguments import add_settings
from ovdiag.records.errors import MeasureError
from ovdiag.records.options import apply_options
from ovdiag.records.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="a model to open")
    parser.add_argument("--start", action="store_true", help="start running at once")
    add_settings(parser)


def execute(arguments: argparse.Namespace) -> int:
    options = [*([("model", arguments.file)] if arguments.file else []), *arguments.options]
    apply_options(Settings(), options)
    try:
        # Imported late: the commands work where Qt is not installed.
        from ovdiag.gui.app import run_window
    except ImportError as error:
        raise MeasureError(
            f"The window cannot open: {error}. The commands work without it; see ovdiag --help."
        ) from error
    return run_window(options, arguments.start)
