"""One traced run of a program: the probe's events, and what can be seen from outside."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from ovdiag.errors import BadInputError, CancelledError, MeasureError
from ovdiag.records import trace as records
from ovdiag.records.program import Program, busy_helper
from ovdiag.records.run import Run, Sample
from ovdiag.records.trace import HotSpot, Trace, TracedModel
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.ending import WAITING, Stops
from ovdiag.runner.trace.launch import Command, Launched, probe_environment
from ovdiag.runner.trace.ledger import Ledger
from ovdiag.runner.trace.pauses import LEAST_PAUSE_S
from ovdiag.runner.trace.python_lines import PythonLines
from ovdiag.runner.trace.ring import Events, Ring
from ovdiag.runner.trace.steady import SteadyTime
from ovdiag.runner.watcher import Watcher
from ovdiag.settings import Settings
from ovdiag.system import programs
from ovdiag.system.load import busy_seconds_beside_us

# Takes events, each one's place among the models, and the ledger that has those.
OnEvents = Callable[[Events, NDArray[np.int64], Ledger], None]
# With more of its time in inferences than this, a program's lines are not worth disturbing it for.
_INSIDE_ENOUGH = 0.9
_LEAST_SAMPLES, _LEAST_SHARE, _MOST_HOT_SPOTS = 20, 0.01, 8
_MOST_LOOKED_UP = 1000
# On a full box every sample takes from the program. Only many calls must be fetched often.
_START_UP_S, _CALM_SAMPLE_S, _BUSY_SAMPLE_S, _BUSY_CALLS_PER_S = 2.0, 0.5, 0.25, 5000
_WITH_INFERENCE = "These lines include the time of the inference itself."


class Tracer:
    def __init__(
        self,
        command: Command,
        hooks: Path,
        scratch: Path,
        copies: Path | None,
        on_events: OnEvents | None,
    ) -> None:
        self._ring, self._lines, self._on_events = Ring(), PythonLines(scratch), on_events
        self.ledger = Ledger(time.monotonic_ns())
        try:
            own = os.environ | command.variables
            self.launched = Launched(
                command, probe_environment(hooks, self._ring.path, copies, own)
            )
        except BaseException:
            self._ring.close()
            raise
        name = Path(command.program[0]).name
        script = programs.script_of(command.program) if programs.is_python(name) else None
        self._program = Program(self.launched.process.pid, name, script=script)
        self._watcher: Watcher | None = None
        self._has_its_name, self._busy_s = False, busy_seconds_beside_us()
        self._taken_at = time.monotonic()
        self._looked_up: set[int] = set()
        self._python_pids: set[int] = set()
        # The Python that made the calls, as it was started.
        self.python: str | None = None

    def run_to_end(
        self,
        seconds: float | None,
        stops: Stops,
        on_sample: Callable[[], None],
        on_ending: Callable[[str], None],
    ) -> None:
        """Follows the program until it ends, the time is up or a stop is asked. Then ends it."""
        with ExitStack() as steps:
            # Each is done, from the last to the first, whatever fails before it.
            steps.callback(setattr, stops, "has_program", False)
            steps.callback(self._ring.close)
            steps.callback(self._take, is_last=True)
            steps.callback(self._end_program, stops, on_ending)
            steps.callback(self._take)
            steps.callback(self._lines.finish)
            stops.has_program = True
            self._follow(seconds, stops.asked, on_sample)

    def _end_program(self, stops: Stops, on_ending: Callable[[str], None]) -> None:
        stops.ask()
        if self.launched.family():
            on_ending("Ending the program")
        self.launched.stop(stops, lambda: on_ending(WAITING))

    def _follow(
        self, seconds: float | None, stop: threading.Event, on_sample: Callable[[], None]
    ) -> None:
        # It may have ended already, or have taken rights that keep us from reading it.
        for process in self.launched.family():
            with suppress(BadInputError, MeasureError):
                self._watcher = self._watcher or Watcher(process.pid, enrich=self._with_calls)
        if self._watcher:
            self._watcher.relatives = self.launched.family
            # The probe reads the memory at each release, and every reading here costs the program.
            self._watcher.readings = 1
            with suppress(CancelledError):
                self._watcher.run(seconds, stop, on_sample)
        else:
            deadline = time.monotonic() + (seconds or float("inf"))
            while self.launched.family() and time.monotonic() < deadline and not stop.wait(0.25):
                self._take()
                on_sample()

    def _take(self, is_last: bool = False) -> Events:
        """Returns the new calls of the busiest model."""
        dropped, now = self._ring.dropped, time.monotonic()
        batch = self._ring.take(is_last)
        # Ctrl+Z stops ovdiag too. A hole that lost events have left is no pause.
        was_away = now - self._taken_at > _CALM_SAMPLE_S + LEAST_PAUSE_S
        if self._is_stopped() or (was_away and dropped == self._ring.dropped):
            self.ledger.pauses.notice()
        self._taken_at = now
        events, places = batch.events, self.ledger.add(batch)
        if self._on_events:
            self._on_events(events, places, self.ledger)
        if len(self._looked_up) >= _MOST_LOOKED_UP:
            self._looked_up.clear()
        for pid in list(set(np.unique(events["pid"]).tolist()) - self._looked_up)[:64]:
            self._look_up(pid)
        is_done = (events["kind"] == ring.CALL) & (events["flags"] & ring.HAS_FAILED == 0)
        calls: Events = events[is_done & (places == next(iter(self.ledger.by_work), 0))]
        return calls

    def _is_stopped(self) -> bool:
        with suppress(psutil.Error, StopIteration):
            busiest = psutil.Process(next(iter(self.ledger.callers)))
            return bool(busiest.status() == psutil.STATUS_STOPPED)
        return False

    def _look_up(self, pid: int) -> None:
        self._looked_up.add(pid)
        if (process := self.launched.part(pid)) is None:
            return
        if self._watcher:
            self._watcher.adopt(process)
        if not self._has_its_name:
            # What was started may be only a shell or a launcher.
            with suppress(psutil.Error, BadInputError, MeasureError):
                caller, self._has_its_name = programs.identify(process), True
                self._program = replace(self._program, name=caller.name, script=caller.script)
        self._program = programs.describe(self._program, [process])
        if python := programs.python_of(process):
            self._python_pids.add(pid)
            self.python = self.python or python

    def _with_calls(self, sample: Sample) -> Sample:
        calls, sample = self._take(), self._with_other_programs(sample)
        self._sample_lines()
        if self._watcher and sample.t_s > _START_UP_S:
            is_filling = len(calls) > _BUSY_CALLS_PER_S * sample.span_s
            self._watcher.sample_s = _BUSY_SAMPLE_S if is_filling else _CALM_SAMPLE_S
        if not len(calls):
            return sample
        times_ms = (calls["end_ns"] - calls["begin_ns"]) / 1e6
        median_ms, worst_ms = float(np.median(times_ms)), float(times_ms.max())
        return replace(
            sample, frames=len(calls), p50_ms=round(median_ms, 4), max_ms=round(worst_ms, 4)
        )

    def _with_other_programs(self, sample: Sample) -> Sample:
        before_s, self._busy_s = self._busy_s, busy_seconds_beside_us()
        program = self._watcher.snapshot().program if self._watcher else None
        waits = [thread.waiting_share or 0 for thread in (program and program.threads) or ()]
        if not (waits and sample.span_s and sample.cpu_cores is not None):
            return sample
        other_cores = max(0.0, (self._busy_s - before_s) / sample.span_s - sample.cpu_cores)
        return replace(sample, other_cores=round(other_cores, 3), waiting_share=max(waits))

    def _sample_lines(self) -> None:
        ledger, steady = self.ledger, self.ledger.steady
        if not (steady and steady.calls and self._lines.is_idle):
            return
        if (
            steady.inside_share >= _INSIDE_ENOUGH
            and steady.callback_shares[0] < records.FULL_OF_CALLBACKS
        ):
            return
        pythons = self._python_pids | ledger.places.python_pids
        callers = (pid for pid, _ in ledger.callers.most_common(16) if pid in pythons)
        if (pid := next(filter(self.launched.part, callers), None)) is not None:
            self._lines.sample(pid, self._threads_in_the_way(steady))

    def _threads_in_the_way(self, steady: SteadyTime) -> set[int]:
        """Returns those whose every moment outside OpenVINO holds the next call up."""
        callers, program = self.ledger.calling_threads, self.run().program
        if helper := program and busy_helper(program, callers, steady.inside_share):
            return {helper.id}
        # A thread that waits for an async call is asleep too, and that is no time outside.
        return set() if steady.async_calls else set(callers)

    def run(self) -> Run:
        own = self._program
        run = self._watcher.snapshot() if self._watcher else Run(Settings(model=""), program=own)
        assert run.program
        seen = replace(
            run.program,
            name=own.name,
            script=own.script,
            openvino=run.program.openvino or own.openvino,
            plugins=tuple(sorted({*run.program.plugins, *own.plugins})),
            pid=own.pid,
            ended=(run.program.ended or not self._watcher)
            and self.launched.exit_status is not None
            and not self.launched.stopped,
        )
        return replace(run, program=seen)

    def main_copy(self) -> Path | None:
        """Returns a file that holds the busiest model as it was compiled."""
        copies = [self.ledger.models[place].copy for place in self.ledger.by_work[:1]]
        return Path(copies[0]) if copies and copies[0] else None

    def trace(self) -> Trace:
        trace, places = self.ledger.snapshot(), self._lines.places()
        hot_spots, note = self._hot_spots(trace)
        return replace(
            trace,
            exit_status=self.launched.exit_status,
            stopped=self.launched.stopped,
            dropped_events=self._ring.dropped,
            dropped_calls=self._ring.dropped_calls,
            steps=tuple(replace(s, where=s.where or places.get(s.kind, "")) for s in trace.steps),
            models=_with_line(trace.models, places.get(records.CALL)),
            hot_spots=hot_spots,
            hot_spots_note=note,
        )

    def _hot_spots(self, trace: Trace) -> tuple[tuple[HotSpot, ...], str]:
        """py-spy tells how the time outside is divided. The probe tells how long it is."""
        lines, steady = self._lines.hot_lines(), self.ledger.steady
        if trace.inside_share is None or steady is None or lines.total() < _LEAST_SAMPLES:
            return (), self._lines.error
        share, note = trace.outside_share if self._lines.threads else trace.work_share or 0, ""
        share = trace.callback_share or 0 if trace.is_held_by_callbacks else share
        if not (self._lines.has_seen_calls or self.ledger.places.python_pids or steady.async_calls):
            share, note = 1.0, _WITH_INFERENCE
        spots = (
            HotSpot(where, share * n / lines.total())
            for where, n in lines.most_common(_MOST_HOT_SPOTS)
        )
        return tuple(spot for spot in spots if spot.share >= _LEAST_SHARE), note


def _with_line(models: Sequence[TracedModel], line: str | None) -> tuple[TracedModel, ...]:
    """The line that infers for longest is that of the busiest model."""
    busiest = [replace(model, called_at=model.called_at or line or "") for model in models[:1]]
    return (*busiest, *models[1:])
