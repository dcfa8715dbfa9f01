"""Where a command's results go."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from ovdiag.cli import terminal
from ovdiag.export.csv_format import to_csv
from ovdiag.export.json_format import to_json
from ovdiag.records.errors import BadInputError, MeasureError
from ovdiag.records.options import parse_path
from ovdiag.records.report import Report
from ovdiag.system.folders import why_unwritable, write_atomically

STANDARD_OUTPUT = "-"
_FORMATS: dict[str, Callable[[Report], bytes]] = {
    "json": lambda report: to_json(report).encode(),
    "csv": lambda report: to_csv(report).encode(),
}
_HELP = {"json": "write the report", "csv": "write the times"}


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output (- is standard output)")
    for name, text in _HELP.items():
        group.add_argument(f"--{name}", metavar="FILE", help=text)
    group.add_argument("--verbose", action="store_true", help="show the runtime's full error text")


class Outputs:
    """Checked before measuring, so that a mistyped folder costs no run."""

    def __init__(self, arguments: argparse.Namespace, inputs: list[str]) -> None:
        given = {name: getattr(arguments, name) for name in _HELP}
        self.targets = {
            name: text if text == STANDARD_OUTPUT else parse_path(text)
            for name, text in given.items()
            if text is not None
        }
        taken = {Path(path).resolve(): "the input" for path in inputs}
        for name, target in self.targets.items():
            place = Path(target).resolve()
            if place in taken:
                raise BadInputError(f"--{name} {given[name]} would overwrite {taken[place]}.")
            taken[place] = f"--{name}"
            if target != STANDARD_OUTPUT:
                _check_writable(name, Path(target))
        self._uses_stdout = STANDARD_OUTPUT in self.targets.values()

    def deliver(self, report: Report) -> None:
        """Writes every file that it can, and the summary, before raising for any that failed."""
        failures = []
        for name, target in self.targets.items():
            try:
                _write(target, _FORMATS[name](report))
            except OSError as error:
                failures.append(f"{target} could not be written: {error.strerror}.")
        terminal.show_report(report, sys.stderr if self._uses_stdout else sys.stdout)
        if failures:
            raise MeasureError(" ".join(failures))


def _write(target: str, content: bytes) -> None:
    if target == STANDARD_OUTPUT:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    else:
        write_atomically(Path(target), content)


def _check_writable(name: str, path: Path) -> None:
    if path.is_dir():
        raise BadInputError(f"--{name}: {path} is a folder. Give a file's name.")
    if not path.parent.is_dir():
        raise BadInputError(f"--{name}: there is no folder {path.parent}.")
    is_pipe_or_device = path.exists() and not path.is_file()
    if not is_pipe_or_device and (reason := why_unwritable(path.parent)):
        raise BadInputError(f"--{name}: {path.parent} cannot be written: {reason}.")
