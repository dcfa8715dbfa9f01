"""Traces a program that ovdiag starts, through the probe inside it."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from ovdiag.errors import BadInputError, CancelledError, MeasureError
from ovdiag.records.program import Program
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.ending import WAITING, Stops
from ovdiag.runner.trace.launch import Command, Launched, probe_environment
from ovdiag.runner.trace.native_code import ThreadSamplers, may_sample
from ovdiag.runner.trace.orders import Orders
from ovdiag.runner.trace.ring import Batch, Ring
from ovdiag.runner.trace.tracer import Samples, Tracer
from ovdiag.runner.watcher import Watcher
from ovdiag.settings import Settings
from ovdiag.system import perf, programs

_MOST_LOOKED_UP = 1000


class LaunchedTracer(Tracer):
    def __init__(
        self, command: Command, hooks: Path, orders: Orders, only_times: bool = False
    ) -> None:
        """With `only_times`, it does not look for the program's hot code."""
        super().__init__(only_times)
        self._ring, self._is_sampled = Ring(), not only_times and may_sample()
        self._samplers = ThreadSamplers(may_get_probes=False)
        try:
            own = os.environ | command.variables
            # The probe then samples the calling threads itself.
            own |= {} if self._is_sampled or only_times else {"OVDIAG_TRACE_SAMPLES": "1"}
            self.launched = Launched(
                command, probe_environment(hooks, self._ring.path, orders, own)
            )
        except BaseException:
            self._ring.close()
            raise
        name = Path(command.program[0]).name
        script = programs.script_of(command.program) if programs.is_python(name) else None
        self._program = Program(self.launched.process.pid, name, script=script)
        self._has_its_name = False
        # Each process that has sent an event, and whether it belongs to the program.
        self._looked_up: dict[int, bool] = {}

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
            steps.callback(self._samplers.close)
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

    def _fetch(self, is_last: bool) -> tuple[Batch, Samples]:
        batch = self._ring.take(is_last)
        self.dropped_events = self._ring.dropped
        if len(self._looked_up) >= _MOST_LOOKED_UP:
            self._looked_up.clear()
        for pid in list(set(np.unique(batch.events["pid"]).tolist()) - self._looked_up.keys())[:64]:
            self._look_up(pid)
        samples = [each for each in self._samplers.take() if isinstance(each[2], perf.Sample)]
        if self._is_sampled:
            # A framework that has fallen back may never call OpenVINO.
            first = [] if self._looked_up else [self._program.pid]
            self._samplers.follow([*first, *filter(self._looked_up.get, self._looked_up)])
            self._samplers.close_ended()
        own = batch.events[batch.events["kind"] == ring.SAMPLE]
        for pid, thread, at_ns, low, high in own[
            ["pid", "thread", "end_ns", "request", "amount"]
        ].tolist():
            if self._looked_up.get(pid):
                samples.append((pid, thread, perf.Sample(at_ns, high << 32 | low)))
        return batch, samples  # type: ignore[return-value]

    def _is_ours(self, pid: int) -> bool:
        return self.launched.part(pid) is not None

    def _look_up(self, pid: int) -> None:
        process = self.launched.part(pid)
        self._looked_up[pid] = process is not None
        if process is None:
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

    def run(self) -> Run:
        own = self._program
        run = self._watcher.snapshot() if self._watcher else Run(Settings(model=""), program=own)
        assert run.program
        seen = replace(
            run.program,
            name=own.name,
            script=own.script,
            openvino=run.program.openvino or own.openvino,
            conditions=own.conditions or run.program.conditions,
            plugins=tuple(sorted({*run.program.plugins, *own.plugins})),
            libraries=tuple(sorted({*run.program.libraries, *own.libraries})),
            pid=own.pid,
            ended=(run.program.ended or not self._watcher)
            and self.launched.exit_status is not None
            and not self.launched.stopped,
        )
        return replace(run, program=seen)

    def model_file(self, place: int, folder: Path) -> Path | None:
        tallies = [self.ledger.models[each] for each in self.ledger.by_work[place : place + 1]]
        # A language model that was read from a file gets no copy.
        copies = [each.copy or (each.model.attention and each.model.name) for each in tallies]
        return next((Path(copy) for copy in copies if copy and Path(copy).exists()), None)

    def trace(self) -> Trace:
        return replace(
            super().trace(),
            exit_status=self.launched.exit_status,
            stopped=self.launched.stopped,
            dropped_calls=self._ring.dropped_calls,
        )
