"""What a check works with: the settings, engines, time and trials."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from ovdiag.errors import CancelledError, OvdiagError
from ovdiag.measuring.budget import Budget, Pace
from ovdiag.measuring.engines import Engines
from ovdiag.measuring.trials import Trials
from ovdiag.records.finding import FAILED, NO_TIME, Finding, Gap
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.file_guard import FileGuard
from ovdiag.settings import VIDEO, without

T = TypeVar("T")


class NotApplicableError(Exception):
    """A check has nothing to measure here. The message says why."""


class Lab:
    """Speed is measured unpaced, uncached and without video. Those have checks of their own."""

    def __init__(self, earlier: Report, cancel: threading.Event, guard: FileGuard) -> None:
        assert earlier.diagnosis
        self.asked, self.goal = earlier.diagnosis.settings, earlier.diagnosis.goal
        self.settings = replace(without(self.asked, VIDEO), cache=False, cache_dir=None, rate=None)
        self.machine = earlier.machine
        self.budget = Budget(cancel)
        self.engines = Engines(self.settings, earlier.runs, self.budget, guard)
        self.trials = Trials(self.engines, self.budget, earlier.comparisons)
        self.start, self.pace = Run(self.settings), Pace(0, 0, 0, 0)
        self.box_findings: tuple[Finding, ...] = ()
        # What the check in hand has had to leave out.
        self.gaps: list[Gap] = []
        self._shared: dict[str, tuple[Any, list[Gap]]] = {}

    def run_baseline(self, seconds: float, on_phase: Callable[[str], None]) -> None:
        """Runs the user's settings, and learns from that how long things take."""
        base, begun = self.engines.base, time.monotonic()
        base.on_change = lambda: on_phase(base.phase)
        base.make_ready()
        engine_s, base.on_change = time.monotonic() - begun, lambda: None
        base.run(seconds)
        self.start = base.snapshot()
        summary, requests = self.start.summary, self.start.effective.requests or 1
        call_s = (summary.seconds or 0) / summary.iterations
        compile_s = ((summary.read_ms or 0) + (summary.compile_ms or 0)) / 1000
        self.pace = Pace(engine_s, compile_s, call_s, call_s * requests)

    def shared_measurement(self, name: str, measure: Callable[[], T]) -> T:
        """Measures once for all the checks that ask."""
        if name not in self._shared:
            known = len(self.gaps)
            self._shared[name] = (measure(), self.gaps[known:])
        result: T
        result, gaps = self._shared[name]
        self.gaps += [gap for gap in gaps if gap not in self.gaps]
        return result

    def has_measured(self, name: str) -> bool:
        return name in self._shared

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Turns a step's failure into a gap, so that it does not cost what is already known."""
        try:
            yield
        except OvdiagError as error:
            self.gaps.append(Gap(FAILED, f"{what} was not measured. {error}"))
        except CancelledError:
            if self.budget.cancel.is_set():
                raise
            self.gaps.append(Gap(NO_TIME, f"{what} was not measured: time ran out."))

    def need_fresh_processes(self) -> None:
        if self.settings.in_process:
            raise NotApplicableError("It needs a fresh process, which --in-process rules out.")
