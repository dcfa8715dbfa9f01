"""A frame's stages as stacked bars, together and alone, with a legend."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ovdiag.gui import theme
from ovdiag.records.video import Pipeline, Stages
from ovdiag.wording.figures import duration, number
from ovdiag.wording.pipeline import STAGE_NAMES, stages_line

_HUES = dict(zip(STAGE_NAMES, ("fps", "device", "memory", "latency", "text", "muted"), strict=True))
_ROW_PX, _TEXT_PX = 20, 12
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class StageBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._pipeline = Pipeline()
        self.setFont(theme.font(_TEXT_PX))
        self.setFixedHeight(3 * _ROW_PX)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_pipeline(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.setAccessibleName(f"Stages: {stages_line(pipeline.together)}")
        self.setToolTip(
            f"Together: {stages_line(pipeline.together)}\nAlone: {stages_line(pipeline.alone)}"
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, metrics, colours = QPainter(self), self.fontMetrics(), theme.current()
        rows = {"Together": self._pipeline.together, "Alone": self._pipeline.alone}
        longest_ms = max(sum(stages.measured.values()) for stages in rows.values())
        if longest_ms <= 0:
            return
        left = metrics.horizontalAdvance("Together") + 8
        scale = (self.width() - left - metrics.horizontalAdvance("0.000 ms") - 8) / longest_ms
        for index, (name, stages) in enumerate(rows.items()):
            top = index * _ROW_PX
            painter.setPen(QColor(colours.muted))
            painter.drawText(QRectF(0, top, left, _ROW_PX), _MIDDLE, name)
            end = self._draw_bar(painter, stages, left, top, scale)
            painter.setPen(QColor(colours.text))
            total = duration(sum(stages.measured.values()) or None)
            painter.drawText(QRectF(end + 6, top, 100, _ROW_PX), _MIDDLE, total)
        self._draw_legend(painter, left)

    def _draw_bar(
        self, painter: QPainter, stages: Stages, x: float, top: int, scale: float
    ) -> float:
        colours = theme.current()
        painter.setPen(QColor(colours.card))
        for stage, ms in stages.measured.items():
            part = QRectF(x, top + 2, max(1.0, ms * scale - 1), _ROW_PX - 4)
            painter.fillRect(part, QColor(getattr(colours, _HUES[stage])))
            texts = (f"{STAGE_NAMES[stage]} {number(ms)}", number(ms), "")
            fitting = (
                t for t in texts if self.fontMetrics().horizontalAdvance(t) < part.width() - 4
            )
            painter.drawText(part, Qt.AlignmentFlag.AlignCenter, next(fitting, ""))
            x += ms * scale
        return x

    def _draw_legend(self, painter: QPainter, left: int) -> None:
        colours, top = theme.current(), 2 * _ROW_PX
        stages = self._pipeline.alone.measured or self._pipeline.together.measured
        widths = {
            key: self.fontMetrics().horizontalAdvance(STAGE_NAMES[key]) + 22 for key in stages
        }
        # Where room is short, the slivers go without a name.
        while widths and sum(widths.values()) > self.width():
            del widths[min(widths, key=stages.__getitem__)]
        x = min(left, self.width() - sum(widths.values()))
        painter.setPen(QColor(colours.muted))
        for stage, width in widths.items():
            painter.fillRect(QRectF(x, top + 6, 9, 9), QColor(getattr(colours, _HUES[stage])))
            painter.drawText(QRectF(x + 13, top, width, _ROW_PX), _MIDDLE, STAGE_NAMES[stage])
            x += width
