"""Progress, remarks and errors in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.text import Text

from ovdiag.measuring.job import Progress
from ovdiag.records.report import Report
from ovdiag.views.checks import needs_attention
from ovdiag.views.figures import printable
from ovdiag.views.terminal import console_for

_LINE_EVERY_S = 5.0


def show_remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_error(message: str, detail: str | None = None) -> None:
    for line in f"ovdiag: {message}\n{detail or ''}".splitlines():
        show_remark(line)


@contextmanager
def progress(
    report: Callable[[], Report], redraws: bool = True
) -> Iterator[Callable[[Progress], None]]:
    """Shows a status line, or in a log a line for each stage. Faults are told as they are found."""
    console, stage = console_for(sys.stderr), ""
    told: set[tuple[str, str | None]] = set()
    status = (
        console.status("Starting", refresh_per_second=4)
        if console.is_terminal and redraws
        else None
    )
    shown_at = 0.0

    def show(progress: Progress) -> None:
        nonlocal stage, shown_at
        for line in progress.remark.splitlines():
            show_remark(line)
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
