"""Reports and progress in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ovdiag.measuring.job import Progress
from ovdiag.records.finding import (
    FAILED,
    NO_ACTION,
    NOTE,
    OK,
    PROBLEM,
    SKIPPED,
    UNCLEAR,
    WARNING,
    Finding,
)
from ovdiag.records.report import Report
from ovdiag.views import blocks
from ovdiag.views.captions import report_facts
from ovdiag.views.checks import folded, needs_attention, shown_in_full
from ovdiag.views.figures import printable
from ovdiag.views.inventory import device_properties
from ovdiag.views.sections import sections

_PIPED_WIDTH = 100
_LINE_EVERY_S = 5.0
_STYLES = {
    PROBLEM: "red",
    WARNING: "yellow",
    NOTE: "blue",
    OK: "green",
    SKIPPED: "dim",
    FAILED: "red",
    UNCLEAR: "yellow",
}


def _console(stream: TextIO) -> Console:
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def show_report(report: Report, stream: TextIO, verbose: bool = False) -> None:
    console, parts = _console(stream), sections(report)
    if verbose:
        console.print("\n".join(map(printable, device_properties(report))), end="\n\n")
    console.print(Text(printable(parts[0].headline), "bold"))
    for block in (block for section in parts for block in section.blocks):
        match block:
            case blocks.Text(text) if text and (verbose or not block.is_detail):
                console.print(Text(printable(text), "bold" if block.is_strong else ""))
            case blocks.Table(rows, head):
                _show_table(console, rows, head)
            case blocks.Code():
                _show_code(block, stream, verbose)
            case blocks.Findings(findings):
                _show_findings(console, findings, verbose)
    if not report.is_about_box and not report.is_side_by_side:
        _show_table(console, [("Machine    ", " · ".join(report_facts(report)))])


def _show_code(code: blocks.Code, stream: TextIO, verbose: bool) -> None:
    is_whole = verbose or not code.is_detail
    if text := code.text if is_whole else code.short:
        lead = [] if is_whole else ["The key lines (--verbose prints a whole program):"]
        lines = (f"    {printable(line)}".rstrip() for line in text.splitlines())
        print("", *lead, *lines, sep="\n", file=stream)


def _show_findings(console: Console, findings: Sequence[Finding], verbose: bool) -> None:
    rows: list[tuple[str | Text, str | Text]] = []
    for finding in findings if verbose else shown_in_full(findings):
        word = finding.reason if finding.reason in (FAILED, UNCLEAR) else finding.status
        mark = Text(printable(f"{word:8}{finding.id}"), _STYLES.get(word or "", ""))
        lines = [finding.evidence, finding.detail if verbose else ""]
        if finding.action != NO_ACTION:
            lines += [
                f"→ {finding.action}",
                *(f"  {line}" for line in (*finding.commands, *finding.example.splitlines())),
            ]
        rows.append((mark, Text(printable(finding.title), "bold")))
        rows += [*(("", line) for line in lines if line), ("", "")]
    if groups := [] if verbose else folded(findings):
        rows += [(Text(group[0].status, _STYLES[group[0].status]), line) for line, group in groups]
        rows.append(("", "Add --verbose for every check, with its intervals and method."))
    _show_table(console, rows)


def show_remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _show_table(
    console: Console, rows: Sequence[Sequence[str | Text]], head: Sequence[str] = ()
) -> None:
    if not rows:
        return
    table = Table(box=None, pad_edge=False, show_header=bool(head))
    for index, name in enumerate(head or ("", "")):
        is_label = not head and index == 0
        table.add_column(
            Text(printable(name)),
            style="bold" if is_label else "",
            no_wrap=is_label,
            overflow="fold",
        )
    for cells in rows:
        table.add_row(*(printable(cell) if isinstance(cell, str) else cell for cell in cells))
    with console.capture() as captured:
        console.print("", table)
    console.file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def show_error(message: str, detail: str | None = None) -> None:
    for line in f"ovdiag: {message}\n{detail or ''}".splitlines():
        show_remark(line)


@contextmanager
def progress(
    report: Callable[[], Report], redraws: bool = True
) -> Iterator[Callable[[Progress], None]]:
    """Shows a status line, or in a log a line for each stage. Faults are told as they are found."""
    console, stage = _console(sys.stderr), ""
    told: set[tuple[str, str | None]] = set()
    status = (
        console.status("Starting", refresh_per_second=4)
        if console.is_terminal and redraws
        else None
    )
    shown_at = 0.0

    def show(progress: Progress) -> None:
        nonlocal stage, shown_at
        for finding in report().findings if progress.is_result else ():
            key = (finding.id, finding.device)
            if needs_attention(finding) and key not in told:
                told.add(key)
                show_remark(f"  {finding.reason or finding.status}: {finding.title}")
        if progress.stage and status:
            status.update(Text(printable(f"{progress.stage} {progress.detail}")))
        elif progress.stage not in ("", stage):
            show_remark(f"{progress.stage}…")
            shown_at = time.monotonic()
        elif (
            console.is_terminal and progress.detail and time.monotonic() - shown_at > _LINE_EVERY_S
        ):
            show_remark(f"{progress.stage} {progress.detail}")
            shown_at = time.monotonic()
        stage = progress.stage or stage

    with status or nullcontext():
        yield show
