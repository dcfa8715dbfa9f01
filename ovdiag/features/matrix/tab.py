"""The Matrix tab: many models on many devices."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QGridLayout, QSpinBox, QWidget

from ovdiag.features.matrix import view as words
from ovdiag.features.matrix.job import DEFAULT_ITERATIONS, DEFAULT_ROUNDS
from ovdiag.qt.state import TABULATING, State
from ovdiag.qt.widgets.basics import Button, Scroller, column, empty, label, panel, restyle, row
from ovdiag.records.matrix import Cell
from ovdiag.settings import BUILTIN_MODELS, BUILTIN_PREFIX
from ovdiag.views.figures import count, size, table_duration

_MOST_DEVICES = 8


def matrix_view(cells: Sequence[Cell], most_models: int = 200) -> QWidget:
    grid, models = QGridLayout(), words.by_model(cells)
    grid.setSpacing(6)
    devices = list(dict.fromkeys(cell.device for cell in cells))[:_MOST_DEVICES]
    grid.setColumnStretch(0, 2)
    for x, device in enumerate(devices, 1):
        grid.addWidget(label(device, "strong", True), 0, x)
        grid.setColumnStretch(x, 3)
    for y, (model, own) in enumerate(list(models.items())[:most_models], 1):
        grid.addWidget(label(model, "strong", True), y, 0)
        for cell in own:
            if cell.device in devices:
                grid.addWidget(
                    _cell(cell, cell is words.best_of(own)), y, devices.index(cell.device) + 1
                )
    hidden = len(models) - most_models
    more = f" {hidden} more are in the report's data." if hidden > 0 else ""
    note = label(
        f"These were timed one after another, so a small lead may be drift.{more}", "caption", True
    )
    return panel("plain", column(grid, note))


def _cell(cell: Cell, is_best: bool) -> QWidget:
    body = column(gap=2)
    if cell.rounds:
        spread = f"  ({words.spread(cell)})" * (cell.rounds > 1)
        body.addWidget(
            label(f"{table_duration(cell.median_ms)}{spread}{'  best' * is_best}", "strong", True)
        )
        details = (
            f"first call {table_duration(cell.first_inference_ms)} · "
            f"compile {table_duration(cell.compile_ms)} · "
            f"peak {size(cell.rss_peak_bytes)} · copying in {words.feeding(cell)}"
        )
        body.addWidget(label(details, "caption", True))
    if cell.error or not cell.rounds:
        body.addWidget(label((cell.error or "not run yet")[:300], "caption", True))
    card = panel("card", body, (10, 7))
    restyle(card, "status", "problem" if cell.error else "best" if is_best else "")
    return card


class MatrixTab(Scroller):
    # Models or folders, devices, rounds, iterations.
    run_asked = Signal(list, list, int, int)

    def __init__(self) -> None:
        self.models: list[str] = []
        self.devices: dict[str, QCheckBox] = {}
        self.heading, self._chosen = label("", "headline", True), label("", "muted", True)
        self.rounds = QSpinBox(minimum=1, maximum=1000, value=DEFAULT_ROUNDS, suffix=" rounds")
        self.iterations = QSpinBox(
            minimum=1, maximum=10**7, value=DEFAULT_ITERATIONS, suffix=" calls"
        )
        self.run_button = Button("Run the matrix", "primary", self._run)
        self._device_row, self._table = row(), column()
        self._shown: tuple[Cell, ...] = ()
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
        self._controls = panel("plain", column(self._chosen, adding, running, gap=6))
        super().__init__(
            column(panel("card", column(self.heading, self._controls), (16, 12)), self._table, None)
        )
        self.add([])

    def add(self, models: Sequence[str]) -> None:
        self.models = list(dict.fromkeys([*self.models, *models]))
        names = ", ".join(Path(model).name for model in self.models[:12]) + ", …" * (
            len(self.models) > 12
        )
        self._chosen.setText(
            f"{count(len(self.models), 'item')}: {names}"
            if self.models
            else "Add or drop models, or folders of them."
        )
        self.run_button.setEnabled(bool(self.models))

    def show_state(self, state: State) -> None:
        cells = state.report.matrix
        self._controls.setVisible(state.can_begin)
        verdict = words.matrix_verdict(cells) if cells else "Time many models on every device."
        self.heading.setText(f"{state.stage}…" if state.busy == TABULATING else verdict)
        names = [device.name for device in state.report.machine.devices]
        if names != list(self.devices):
            empty(self._device_row)
            self.devices = {name: QCheckBox(name) for name in names}
            for box in self.devices.values():
                box.setChecked(True)
                self._device_row.addWidget(box)
        if cells != self._shown:
            self._shown = cells
            empty(self._table)
            self._table.addWidget(matrix_view(cells))

    def _run(self) -> None:
        if devices := [name for name, box in self.devices.items() if box.isChecked()]:
            self.run_asked.emit(self.models, devices, self.rounds.value(), self.iterations.value())
        else:
            self.heading.setText("Tick at least one device.")

    def _add_files(self) -> None:
        self.add([str(Path(name)) for name in QFileDialog.getOpenFileNames(self, "Add models")[0]])

    def _add_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder of models"):
            self.add([str(Path(folder))])

    def _clear(self) -> None:
        self.models = []
        self.add([])
