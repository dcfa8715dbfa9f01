"""Traces a program, and judges its habits."""

import threading
from collections.abc import Callable

from ovdiag.diagnosis.program.verdict import judge_program
from ovdiag.errors import CancelledError
from ovdiag.jobs.job import Job, Progress
from ovdiag.jobs.traced_model import RerunAndDiagnoseJob, TracedDiagnoseJob
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner.trace.launch import Command, check, usable_probe
from ovdiag.runner.trace.tracer import OnEvents, Tracer
from ovdiag.system.scratch import scratch_folder
from ovdiag.wording.figures import elapsed, fps, size

TRACING, ENDING = "Tracing", "Ending the program"


class TraceJob(Job):
    def __init__(
        self,
        command: Command,
        seconds: float | None = None,
        diagnoses: bool = False,
        machine: Machine | None = None,
        on_events: OnEvents | None = None,
    ) -> None:
        """Without `seconds`, it traces until the program ends or `stop` is called."""
        super().__init__(machine)
        self.command, self._seconds, self._diagnoses = command, seconds, diagnoses
        self._on_events, self._stop, self._was_signalled = on_events, threading.Event(), False
        # Set to kill a program that was asked to end, without waiting for it.
        self.hurry = threading.Event()
        self._tracer: Tracer | None = None
        self._traced: Report | None = None
        self._diagnosis: TracedDiagnoseJob | None = None

    @property
    def is_tracing(self) -> bool:
        return self._tracer is not None and self._traced is None and not self._stop.is_set()

    def stop(self, was_signalled: bool = False) -> None:
        """Ends the program and keeps the result. It may have had a signal to end already."""
        self._was_signalled = was_signalled
        self._stop.set()

    def send(self, number: int) -> None:
        if self._tracer:
            self._tracer.launched.send(number)

    def diagnosis(self) -> TracedDiagnoseJob:
        """For a trace that is over, and that made no copy of its model."""
        assert self._traced
        assert self._tracer
        if (own_file := self._tracer.main_copy()) and own_file.exists():
            return TracedDiagnoseJob(self._traced, own_file, self._tracer.python)
        return RerunAndDiagnoseJob(self._traced, self.command)

    def report(self) -> Report:
        if self._diagnosis:
            return self._diagnosis.report()
        if self._traced or not self._tracer:
            return self._traced or self._empty
        run, trace, machine = self._tracer.run(), self._tracer.trace(), self._empty.machine
        findings = judge_program(run, trace, machine)
        return Report(
            created=now_utc(), machine=machine, runs=(run,), findings=findings, trace=trace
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
        copies = self._scratch if self._diagnoses else None
        self._tracer = Tracer(self.command, hooks, self._scratch, copies, self._on_events)

    def _measure(self) -> None:
        assert self._tracer
        tracer = self._tracer
        try:
            tracer.follow(self._seconds, self._stop, self._on_sample)
        finally:
            self._stop.set()
            if tracer.launched.family():
                self._tell(Progress(ENDING))
            tracer.finish(self._was_signalled, self.hurry)
            self._traced = self.report()
        if self._cancel.is_set():
            raise CancelledError
        if self._diagnoses:
            self._diagnosis = TracedDiagnoseJob(self._traced, tracer.main_copy(), tracer.python)
            self._diagnosis.run(self._cancel, self._tell)

    def _on_sample(self) -> None:
        assert self._tracer
        if self._cancel.is_set():
            self._stop.set()
        run = self._tracer.run()
        speed = f" · {fps(run.samples[-1].fps)}" if run.samples and run.samples[-1].frames else ""
        self._tell(
            Progress(TRACING, f"{elapsed(run.duration_s)}{speed} · {size(run.summary.rss_bytes)}")
        )
