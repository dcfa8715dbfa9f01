"""Runs the window's jobs, one at a time, on the monitor's worker."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from ovdiag.features.compare.job import DEFAULT_SECONDS, CompareJob
from ovdiag.features.diagnose.job import DiagnoseJob, open_checks
from ovdiag.features.diagnose.profiling import ProfileJob
from ovdiag.features.optimize.job import OptimizeJob
from ovdiag.features.optimize.request import OptimizeRequest
from ovdiag.features.program.job import ProgramJob
from ovdiag.features.program.trace_job import TraceJob
from ovdiag.features.request import Request
from ovdiag.gui.state.monitor import Monitor
from ovdiag.gui.state.subjects import APART, MODEL, Subject
from ovdiag.measuring.job import Job, Progress
from ovdiag.qt.state import COMPARE, DIAGNOSE, LAYERS, MATRIX, OPTIMIZE, PROGRAM, State
from ovdiag.records.box import Box
from ovdiag.records.report import Report, joined, with_box_of
from ovdiag.runner.trace.kept_output import KeptOutput
from ovdiag.settings import Settings, moved_to


class JobController(QObject):
    changed = Signal()
    progressed = Signal()
    # A result is about to make way for a new one of its kind.
    replacing = Signal(str)

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor, self._worker = monitor, monitor.measurer
        # The latest report of each kind of job. Comparisons and profiles add up instead.
        self._reports: dict[str, Report] = {}
        self._comparisons: list[Report] = []
        self._other_sides: Sequence[str] = ()
        self._profiles: list[Report] = []
        self._diagnosis: DiagnoseJob | None = None
        self._box_when_diagnosed: Box | None = None
        self._trace: ProgramJob | None = None
        self._optimizing: OptimizeJob | None = None
        self._output: str | None = None
        # What to do once the program has ended.
        self._next: Callable[[], None] | None = None
        self.busy: str | None = None
        self.stage, self.done = "", 0.0
        self.goal: str | None = None
        self.budget_s: float | None = None
        self.compare_s = DEFAULT_SECONDS

    @property
    def diagnosed(self) -> Report | None:
        """Returns the diagnosis, if it is of the open model."""
        return self._diagnosis_of(self._monitor.settings.model)

    def _diagnosis_of(self, model: str) -> Report | None:
        report = self._reports.get(DIAGNOSE)
        return (
            report
            if report and report.diagnosis and report.diagnosis.settings.model == model
            else None
        )

    def state(self) -> State:
        """Returns everything that the tabs show."""
        monitor = self._monitor
        parts = [*self._standing_comparisons(), *self._profiles]
        return State(
            self._joined(self.diagnosed, monitor.report(), parts),
            {kind: report for kind, report in self._reports.items() if self._is_shown(kind)},
            monitor.phase,
            self.busy,
            self.stage,
            self.done,
            bool(monitor.machine.devices),
            monitor.settings if monitor.listing else monitor.full_settings,
            monitor.preview,
            monitor.model,
            self._output,
            self.busy == PROGRAM and self._is_diagnosing_program,
        )

    def _is_shown(self, kind: str) -> bool:
        """Says whether a tab shows it. A model's result waits while another model is open."""
        if kind in APART:
            return self._reports[kind].runs[0].settings.model == self._monitor.settings.model
        return kind != DIAGNOSE

    def subjects(self) -> dict[Subject, Report]:
        """Returns a report for each model, and for the watched program and the matrix."""
        here, diagnosed = self._monitor.report(), self._reports.get(DIAGNOSE)
        parts = [*self._standing_comparisons(), *self._profiles]
        measured = (run for r in (here, *parts, *filter(None, [diagnosed])) for run in r.runs)
        models = [self._monitor.settings.model, *(run.settings.model for run in measured)]
        found = {
            Subject(MODEL, model): self._joined(
                self._diagnosis_of(model),
                replace(here, runs=tuple(r for r in here.runs if r.settings.model == model)),
                [part for part in parts if part.runs[-1].settings.model == model],
            )
            for model in dict.fromkeys(models)
        }
        box = replace(here, runs=())
        others = {kind: self._reports[kind] for kind in (PROGRAM, MATRIX) if kind in self._reports}
        found |= {Subject(kind): self._reports[kind] for kind in APART if kind in self._reports}
        return found | {
            Subject(kind): report if report.diagnosis else joined([box, report])
            for kind, report in others.items()
        }

    def _joined(self, diagnosed: Report | None, here: Report, parts: Sequence[Report]) -> Report:
        report = joined([*filter(None, [diagnosed]), here, *parts])
        is_stale = diagnosed and here.box is not self._box_when_diagnosed
        return with_box_of(report, here) if is_stale else report

    def _standing_comparisons(self) -> list[Report]:
        """Returns those whose runs are on the charts. Undoing a deletion brings one back."""
        names = {*(run.letter for run in self._monitor.runs), *self._other_sides}
        return [
            report
            for report in self._comparisons
            if report.runs and all({c.a_name, c.b_name} <= names for c in report.comparisons)
        ]

    def plan(self, goal: str | None, budget_s: float | None) -> None:
        self.goal, self.budget_s = goal, budget_s

    def diagnose(self, only: Sequence[str] | None = None) -> None:
        monitor = self._monitor
        self._diagnosis = DiagnoseJob(
            monitor.settings, only, self.budget_s, self.goal, monitor.machine
        )
        self._begin(DIAGNOSE, self._diagnosis)

    def go_on(self) -> None:
        assert self.diagnosed
        self._continue(open_checks(self.diagnosed))

    def measure(self, kind: str, request: Request) -> None:
        self._begin(kind, request.job(self._monitor.machine))

    def optimize(self, request: OptimizeRequest) -> None:
        """Tries every change. What the diagnosis has timed is not timed again."""
        self.close()
        is_valid = self._diagnosis and self._diagnosis.can_continue
        request = replace(request, settings=self._monitor.settings)
        self._optimizing = request.job(self._monitor.machine, self.diagnosed if is_valid else None)
        self._begin(OPTIMIZE, self._optimizing)

    def confirm_choice(self, places: Sequence[int]) -> None:
        self._go_on_optimizing(lambda job: job.choosing(places))

    def control_accuracy(self) -> None:
        self._go_on_optimizing(OptimizeJob.controlling_accuracy)

    def save_model(self, path: str, places: Sequence[int]) -> None:
        self._go_on_optimizing(lambda job: job.saving(path, places))

    def _go_on_optimizing(self, following: Callable[[OptimizeJob], OptimizeJob]) -> None:
        assert self._optimizing
        self._optimizing = following(self._optimizing)
        self._begin(OPTIMIZE, self._optimizing, replaces=False)

    def close(self) -> None:
        if self._optimizing:
            self._optimizing.close()

    def profile(self, device: str | None = None) -> None:
        settings = self._monitor.full_settings
        settings = moved_to(settings, device) if device else settings
        self._begin(LAYERS, ProfileJob(settings, self._monitor.machine))

    def compare(self, a: str, b: str) -> None:
        """Takes the letters of two live runs."""
        sides = [self._monitor.live_runs.find(letter).settings for letter in (a, b)]
        self._compare(sides, (a, b))

    def compare_settings(self, sides: Sequence[Settings], names: tuple[str, str]) -> None:
        """Takes sides that are no live runs."""
        self._other_sides = names
        self._compare(sides, names)

    def _compare(self, sides: Sequence[Settings], names: tuple[str, str]) -> None:
        job = CompareJob(
            sides[0], sides[1], self.compare_s, self.goal, names, self._monitor.machine
        )
        self._begin(COMPARE, job)

    def follow(self, job: ProgramJob, goes_on: bool = False) -> None:
        """Traces or watches a program until it is stopped. It may go on from earlier runs."""
        self._trace, self._output = job, None
        if not isinstance(job, TraceJob):
            self._begin(PROGRAM, job)
            return
        output = KeptOutput()
        job.command, self._output = replace(job.command, output=output.pipe), ""

        def read_output() -> None:
            self._worker.post(partial(self._show_output, output.latest()))

        self._begin(PROGRAM, self._trace, not goes_on, on_news=read_output, on_end=output.close)

    @property
    def is_tracing(self) -> bool:
        """Whether a program of ours may be running."""
        return self._trace is not None and self._trace.stops.has_program

    @property
    def _is_diagnosing_program(self) -> bool:
        is_trying = isinstance(self._trace, TraceJob) and self._trace.trying
        return bool(is_trying or (self._trace and self._trace.diagnoses))

    def after_program(self, action: Callable[[], None]) -> None:
        """Ends the trace first, and with it a launched program, so that only one copy runs."""
        if self.busy and self._trace:
            self._next = action
            self._trace.stops.ask()
        else:
            action()

    def diagnose_program(self, model: str | None) -> None:
        """Diagnoses the models of the program that it is attached to."""

        def begin() -> None:
            assert self._trace
            self._trace.diagnose_next(model)
            self._begin(PROGRAM, self._trace, replaces=False)

        self.after_program(begin)

    def _show_output(self, text: str) -> None:
        self._output = text

    def cancel(self) -> None:
        self._next = None
        if self._trace and self.is_tracing:
            is_first = not self._trace.stops.asked.is_set()
            self._trace.stops.press()
            if is_first and not self._is_diagnosing_program:
                # As after Ctrl+C, a model whose calls may be slowed is still timed alone.
                return
        if self.busy:
            self._worker.submit(lambda cancel: self._worker.post(self._finish))

    def forget(self) -> None:
        self._reports, self._comparisons, self._profiles = {}, [], []
        self._trace = self._output = None
        self.close()
        self.changed.emit()

    def _continue(self, checks: Sequence[str]) -> None:
        assert self._diagnosis
        earlier = self._diagnosis
        if earlier.can_continue:
            self._diagnosis = earlier.continued(checks, self.budget_s)
            self._begin(DIAGNOSE, self._diagnosis, replaces=False)
        else:
            self._diagnosis = earlier.afresh(checks)
            self._begin(DIAGNOSE, self._diagnosis)

    def _begin(
        self,
        kind: str,
        job: Job,
        replaces: bool = True,
        on_news: Callable[[], None] = lambda: None,
        on_end: Callable[[], None] = lambda: None,
    ) -> None:
        def on_progress(progress: Progress) -> None:
            on_news()
            has_news = progress.is_result or kind == PROGRAM
            self._worker.post(
                partial(self._show, kind, progress, job.report() if has_news else None)
            )

        def task(cancel: threading.Event) -> None:
            try:
                job.run(cancel, on_progress)
            finally:
                on_end()
                if job.has_begun:
                    on_news()
                    self._worker.post(partial(self._keep, kind, job.report()))
                # A cancel brings its own ending, which also covers a job that never began.
                if not cancel.is_set():
                    self._worker.post(partial(self._finish, job))

        self._monitor.stop()
        if replaces and kind in self._reports:
            self.replacing.emit(kind)
        if replaces and kind != MATRIX:
            self._reports.pop(kind, None)
        if replaces and kind == DIAGNOSE:
            self._box_when_diagnosed = self._monitor.report().box
        self.busy, self.stage, self.done = kind, "Starting", 0.0
        self._worker.submit(task)
        self.changed.emit()

    def _show(self, kind: str, progress: Progress, report: Report | None) -> None:
        if report:
            self._keep(kind, report)
            (self.changed if progress.is_result else self._monitor.sampled).emit()
        # Only a new stage is drawn: drawing takes CPU from the measurement.
        if progress.stage not in ("", self.stage):
            self.stage, self.done = progress.stage, progress.done or 0.0
            self.progressed.emit()

    def _keep(self, kind: str, report: Report) -> None:
        if kind == COMPARE:
            self._comparisons.append(report)
        elif kind == LAYERS:
            if report.runs[0].layers:
                asked = report.runs[0].settings
                self._profiles = [
                    *(p for p in self._profiles if p.runs[0].settings != asked),
                    report,
                ]
        else:
            self._reports[kind] = report

    def _finish(self, job: Job | None = None) -> None:
        following = self._next if job is self._trace else None
        self.busy, self._next = None, None
        if following:
            following()
        self.changed.emit()
