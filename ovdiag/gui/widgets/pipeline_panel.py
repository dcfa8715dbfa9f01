"""The video: a preview, where a frame's time goes, and the two ways to change that."""

import base64
import binascii

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QFormLayout, QFrame, QWidget

from ovdiag.gui import theme
from ovdiag.gui.charts.stage_bars import StageBars
from ovdiag.gui.saving import censor
from ovdiag.gui.widgets.basics import Segmented, column, dress, label, panel, row, set_tip
from ovdiag.records.run import Run
from ovdiag.records.video import Picture, Pipeline
from ovdiag.settings import Settings
from ovdiag.settings.sources import DEVICE, HOST, OVERLAPPED, SERIAL
from ovdiag.wording import tips
from ovdiag.wording.pipeline import (
    drops_caption,
    footage_caption,
    further_captions,
    limit_sentence,
)

_PREPARE = {"On CPU": HOST, "In model": DEVICE}
_DECODE = {"In loop": SERIAL, "Threads": OVERLAPPED}
_INVITATION = "Each stage of a frame is timed here, once the run is steady."


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image, self._picture = QImage(), Picture(0, 0, "")
        self.setFixedSize(96, 54)
        self.setAccessibleName("A frame of the video")

    def show_picture(self, picture: Picture | None) -> None:
        if picture and picture is not self._picture:
            self._picture, self.image = picture, _image(picture)
            self.update()
        self.setVisible(picture is not None and not self.image.isNull())

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        if censor.hides_pictures():
            painter.fillRect(self.rect(), QColor(theme.current().page))
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "frame left out")
            return
        area = QRect()
        area.setSize(self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
        area.moveCenter(self.rect().center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(area, self.image)


def _image(picture: Picture) -> QImage:
    """It may come from someone else's report, and Qt trusts the size that it is given."""
    try:
        pixels = base64.b64decode(picture.rgb_base64)
    except (binascii.Error, ValueError):
        return QImage()
    width, height = picture.width, picture.height
    if min(width, height) < 1 or len(pixels) != 3 * width * height:
        return QImage()
    return QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


class PipelinePanel(QFrame):
    # An option and its value, as they would be typed.
    chosen = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.preview, self.bars = Preview(), StageBars()
        self.footage, self.caption = label("", "caption", True), label("", "caption", True)
        self.prepare = _choice("Resize", _PREPARE, tips.RESIZE)
        self.decode = _choice("Decode", _DECODE, tips.DECODE)
        form = QFormLayout(horizontalSpacing=4, verticalSpacing=3)
        form.addRow(label("Resize", "caption"), self.prepare)
        form.addRow(label("Decode", "caption"), self.decode)
        self.prepare.chosen.connect(lambda word: self.chosen.emit("prepare", _PREPARE[word]))
        self.decode.chosen.connect(lambda word: self.chosen.emit("decode", _DECODE[word]))
        self._toggles = panel("plain", form)
        self._toggles.hide()
        top = row(self.preview, self.footage)
        top.setStretch(1, 1)
        self.extras = panel("plain", column(top, self.caption, gap=4))
        dress(self, "card", column(self._toggles, self.bars, self.extras, gap=4), (10, 6))

    def show_run(self, run: Run | None, picture: Picture | None) -> None:
        pipeline = run.pipeline if run and run.pipeline else Pipeline()
        self.preview.show_picture(picture)
        self.bars.show_pipeline(pipeline)
        facts = [footage_caption(pipeline.footage)] if pipeline.footage else []
        facts += [drops_caption(run), *further_captions(run)] if run else []
        self.footage.setText("\n".join(filter(None, facts)))
        self.caption.setText(limit_sentence(run) if run and run.pipeline else _INVITATION)

    def show_choices(self, settings: Settings, enabled: bool) -> None:
        for toggle, words, value in (
            (self.prepare, _PREPARE, settings.prepare), (self.decode, _DECODE, settings.decode),
        ):  # fmt: skip
            toggle.select(next(word for word, each in words.items() if each == value))
        self._toggles.setEnabled(enabled)
        self._toggles.setVisible(bool(settings.source))


def _choice(name: str, words: dict[str, str], tip: str) -> Segmented:
    made = Segmented(name, list(words))
    set_tip(made, tip)
    return made
