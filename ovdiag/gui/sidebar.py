"""The subject, the four toggles with what took effect, Start and Diagnose."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QWidget

from ovdiag.features.optimize.preview import has_own_pictures
from ovdiag.features.program.process_words import program_name, runtime_caption
from ovdiag.features.program.tab.chooser import ProgramChooser
from ovdiag.features.program.try_words import changes_phrase
from ovdiag.features.program.words import as_toggles
from ovdiag.gui.dialogs.inputs import InputsDialog
from ovdiag.gui.dialogs.more_settings import MoreSettings, untoggled_settings
from ovdiag.gui.source_picker import SourcePicker
from ovdiag.gui.state.monitor import Monitor
from ovdiag.qt.state import PROGRAM, State
from ovdiag.qt.widgets.basics import (
    Button,
    ElidedLabel,
    Scroller,
    Segmented,
    button_text,
    column,
    dress,
    label,
    panel,
    restyle,
    row,
    set_tip,
)
from ovdiag.records.finding import PROBLEM
from ovdiag.records.report import Report
from ovdiag.records.run import ModelInfo, Run
from ovdiag.settings import BUILTIN_MODELS, BUILTIN_PREFIX, ZERO_COPY, Settings
from ovdiag.settings.changes import CACHE, DEVICE
from ovdiag.views import captions, tips
from ovdiag.views.alerts import guess_alert
from ovdiag.views.figures import sentences
from ovdiag.views.run_summary import run_notes

WIDTH_PX = 264
A_MODEL, A_PROGRAM = "Model", "Program"


class Toggle(QWidget):
    def __init__(
        self, name: str, choices: list[str], describe: Callable[[Run], str], tip: str
    ) -> None:
        super().__init__()
        self.choices, self.describe = Segmented(name, choices), describe
        # Always one line, so that the toggles never move under the pointer.
        self.caption = ElidedLabel("caption")
        self.setLayout(column(label(name, "muted"), self.choices, self.caption, gap=2))
        set_tip(self, tip)


class Sidebar(QFrame):
    browse_asked = Signal()
    paste_asked = Signal()
    # It carries settings as `--try` takes them.
    program_changed = Signal(dict)
    program_settings_asked = Signal()

    def __init__(self, monitor: Monitor, recent_models: Callable[[], tuple[str, ...]]) -> None:
        super().__init__()
        self._monitor, self._recent_models = monitor, recent_models
        self.subject, self.chooser = Segmented("Subject", (A_MODEL, A_PROGRAM)), ProgramChooser()
        self.subject.select(A_MODEL)
        self.program_line = label("", "caption", True)
        self.model_name = ElidedLabel("strong", is_name=True)
        self.model_lines = (ElidedLabel("caption"), ElidedLabel("caption"))
        self.open_button = Button("Open…", "link")
        self.model_menu = QMenu(self)
        self.model_menu.aboutToShow.connect(self._fill_model_menu)
        self.open_button.setMenu(self.model_menu)
        self.source = SourcePicker()
        self.device = Toggle("Device", ["CPU", "GPU", "AUTO"], captions.device_caption, tips.DEVICE)
        self.cache = Toggle("Model cache", ["Off", "On"], captions.cache_caption, tips.CACHE)
        self.zero_copy = Toggle("Zero-copy", ["Off", "On"], captions.feed_caption, tips.ZERO_COPY)
        self.mode = Toggle("Requests", ["Sync", "Async"], captions.requests_caption, tips.REQUESTS)
        self._toggles = (self.device, self.cache, self.zero_copy, self.mode)
        self.no_gpu, self.notes = label("", "caption", True), label("", "caption", True)
        restyle(self.notes, "status", "warning")
        self.more_button = Button("More settings…", "link", self._open_more_settings)
        self.inputs_button = Button("Inputs…", "link", self._open_inputs)
        self.pixels_button = Button("Pixels…", "link")
        self.guide_button = Button("Guide (F1)", "link")
        self.further = label("", "caption", True)
        self.start_button = Button("", "primary")
        set_tip(self.start_button, "Start or stop (Space)")
        self.diagnose_button = Button("", "secondary")
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        title = row(self.model_name, self.open_button, gap=4)
        title.setStretch(0, 1)
        video = row(self.source, self.pixels_button, gap=4)
        video.setStretch(0, 1)
        self._model_card = panel("well", column(title, *self.model_lines, video, gap=1), (10, 4))
        self._program_card = panel("well", column(self.chooser, self.program_line, gap=4), (8, 8))
        self._links = panel("plain", row(self.more_button, None, self.inputs_button))
        controls = column(
            self._model_card,
            self._program_card,
            *self._toggles,
            column(self._links, self.further, gap=2),
            self.notes,
            self.no_gpu,
            None,
            gap=6,
        )
        self._controls = Scroller(controls)
        actions = row(self.start_button, self.diagnose_button, gap=6)
        brand = row(label("ovdiag", "brand"), None, self.guide_button)
        layout = column(brand, self.subject, self._controls, actions, gap=8)
        dress(self, "sidebar", layout, (14, 12))
        self.setFixedWidth(WIDTH_PX)

    def _connect(self) -> None:
        def change(**fields: object) -> None:
            self._monitor.change(replace(self._monitor.settings, **fields))  # type: ignore[arg-type]

        def change_either(key: str, text: str, value: object) -> None:
            if self.is_on_program:
                self.program_changed.emit({key: text})
            else:
                change(**{key: value})

        self.source.chosen.connect(lambda text: self._monitor.choose("source", text))
        self.device.choices.chosen.connect(lambda name: change_either(DEVICE, name, name))
        self.cache.choices.chosen.connect(
            lambda word: change_either(CACHE, word.lower(), word == "On")
        )
        self.mode.choices.chosen.connect(lambda word: change(mode=word.lower()))
        self.zero_copy.choices.chosen.connect(
            lambda word: change(feed=ZERO_COPY if word == "On" else "copy")
        )

    @property
    def is_on_program(self) -> bool:
        return self.subject.choice == A_PROGRAM

    def show_state(self, state: State) -> None:
        is_program, busy = self.is_on_program, state.busy
        self._program_card.setVisible(is_program)
        for widget in (self._model_card, self.inputs_button):
            widget.setHidden(is_program)
        self._show_devices(state)
        texts = self._show_program(state) if is_program else self._show_model(state)
        for line in (self.program_line, self.further, self.notes):
            line.setText(texts.get(line, ""))
            line.setVisible(bool(texts.get(line)))
        is_following = is_program and busy == PROGRAM
        self._controls.widget().setEnabled(not busy or is_following)  # type: ignore[union-attr]
        self.subject.setEnabled(not busy)
        self.chooser.set_busy(bool(busy))
        is_running = is_following if is_program else self._monitor.running
        self.start_button.setText("Stop" if is_running else "Start")
        self.start_button.setEnabled(is_following or not busy)
        self.diagnose_button.setText("Cancel" if busy and not is_following else "Diagnose")
        self.diagnose_button.setEnabled(
            not state.is_diagnosing_program if is_following else bool(busy or state.can_measure)
        )
        set_tip(self.diagnose_button, tips.DIAGNOSE_TRACED if is_program else "")

    def _show_model(self, state: State) -> dict[QLabel, str]:
        settings, model, run = state.settings, state.model, _run_in_effect(state)
        assert settings
        self.model_name.show_text(captions.model_name(settings))
        inputs, _, weights = (captions.model_caption(model) if model else "…").partition(" · ")
        self.model_lines[0].show_text(inputs)
        self.model_lines[1].show_text(
            f"{weights}, random" if weights and settings.is_builtin else weights
        )
        restyle(self.model_lines[0], "status", "warning" if guess_alert(model) else "")
        self.source.show_source(settings.source)
        self.pixels_button.setVisible(has_own_pictures(settings, model))
        self.cache.choices.select("On" if settings.cache else "Off")
        self.zero_copy.choices.select("On" if settings.zero_copy else "Off")
        self.mode.choices.select(settings.mode.title())
        for toggle in self._toggles:
            toggle.caption.show_text(toggle.describe(run) if run else "")
        for widget in (*self._toggles, self._links):
            widget.setEnabled(True)
            widget.show()
        is_language = bool(model and model.language)
        for toggle in (self.zero_copy, self.mode) if is_language else ():
            toggle.setEnabled(False)
            toggle.caption.show_text("Does not apply to a language model")
        self.source.setHidden(is_language)
        self.inputs_button.setHidden(is_language)
        if self._monitor.listing:
            self.device.caption.show_text("Looking for devices…")
        notes = "\n".join(run_notes(run)) if run else ""
        return {self.further: ", ".join(untoggled_settings(settings)), self.notes: notes}

    def _show_program(self, state: State) -> dict[QLabel, str]:
        """Shows on the toggles what the program does. Only its code can change the last two."""
        report = state.results.get(PROGRAM, Report())
        # A program that is just starting again has no models yet.
        traces = [run.trace for run in reversed(report.program_runs) if run.trace]
        self.chooser.show_models(max((t.models for t in traces), key=len, default=()))
        known = (each for trace in traces for each in trace.models if each.device)
        model = next((each for each in known if self.chooser.model in ("", each.name)), None)
        for widget in (*self._toggles, self._links):
            is_free = widget not in (self.zero_copy, self.mode) and not state.is_diagnosing_program
            widget.setEnabled(is_free)
            widget.setVisible(model is not None)
        if model:
            for toggle, (choice, caption) in zip(self._toggles, as_toggles(model), strict=True):
                listed = report.machine.device(choice)
                toggle.choices.select(listed.name if listed else choice)
                toggle.caption.show_text(caption)
        program, changes = report.watched and report.watched.program, traces and traces[0].changes
        return {
            self.program_line: f"{program_name(program)}\n{runtime_caption(program)}"
            if program
            else "",
            self.further: f"Changed: {changes_phrase(changes)}" if changes else "",
        }

    def _show_devices(self, state: State) -> None:
        machine, asked = state.report.machine, state.settings and state.settings.device
        names = [device.name for device in machine.devices] or ["CPU"]
        if not machine.gpus:
            names.insert(1, "GPU")
        listed = machine.device(asked) if asked else None
        selected = listed.name if listed else asked or ""
        self.device.choices.offer(list(filter(None, dict.fromkeys([*names, "AUTO", selected]))))
        self.device.choices.select(selected)
        for name, button in self.device.choices.buttons.items():
            device, is_missing = machine.device(name), name == "GPU" and not machine.gpus
            button.setEnabled(not is_missing)
            about = (
                f"{device.full_name}." if device else machine.no_gpu_reason if is_missing else ""
            )
            set_tip(button, sentences(about, tips.DEVICE))
        faults = (f.title for f in state.report.box_findings if f.status == PROBLEM)
        self.no_gpu.setText(f"No GPU. {next(faults, machine.no_gpu_reason)}")
        self.no_gpu.setVisible(bool(machine.no_gpu_reason))

    def _fill_model_menu(self) -> None:
        menu = self.model_menu
        menu.clear()
        menu.addAction("Choose a file…\tCtrl+O", self.browse_asked.emit)
        menu.addAction("Paste a benchmark_app command…", self.paste_asked.emit)
        builtins = [BUILTIN_PREFIX + name for name in BUILTIN_MODELS]
        for models in (self._recent_models(), builtins):
            menu.addSeparator()
            for model in models:
                action = menu.addAction(button_text(captions.model_name(Settings(model))))
                action.triggered.connect(lambda _=False, m=model: self._monitor.open_model(m))

    def _open_inputs(self) -> None:
        # Settings that the model refuses leave nothing to show but the way back.
        dialog = InputsDialog(self._monitor.settings, self._monitor.model or ModelInfo(), self)
        dialog.applied.connect(self._monitor.change)
        dialog.open()

    def _open_more_settings(self) -> None:
        if self.is_on_program:
            self.program_settings_asked.emit()
            return
        dialog = MoreSettings(self._monitor.settings, self)
        dialog.applied.connect(self._monitor.change)
        dialog.open()


def _run_in_effect(state: State) -> Run | None:
    """Returns the last run or the diagnosed one, if it has the settings that the toggles show."""
    report = state.report
    if report.stretches and report.stretches[-1].settings == state.settings:
        return report.stretches[-1]
    return report.main_run if report.diagnosis and report.main_settings == state.settings else None
