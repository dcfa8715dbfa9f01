"""The video: a preview, where a frame's time goes, and the two ways to change that."""

import base64
import binascii

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QFormLayout, QFrame, QWidget

from ovdiag.gui import theme
from ovdiag.gui.charts.stage_bars import StageBars
from ovdiag.gui.saving import censor
from ovdiag.gui.widgets.basics import Segmented, column, dress, label, panel, row, set_tip
from ovdiag.records.run import Run
from ovdiag.records.video import Picture, Pipeline
from ovdiag.settings import Settings
from ovdiag.wording.pipeline import (
    drops_caption,
    footage_caption,
    further_captions,
    limit_sentence,
    stages_overlap,
)


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image, self._picture = QImage(), Picture(0, 0, "")
        self.setFixedSize(128, 72)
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
    def __init__(self) -> None:
        super().__init__()
        self.preview, self.bars = Preview(), StageBars()
        self.caption = label("", "caption", True)
        self.prepare = Segmented("Prepare frames on", ["Host", "Device"])
        self.decode = Segmented("Decoding", ["Serial", "Overlapped"])
        set_tip(self.prepare, "Resize on the CPU, or hand NV12 to OpenVINO's own preprocessing")
        set_tip(self.decode, "Decode between inferences, or on threads of its own")
        form = QFormLayout()
        form.addRow(label("Prepare", "muted"), self.prepare)
        form.addRow(label("Decode", "muted"), self.decode)
        self.decode.setFixedWidth(196)
        self._toggles = panel("plain", form)
        self._toggles.hide()
        top = row(self.preview, self.bars, self._toggles, gap=12)
        top.setStretch(1, 1)
        dress(self, "card", column(top, self.caption, gap=3), (12, 8))

    def show_run(self, run: Run | None, picture: Picture | None) -> None:
        pipeline = run.pipeline if run and run.pipeline else Pipeline()
        self.preview.show_picture(picture)
        self.bars.show_pipeline(pipeline)
        self.caption.setText(_caption(run, pipeline) if run and run.pipeline else _INVITATION)

    def show_choices(self, settings: Settings, enabled: bool) -> None:
        self.prepare.select(settings.prepare.title())
        self.decode.select(settings.decode.title())
        self._toggles.setEnabled(enabled)
        self._toggles.setVisible(bool(settings.source))


_INVITATION = "Each stage of a frame is timed here, alone and together, once the run is steady."


def _caption(run: Run, pipeline: Pipeline) -> str:
    footage = footage_caption(pipeline.footage) if pipeline.footage else ""
    facts = " · ".join(filter(None, [footage, drops_caption(run), *further_captions(run)]))
    overlap = "Together, stages overlap." * stages_overlap(run)
    return " ".join(filter(None, [facts and f"{facts}.", limit_sentence(run), overlap]))
