"""What a check works with: the settings, engines, time and trials."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from ovdiag.errors import CancelledError, OvdiagError
from ovdiag.measuring.budget import Budget, Pace
from ovdiag.measuring.engines import Engines
from ovdiag.measuring.evidence import RunRef
from ovdiag.measuring.referee import Referee
from ovdiag.measuring.trials import Trials
from ovdiag.records.finding import FAILED, NO_TIME, Finding, Gap
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.file_guard import FileGuard
from ovdiag.settings import VIDEO, unbatched, without
from ovdiag.system import kernel_log, load, memory

T = TypeVar("T")
# Two in three of these judge the answers.
_FRAMES, _JUDGING_S = 180, 3.0
# Its first token is timed only once in each answer.
_LONGER_FOR_LANGUAGE = 3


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
        self.start, self.pace = Run(self.settings), Pace()
        self.other_load: load.OtherLoad | None = None
        # The run that checks start from. It is the report's first, until a fault has been mended.
        self.start_ref = RunRef(0)
        # Takes a check's evidence so far, for a cause that should not wait for its fix.
        self.show_early: Callable[[object], None] = lambda found: None
        # Why the user's frames could not be read.
        self.frames_error: OvdiagError | None = None
        # Checks read the box through these.
        self.read_hang_lines, self.free_bytes = kernel_log.read_hang_lines, memory.free_bytes
        self.box_findings: tuple[Finding, ...] = ()
        self.has_video_engine = False
        # What the check in hand has had to leave out.
        self.gaps: list[Gap] = []
        self._shared: dict[str, tuple[Any, list[Gap]]] = {}

    def read_frames(self) -> None:
        """Reads the user's frames, for every engine to see and for judging answers."""
        engines = self.engines
        referee = Referee(self.settings, engines.new_folder(), self.budget, _JUDGING_S)
        try:
            # Its engine ends here, since decoding leaves it large.
            with closing(referee):
                data = referee.gather(engines.recording, _FRAMES)
        except OvdiagError as error:
            self.frames_error = error
        else:
            engines.pictures = engines.base.pictures = data.pictures
            self.trials.referee = referee

    def close(self) -> None:
        if self.trials.referee:
            self.trials.referee.close()
        self.engines.close()

    def run_baseline(self, seconds: float, on_phase: Callable[[str], None]) -> None:
        """Runs the user's settings, and learns from that how long things take."""
        base = self.engines.base
        base.on_change = lambda: on_phase(base.phase)
        base.make_ready()
        base.on_change = lambda: None
        meter = load.LoadMeter(base.pid or 0, base.snapshot().effective.pci_address)
        base.run(seconds * (_LONGER_FOR_LANGUAGE if base.snapshot().is_language else 1))
        self.other_load = meter.read()
        self.start = base.snapshot()
        summary, effective = self.start.summary, self.start.effective
        call_s = (summary.seconds or 0) / summary.iterations
        in_flight = effective.requests or 1
        round_s = call_s * min(in_flight, effective.auto_batch or in_flight)
        self.pace = Pace(_compile_s(self.start), call_s, round_s, call_s * in_flight)

    def go_on_without_batch(self, seconds: float) -> None:
        """Starts again without the automatic batch, whose wait would hide every other fault."""
        self.asked, self.settings = unbatched(self.asked), unbatched(self.settings)
        self.engines.rebase(self.settings)
        self.run_baseline(seconds, lambda phase: None)
        self.start_ref = self.engines.ref(self.engines.base)

    def update_pace(self) -> None:
        """Takes the quickest compile so far as the usual one. The first may have been cold."""
        alike = (run for run in self.engines.runs() if run.settings.device == self.settings.device)
        seen_s = [
            _compile_s(run) for run in alike if run.summary.compile_ms and not run.settings.cache
        ]
        self.pace = replace(self.pace, compile_s=min([*seen_s, self.pace.compile_s]))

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
            raise NotApplicableError("It needs a new process, which --in-process rules out.")


def _compile_s(run: Run) -> float:
    return ((run.summary.read_ms or 0) + (run.summary.compile_ms or 0)) / 1000
