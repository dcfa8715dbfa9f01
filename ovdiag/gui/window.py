"""The main window: puts the parts together and routes the user's actions."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QActionGroup, QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QWidget

from ovdiag.errors import OvdiagError
from ovdiag.features.capacity.tab import CamerasTab
from ovdiag.features.doctor.tab import BoxTab
from ovdiag.features.matrix.tab import MatrixTab
from ovdiag.features.program.tab.live import ProgramLive
from ovdiag.features.run.tab.live import LiveTab
from ovdiag.gui.dialogs.more_settings import untoggled_settings
from ovdiag.gui.pixels_question import PixelsQuestion
from ovdiag.gui.program_actions import ProgramActions
from ovdiag.gui.report_frame import ReportFrame
from ovdiag.gui.saving.archive import Archive
from ovdiag.gui.sidebar import A_MODEL, A_PROGRAM, Sidebar
from ovdiag.gui.state import preferences
from ovdiag.gui.state.job_controller import JobController
from ovdiag.gui.state.monitor import Monitor
from ovdiag.gui.state.subjects import MODEL, Subject
from ovdiag.gui.tabs import ModelDiagnosis, ProgramDiagnosis, Stack
from ovdiag.qt import theme
from ovdiag.qt.state import CAPACITY, MATRIX, OPTIMIZE, PROGRAM, State
from ovdiag.records.report import Report
from ovdiag.runner.catalog import with_device
from ovdiag.runner.model_files import MODEL_SUFFIXES
from ovdiag.settings import BUILTIN_PREFIX, Settings
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.settings.options import apply_options, for_other_model
from ovdiag.settings.sources import VIDEO_SUFFIXES
from ovdiag.storage.reading import REPORT_SUFFIXES
from ovdiag.system import rights

_IS_BUSY = "Cancel the measurement in hand first."
# Drawing takes CPU from the model.
_REDRAW_MS = 600
_BREATH_MS = 20


class MainWindow(ReportFrame):
    def __init__(self, remembered: preferences.Preferences) -> None:
        super().__init__()
        self._preferences = remembered
        self.monitor = Monitor(remembered.settings)
        self.jobs = JobController(self.monitor)
        self.sidebar = Sidebar(self.monitor, lambda: self._preferences.recent_models)
        self.live, self.program = LiveTab(), ProgramLive()
        self.diagnosis, self.program_diagnosis = ModelDiagnosis(), ProgramDiagnosis()
        self.live_tab = Stack([self.live, self.program])
        self.diagnose_tab = Stack([self.diagnosis, self.program_diagnosis])
        self.cameras, self.box, self.matrix = CamerasTab(), BoxTab(), MatrixTab()
        self.archive, self.pixels = Archive(self), PixelsQuestion(self.monitor, self)
        self.closed_cleanly = True
        self._stale = self._is_closing = False
        self.program_actions = ProgramActions(
            self, self.sidebar.chooser, self.jobs, self.monitor, self.notice
        )
        self.setWindowTitle("ovdiag")
        tabs: dict[str, QWidget] = {
            "Live": self.live_tab,
            "Diagnose": self.diagnose_tab,
            "Cameras": self.cameras,
            "This box": self.box,
            "Matrix": self.matrix,
        }
        theme.dress_window(self)
        self.lay_out(self.sidebar, tabs)
        self.tab_bar.setTabVisible(len(tabs) - 1, False)
        self.sidebar.start_button.setFocus()
        self._extend_menu()
        self._connect_state()
        self._connect_tabs()
        self._connect_sidebar()
        self._connect_program()
        self.refresh()
        self.archive.offer_interrupted()

    def _extend_menu(self) -> None:
        self.hide_names.setChecked(self._preferences.hide_names)
        self.hide_names.toggled.connect(
            lambda on: self._remember(replace(self._preferences, hide_names=on))
        )
        self.menu.addAction("Time many models…", lambda: self.show_tab(self.matrix))
        self.menu.addAction("Start afresh\tCtrl+N", self.clear)
        self.menu.addAction("Guide\tF1", self.show_guide)
        themes, group = self.menu.addMenu("Theme"), QActionGroup(self)
        for name in theme.THEME_NAMES:
            action = themes.addAction(name.title())
            action.setCheckable(True)
            action.setChecked(name == self._preferences.theme)
            action.triggered.connect(lambda _=False, name=name: self.set_theme(name))
            group.addAction(action)

    def _connect_state(self) -> None:
        monitor, jobs = self.monitor, self.jobs
        monitor.changed.connect(self._on_changed)
        monitor.sampled.connect(self._mark_stale)
        monitor.failed.connect(self.notice.show_error)
        monitor.model_opened.connect(self._on_model_opened)
        jobs.changed.connect(self._on_changed)
        jobs.progressed.connect(self.refresh)
        jobs.replacing.connect(self.archive.begin_afresh)
        self.archive.repeat_asked.connect(self._repeat)
        self.archive.compare_asked.connect(self._compare_here)
        self.tab_bar.currentChanged.connect(self._follow_tab)
        self._redraw_timer = QTimer(self, interval=_REDRAW_MS)
        self._redraw_timer.timeout.connect(self._redraw_if_stale)
        self._redraw_timer.start()

    def _connect_tabs(self) -> None:
        monitor, jobs, live = self.monitor, self.jobs, self.live
        causes, changes = self.diagnosis.causes, self.diagnosis.changes
        live.pipeline.chosen.connect(monitor.choose)
        live.runs.compare_asked.connect(jobs.compare)
        live.runs.baseline_asked.connect(monitor.choose_baseline)
        live.runs.delete_asked.connect(self._delete_run)
        live.afresh_button.clicked.connect(self.clear)
        self.diagnosis.switch.chosen.connect(self.refresh)
        self.diagnosis.layers.profile_asked.connect(jobs.profile)
        causes.apply_button.clicked.connect(self._apply_advice)
        causes.go_on_button.clicked.connect(jobs.go_on)
        causes.plan_chosen.connect(jobs.plan)
        changes.asked.connect(
            lambda request: self.pixels.before(partial(jobs.optimize, request), even_if_known=True)
        )
        changes.timing_asked.connect(jobs.confirm_choice)
        changes.save_asked.connect(jobs.save_model)
        changes.control_button.clicked.connect(jobs.control_accuracy)
        changes.pixels_button.clicked.connect(lambda: self.pixels.ask())
        self.cameras.asked.connect(partial(jobs.measure, CAPACITY))
        self.matrix.asked.connect(partial(jobs.measure, MATRIX))
        for pane in (changes, self.cameras, self.matrix):
            pane.asked.connect(self.notice.hide)
            pane.refused.connect(self.notice.show_error)
        self.box.again_button.clicked.connect(monitor.examine_box)

    def _connect_sidebar(self) -> None:
        sidebar, jobs = self.sidebar, self.jobs
        sidebar.subject.chosen.connect(self.choose_subject)
        sidebar.chooser.listing_asked.connect(self.monitor.list_programs)
        sidebar.chooser.root_asked.connect(self.monitor.ask_for_root)
        sidebar.chooser.models.activated.connect(self.refresh)
        sidebar.chooser.start_asked.connect(sidebar.start_button.click)
        self.monitor.programs_listed.connect(sidebar.chooser.show_programs)
        sidebar.pixels_button.clicked.connect(lambda: self.pixels.ask())
        sidebar.guide_button.clicked.connect(self.show_guide)
        sidebar.paste_asked.connect(self.paste_command)
        sidebar.browse_asked.connect(self.browse)
        sidebar.start_button.clicked.connect(self._start_or_stop)
        sidebar.diagnose_button.clicked.connect(self._diagnose_or_cancel)
        for keys, action in (
            ("Ctrl+O", self.browse),
            ("Ctrl+D", self.sidebar.diagnose_button.click),
            ("Ctrl+N", self.clear),
            ("Ctrl+F", self._search_layers),
            ("Esc", jobs.cancel),
        ):
            QShortcut(QKeySequence(keys), self).activated.connect(action)
        # As a shortcut it comes before whichever button has the focus. A text field keeps it.
        QShortcut(QKeySequence("Space"), self, self.sidebar.start_button.click, autoRepeat=False)

    def _connect_program(self) -> None:
        actions = self.program_actions
        self.sidebar.program_changed.connect(actions.change)
        self.sidebar.program_settings_asked.connect(actions.open_settings)
        actions.started.connect(lambda: self.show_tab(self.live_tab))
        actions.diagnosing.connect(lambda: self.show_tab(self.diagnose_tab))
        actions.renewed.connect(self.program.views.begin_afresh)
        actions.declined.connect(self.refresh)

    def state(self) -> State:
        return self.jobs.state()

    def subjects(self) -> dict[Subject, Report]:
        return self.jobs.subjects()

    def subjects_in_view(self) -> list[Subject]:
        pane = self.current_tab()
        while isinstance(pane, Stack):
            pane = pane.pane
        kinds: dict[QWidget, str] = {
            self.program: PROGRAM,
            self.program_diagnosis: PROGRAM,
            self.diagnosis.changes: OPTIMIZE,
            self.cameras: CAPACITY,
            self.matrix: MATRIX,
        }
        if kinds.get(pane) in self.state().results:
            return [Subject(kinds[pane])]
        models = [self.monitor.settings.model]
        if pane is self.live:
            charted = {run.letter: run.settings.model for run in self.monitor.runs}
            models = [charted.get(self.live.selected, models[0]), *charted.values()]
        return [Subject(MODEL, model) for model in dict.fromkeys(models)]

    def show_state(self, state: State) -> None:
        self._stale = False
        self.sidebar.show_state(state)
        super().show_state(state)

    def show_tab(self, tab: QWidget) -> None:
        self.notice.hide()
        self.tab_bar.setCurrentIndex(next(i for i, made in self._made.items() if made is tab))
        self.refresh()

    def choose_subject(self, subject: str) -> None:
        self.sidebar.subject.select(subject)
        is_program = self.sidebar.is_on_program
        self.live_tab.choose(self.program if is_program else self.live)
        self.diagnose_tab.choose(self.program_diagnosis if is_program else self.diagnosis)
        if is_program:
            self.sidebar.chooser.look_if_attaching()
            if self.current_tab() in (self.cameras, self.matrix):
                self.show_tab(self.live_tab)
        self.refresh()

    def _follow_tab(self, index: int) -> None:
        """Shows the tab's name, and the model in the sidebar if the tab is about models."""
        self.tab_bar.setTabVisible(index, True)
        # Qt makes no room for it unasked.
        self.tab_bar.updateGeometry()
        if self._made[index] in (self.cameras, self.matrix):
            self.choose_subject(A_MODEL)

    def open_files(self, paths: list[Path]) -> None:
        # An IR is often dropped as a pair.
        models = [path for path in paths if path.suffix.lower() in MODEL_SUFFIXES]
        reports = [path for path in paths if path.suffix.lower() in REPORT_SUFFIXES]
        videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
        if videos:
            self.choose_subject(A_MODEL)
            self.monitor.choose("source", str(videos[0]))
            if models:
                self.monitor.open_model(str(models[0]))
        elif reports and not models:
            self.archive.open(reports)
        elif self.matrix.isVisible() or len({path.with_suffix("") for path in models}) > 1:
            self.show_tab(self.matrix)
            self.matrix.add([str(path) for path in paths if path in models or path.is_dir()])
        else:
            self.monitor.open_model(str((models or paths)[0]))

    def set_theme(self, name: str) -> None:
        theme.apply(name)
        self._remember(replace(self._preferences, theme=name))
        # Restyling and repainting each take long enough to be felt, so input is let in between.
        self.setUpdatesEnabled(False)
        QTimer.singleShot(_BREATH_MS, self, self._restyle)

    def _restyle(self) -> None:
        self.restyle()
        QTimer.singleShot(_BREATH_MS, self, lambda: self.setUpdatesEnabled(True))
        for frame in (self, *self.findChildren(ReportFrame)):
            QTimer.singleShot(_BREATH_MS, frame, frame.refresh)

    def browse(self) -> None:
        recent = self._preferences.recent_models
        patterns = " ".join(f"*{suffix}" for suffix in MODEL_SUFFIXES)
        path, _ = QFileDialog.getOpenFileName(
            self,
            "Open a model",
            str(Path(recent[0]).parent) if recent else "",
            f"Models ({patterns});;All files (*)",
        )
        if path:
            self.open_files([Path(path)])

    def paste_command(self) -> None:
        title, clipboard = "Paste a benchmark_app command", QApplication.clipboard().text()
        suggested = clipboard if "benchmark" in clipboard else ""
        command, accepted = QInputDialog.getMultiLineText(self, title, title, suggested)
        if not accepted:
            return
        own = self.monitor.settings
        try:
            pasted = parse_benchmark_app(command)
            settings = apply_options(
                Settings(own.model, in_process=own.in_process, python=own.python), pasted.options
            )
            self.monitor.change(with_device(settings, self.monitor.machine))
        except OvdiagError as error:
            self.notice.show_error(error)
        else:
            self.notice.show_lasting(f"Set up as in the command. {pasted.remark}")

    def _start_or_stop(self) -> None:
        if self.jobs.busy:
            self.jobs.cancel()
        elif self.sidebar.is_on_program:
            self.program_actions.start()
        else:
            (self.monitor.stop if self.monitor.running else self.monitor.start)()
            self.show_tab(self.live_tab)

    def _diagnose_or_cancel(self) -> None:
        if self.sidebar.is_on_program and self.jobs.busy in (None, PROGRAM):
            self.program_actions.diagnose()
        elif self.jobs.busy:
            self.jobs.cancel()
        else:
            self.pixels.before(self._diagnose_model)

    def _diagnose_model(self) -> None:
        self.jobs.diagnose()
        self.diagnosis.choose(self.diagnosis.causes)
        self.show_tab(self.diagnose_tab)

    def _run(self, settings: Settings) -> None:
        self.choose_subject(A_MODEL)
        self.monitor.change(settings)
        self.monitor.start()
        self.show_tab(self.live_tab)

    def _apply_advice(self) -> None:
        report = self.jobs.diagnosed
        if report and report.main_run and report.diagnosis and report.diagnosis.advice:
            start = replace(report.main_run, settings=report.diagnosis.settings)
            self.monitor.live_runs.add_diagnosed(start, began=report.created)
            self._run(report.diagnosis.advice.settings)

    def _delete_run(self, letter: str) -> None:
        runs, run = self.monitor.live_runs, self.monitor.delete(letter)

        def undo() -> None:
            # After a fresh start, its letter may belong to another run.
            if runs is self.monitor.live_runs:
                self.monitor.put_back(run)

        self.notice.show_offer(f"Run {letter} was deleted.", "Undo", undo)

    def _search_layers(self) -> None:
        self.choose_subject(A_MODEL)
        self.diagnosis.choose(self.diagnosis.layers)
        self.show_tab(self.diagnose_tab)
        self.diagnosis.layers.search.setFocus()

    def _repeat(self, settings: Settings, remark: str) -> None:
        if self.jobs.busy:
            self.notice.show_error(OvdiagError(_IS_BUSY))
            return
        try:
            if not self.monitor.listing:
                with_device(settings, self.monitor.machine)
        except OvdiagError as error:
            settings = replace(settings, device=None)
            remark += f" {error} It runs on {self.monitor.machine.best_device} instead."
        self._run(replace(settings, in_process=self.monitor.settings.in_process))
        if remark:
            self.notice.show_error(OvdiagError(remark.strip()))

    def _compare_here(self, sides: list[Settings], names: tuple[str, str]) -> None:
        if self.jobs.busy:
            self.notice.show_error(OvdiagError(_IS_BUSY))
            return
        self.choose_subject(A_MODEL)
        self.monitor.stop()
        self.monitor.change(for_other_model(self.monitor.settings, sides[0].model, False))
        self.show_tab(self.live_tab)
        self.jobs.compare_settings(sides, names)

    def clear(self) -> None:
        if not self.jobs.busy:
            self.archive.begin_afresh()
            self.monitor.clear()
            self.jobs.forget()

    def _on_changed(self) -> None:
        self._remember(replace(self._preferences, settings=self.monitor.settings))
        self.archive.mark_changed()
        self.refresh()
        if self._is_closing and not self.jobs.is_tracing:
            self.close()

    def _on_model_opened(self, model: str) -> None:
        self.choose_subject(A_MODEL)
        self.notice.hide()
        if kept := untoggled_settings(self.monitor.settings):
            self.notice.show_news(f"These settings still apply: {', '.join(kept)}.")
        if not model.startswith(BUILTIN_PREFIX):
            self._remember(self._preferences.having_opened(model))

    def _remember(self, changed: preferences.Preferences) -> None:
        def tell(text: str) -> None:
            # In a turn of its own: the action in hand may be about to hide the notice.
            QTimer.singleShot(0, self, lambda: self.notice.show_error(OvdiagError(text)))

        if changed != self._preferences:
            self._preferences = changed
            preferences.save(changed, tell)

    def _mark_stale(self) -> None:
        self._stale = True
        self.archive.mark_changed()

    def _redraw_if_stale(self) -> None:
        if self._stale and self.isVisible() and not self.isMinimized():
            self.refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.jobs.is_tracing:
            # The window stays while the program closes its files. Closing it again forces that.
            event.ignore()
            self._is_closing = True
            self.choose_subject(A_PROGRAM)
            self.show_tab(self.live_tab)
            self.jobs.cancel()
            return
        self._is_closing = False
        self._redraw_timer.stop()
        preferences.save(self._preferences)
        self.hide()
        self.closed_cleanly = self.monitor.close()
        self.jobs.close()
        rights.give_root_back()
        self.archive.close()
        for viewer in self.findChildren(ReportFrame):
            viewer.close()
        super().closeEvent(event)
