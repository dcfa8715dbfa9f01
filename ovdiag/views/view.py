"""What is said of a report. The terminal, Markdown and Qt each have one drawer for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ovdiag.records.box import ChainLink
from ovdiag.records.finding import OK, PROBLEM, WARNING, Chart, Finding
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.views.run_changes import Change

# A report may have several views. The one with the lowest rank leads, and ALONE hides the others.
ALONE, MAIN, CAUSES, FIGURES, ASIDE = range(5)


@dataclass(frozen=True)
class Text:
    """The window shows a strong one under the headline, and the others on demand."""

    text: str
    is_strong: bool = False
    # A terminal shows a detail only with --verbose.
    is_detail: bool = False


class Tick(NamedTuple):
    # What it chooses, as a place in a list of the report's.
    place: int
    is_on: bool


@dataclass(frozen=True)
class Table:
    """Without a head, each row is a label and its text."""

    rows: Sequence[Sequence[str]]
    head: Sequence[str] = ()
    is_detail: bool = False
    # The places of the rows that stand out.
    best: Sequence[int] = ()
    # One for each row. The window draws it in place of the last cell.
    ticks: Sequence[Tick] = ()


@dataclass(frozen=True)
class Findings:
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Code:
    """A whole program or a log. A terminal and a picture show its key lines, unless asked."""

    text: str
    language: str
    key_lines: Sequence[str] = ()


@dataclass(frozen=True)
class Chain:
    """The links from the hardware to OpenVINO."""

    links: Sequence[ChainLink]
    is_detail: bool = False

    @property
    def first_broken(self) -> ChainLink | None:
        """Returns the link to mend. Those after it may fail only because of it."""
        return next((link for link in self.links if link.status == PROBLEM), None)

    def as_table(self) -> Table:
        marks = {OK: "ok", PROBLEM: "BROKEN", WARNING: "warning"}
        rows = [
            (
                f"{marks.get(link.status, '-'):8}{link.name}",
                f"{link.text}   ← fix this first" if link is self.first_broken else link.text,
            )
            for link in self.links
        ]
        return Table(rows, is_detail=self.is_detail)


@dataclass(frozen=True)
class OverTime:
    runs: Sequence[Run]
    # The names of the metrics to chart. Without any, all are charted.
    only: Sequence[str] = ()
    trace: Trace | None = None


@dataclass(frozen=True)
class BeforeAfter:
    title: str
    changes: Sequence[Change]
    # How it was measured.
    remark: str


@dataclass(frozen=True)
class Panel:
    title: str
    text: str = ""
    rows: Sequence[tuple[str, str]] = ()
    code: Sequence[str] = ()
    remark: str = ""


class Line(NamedTuple):
    # A finding's status, or that it failed.
    mark: str
    text: str


Written = Text | Table | Findings | Code
Block = Written | Chain | Chart | OverTime | BeforeAfter | Panel


@dataclass(frozen=True)
class View:
    # Also the name of its tab in a saved report's window.
    title: str
    headline: str
    # One sentence.
    subheading: str = ""
    # The model or the program.
    subject: str = ""
    alerts: Sequence[str] = ()
    # The one-screen picture draws these four. One that is missing leaves its room to the others.
    result: Block | None = None
    action: Panel | None = None
    proof: Block | None = None
    lines: Sequence[Line] = ()
    # Every other output draws these.
    blocks: Sequence[Block] = ()
    # The words after `ovdiag` that would measure it again.
    command: Sequence[str] = ()
    rank: int = MAIN
    # Its line in the picture, where another view leads.
    mention: str = ""


def written(views: Sequence[View]) -> Iterator[Written]:
    """Yields all that follows the first headline and can be put in text."""
    tables = (block for view in views for block in view.blocks if isinstance(block, Table))
    in_tables = tuple(row[-1] for table in tables for row in table.rows if row[0] == "Warning")
    for view in views:
        alerts = (Text(text, True) for text in view.alerts if not text.endswith(in_tables))
        lead = [Text(view.subheading), *alerts] if view.rank < FIGURES or view is views[0] else []
        for block in (*lead, *view.blocks):
            if isinstance(block, Chain):
                yield block.as_table()
            elif isinstance(block, Written):
                yield block
