"""Times as CSV."""

import csv
from typing import TextIO

from ovdiag.wording.figures import printable

_CALL_COLUMNS = ("model", "device", "iteration", "frames", "latency_ms", "feed_ms", "infer_ms",
                 "readout_ms")  # fmt: skip


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class CallWriter:
    """A row for each inference, written as they arrive."""

    def __init__(self, file: TextIO, model: str, device: str) -> None:
        self._file, self._writer = file, csv.writer(file, lineterminator="\n")
        self._names = (as_text(model), as_text(device))
        self._calls = 0
        self._writer.writerow(_CALL_COLUMNS)

    def add(self, rows_ns: list[list[int]], frames: int) -> None:
        self._writer.writerows(
            (*self._names, call, frames, *(f"{ns / 1e6:.6f}" for ns in (sum(parts), *parts)))
            for call, parts in enumerate(rows_ns, self._calls + 1)
        )
        self._calls += len(rows_ns)
        self._file.flush()
