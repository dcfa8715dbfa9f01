"""Follows one program: its calls of OpenVINO, its hot code, and what can be seen from outside."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from ovdiag.records import trace as records
from ovdiag.records.program import Program, busy_helper
from ovdiag.records.run import Run, Sample
from ovdiag.records.trace import Trace
from ovdiag.runner.trace import hot_spots, ring
from ovdiag.runner.trace.ledger import Ledger
from ovdiag.runner.trace.native_code import NativeCode
from ovdiag.runner.trace.pauses import LEAST_PAUSE_S
from ovdiag.runner.trace.python_lines import PythonLines
from ovdiag.runner.trace.ring import Batch, Events
from ovdiag.runner.watcher import Watcher
from ovdiag.system import perf
from ovdiag.system.load import busy_seconds_beside_us

# Takes events, each one's place among the models, and the ledger that has those.
OnEvents = Callable[[Events, NDArray[np.int64], Ledger], None]
# Each has its process and its thread.
Samples = list[tuple[int, int, perf.Sample]]
# With more of its time in inferences than this, a program's lines are not worth disturbing it for.
_INSIDE_ENOUGH = 0.9
# On a full box every sample takes from the program. Only many calls must be fetched often.
_START_UP_S, _CALM_SAMPLE_S, _FULL_SAMPLE_S, _BUSY_SAMPLE_S = 2.0, 0.5, 1.0, 0.25
_BUSY_CALLS_PER_S, _SPARE_CORES = 5000, 0.5


def fills_the_box(sample: Sample) -> bool:
    return (sample.cpu_cores or 0) > (os.cpu_count() or 1) - _SPARE_CORES


class Tracer(ABC):
    def __init__(self, only_times: bool = False) -> None:
        self._only_times = only_times
        self.ledger, self._lines = Ledger(time.monotonic_ns()), PythonLines()
        self._native = NativeCode(self.ledger.places)
        self.on_events: OnEvents | None = None
        # The Python that makes the calls, as it was started.
        self.python: str | None = None
        self._watcher: Watcher | None = None
        self._python_pids: set[int] = set()
        self._busy_s, self._taken_at = busy_seconds_beside_us(), time.monotonic()
        self._part_of_frame, self._is_sampled = 0.0, False
        self.dropped_events = 0

    @abstractmethod
    def run(self) -> Run: ...

    @abstractmethod
    def model_file(self, place: int, folder: Path) -> Path | None:
        """Returns a file that holds the model at this place of the trace."""

    @abstractmethod
    def _fetch(self, is_last: bool) -> tuple[Batch, Samples]:
        """Returns what is new, and counts `dropped_events`."""

    @abstractmethod
    def _is_ours(self, pid: int) -> bool:
        """Says whether the process belongs to the program. An event may name any number."""

    def _take(self, is_last: bool = False) -> tuple[Events, NDArray[np.int64]]:
        """Returns the new calls, with the place of each one's model."""
        ledger, dropped, now = self.ledger, self.dropped_events, time.monotonic()
        batch, samples = self._fetch(is_last)
        # Ctrl+Z stops ovdiag too. A hole that lost events have left is no pause.
        due_s = max(_CALM_SAMPLE_S, self._watcher.sample_s if self._watcher else 0)
        was_away = now - self._taken_at > due_s + LEAST_PAUSE_S
        if self._is_stopped() or (was_away and dropped == self.dropped_events):
            ledger.pauses.notice()
        self._taken_at = now
        events, places = batch.events, ledger.add(batch)
        if self.on_events:
            self.on_events(events, places, ledger)
        if ledger.steady and ledger.steady.from_ns != self._native.from_ns:
            self._native.begin_steady(ledger.steady.from_ns)
        self._native.add_samples(samples, ledger.calling_threads)
        self._native.add_calls(events, places)
        is_done = (events["kind"] == ring.CALL) & (events["flags"] & ring.HAS_FAILED == 0)
        return events[is_done], places[is_done]

    def _is_stopped(self) -> bool:
        with suppress(psutil.Error, StopIteration):
            busiest = psutil.Process(next(iter(self.ledger.callers)))
            return bool(busiest.status() == psutil.STATUS_STOPPED)
        return False

    def _with_calls(self, sample: Sample) -> Sample:
        (calls, places), sample = self._take(), self._with_other_programs(sample)
        self._sample_lines()
        if self._watcher and sample.t_s > _START_UP_S:
            is_filling = len(calls) > _BUSY_CALLS_PER_S * sample.span_s
            calm_s = (
                _FULL_SAMPLE_S if fills_the_box(sample) and not self._only_times else _CALM_SAMPLE_S
            )
            self._watcher.sample_s = _BUSY_SAMPLE_S if is_filling else calm_s
        frames = self._part_of_frame + self.ledger.frames_in(calls, places)
        sample, self._part_of_frame = replace(sample, frames=int(frames)), frames % 1
        is_timed = calls["flags"] & ring.IS_UNTIMED == 0
        busiest = calls[is_timed & (places == next(iter(self.ledger.by_work), 0))]
        if not len(busiest):
            return sample
        times_ms = (busiest["end_ns"] - busiest["begin_ns"]) / 1e6
        median_ms, worst_ms = float(np.median(times_ms)), float(times_ms.max())
        return replace(sample, p50_ms=round(median_ms, 4), max_ms=round(worst_ms, 4))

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
        if self._only_times or not (steady and steady.calls and self._lines.is_idle):
            return
        if (
            steady.inside_share >= _INSIDE_ENOUGH
            and steady.callback_shares[0] < records.SLOW_CALLBACKS
        ):
            return
        callers = (pid for pid, _ in ledger.callers.most_common(16) if self._is_python(pid))
        if (pid := next(filter(self._is_ours, callers), None)) is not None:
            # A thread that waits for an async call is asleep too, and that is no time outside.
            own = set() if steady.async_calls else set(ledger.calling_threads)
            self._lines.sample(pid, self._helpers(self.run().program) or own)

    def _is_python(self, pid: int) -> bool:
        return pid in self._python_pids or pid in self.ledger.places.python_pids

    def _helpers(self, program: Program | None) -> set[int]:
        """Returns a thread that makes no calls, and yet holds them up."""
        steady, callers = self.ledger.steady, self.ledger.calling_threads
        if not (program and steady) or steady.is_working_between_calls:
            return set()
        helper = busy_helper(
            program, {*callers, *self._native.openvino_threads}, steady.inside_share
        )
        return {helper.id} if helper else set()

    def trace(self) -> Trace:
        ledger, run = self.ledger, self.run()
        trace = replace(ledger.snapshot(), dropped_events=self.dropped_events)
        if self._is_sampled:
            seconds = max(1.0, run.duration_s - (trace.steady_from_s or 0))
            cores = {
                name: round(samples * perf.SAMPLE_NS / 1e9 / seconds, 3)
                for name, samples in self._native.by_library.items()
            }
            trace = replace(
                trace, library_cores=cores, openvino_threads=self._native.openvino_threads
            )
        trace = hot_spots.with_fallback(trace, ledger, self._native)
        if any(map(self._is_python, ledger.callers)):
            return hot_spots.with_python_lines(trace, ledger, self._lines)
        helpers = self._helpers(run.program)
        return hot_spots.with_native_functions(trace, ledger, self._native, helpers)
