"""Times as CSV."""

import csv
import io
import itertools
from collections.abc import Callable, Sequence
from typing import TextIO

from ovdiag.records.capacity import Capacity
from ovdiag.records.report import Report
from ovdiag.records.run import Usage
from ovdiag.views.captions import model_name
from ovdiag.views.figures import printable

_SAMPLE_COLUMNS = ("run", "model", "device", "label", "phase", "t_s", "span_s", "frames", "fps",
                   "p50_ms", "max_ms", "rss_bytes", "gpu_bytes", "cpu_cores", "anonymous_bytes",
                   "file_bytes", "threads")  # fmt: skip
_CALL_COLUMNS = ("model", "device", "round", "iteration", "frames", "latency_ms", "feed_ms",
                 "infer_ms", "readout_ms")  # fmt: skip
_CAMERA_COLUMNS = ("step", "cameras", "holds", "seconds", "step_cpu_cores", "step_rss_bytes",
                   "camera", "fps", "dropped_share", "p50_ms", "p95_ms", "video_cores",
                   "trouble")  # fmt: skip


def as_text(cell: str) -> str:
    """Marks a cell as text if a spreadsheet would run it as a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class CallWriter:
    """A row for each inference, written as they arrive."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._writer = file, csv.writer(file, lineterminator="\n")
        self._writer.writerow(_CALL_COLUMNS)

    def rows_for(
        self, model: str, device: str, number: int
    ) -> Callable[[Sequence[int], int], None]:
        """What receives one round's times, in nanoseconds, and the frames in each call."""
        names, calls = (as_text(model), as_text(device), number), itertools.count(1)

        def add(parts_ns: Sequence[int], frames: int) -> None:
            rows_ns = zip(parts_ns[::3], parts_ns[1::3], parts_ns[2::3], strict=True)
            self._writer.writerows(
                (*names, next(calls), frames, *(f"{ns / 1e6:.6f}" for ns in (sum(parts), *parts)))
                for parts in rows_ns
            )
            self._file.flush()

        return add


def _usage(usage: Usage | None) -> tuple[int | None, ...]:
    return (usage.anonymous_bytes, usage.file_bytes, usage.threads) if usage else (None,) * 3


def _camera_rows(found: Capacity) -> list[tuple[object, ...]]:
    return [
        (index, step.cameras, step.holds, step.seconds, step.cpu_cores, step.rss_bytes, number,
         c.fps, c.dropped_share, c.median_ms, c.latency_ms, c.cpu_cores, as_text(c.trouble or ""))
        for index, step in enumerate(found.steps)
        for number, c in enumerate(step.each, 1)
    ]  # fmt: skip


def to_csv(report: Report) -> str:
    """A row for each time bucket of each run. A camera count alone has no such runs."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if report.capacity and not any(run.samples for run in report.runs):
        writer.writerows([_CAMERA_COLUMNS, *_camera_rows(report.capacity)])
        return text.getvalue()
    has_tokens = all(run.is_language for run in report.runs) or bool(
        report.trace and report.trace.generation
    )
    renamed = {"frames": "tokens", "fps": "tokens_per_s"} if has_tokens and report.runs else {}
    writer.writerow(renamed.get(name, name) for name in _SAMPLE_COLUMNS)
    for index, run in enumerate(report.runs):
        names = (model_name(run.settings), run.settings.device or "", run.label)
        writer.writerows(
            (index, *map(as_text, names), as_text(s.phase), s.t_s, s.span_s, s.frames, s.fps,
             s.p50_ms, s.max_ms, s.rss_bytes, s.gpu_bytes, s.cpu_cores, *_usage(s.usage))
            for s in run.samples
        )  # fmt: skip
    return text.getvalue()
