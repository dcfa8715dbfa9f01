"""`ovdiag` with no command: the window. It must never fail to open without saying why."""

import argparse
import os
import traceback
from pathlib import Path
from typing import NoReturn

from ovdiag.cli import terminal
from ovdiag.cli.arguments import add_settings
from ovdiag.errors import MeasureError
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import parse_path
from ovdiag.settings.sources import VIDEO_SUFFIXES
from ovdiag.storage.reading import REPORT_SUFFIXES
from ovdiag.system import launcher
from ovdiag.system.alarm import has_display, raise_alarm
from ovdiag.system.qt_libraries import explain_missing

_NO_DISPLAY = "there is no display (DISPLAY and WAYLAND_DISPLAY are not set). Over SSH, use ssh -X"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="a model or a saved report to open")
    parser.add_argument("--start", action="store_true", help="start running at once")
    parser.add_argument(
        "--install-launcher", action="store_true", help="add ovdiag to your applications menu"
    )
    add_settings(parser)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.install_launcher:
        print(f"Wrote {launcher.install()}")
        return 0
    is_report = (arguments.file or "").lower().endswith(REPORT_SUFFIXES)
    reports = [Path(parse_path(arguments.file))] if is_report else []
    key = "source" if (arguments.file or "").lower().endswith(VIDEO_SUFFIXES) else "model"
    options = [
        *arguments.options,
        *([(key, arguments.file)] if arguments.file and not is_report else []),
    ]
    apply_options(Settings(), options)
    if not has_display() and not os.environ.get("QT_QPA_PLATFORM"):
        raise MeasureError(_cannot_open(_NO_DISPLAY))
    try:
        # Imported late: the commands work where Qt is not installed.
        from ovdiag.gui.app import run_window

        return run_window(options, reports, arguments.start, _on_qt_giving_up)
    except ImportError as error:
        reason = explain_missing() or str(error)
        raise MeasureError(_cannot_open(reason, traceback.format_exc())) from error
    except Exception as error:
        reason = f"ovdiag met an error of its own, {error!r}"
        raise MeasureError(_cannot_open(reason, traceback.format_exc())) from error


def _cannot_open(reason: str, detail: str | None = None) -> str:
    advice = "The commands work without a window; see ovdiag --help."
    return raise_alarm(f"The window cannot open: {reason}\n{advice}", detail)


def _on_qt_giving_up(qt_messages: str) -> NoReturn:
    """Tells why and exits. Qt would abort the process if this returned."""
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    refused = "could not connect to display" in qt_messages
    reason = (
        f"the display {display} does not answer, or refuses this user" if refused else qt_messages
    )
    terminal.show_error(_cannot_open(explain_missing() or reason, qt_messages))
    os._exit(1)
