"""One of the user's frames, with the boxes that a model found in it."""

import base64
import binascii
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ovdiag.records.video import Picture

# It stands out on any frame, in either theme.
_BOX_COLOUR = "#00e676"


class FrameView(QWidget):
    def __init__(self, width_px: int = 96, height_px: int = 54) -> None:
        super().__init__()
        self.image, self._picture = QImage(), Picture(0, 0, "")
        self.boxes: Sequence[Sequence[float]] = ()
        self.setFixedSize(width_px, height_px)
        self.setAccessibleName("A frame of the video")

    def show_picture(self, picture: Picture | None, boxes: Sequence[Sequence[float]] = ()) -> None:
        """A box is its left, top, right and bottom, from 0 to 1."""
        if picture and picture is not self._picture:
            self._picture, self.image, self.boxes = picture, _image(picture), boxes
            self.update()
        self.setVisible(picture is not None and not self.image.isNull())

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        area = QRect()
        area.setSize(self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
        area.moveCenter(self.rect().center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(area, self.image)
        painter.setClipRect(area)
        painter.setPen(QPen(QColor(_BOX_COLOUR), 2))
        for box in self.boxes:
            first, last = (
                QPointF(area.x() + x * area.width(), area.y() + y * area.height())
                for x, y in (box[:2], box[2:])
            )
            painter.drawRect(QRectF(first, last))


def _image(picture: Picture) -> QImage:
    """Decodes it, and checks its size first. It may come from someone else's report."""
    try:
        pixels = base64.b64decode(picture.rgb_base64)
    except (binascii.Error, ValueError):
        return QImage()
    width, height = picture.width, picture.height
    if min(width, height) < 1 or len(pixels) != 3 * width * height:
        return QImage()
    return QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
