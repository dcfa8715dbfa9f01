"""Records a running program as a Run without frames."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import psutil

from ovdiag.errors import CancelledError
from ovdiag.records.run import STEADY, Run, Sample, Summary, Usage
from ovdiag.records.timeline import Timeline, blend, widest
from ovdiag.settings import Settings
from ovdiag.system import memory, programs
from ovdiag.system.box.tree import Tree
from ovdiag.system.counters import CounterMeter, open_meter
from ovdiag.system.threads import ThreadMeter

# Memory is read several times in each sample, to catch the trough of a fast load and release.
_SAMPLE_S, READING_S = 0.25, 0.05
# Finding children and plugins costs far more.
_SURVEY_SAMPLES = 4


class Watcher:
    def __init__(
        self, pid: int, tree: Tree | None = None, enrich: Callable[[Sample], Sample] = lambda s: s
    ) -> None:
        """`enrich` adds what a trace knows to each sample."""
        self._enrich, self._threads = enrich, ThreadMeter()
        self.sample_s, self.readings = _SAMPLE_S, round(_SAMPLE_S / READING_S)
        self._process, self._tree = programs.find(pid), tree
        self.family = [self._process]
        self.on_reading: Callable[[], None] = lambda: None
        # Gives the program's processes. A trace also knows those in the background.
        self.relatives: Callable[[], list[psutil.Process]] = lambda: programs.family_of(
            self._process
        )
        self._program = programs.identify(self._process)
        self._timeline, self._summary = Timeline(), Summary()
        self._overcounted: dict[psutil.Process, int] = {}
        self._cpu_s, self._exits = 0.0, 0
        self._meter: CounterMeter | None = None
        self._begun = self._sampled_at = self._surveyed_at = 0.0

    def snapshot(self) -> Run:
        samples = tuple(self._timeline.samples)
        return Run(
            Settings(model=""), summary=self._summary, samples=samples, program=self._program
        )

    def adopt(self, process: psutil.Process) -> None:
        """For a part of the program that is no longer its child."""
        if process not in self.family:
            self.family.append(process)

    def run(
        self, seconds: float | None, cancel: threading.Event, on_sample: Callable[[], None]
    ) -> None:
        """Until the time is up or the program ends."""
        self._survey()
        self._cpu_spent_s()
        self._begun = self._sampled_at = time.monotonic()
        while time.monotonic() - self._begun < (seconds or math.inf):
            if not self._sample(cancel):
                self._program = replace(self._program, ended=True)
                return
            on_sample()
            if time.monotonic() - self._surveyed_at > _SURVEY_SAMPLES * self.sample_s:
                self._survey()

    def _survey(self) -> None:
        self._surveyed_at = time.monotonic()
        # A child whose parent has gone is still part of the program.
        found = dict.fromkeys([*self.family, *self.relatives()])
        self.family = [each for each in found if each.is_running() and programs.memory_of(each)]
        self._exits += len(self._overcounted.keys() - self.family)
        self._overcounted = {
            each: programs.overcounted_bytes(each) if len(self.family) > 1 else 0
            for each in self.family
        }
        self._program = replace(
            programs.describe(self._program, self.family),
            processes=max(self._program.processes, len(self.family)),
            free_bytes=memory.free_bytes(self._process.pid),
            threads=self._threads.busy_threads(each.pid for each in self.family),
            box_cores=os.cpu_count(),
            allowed_cores=self._threads.allowed_cores,
        )
        # The card is known only once the program has opened it.
        if not self._meter or (self._program.gpu_open and not self._meter.knows_card):
            self._meter = open_meter("GPU", None, [p.pid for p in self.family], self._tree)
        self._meter.pids = [process.pid for process in self.family]

    def _sample(self, cancel: threading.Event) -> bool:
        rss_bytes, usage = 0, None
        for _ in range(self.readings):
            if cancel.wait(self.sample_s / self.readings):
                raise CancelledError
            self._threads.glance()
            self.on_reading()
            reading = self._memory()
            if reading is None:
                return False
            rss_bytes, usage = max(rss_bytes, reading[0]), widest(usage, reading[1])
        now = time.monotonic()
        span_s, self._sampled_at = now - self._sampled_at, now
        counters = self._meter.latest() if self._meter else None
        sample = Sample(
            t_s=round(now - self._begun, 4),
            phase=STEADY,
            rss_bytes=rss_bytes,
            gpu_bytes=counters.resident_bytes if counters else None,
            span_s=round(span_s, 7),
            cpu_cores=round(self._cpu_spent_s() / span_s, 3),
            counters=counters,
            usage=usage,
        )
        self._timeline.add(self._enrich(sample))
        self._add_to_summary(sample)
        return True

    def _memory(self) -> tuple[int, Usage] | None:
        readings = list(filter(None, map(programs.memory_of, self.family)))
        if len(readings) < len(self.family):
            # What it shared with the others is now theirs.
            self._survey()
            return self._memory()
        if not readings:
            return None
        total = programs.Reading(*map(sum, zip(*readings, strict=True)))
        twice = min(total.anonymous_bytes, sum(self._overcounted.values()))
        anonymous = total.anonymous_bytes - twice
        usage = Usage(anonymous, anonymous, total.file_bytes or None, total.threads, self._exits)
        return total.rss_bytes - twice, usage

    def _add_to_summary(self, sample: Sample) -> None:
        before, share = self._summary, min(1.0, sample.span_s / sample.t_s)
        self._summary = Summary(
            seconds=sample.t_s,
            cpu_cores=(before.cpu_cores or 0) * (1 - share) + (sample.cpu_cores or 0) * share,
            rss_bytes=sample.rss_bytes,
            rss_peak_bytes=max(before.rss_peak_bytes or 0, sample.rss_bytes or 0),
            gpu_bytes=sample.gpu_bytes,
            counters=blend(before.counters, sample.counters, share),
        )

    def _cpu_spent_s(self) -> float:
        """Since the last call. The time of a child that has ended passes to its parent."""
        before_s, self._cpu_s = self._cpu_s, 0.0
        for process in self.family:
            with suppress(psutil.Error):
                self._cpu_s += sum(process.cpu_times()[:4])
        return max(0.0, self._cpu_s - before_s)
