"""Two sets of settings, each in its own engine."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ovdiag.measuring.alternation import SLICE_S, Alternation
from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner.catalog import replayable_source, with_device
from ovdiag.runner.session import Session
from ovdiag.settings import Settings, differences
from ovdiag.system.box.survey import has_cpu_quota
from ovdiag.wording.captions import PHASE_NAMES, settings_caption

DEFAULT_SECONDS = 10.0
# A virtual machine's speed swings within a tenth of a second, and shorter slices cancel more of it.
# A CPU quota is handed out by the tenth, so under one a slice must last that long to feel it.
_SHORT_SLICE_S = 0.02


def natural_metric(a: Settings, b: Settings) -> str:
    """A call's latency is the speed only if it is the one in flight and holds the same frames."""
    same_pace = not differences(a, b).keys() & {"batch", "rate"}
    alone = not (a.has_pipeline or b.has_pipeline)
    return LATENCY if a.mode == b.mode == "sync" and same_pace and alone else THROUGHPUT


class Contest:
    """`report` holds what is known, also after `run` has raised."""

    def __init__(
        self,
        a: Settings,
        b: Settings,
        machine: Machine,
        cancel: threading.Event,
        goal: str | None,
        names: tuple[str, str] = ("A", "B"),
    ) -> None:
        sides = (with_device(a, machine), with_device(b, machine))
        self._a, self._b = (Session(side, cancel, settings_caption(side)) for side in sides)
        self._alternation = Alternation(self._a, [self._b], goal or natural_metric(a, b))
        self._alternation.slice_s = SLICE_S if has_cpu_quota() else _SHORT_SLICE_S
        self._cancel, (self._a_name, self._b_name) = cancel, names
        self._empty = Report(created=now_utc(), machine=machine)

    def run(self, seconds: float, show: Callable[[str, str], None]) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="ovdiag-", ignore_cleanup_errors=True)
        with scratch, closing(self._a), closing(self._b):
            self._open_sources(Path(scratch.name), show)
            self._a.on_change = lambda: show(f"Loading {self._a_name}", PHASE_NAMES[self._a.phase])
            self._b.on_change = lambda: show(f"Loading {self._b_name}", PHASE_NAMES[self._b.phase])
            self._alternation.prepare()
            self._a.on_change = self._b.on_change = lambda: None
            self._alternation.on_round = lambda rounds: show("Alternating", f"{rounds} pairs")
            self._alternation.run(seconds)
        if failure := self._b.failure:
            raise type(failure)(f"{self._b_name}: {failure}", failure.detail)

    def _open_sources(self, folder: Path, show: Callable[[str, str], None]) -> None:
        files: dict[str, str] = {}
        for side in (self._a, self._b):
            if source := side.settings.source:
                show("Opening the source", "")
                if source not in files:
                    files[source] = replayable_source(side.settings, folder, self._cancel)
                side.recording = files[source]

    def report(self) -> Report:
        (pairs,) = self._alternation.pairs
        runs = tuple(replace(side.snapshot(), trial=True) for side in (self._a, self._b))
        if not pairs.a:
            return replace(self._empty, runs=runs)
        comparison = self._alternation.comparison(pairs, 0, 1)
        named = replace(comparison, a_name=self._a_name, b_name=self._b_name)
        return replace(self._empty, runs=runs, comparisons=(named,))
