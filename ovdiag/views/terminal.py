"""The terminal's drawer."""

from collections.abc import Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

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
from ovdiag.views import view
from ovdiag.views.captions import report_facts
from ovdiag.views.checks import folded, shown_in_full
from ovdiag.views.figures import printable
from ovdiag.views.inventory import device_properties

_PIPED_WIDTH = 100
_STYLES = {
    PROBLEM: "red",
    WARNING: "yellow",
    NOTE: "blue",
    OK: "green",
    SKIPPED: "dim",
    FAILED: "red",
    UNCLEAR: "yellow",
}


def console_for(stream: TextIO) -> Console:
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def draw(report: Report, views: Sequence[view.View], stream: TextIO, verbose: bool) -> None:
    console = console_for(stream)
    if verbose:
        console.print("\n".join(map(printable, device_properties(report))), end="\n\n")
    console.print(Text(printable(views[0].headline), "bold"))
    for block in view.written(views):
        match block:
            case view.Text(text) if text and (verbose or not block.is_detail):
                console.print(Text(printable(text), "bold" if block.is_strong else ""))
            case view.Table(rows, head) if verbose or not block.is_detail:
                _show_table(console, rows, head)
            case view.Code():
                _show_code(block, stream, verbose)
            case view.Findings(findings):
                _show_findings(console, findings, verbose)
    if not report.is_about_box and not report.is_side_by_side:
        _show_table(console, [("Machine    ", " · ".join(report_facts(report)))])


def _show_code(code: view.Code, stream: TextIO, verbose: bool) -> None:
    if lines := code.text.splitlines() if verbose else code.key_lines:
        lead = [] if verbose else ["The key lines (--verbose prints a whole program):"]
        print("", *lead, *(f"    {printable(x)}".rstrip() for x in lines), sep="\n", file=stream)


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
            no_wrap=is_label or (index == 0 and len(head or ()) > 6),
            overflow="fold",
        )
    for cells in rows:
        table.add_row(*(printable(cell) if isinstance(cell, str) else cell for cell in cells))
    with console.capture() as captured:
        console.print("", table)
    console.file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())
