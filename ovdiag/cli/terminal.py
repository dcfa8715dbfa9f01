"""Reports and progress in a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ovdiag.records.finding import NOTE, OK, PROBLEM, SKIPPED, WARNING, Diagnosis, Finding
from ovdiag.records.matrix import Cell
from ovdiag.records.report import Report
from ovdiag.wording import matrix
from ovdiag.wording.captions import named_runs, report_facts
from ovdiag.wording.comparisons import conclusion, particulars
from ovdiag.wording.figures import printable
from ovdiag.wording.headline import headline
from ovdiag.wording.inventory import box_verdict, device_properties, inventory
from ovdiag.wording.run_summary import run_lines
from ovdiag.wording.side_by_side import CAVEAT, SideBySide, side_by_side

_PIPED_WIDTH = 100
_MARKS = {OK: "ok", PROBLEM: "BROKEN", WARNING: "doubt"}
_STYLES = {PROBLEM: "red", WARNING: "yellow", NOTE: "blue", OK: "green", SKIPPED: "dim"}
# Takes the stage, and detail that only a live terminal shows.
ShowProgress = Callable[[str, str], None]


def _console(stream: TextIO) -> Console:
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def show_report(report: Report, stream: TextIO, verbose: bool = False) -> None:
    console = _console(stream)
    if verbose:
        console.print("\n".join(device_properties(report)), end="\n\n")
    if report.is_about_box:
        _show_box(console, report)
        return
    if report.is_side_by_side:
        _show_side_by_side(console, side_by_side(report))
        return
    if report.diagnosis:
        _show_diagnosis(console, report, report.diagnosis)
    elif report.findings:
        if report.watched:
            console.print(Text(headline(report), "bold"), end="\n\n")
        _show_findings(console, report.findings)
    for comparison in report.own_comparisons:
        console.print(Text(conclusion(comparison), "bold"))
        console.print(Text(particulars(comparison)), end="\n\n")
    if report.matrix:
        _show_matrix(console, report.matrix)
    runs = named_runs(report)
    for name, run in runs:
        _show_lines(console, [*[(name, "")] * (len(runs) > 1), *run_lines(run)])
    _show_lines(console, [("Machine    ", " · ".join(report_facts(report)))])


def _show_side_by_side(console: Console, sides: SideBySide) -> None:
    table = Table(box=None, pad_edge=False)
    for name in ("", *sides.names):
        table.add_column(Text(name), overflow="fold")
    for cells in [*sides.differing, [""], *sides.figures]:
        table.add_row(*map(Text, cells))
    console.print(Text(sides.headline, "bold"), table, "", CAVEAT, sides.alike, sep="\n")


def _show_matrix(console: Console, cells: Sequence[Cell]) -> None:
    table = Table(box=None, pad_edge=False)
    for name in matrix.COLUMNS:
        table.add_column(name, overflow="fold", no_wrap=name != "Model")
    for texts in matrix.rows(cells):
        table.add_row(*map(Text, texts), style="green" if texts[1].endswith("(best)") else "")
    console.print(
        Text(matrix.matrix_verdict(cells), "bold"), table, *matrix.failures(cells), "", sep="\n"
    )


def _show_box(console: Console, report: Report) -> None:
    console.print(Text(box_verdict(report), "bold"), end="\n\n")
    broken = next((link for link in report.chain if link.status == PROBLEM), None)
    links = [
        (
            Text(
                printable(f"{_MARKS.get(link.status, '-'):8}{link.name}"),
                _STYLES.get(link.status, ""),
            ),
            printable(link.text) + "   ← mend this first" * (link is broken),
        )
        for link in report.chain
    ]
    _show_lines(console, [*links, ("", "")])
    _show_findings(console, report.findings)
    _show_lines(console, inventory(report))


def _show_diagnosis(console: Console, report: Report, diagnosis: Diagnosis) -> None:
    console.print(Text(printable(diagnosis.verdict), "bold"))
    console.print(Text(printable(diagnosis.detail)), end="\n\n")
    _show_findings(console, report.findings)
    if diagnosis.advice:
        for line in [*diagnosis.advice.python.splitlines(), "", diagnosis.advice.benchmark_app, ""]:
            print(f"    {printable(line)}".rstrip(), file=console.file)


def _show_findings(console: Console, findings: Sequence[Finding]) -> None:
    rows: list[tuple[str | Text, str | Text]] = []
    for finding in findings:
        mark = Text(f"{finding.status:8}{printable(finding.id)}", _STYLES.get(finding.status, ""))
        title, evidence = printable(finding.title), printable(finding.evidence)
        if finding.status in (OK, SKIPPED):
            rows.append((mark, f"{title} {evidence}" if finding.status == OK else evidence))
        else:
            action = printable(finding.action)
            rows += [(mark, Text(title, "bold")), ("", evidence), ("", f"→ {action}")]
            rows += [*(("", f"  {printable(line)}") for line in finding.commands), ("", "")]
    _show_lines(console, rows)
    console.print()


def findings_as_they_arrive() -> Callable[[Report], None]:
    shown: set[tuple[str, str | None]] = set()

    def show(report: Report) -> None:
        for finding in report.findings:
            if finding.status in (PROBLEM, WARNING) and (finding.id, finding.device) not in shown:
                shown.add((finding.id, finding.device))
                show_remark(f"  {finding.status}: {finding.title}")

    return show


def show_remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _show_lines(console: Console, lines: Sequence[tuple[str | Text, str | Text]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in lines:
        table.add_row(label, text)
    with console.capture() as captured:
        console.print(table)
    console.file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def show_error(message: str, detail: str | None = None) -> None:
    for line in f"ovdiag: {message}\n{detail or ''}".splitlines():
        show_remark(line)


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
