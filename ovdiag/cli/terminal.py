"""Reports and progress in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ovdiag.records.report import Report
from ovdiag.wording.captions import machine_facts
from ovdiag.wording.figures import printable
from ovdiag.wording.run_summary import run_lines

_PIPED_WIDTH = 110
# Takes the stage, and detail that only a live terminal shows.
ShowProgress = Callable[[str, str], None]


def _console(stream: TextIO) -> Console:
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def show_report(report: Report, stream: TextIO) -> None:
    console = _console(stream)
    lines = [line for run in report.runs for line in run_lines(run)]
    _show_lines(console, [*lines, ("Machine", " · ".join(machine_facts(report.machine)))])


def _show_lines(console: Console, lines: list[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in lines:
        table.add_row(Text(label), Text(text))
    with console.capture() as captured:
        console.print(table)
    console.file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def show_error(message: str, detail: str | None = None) -> None:
    for line in [f"ovdiag: {message}", *(detail or "").splitlines()]:
        print(printable(line), file=sys.stderr)


@contextmanager
def progress() -> Iterator[ShowProgress]:
    """A status line on a terminal; in a pipe or a log, one line for each stage."""
    console = _console(sys.stderr)
    if console.is_terminal:
        with console.status("Starting", refresh_per_second=4) as status:
            yield lambda stage, detail: status.update(Text(printable(f"{stage} {detail}")))
        return
    shown = ""

    def show(stage: str, detail: str) -> None:
        nonlocal shown
        if stage != shown:
            print(printable(f"{stage}…"), file=sys.stderr, flush=True)
        shown = stage

    yield show
