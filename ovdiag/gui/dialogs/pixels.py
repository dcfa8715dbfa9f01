"""Asks how the user's program prepares pixels, and shows what the model then finds."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QWidget

from ovdiag.errors import BadInputError, OvdiagError
from ovdiag.qt.widgets.basics import (
    Button,
    ElidedLabel,
    Segmented,
    column,
    dress,
    label,
    panel,
    restyle,
    row,
)
from ovdiag.qt.widgets.fields import field, labelled, value_of
from ovdiag.qt.widgets.frame_view import FrameView
from ovdiag.records.protocol import Preview
from ovdiag.records.run import ModelInfo
from ovdiag.settings import Settings, without_pixels
from ovdiag.settings import pixels as kinds
from ovdiag.settings.parsing import parse_channel_values, parse_scale
from ovdiag.settings.pixels import pixels_in_use, states_values
from ovdiag.views.answers import pixels_caption, preview_sentence

_STATED, _OTHER, _NOT_SURE = "From the model", "Other", "Not sure"
_PRESETS = {"YOLO": kinds.YOLO, "ImageNet": kinds.IMAGENET, "Raw": kinds.RAW}
_RESIZES = {name.title(): name for name in kinds.RESIZES}
_WHY = (
    "A model gives the right answers only on pixels that are prepared as in its training. "
    "Choose what your program does, and check the answers below."
)
_UNKNOWN = "If you do not know, speed is still measured. Nothing that depends on pixels is saved."
_NO_FRAMES = "Choose your video or pictures to see what the model finds."
_NUMBERS = "One number, or three. They may be for pixels from 0 to 255, or from 0 to 1."
_SHOWN, _SIDE_PX = 4, 180


class PixelsDialog(QDialog):
    # Each carries settings.
    applied = Signal(object)
    preview_asked = Signal(object)

    def __init__(
        self, settings: Settings, model: ModelInfo, has_pictures: bool, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("How does your program prepare pixels?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._plain, self._stated = without_pixels(settings), model.stated_pixels
        self._has_pictures, self._values = has_pictures, ""
        self._resize: str | None = settings.resize
        # What the preview is of, or will be.
        self.chosen: Settings | None = None
        stated = [_STATED] if self._stated.is_known else []
        self.values = Segmented("Pixels", [*stated, *_PRESETS, _OTHER], most_in_a_row=5)
        self.resizes = Segmented("Resize", [*_RESIZES, _NOT_SURE], most_in_a_row=5)
        self.rgb = QCheckBox("RGB")
        self.mean, self.scale = (
            field("Mean", "0", 200, _NUMBERS),
            field("Scale", "1", 200, _NUMBERS),
        )
        self._numbers = panel(
            "plain", row(self.rgb, *labelled(self.mean), *labelled(self.scale), None)
        )
        self.caption, self.message = label("", "strong", True), label(_UNKNOWN, wrap=True)
        self.frames = [FrameView(_SIDE_PX, _SIDE_PX) for _ in range(_SHOWN)]
        self.answers = [ElidedLabel("caption") for _ in range(_SHOWN)]
        self.use_button = Button("Use these", "primary", self._use)
        self.unknown_button = Button("I do not know", "secondary", self._go_without)
        self._lay_out()
        self._begin_with(settings)
        self.values.chosen.connect(self._choose_values)
        self.resizes.chosen.connect(self._choose_resize)
        self.rgb.toggled.connect(self.refresh)
        for typed in (self.mean, self.scale):
            typed.editingFinished.connect(self.refresh)

    def _lay_out(self) -> None:
        self._form = form = QFormLayout()
        form.addRow(label("Pixels", "muted"), self.values)
        form.addRow(label(), self._numbers)
        form.addRow(label("Resize", "muted"), self.resizes)
        form.addRow(label(), self.caption)
        shown = zip(self.frames, self.answers, strict=True)
        strip = panel("well", row(*(column(*each, None, gap=2) for each in shown)), (8, 8))
        strip.setMinimumHeight(_SIDE_PX + 40)
        cancel = Button("Cancel", action=self.reject)
        buttons = row(self.unknown_button, None, cancel, self.use_button)
        lead = (label(self.windowTitle(), "headline"), label(_WHY, "muted", True))
        dress(self, "page", column(*lead, form, strip, self.message, buttons), (16, 14))
        strip.setVisible(self._has_pictures)
        self.unknown_button.setVisible(not self._stated.is_known)
        self.setMinimumWidth(_SHOWN * (_SIDE_PX + 8) + 48)

    def _begin_with(self, settings: Settings) -> None:
        if states_values(settings) and (settings.rgb or settings.mean or settings.scale):
            in_use, self._values = pixels_in_use(settings, self._stated), _OTHER
            self._resize = in_use.resize
            self.rgb.setChecked(in_use.is_rgb)
            for typed, numbers in ((self.mean, in_use.mean), (self.scale, in_use.scale)):
                typed.setText(", ".join(f"{number:g}" for number in numbers))
        elif states_values(settings):
            self._values = next(name for name, kind in _PRESETS.items() if kind == settings.pixels)
        elif self._stated.is_known:
            self._values = _STATED
        self.values.select(self._values)

    def _choose_values(self, name: str) -> None:
        self._values = name
        if name != _OTHER:
            # A preset has its own.
            self._resize = None
        elif self.chosen:
            self._resize = pixels_in_use(self.chosen, self._stated).resize
        self.refresh()

    def _choose_resize(self, name: str) -> None:
        self._resize = _RESIZES.get(name)
        self.refresh()

    def _read(self) -> Settings:
        settings = replace(self._plain, resize=self._resize, pixels=_PRESETS.get(self._values))
        if self._values != _OTHER:
            return settings
        mean, scale = value_of(self.mean, parse_channel_values), value_of(self.scale, parse_scale)
        settings = replace(settings, rgb=self.rgb.isChecked(), mean=mean, scale=scale)
        return settings if states_values(settings) else replace(settings, pixels=kinds.RAW)

    def refresh(self) -> None:
        """Shows the choice, and asks for its preview if it is a new one."""
        self._form.setRowVisible(self._numbers, self._values == _OTHER)
        self.use_button.setEnabled(bool(self._values))
        try:
            chosen = self._read()
            pixels = pixels_in_use(chosen, self._stated)
        except BadInputError as error:
            self.chosen = None
            self.show_error(error)
            return
        self.resizes.select((pixels.resize or "").title() or _NOT_SURE)
        self.caption.setText(f"{pixels_caption(pixels)}." if self._values else "")
        if chosen != self.chosen:
            self.chosen = chosen
            self._show(Preview((), None), "Looking…" if self._values else _UNKNOWN)
            if self._values and self._has_pictures:
                self.preview_asked.emit(chosen)
            elif self._values:
                self.message.setText(_NO_FRAMES)

    def show_preview(self, settings: Settings, found: Preview | OvdiagError) -> None:
        if settings != self.chosen:
            return
        if isinstance(found, OvdiagError):
            self.show_error(found)
        else:
            self._show(found, preview_sentence(found.found))

    def show_error(self, error: OvdiagError) -> None:
        self._show(Preview((), None), str(error))
        restyle(self.message, "status", "problem")

    def _show(self, preview: Preview, message: str) -> None:
        for place, (frame, answer) in enumerate(zip(self.frames, self.answers, strict=True)):
            shown = preview.shown[place] if place < len(preview.shown) else None
            frame.show_picture(shown.picture if shown else None, shown.boxes if shown else ())
            answer.show_text(shown.caption if shown else "")
        self.message.setText(message)
        restyle(self.message, "status", "")

    def _use(self) -> None:
        # A click does not take the focus, so a field may not have ended its editing.
        self.refresh()
        if self.chosen:
            self._end_with(self.chosen)

    def _go_without(self) -> None:
        self._end_with(self._plain)

    def _end_with(self, settings: Settings) -> None:
        self.accept()
        self.applied.emit(settings)
