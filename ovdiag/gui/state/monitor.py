"""The window's state, and the work that changes it. It holds no widgets."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from ovdiag.errors import MeasureError, OvdiagError
from ovdiag.features.doctor.job import examine_here
from ovdiag.features.run.job import RunJob
from ovdiag.gui.state.live_run import LiveState, run_live
from ovdiag.gui.state.live_runs import LiveRuns
from ovdiag.gui.state.worker import Worker
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.records.run import ModelInfo, Run
from ovdiag.records.video import Picture
from ovdiag.runner import catalog
from ovdiag.runner.attach.uprobes import NEEDS_ROOT
from ovdiag.settings import INPUT, Settings, differences, fields_of
from ovdiag.settings.options import apply_options, for_other_model
from ovdiag.system import programs, rights
from ovdiag.system.facts import host_facts

_CLOSE_S = 1.5


class Monitor(QObject):
    # Something that the user should see at once.
    changed = Signal()
    # New samples, which can wait for the next redraw.
    sampled = Signal()
    failed = Signal(object)
    model_opened = Signal(str)
    programs_listed = Signal(object, int)

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._examined = Report(machine=host_facts())
        self.model: ModelInfo | None = None
        self.live_runs = LiveRuns()
        self.preview: Picture | None = None
        self.running = False
        # Of the last run, while it lasts.
        self.phase: str | None = None
        self.listing = True
        self._wanted_run = self._shown_run = 0
        # Apart, since a worker's new job cancels its last.
        self._workers = [Worker() for _ in range(5)]
        self.measurer, self._lister, self._inspector, self._opener, self._finder = self._workers
        for worker in self._workers:
            worker.failed.connect(self.failed)
        # Once the window is up: on two cores, a helper engine would hold it back.
        QTimer.singleShot(0, self, self.examine_box)

    @property
    def runs(self) -> list[Run]:
        return self.live_runs.all

    @property
    def machine(self) -> Machine:
        return self._examined.machine

    @property
    def device(self) -> str:
        return self.settings.device or self.machine.best_device

    @property
    def full_settings(self) -> Settings:
        return replace(self.settings, device=self.device)

    def report(self) -> Report:
        return replace(self._examined, created=now_utc(), runs=tuple(self.runs))

    def change(self, settings: Settings) -> None:
        before, self.settings = self.settings, settings
        if settings == before:
            return
        if differences(before, settings).keys() & {"model", *fields_of(INPUT)}:
            self.model = None
        if (before.model, before.source) != (settings.model, settings.source):
            self.preview = None
        if settings.python == before.python:
            self._resume()
        else:
            # Another OpenVINO may see other devices.
            self.measurer.submit(None)
            self._wanted_run += 1
            self.examine_box()

    def choose(self, key: str, text: str) -> None:
        """Changes one setting, given as it would be typed."""
        try:
            self.change(apply_options(self.settings, [(key, text)]))
        except OvdiagError as error:
            self.failed.emit(error)

    def list_programs(self) -> None:
        self._finder.submit(lambda cancel: self.programs_listed.emit(*programs.with_openvino()))

    def ask_for_root(self) -> None:
        def ask(cancel: threading.Event) -> None:
            try:
                rights.ask_for_root(cancel)
            except MeasureError as error:
                raise MeasureError(f"{error} {NEEDS_ROOT} Or run: sudo ovdiag watch PID") from error
            self.programs_listed.emit(*programs.with_openvino())

        self._finder.submit(ask)

    def open_model(self, model: str) -> None:
        """Opens it. A file that does not open changes nothing, so the run in hand goes on."""

        def adopt(info: ModelInfo) -> None:
            self.change(for_other_model(self.settings, model, keeps_video=bool(info.picture)))
            self.model = info
            self.model_opened.emit(model)
            self.changed.emit()

        self._inspect(
            self._opener, for_other_model(self.full_settings, model, keeps_video=False), adopt
        )

    def start(self) -> None:
        self.running = True
        self._resume()

    def stop(self) -> None:
        self.running = False
        self._wanted_run += 1
        self.measurer.submit(None)
        self.changed.emit()

    def clear(self) -> None:
        self.live_runs, self.preview = LiveRuns(), None
        self._forget_run_in_hand()
        self._resume()

    def delete(self, letter: str) -> Run:
        """Stops the run if it is the one in hand."""
        if self.phase and letter == self.runs[-1].letter:
            self._forget_run_in_hand()
            self.stop()
        run = self.live_runs.remove(letter)
        self.changed.emit()
        return run

    def put_back(self, run: Run) -> None:
        self.live_runs.put_back(run)
        self.changed.emit()

    def choose_baseline(self, letter: str) -> None:
        self.live_runs.choose_baseline(letter)
        self.changed.emit()

    def _forget_run_in_hand(self) -> None:
        """Drops any news of it that is still to come."""
        self._shown_run, self.phase = self._wanted_run, None

    def close(self) -> bool:
        """Ends the workers. Returns False if one is stuck in an in-process compile."""
        deadline = time.monotonic() + _CLOSE_S
        for worker in self._workers:
            worker.close()
        return all(w.wait(max(1, int((deadline - time.monotonic()) * 1000))) for w in self._workers)

    def _resume(self) -> None:
        if self.running and not self.listing:
            self._start_run()
        elif self.model is None and not self.listing:
            settings = self.settings
            self._inspect(
                self._inspector, self.full_settings, partial(self._on_inspected, settings)
            )
        self.changed.emit()

    def examine_box(self) -> None:
        settings = self.settings
        self.listing = True
        self._lister.submit(
            lambda cancel: self._lister.post(
                partial(self._on_examined, examine_here(settings, cancel))
            )
        )
        self.changed.emit()

    def _on_examined(self, report: Report) -> None:
        self._examined, self.listing, machine = report, False, report.machine
        try:
            catalog.with_device(replace(self.settings, also=()), machine)
        except OvdiagError as error:
            # Running on another device unasked would mislead.
            self.settings, self.running = replace(self.settings, device=None), False
            if machine.devices:
                self.failed.emit(error)
        if report.box and report.box.openvino_error and self.settings.python:
            self.failed.emit(OvdiagError(f"{report.box.openvino_error} See More settings."))
        self._resume()

    def _inspect(
        self, worker: Worker, settings: Settings, then: Callable[[ModelInfo], None]
    ) -> None:
        worker.submit(
            lambda cancel: worker.post(partial(then, catalog.inspect_model(settings, cancel)))
        )

    def _on_inspected(self, settings: Settings, info: ModelInfo) -> None:
        if settings == self.settings:
            self.model = info
            self.changed.emit()

    def _start_run(self) -> None:
        self._wanted_run += 1
        on_state = partial(self._on_state, self._wanted_run)
        self.measurer.submit(
            partial(
                run_live,
                RunJob(self.full_settings, machine=self.machine),
                lambda state: self.measurer.post(partial(on_state, state)),
            )
        )

    def _on_state(self, number: int, state: LiveState) -> None:
        is_new = number > self._shown_run
        if not is_new and self.phase is None:
            return
        run, is_news = state.run, is_new or state.phase != self.phase
        self._shown_run, self.phase, self.preview = number, state.phase, state.preview
        if is_new:
            self.live_runs.add(run)
        self.live_runs.update_last(run, has_ended=state.phase is None)
        if number == self._wanted_run:
            self.model = run.model or self.model
            self.running = state.phase is not None
            if run.error and state.phase is None:
                self.failed.emit(OvdiagError(run.error, run.log))
        (self.changed if is_news else self.sampled).emit()
