"""What a report's sections are made of. The terminal, Markdown and the window each draw these."""

from collections.abc import Sequence
from dataclasses import dataclass

from ovdiag.records.finding import Finding


@dataclass(frozen=True)
class Text:
    text: str
    is_strong: bool = False
    # Shown in a terminal only when asked for.
    is_detail: bool = False


@dataclass(frozen=True)
class Table:
    """Without a head, each row is a label and its text."""

    rows: Sequence[Sequence[str]]
    head: Sequence[str] = ()


@dataclass(frozen=True)
class Findings:
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Code:
    text: str
    language: str
    # Shown in a terminal only when asked for.
    is_detail: bool = False
    # What a terminal shows of it until then.
    short: str = ""


Block = Text | Table | Findings | Code


@dataclass(frozen=True)
class Section:
    # Also the name of its tab. A view without a drawing of its own for it draws the blocks.
    title: str
    headline: str
    blocks: Sequence[Block]
    # The words after `ovdiag` that would measure it again.
    command: Sequence[str] = ()
