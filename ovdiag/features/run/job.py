"""Runs one model with one set of settings."""

from contextlib import closing
from dataclasses import replace

from ovdiag.measuring.job import Job, Progress
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.records.run import STEADY
from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from ovdiag.views.captions import PHASE_NAMES, model_name, settings_caption
from ovdiag.views.comparisons import speed_of
from ovdiag.views.figures import elapsed


class RunJob(Job):
    def __init__(
        self,
        settings: Settings,
        seconds: float | None = None,
        iterations: int | None = None,
        machine: Machine | None = None,
    ) -> None:
        """With neither limit, it runs until it is cancelled."""
        super().__init__(machine)
        self._seconds, self._iterations = seconds, iterations
        self.session = Session(settings, self._cancel)

    def _known(self) -> Report:
        return replace(self._empty, runs=(self.session.snapshot(),))

    def _prepare(self) -> None:
        settings = self._accepted(self.session.settings)
        self.session = Session(settings, self._cancel, settings_caption(settings))

    def _measure(self) -> None:
        with closing(self.session) as session:
            session.on_change = lambda: self._tell(
                Progress(PHASE_NAMES[session.phase], self._so_far())
            )
            session.make_ready()
            if self.rows_for:
                session.on_rows = self.rows_for(session.settings, model_name(session.settings), 1)
            session.run(self._seconds, self._iterations, is_last=not session.settings.in_process)

    def _so_far(self) -> str:
        run = self.session.snapshot()
        if self.session.phase != STEADY:
            return elapsed(run.duration_s)
        return f"{elapsed(run.summary.seconds or 0)} · {speed_of(run)}"
