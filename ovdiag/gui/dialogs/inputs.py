"""The model's inputs, with the guesses marked, as a table that can be edited."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QLineEdit, QWidget

from ovdiag.errors import BadInputError
from ovdiag.qt.widgets.basics import Button, Scroller, column, dress, label, restyle, row
from ovdiag.records.run import ModelInfo, ModelInput
from ovdiag.settings import Settings
from ovdiag.settings.inputs import parse_by_input, spell_by_input, split_entry
from ovdiag.settings.options import apply_options, for_model
from ovdiag.settings.shapes import parse_shapes, spell_shapes
from ovdiag.views.figures import printable

_COLUMNS = ("Shape", "Layout", "Type", "Values")
_HELP = (
    "Values: random, zeros, ones, a number, a range such as 0..99, length of NAME, or a file "
    "(.npy, .npz, .bin, a picture). Amber marks a guess: valid, but not always typical."
)


def _texts(port: ModelInput) -> tuple[str, ...]:
    return (spell_shapes({"": port.data_shapes}), port.layout or "", port.type, port.values)


class InputsDialog(QDialog):
    applied = Signal(object)

    def __init__(self, settings: Settings, model: ModelInfo, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Inputs")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._settings, self._ports = settings, model.inputs
        self.fields: dict[tuple[str, str], QLineEdit] = {}
        self.fix_shapes = QCheckBox("Fix the model at these shapes, rather than keep it dynamic")
        self.fix_shapes.setChecked(not model.dynamic)
        self.fix_shapes.setEnabled(model.dynamic)
        self.message = label(wrap=True)
        restyle(self.message, "status", "problem")
        self.apply_button = Button("Apply", "primary", self._apply)
        self.apply_button.setDefault(True)
        buttons = row(
            Button("Guess again", action=self._reset),
            None,
            Button("Cancel", action=self.reject),
            self.apply_button,
        )
        body = column(
            Scroller(column(self._grid(), None)),
            label(_HELP, "caption", True),
            self.fix_shapes,
            self.message,
            buttons,
        )
        dress(self, "page", body, (16, 14))
        self.resize(820, min(560, 220 + 44 * len(self._ports)))

    def _grid(self) -> QGridLayout:
        grid = QGridLayout()
        for x, (name, width) in enumerate(zip(("Input", *_COLUMNS), (4, 4, 2, 2, 5), strict=True)):
            grid.addWidget(label(name, "muted"), 0, x)
            grid.setColumnStretch(x, width)
        for y, port in enumerate(self._ports, 1):
            grid.addWidget(label(printable(f"{port.name}  {port.shape}"), wrap=True), y, 0)
            guessed = {"Shape": port.guessed, "Values": port.values_guessed}
            for x, (name, text) in enumerate(zip(_COLUMNS, _texts(port), strict=True), 1):
                self.fields[port.name, name] = field = QLineEdit(text)
                field.setAccessibleName(f"{name} of {port.name}")
                restyle(field, "status", "warning" if guessed.get(name) else "")
                grid.addWidget(field, y, x)
        return grid

    def _edited(self, column_name: str) -> dict[str, str]:
        at = _COLUMNS.index(column_name)
        texts = {port: self.fields[port.name, column_name].text().strip() for port in self._ports}
        return {
            port.name: text for port, text in texts.items() if text and text != _texts(port)[at]
        }

    def _options(self) -> list[tuple[str, str]]:
        pairs = [("input", f"{name}={text}") for name, text in self._edited("Values").items()]
        for key, name, before in (
            ("layout", "Layout", self._settings.layout),
            ("input-type", "Type", self._settings.input_type),
        ):
            if edited := self._edited(name):
                merged = (parse_by_input(before) if before else {}) | edited
                pairs.append((key, spell_by_input(merged)))
        dynamic, fixing = any(p.dynamic for p in self._ports), self.fix_shapes.isChecked()
        if self._edited("Shape") or (dynamic and fixing):
            typed = {p.name: parse_shapes(self.fields[p.name, "Shape"].text()) for p in self._ports}
            text = spell_shapes({name: shapes.get("", []) for name, shapes in typed.items()})
            pairs += (
                [("shape", text), ("data-shape", ""), ("batch", "")]
                if fixing
                else [("data-shape", text)]
            )
        return pairs

    def _apply(self) -> None:
        replaced = self._edited("Values")
        kept = tuple(e for e in self._settings.inputs if split_entry(e)[0] not in replaced)
        try:
            self.applied.emit(apply_options(replace(self._settings, inputs=kept), self._options()))
        except BadInputError as error:
            self.message.setText(str(error))
        else:
            self.accept()

    def _reset(self) -> None:
        self.applied.emit(replace(for_model(self._settings, ""), model=self._settings.model))
        self.accept()
