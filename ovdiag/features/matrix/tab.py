"""The Matrix tab: many models on many devices."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QSpinBox

from ovdiag.errors import BadInputError
from ovdiag.features.matrix.job import DEFAULT_ITERATIONS, DEFAULT_ROUNDS
from ovdiag.features.matrix.request import MatrixRequest
from ovdiag.features.matrix.view import view
from ovdiag.qt.private import holds_names
from ovdiag.qt.state import MATRIX, State
from ovdiag.qt.view_pane import ViewPane
from ovdiag.qt.widgets.basics import Button, empty, label, row
from ovdiag.settings import BUILTIN_MODELS, BUILTIN_PREFIX, Settings
from ovdiag.settings.options import for_model
from ovdiag.views.figures import count
from ovdiag.views.view import View


class MatrixTab(ViewPane):
    asked = Signal(object)
    refused = Signal(object)

    def __init__(self) -> None:
        self.models: list[str] = []
        self.devices: dict[str, QCheckBox] = {}
        self._chosen, self._settings = label("", "muted", True), Settings()
        holds_names(self._chosen)
        self.rounds = QSpinBox(minimum=1, maximum=1000, value=DEFAULT_ROUNDS, suffix=" rounds")
        self.iterations = QSpinBox(
            minimum=1, maximum=10**7, value=DEFAULT_ITERATIONS, suffix=" calls"
        )
        self.run_button = Button("Run the matrix", "primary", self._run)
        self._device_row = row()
        adding = row(
            Button("Add files…", "link", self._add_files),
            Button("Add a folder…", "link", self._add_folder),
            Button(
                "Add the built-in models",
                "link",
                lambda: self.add([BUILTIN_PREFIX + n for n in BUILTIN_MODELS]),
            ),
            Button("Clear", "link", self._clear),
            None,
        )
        running = row(self._device_row, self.rounds, self.iterations, None, self.run_button)
        super().__init__(self._chosen, adding, running)
        self.add([])

    def add(self, models: Sequence[str]) -> None:
        self.models = list(dict.fromkeys([*self.models, *models]))
        names = ", ".join(Path(model).name for model in self.models[:12]) + (
            ", …" if len(self.models) > 12 else ""
        )
        self._chosen.setText(
            f"{count(len(self.models), 'item')}: {names}"
            if self.models
            else "Add or drop models, or folders of them."
        )
        self.run_button.setEnabled(bool(self.models))

    def show_state(self, state: State) -> None:
        self._settings, report = state.settings or self._settings, state.results.get(MATRIX)
        shown = (report and view(report)) or View("Matrix", "Time many models on every device.")
        self.show_view(shown, state, state.busy == MATRIX)
        names = [device.name for device in state.report.machine.devices]
        if names != list(self.devices):
            empty(self._device_row)
            self.devices = {name: QCheckBox(name) for name in names}
            for box in self.devices.values():
                box.setChecked(True)
                self._device_row.addWidget(box)

    def _run(self) -> None:
        devices = [name for name, box in self.devices.items() if box.isChecked()]
        if not devices:
            self.refused.emit(BadInputError("Tick at least one device."))
            return
        request = MatrixRequest(
            settings=replace(for_model(self._settings, ""), device=None),
            models=self.models,
            devices=devices,
            rounds=self.rounds.value(),
            iterations=self.iterations.value(),
        )
        self.asked.emit(request)

    def _add_files(self) -> None:
        self.add([str(Path(name)) for name in QFileDialog.getOpenFileNames(self, "Add models")[0]])

    def _add_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder of models"):
            self.add([str(Path(folder))])

    def _clear(self) -> None:
        self.models = []
        self.add([])
