"""Traces a program, and judges its habits."""

import threading
from collections.abc import Callable

from ovdiag.errors import CancelledError
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.features.program.traced_model import RerunAndDiagnoseJob, TracedDiagnoseJob
from ovdiag.features.program.words import program_failure
from ovdiag.measuring.job import Job, Progress
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner.trace.ending import Stops
from ovdiag.runner.trace.launch import Command, check, usable_probe
from ovdiag.runner.trace.tracer import OnEvents, Tracer
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.figures import elapsed, fps, size


class TraceJob(Job):
    def __init__(
        self,
        command: Command,
        seconds: float | None = None,
        diagnoses: Scope | None = None,
        machine: Machine | None = None,
    ) -> None:
        """Without `seconds`, it traces until the program ends or one of its `stops` is pressed."""
        super().__init__(machine)
        self.command, self._seconds, self.diagnoses = command, seconds, diagnoses
        self.stops = Stops()
        self.on_events: OnEvents | None = None
        self._tracer: Tracer | None = None
        self._traced: Report | None = None
        self._diagnosis: TracedDiagnoseJob | None = None

    def send(self, number: int) -> None:
        if self._tracer:
            self._tracer.launched.send(number)

    @property
    def needs_second_start(self) -> bool:
        """Whether a diagnosis must start the program again, to get a copy of its model."""
        copy = self._tracer.main_copy() if self._tracer else None
        return not (copy and copy.exists())

    def diagnosis(self, may_start_again: bool) -> TracedDiagnoseJob:
        """Returns the job that diagnoses the busiest model of a trace that is over."""
        assert self._traced
        assert self._tracer
        if self.needs_second_start and may_start_again:
            self.stops = Stops()
            return RerunAndDiagnoseJob(self._traced, self.command, self.stops)
        copy, python = self._tracer.main_copy(), self._tracer.python
        return TracedDiagnoseJob(self._traced, copy, python, self.diagnoses or Scope())

    def _known(self) -> Report:
        if self._diagnosis:
            return self._diagnosis.report()
        if self._traced or not self._tracer:
            return self._traced or self._empty
        run, trace, machine = self._tracer.run(), self._tracer.trace(), self._empty.machine
        findings = judge_program(run, trace, machine)
        return Report(
            created=now_utc(),
            machine=machine,
            runs=(run,),
            findings=findings,
            trace=trace,
            failure=program_failure(trace),
        )

    def run(
        self, cancel: threading.Event, on_progress: Callable[[Progress], None] = lambda _: None
    ) -> None:
        with scratch_folder() as self._scratch:
            super().run(cancel, on_progress)

    def _prepare(self) -> None:
        check(self.command)
        hooks = usable_probe(self._scratch)
        self._try_to_list_devices()
        if self._cancel.is_set():
            raise CancelledError
        copies = self._scratch if self.diagnoses else None
        self._tracer = Tracer(self.command, hooks, self._scratch, copies, self.on_events)

    def _measure(self) -> None:
        assert self._tracer
        tracer = self._tracer
        try:
            tracer.run_to_end(
                self._seconds,
                self.stops,
                self._on_sample,
                lambda stage: self._tell(Progress(stage)),
            )
        finally:
            self._traced = self.report()
        if self._cancel.is_set():
            raise CancelledError
        if self.diagnoses:
            self._diagnosis = self.diagnosis(may_start_again=False)
            self._diagnosis.run(self._cancel, self._tell)

    def _on_sample(self) -> None:
        assert self._tracer
        if self._cancel.is_set():
            self.stops.ask()
        run = self._tracer.run()
        speed = f" · {fps(run.samples[-1].fps)}" if run.samples and run.samples[-1].frames else ""
        self._tell(
            Progress("Tracing", f"{elapsed(run.duration_s)}{speed} · {size(run.summary.rss_bytes)}")
        )
