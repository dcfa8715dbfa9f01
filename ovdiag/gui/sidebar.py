"""The model, the four toggles with what took effect, and Start."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from ovdiag.features.optimize.preview import has_own_pictures
from ovdiag.gui.dialogs.inputs import InputsDialog
from ovdiag.gui.dialogs.more_settings import MoreSettings, untoggled_settings
from ovdiag.gui.source_picker import SourcePicker
from ovdiag.gui.state.job_controller import JobController
from ovdiag.gui.state.monitor import Monitor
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
from ovdiag.records.run import ModelInfo, Run
from ovdiag.settings import BUILTIN_MODELS, BUILTIN_PREFIX, ZERO_COPY, Settings
from ovdiag.views import captions, tips
from ovdiag.views.alerts import guess_alert
from ovdiag.views.figures import sentences
from ovdiag.views.run_summary import run_notes

WIDTH_PX = 264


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

    def __init__(
        self, monitor: Monitor, jobs: JobController, recent_models: Callable[[], tuple[str, ...]]
    ) -> None:
        super().__init__()
        self._monitor, self._recent_models = monitor, recent_models
        self._jobs = jobs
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
        self.start_button = Button("", "primary", self.start_or_stop)
        self.diagnose_button = Button("", "secondary")
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        title = row(self.model_name, self.open_button, gap=4)
        title.setStretch(0, 1)
        video = row(self.source, self.pixels_button, gap=4)
        video.setStretch(0, 1)
        model_card = panel("well", column(title, *self.model_lines, video, gap=1), (10, 4))
        links = row(self.more_button, None, self.inputs_button)
        controls = column(
            model_card,
            *self._toggles,
            column(links, self.further, gap=2),
            self.notes,
            self.no_gpu,
            None,
            gap=6,
        )
        self._controls = Scroller(controls)
        actions = column(self.start_button, self.diagnose_button, gap=6)
        brand = row(label("ovdiag", "brand"), None, self.guide_button)
        layout = column(brand, self._controls, actions, gap=8)
        dress(self, "sidebar", layout, (14, 12))
        self.setFixedWidth(WIDTH_PX)

    def _connect(self) -> None:
        def change(**fields: object) -> None:
            self._monitor.change(replace(self._monitor.settings, **fields))  # type: ignore[arg-type]

        self.source.chosen.connect(lambda text: self._monitor.choose("source", text))
        self.device.choices.chosen.connect(lambda name: change(device=name))
        self.cache.choices.chosen.connect(lambda word: change(cache=word == "On"))
        self.mode.choices.chosen.connect(lambda word: change(mode=word.lower()))
        self.zero_copy.choices.chosen.connect(
            lambda word: change(feed=ZERO_COPY if word == "On" else "copy")
        )

    def start_or_stop(self) -> None:
        if self._monitor.running:
            self._monitor.stop()
        else:
            self._monitor.start()

    def refresh(self) -> None:
        monitor, settings, run = self._monitor, self._monitor.settings, self._run_in_effect()
        self.model_name.show_text(captions.model_name(settings))
        about = captions.model_caption(monitor.model) if monitor.model else "…"
        inputs, _, weights = about.partition(" · ")
        self.model_lines[0].show_text(inputs)
        self.model_lines[1].show_text(weights + ", random" * bool(weights and settings.is_builtin))
        restyle(self.model_lines[0], "status", "warning" * bool(guess_alert(monitor.model)))
        self.source.show_source(settings.source)
        self.pixels_button.setVisible(has_own_pictures(settings, monitor.model))
        self._refresh_devices()
        self.cache.choices.select("On" if settings.cache else "Off")
        self.zero_copy.choices.select("On" if settings.zero_copy else "Off")
        self.mode.choices.select(settings.mode.title())
        for toggle in self._toggles:
            toggle.caption.show_text(toggle.describe(run) if run else "")
        if monitor.listing:
            self.device.caption.show_text("Looking for devices…")
        for widget, text in (
            (self.further, ", ".join(untoggled_settings(settings))),
            (self.notes, "\n".join(run_notes(run)) if run else ""),
        ):
            widget.setText(text)
            widget.setVisible(bool(text))
        self.start_button.setText("Stop  (Space)" if monitor.running else "Start  (Space)")
        busy = self._jobs.busy
        self.start_button.setEnabled(not busy)
        self._controls.widget().setEnabled(not busy)  # type: ignore[union-attr]
        self.diagnose_button.setText("Cancel" if busy else "Diagnose")
        self.diagnose_button.setEnabled(bool(busy or monitor.machine.devices))

    def _run_in_effect(self) -> Run | None:
        report = self._jobs.diagnosed
        is_diagnosed = report and report.main_settings == self._monitor.full_settings
        return self._monitor.current_run or (report.main_run if report and is_diagnosed else None)

    def _refresh_devices(self) -> None:
        monitor, machine = self._monitor, self._monitor.machine
        names = [device.name for device in machine.devices] or ["CPU"]
        if not machine.gpus:
            names.insert(1, "GPU")
        listed = machine.device(monitor.device)
        selected = listed.name if listed else monitor.device
        self.device.choices.offer(list(dict.fromkeys([*names, "AUTO", selected])))
        if monitor.settings.device or not monitor.listing:
            self.device.choices.select(selected)
        for name, button in self.device.choices.buttons.items():
            device, missing = machine.device(name), name == "GPU" and not machine.gpus
            button.setEnabled(not missing)
            about = f"{device.full_name}." if device else (machine.no_gpu_reason or "") * missing
            set_tip(button, sentences(about, tips.DEVICE))
        faults = (f.title for f in monitor.report().findings if f.status == PROBLEM)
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
        dialog = MoreSettings(self._monitor.settings, self)
        dialog.applied.connect(self._monitor.change)
        dialog.open()
