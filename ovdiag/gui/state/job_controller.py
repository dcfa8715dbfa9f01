"""Diagnoses, comparisons, matrices and watches. They take the monitor's worker, one at a time."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from ovdiag.experiments.checks import CHECKS
from ovdiag.experiments.compare import DEFAULT_SECONDS, Contest
from ovdiag.experiments.diagnose import (
    DEFAULT_BUDGET_S,
    Investigation,
    budget_for_rest,
    new_diagnosis,
)
from ovdiag.experiments.matrix import Matrix
from ovdiag.experiments.watch import watch_report
from ovdiag.gui.state.monitor import Monitor
from ovdiag.gui.state.state import COMPARING, DIAGNOSING, TABULATING, WATCHING, State
from ovdiag.records.box import Box
from ovdiag.records.report import Report, joined, with_box_of
from ovdiag.runner.model_files import expand_folders
from ovdiag.runner.watcher import Watcher
from ovdiag.settings.options import for_model
from ovdiag.wording.captions import stretch_letter


class JobController(QObject):
    changed = Signal()
    progressed = Signal()
    # The last diagnosis is about to make way for a new one.
    replacing = Signal()

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor, self._worker = monitor, monitor.measurer
        self.diagnosed: Report | None = None
        self._box_when_diagnosed: Box | None = None
        self.tabulated: Report | None = None
        self.watched: Report | None = None
        self.contests: list[Report] = []
        self.busy: str | None = None
        self.stage, self.done = "", 0.0
        self.goal: str | None = None
        self.budget_s = DEFAULT_BUDGET_S
        self.compare_s = DEFAULT_SECONDS

    def state(self) -> State:
        """Everything that the window has measured."""
        monitor = self._monitor
        here = monitor.report()
        parts = [self.diagnosed, here, *self.contests, self.tabulated, self.watched]
        report = joined([part for part in parts if part])
        if self.diagnosed and here.box is not self._box_when_diagnosed:
            report = with_box_of(report, here)
        can_measure = bool(monitor.machine.devices)
        return State(
            report,
            monitor.phase,
            self.busy,
            self.stage,
            self.done,
            can_measure,
            monitor.settings,
            monitor.preview,
        )

    def plan(self, goal: str | None, budget_s: float) -> None:
        self.goal, self.budget_s = goal, budget_s

    def diagnose(self, only: Sequence[str] = ()) -> None:
        monitor = self._monitor
        if self.diagnosed:
            self.replacing.emit()
        self._box_when_diagnosed = monitor.report().box
        self.diagnosed = new_diagnosis(monitor.full_settings, monitor.machine, self.goal, not only)
        self._investigate(only or list(CHECKS), self.budget_s)

    def go_on(self) -> None:
        assert self.diagnosed
        assert self.diagnosed.diagnosis
        diagnosis = self.diagnosed.diagnosis
        rest = [each.check for each in diagnosis.pending if each.check in CHECKS]
        self._investigate(rest, budget_for_rest(diagnosis))

    def profile(self) -> None:
        """Adds the layers to a diagnosis of these settings, if there is one."""
        diagnosis = self.diagnosed and self.diagnosed.findings and self.diagnosed.diagnosis
        if diagnosis and diagnosis.settings == self._monitor.full_settings:
            self._investigate(["layers"], self.budget_s)
        else:
            self.diagnose(["layers"])

    def compare(self, a: int, b: int) -> None:
        sides, machine = [self._monitor.runs[i].settings for i in (a, b)], self._monitor.machine
        names, seconds = (stretch_letter(a), stretch_letter(b)), self.compare_s

        def job(cancel: threading.Event) -> None:
            contest = Contest(sides[0], sides[1], machine, cancel, self.goal, names)
            try:
                contest.run(seconds, lambda stage, detail: self._post_progress(stage, 0))
            finally:
                self._worker.post(partial(self.contests.append, contest.report()))

        self._begin(COMPARING, job)

    def tabulate(self, models: list[str], devices: list[str], rounds: int, iterations: int) -> None:
        settings, machine = for_model(self._monitor.settings, ""), self._monitor.machine
        if self.tabulated:
            self.replacing.emit()

        def job(cancel: threading.Event) -> None:
            matrix = Matrix(settings, expand_folders(models), devices, machine, cancel)
            matrix.on_progress = self._post_progress
            matrix.on_change = lambda: self._worker.post(
                partial(self._show_matrix, matrix.report())
            )
            matrix.on_change()
            matrix.run(rounds, iterations)

        self._begin(TABULATING, job)

    def _show_matrix(self, report: Report) -> None:
        self.tabulated = report
        self.changed.emit()

    def watch(self, pid: int) -> None:
        """Until cancelled, or the program ends. Our own model would disturb it, and stops."""
        watcher, machine = Watcher(pid), self._monitor.machine
        if self.watched:
            self.replacing.emit()

        def publish() -> None:
            self._worker.post(partial(self._show_watch, watch_report(watcher.snapshot(), machine)))

        def job(cancel: threading.Event) -> None:
            try:
                watcher.run(None, cancel, publish)
            finally:
                publish()

        self._begin(WATCHING, job)

    def _show_watch(self, report: Report) -> None:
        self.watched = report
        self._monitor.sampled.emit()

    def cancel(self) -> None:
        if self.busy:
            self._worker.submit(lambda cancel: self._worker.post(self._finish))

    def forget_comparisons(self) -> None:
        self.contests.clear()
        self.changed.emit()

    def _investigate(self, checks: Sequence[str], budget_s: float) -> None:
        so_far = self.diagnosed
        assert so_far

        def job(cancel: threading.Event) -> None:
            investigation = Investigation(so_far, checks, cancel)
            investigation.on_progress = self._post_progress
            investigation.on_report = lambda report: self._worker.post(partial(self._show, report))
            investigation.run(budget_s)

        self._begin(DIAGNOSING, job)

    def _begin(self, what: str, job: Callable[[threading.Event], None]) -> None:
        def then_finish(cancel: threading.Event) -> None:
            try:
                job(cancel)
            finally:
                # A cancel brings its own ending, which also covers a job that never began.
                if not cancel.is_set():
                    self._worker.post(self._finish)

        self._monitor.stop()
        self.busy, self.stage, self.done = what, "Starting", 0.0
        self._worker.submit(then_finish)
        self.changed.emit()

    def _post_progress(self, stage: str, done: float) -> None:
        self._worker.post(partial(self._show_progress, stage, done))

    def _show_progress(self, stage: str, done: float) -> None:
        # Only a new stage is drawn: drawing takes CPU from the slices.
        if stage != self.stage:
            self.stage, self.done = stage, done
            self.progressed.emit()

    def _show(self, report: Report) -> None:
        self.diagnosed = report
        self.changed.emit()

    def _finish(self) -> None:
        self.busy = None
        self.changed.emit()
