"""The settings of a program that have no toggle. They are parsed as `--try` is."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from ovdiag.errors import BadInputError
from ovdiag.qt.private import holds_secrets
from ovdiag.qt.widgets.basics import Button, column, dress, label, restyle, row
from ovdiag.settings import changes as keys
from ovdiag.settings.change_parsing import parse_change
from ovdiag.settings.changes import Changes

_FIELDS = {
    keys.HINT: ("Performance hint", "latency or throughput"),
    keys.STREAMS: ("Streams", "a number, or default"),
    keys.THREADS: ("Threads (CPU)", "a number, or default"),
    keys.PRECISION: ("Precision", "f32, f16 or bf16"),
    keys.SHAPE: ("Reshape to", "such as 1x3x224x224"),
    keys.MODEL: ("Load instead", "another model's file"),
    keys.CACHE_DIR: ("Cache folder", "ovdiag's own"),
}
_LISTS = {keys.PROPERTY: "Properties", keys.VARIABLE: "Environment"}


class ProgramSettings(QDialog):
    # Carries each setting that it has, with nothing for one that stays as the program has it.
    applied = Signal(dict)

    def __init__(self, changes: Changes, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("More settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._before, form = changes, QFormLayout()
        self.lines, self.lists = dict[str, QLineEdit](), dict[str, QPlainTextEdit]()
        for key, (name, example) in _FIELDS.items():
            self.lines[key] = QLineEdit(changes.get(key, ""), placeholderText=example)
            form.addRow(name, self.lines[key])
        for prefix, name in _LISTS.items():
            own = (
                f"{k.removeprefix(prefix)}={v}" for k, v in changes.items() if k.startswith(prefix)
            )
            self.lists[prefix] = field = QPlainTextEdit("\n".join(own))
            field.setPlaceholderText("NAME=VALUE, one on each line")
            field.setTabChangesFocus(True)
            field.setFixedHeight(52)
            holds_secrets(field)
            form.addRow(name, field)
        self.message = label("What is empty stays as the program has it.", wrap=True)
        self.apply_button = Button("Apply", "primary", self._apply)
        self.apply_button.setDefault(True)
        buttons = row(None, Button("Cancel", action=self.reject), self.apply_button)
        dress(self, "page", column(form, self.message, buttons), (16, 14))
        self.setMinimumWidth(520)

    def _apply(self) -> None:
        texts = [f"{key}={line.text()}" for key, line in self.lines.items() if line.text().strip()]
        for prefix, field in self.lists.items():
            texts += [prefix + x.strip() for x in field.toPlainText().splitlines() if x.strip()]
        try:
            changes = dict(map(parse_change, texts))
            if changes.get(keys.PRECISION) == keys.INT8:
                raise BadInputError("INT8 needs another file. ovdiag trace --save-model makes it.")
        except BadInputError as error:
            self.message.setText(str(error))
            restyle(self.message, "status", "problem")
            return
        self.accept()
        own = (key for key in self._before if key in _FIELDS or key.startswith(tuple(_LISTS)))
        self.applied.emit(dict.fromkeys(own, "") | changes)
