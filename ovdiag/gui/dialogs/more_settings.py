"""The settings that have no toggle. They are parsed as on the command line."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from ovdiag.errors import BadInputError
from ovdiag.qt.widgets.basics import Button, Scroller, column, dress, label, restyle, row
from ovdiag.runner import interpreter, model_cache
from ovdiag.settings import FEED_CHOICES, HINTS, PRECISIONS, WEIGHTS, ZERO_COPY, Settings
from ovdiag.settings.options import apply_options, as_options
from ovdiag.settings.sources import DECODERS
from ovdiag.views import captions, figures

# The option's key, its label, and its choices or what an empty field means.
_FIELDS: tuple[tuple[str, str, tuple[str, ...] | str], ...] = (
    ("hint", "Performance hint", ("default", *HINTS)),
    ("requests", "Requests (async)", "the optimal number"),
    ("streams", "Streams", "OpenVINO chooses"),
    ("threads", "Threads (CPU)", "OpenVINO chooses"),
    ("precision", "Precision", ("default", *PRECISIONS)),
    ("batch", "Batch", "the model's own"),
    ("shape", "Reshape to", "the model's own; e.g. 1x3x224x224"),
    ("data-shape", "Data shape", "for a dynamic model; e.g. [1,64][1,128]"),
    ("feed", "Frames passed by", FEED_CHOICES),
    ("rate", "Frame rate", "as fast as possible"),
    ("decoder", "Video decoder", DECODERS),
    ("camera-format", "Camera format", "for /dev/videoN; e.g. mjpeg,1920x1080,30"),
    ("prompt-tokens", "Prompt, in tokens", "512, for a language model"),
    ("new-tokens", "New tokens", "128, for a language model"),
    ("weights", "Its weights", ("default", *WEIGHTS)),
    ("cache-dir", "Cache folder", "ovdiag's own"),
    ("python", "Other Python", "ovdiag's own; or an environment with openvino"),
    ("extension", "Extension", "none; a library, or a package such as openvino_tokenizers"),
)
_FOLDER_TITLES = {"cache-dir": "Cache folder", "python": "A virtual environment's folder"}


def untoggled_settings(settings: Settings) -> list[str]:
    """Whatever is set here. It is shown in the sidebar, since settings outlive the window."""
    toggled = Settings(
        settings.model,
        settings.device,
        cache=settings.cache,
        mode=settings.mode,
        source=settings.source,
        prepare=settings.prepare,
        decode=settings.decode,
        feed=ZERO_COPY if settings.feed == ZERO_COPY else "copy",
    )
    return captions.changes(toggled, settings)


def _few_lines(placeholder: str) -> QPlainTextEdit:
    lines = QPlainTextEdit(placeholderText=placeholder)
    lines.setTabChangesFocus(True)
    lines.setFixedHeight(52)
    return lines


class MoreSettings(QDialog):
    applied = Signal(object)

    def __init__(self, settings: Settings, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("More settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._settings = settings
        self.lines: dict[str, QLineEdit] = {}
        self.lists: dict[str, QComboBox] = {}
        self.properties = _few_lines("KEY=VALUE, one on each line")
        self.also = _few_lines("MODEL@DEVICE, one on each line; each sees every frame")
        self.message = label(wrap=True)
        form = self._form()
        self.clear_button = Button("Clear cache", action=self._clear_cache)
        self.apply_button = Button("Apply", "primary", self._apply)
        self.apply_button.setDefault(True)
        buttons = row(
            self.clear_button,
            Button("Defaults", action=lambda: self._show(Settings())),
            None,
            Button("Cancel", action=self.reject),
            self.apply_button,
        )
        dress(self, "page", column(Scroller(form), self.message, buttons), (16, 14))
        wanted = QSize(620, form.sizeHint().height() + 120)
        self.resize(wanted.boundedTo(self.screen().availableSize() - QSize(0, 40)))
        self._show(settings)

    def _form(self) -> QFormLayout:
        form = QFormLayout()
        for key, name, choices in _FIELDS:
            if isinstance(choices, tuple):
                self.lists[key] = QComboBox()
                self.lists[key].addItems(choices)
                form.addRow(name, self.lists[key])
                continue
            self.lines[key] = QLineEdit(placeholderText=choices)
            if key in _FOLDER_TITLES:
                choose = Button("Choose…", "link", partial(self._browse, key))
                form.addRow(name, row(self.lines[key], choose))
            else:
                form.addRow(name, self.lines[key])
        form.addRow("Other models", row(self.also, Button("Add…", "link", self._add_model)))
        form.addRow("Properties", self.properties)
        return form

    def _show(self, settings: Settings) -> None:
        texts = dict(as_options(replace(settings, cache=True)))
        for key, line in self.lines.items():
            line.setText(texts.get(key, ""))
        for key, box in self.lists.items():
            box.setCurrentIndex(max(0, box.findText(texts.get(key, ""))))
        self.also.setPlainText("\n".join(settings.also))
        self.properties.setPlainText("\n".join(f"{k}={v}" for k, v in settings.properties.items()))

    def _read(self) -> Settings | None:
        pairs = [(key, line.text()) for key, line in self.lines.items()]
        pairs += [(key, box.currentText()) for key, box in self.lists.items()]
        for key, field in (("property", self.properties), ("also", self.also)):
            pairs += [(key, line) for line in field.toPlainText().splitlines() if line.strip()]
        try:
            read = apply_options(replace(self._settings, properties={}, also=()), pairs)
            if read.python:
                interpreter.locate(read.python)
        except BadInputError as error:
            self._say(str(error), "problem")
            return None
        # Only a newly named folder turns the cache on.
        same_folder = read.cache_dir == self._settings.cache_dir
        return replace(read, cache=self._settings.cache) if same_folder else read

    def _apply(self) -> None:
        if settings := self._read():
            self.applied.emit(settings)
            self.accept()

    def _browse(self, key: str) -> None:
        if folder := QFileDialog.getExistingDirectory(self, _FOLDER_TITLES[key]):
            self.lines[key].setText(folder)

    def _add_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Another model")[0]:
            self.also.appendPlainText(f"{path}@{self._settings.device or 'CPU'}")

    def _clear_cache(self) -> None:
        if settings := self._read():
            removed, left = model_cache.clear(settings)
            kept = f" Kept {left} that ovdiag did not write or may not remove." if left else ""
            self._say(f"Removed {figures.count(removed, 'cached file')}.{kept}", "")

    def _say(self, text: str, status: str) -> None:
        self.message.setText(text)
        restyle(self.message, "status", status)
