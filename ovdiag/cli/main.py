"""The entry point: picks the command, and turns its outcome into an exit status."""

import argparse
import difflib
import errno
import io
import math
import os
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from ovdiag.cli import report, terminal, tracing, window
from ovdiag.cli.arguments import add_fail_on, add_request, request_from
from ovdiag.cli.outputs import Outputs, add_outputs
from ovdiag.errors import BadInputError, CancelledError, MeasureError, OvdiagError
from ovdiag.features import FEATURES
from ovdiag.features.feature import Feature
from ovdiag.features.program.trace_job import TraceJob
from ovdiag.records.finding import FAILED, NO_TIME, NOT_APPLICABLE, STATUSES
from ovdiag.records.report import Report
from ovdiag.version import __version__
from ovdiag.views.checks import check_names

MEASURED, COULD_NOT_MEASURE, BAD_INPUT, FOUND, INTERRUPTED = 0, 1, 2, 3, 130


# One Ctrl+C can arrive twice: from the terminal, and passed on by a launcher.
_SAME_SIGNAL_S = 1.0
_OF_A_STREAM = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EBADF, errno.EFBIG)


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    _replace_closed_streams()
    _tolerate_any_console_encoding()
    try:
        if words and words[0] in _commands():
            status = _run_command(words[0], words[1:])
            sys.stdout.flush()
            return status
        _refuse_mistyped_command(words)
        return window.execute(_window_parser().parse_args(words))
    except OvdiagError as error:
        terminal.show_error(str(error), error.detail if "--verbose" in words else None)
        return BAD_INPUT if isinstance(error, BadInputError) else COULD_NOT_MEASURE
    except (CancelledError, KeyboardInterrupt):
        terminal.show_error("interrupted.")
        return INTERRUPTED
    except OSError as error:
        if error.errno not in _OF_A_STREAM or error.filename:
            raise
        # Without this, Python complains when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader that has had enough needs no message.
        if error.errno != errno.EPIPE:
            with suppress(OSError):
                terminal.show_error(f"the output could not be written: {error.strerror}.")
        return COULD_NOT_MEASURE


def _commands() -> dict[str, str]:
    """Returns the help of each command, by its name."""
    return {feature.name: feature.help for feature in FEATURES} | {"report": report.HELP}


def _run_command(name: str, words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        f"ovdiag {name}", description=_commands()[name], allow_abbrev=False
    )
    feature = next((each for each in FEATURES if each.name == name), None)
    if feature is None:
        report.configure(parser)
        report.execute(parser.parse_args(words))
        return MEASURED
    add_request(parser, feature.request)
    if feature.has_findings:
        add_fail_on(parser)
    add_outputs(parser)
    arguments = parser.parse_args(words)
    result = _measure(feature, arguments, _cancel_on_signals())
    return _status(result, arguments.fail_on) if feature.has_findings else MEASURED


def _measure(feature: Feature, arguments: argparse.Namespace, cancel: threading.Event) -> Report:
    request = request_from(arguments, feature.request)
    with closing(request.job()) as job:
        outputs = Outputs(
            arguments, request.files(), feature.streams_calls, feature.is_beside_program
        )
        if isinstance(job, TraceJob):
            result = tracing.record(job, outputs, cancel)
        else:
            with outputs.calls() as job.rows_for:
                result = outputs.record(job, cancel)
    if remark := request.remark(result):
        terminal.show_remark(remark)
    return result


def _status(result: Report, fail_on: str | None) -> int:
    """Returns the exit status. An unclear check counts as finished, and a failed one does not."""
    applicable = [f for f in result.findings if f.reason != NOT_APPLICABLE]
    if applicable and all(finding.reason in (FAILED, NO_TIME) for finding in applicable):
        raise MeasureError("no check finished.")
    if fail_on is None:
        return MEASURED
    trace = result.trace
    if trace and not trace.is_attached and (trace.has_failed or not trace.main_model):
        raise MeasureError(
            "--fail-on cannot be judged, since the program failed or hardly inferred."
        )
    if failed := [finding for finding in applicable if finding.open_reason == FAILED]:
        raise MeasureError(f"--fail-on cannot be judged, since {check_names(failed)} failed.")
    failing = STATUSES[: STATUSES.index(fail_on) + 1]
    return FOUND if any(finding.status in failing for finding in applicable) else MEASURED


def _window_parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:10}{text}" for name, text in _commands().items())
    parser = argparse.ArgumentParser(
        "ovdiag",
        usage="ovdiag [FILE] [settings] [--start]\n       ovdiag COMMAND …",
        description="Find out why OpenVINO inference is slow or eats memory. With no command, "
        f"open the window.\n\ncommands (each has its own --help):\n{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ovdiag {__version__}")
    window.configure(parser)
    return parser


def _refuse_mistyped_command(words: list[str]) -> None:
    if words and words[0].isalpha() and not Path(words[0]).exists():
        near = difflib.get_close_matches(words[0].lower(), _commands(), 1)
        hint = f"Did you mean {near[0]}?" if near else f"The commands are {', '.join(_commands())}."
        raise BadInputError(f"'{words[0]}' is neither a command nor a file. {hint}")


def _cancel_on_signals() -> threading.Event:
    """Returns an event that the first signal sets. A later signal ends ovdiag at once."""
    cancel, first_at = threading.Event(), math.inf

    def interrupt(number: int, frame: object) -> None:
        nonlocal first_at
        if time.monotonic() - first_at > _SAME_SIGNAL_S:
            os._exit(INTERRUPTED)
        first_at = min(first_at, time.monotonic())
        cancel.set()

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # Under nohup a hang-up is ignored, and must stay so.
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            signal.signal(number, interrupt)
    return cancel


def _replace_closed_streams() -> None:
    """Opens the null device for a closed stream, so that no file takes its number."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            stand_in = Path(os.devnull).open("r+", encoding="utf-8")  # noqa: SIM115  (for good)
            os.set_inheritable(stand_in.fileno(), True)
            setattr(sys, name, stand_in)


def _tolerate_any_console_encoding() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
