"""A bar for each stage of a frame, with its time in this run and alone."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import set_tip
from ovdiag.records.video import Pipeline
from ovdiag.views import tips
from ovdiag.views.figures import number
from ovdiag.views.pipeline import STAGE_NAMES, stages_line

# By a stage's name, so that it has one colour wherever it is drawn.
STAGE_HUES = dict(
    zip(STAGE_NAMES.values(), ("fps", "device", "memory", "latency", "text", "muted"), strict=True)
)
_ROW_PX, _FIGURE_PX = 17, 44
_SLIVER_SHARE = 0.02
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class StageBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._pipeline, self.shows_slivers = Pipeline(), True
        self.setFont(theme.font(12))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        set_tip(self, tips.STAGES)

    def show_pipeline(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.setAccessibleName(f"Stages: {stages_line(pipeline.together)}")
        self.setFixedHeight(_ROW_PX * (len(self._stages) + 1) if self._stages else 0)
        self.update()

    @property
    def _stages(self) -> list[str]:
        timed = self._pipeline.together.measured | self._pipeline.alone.measured
        least_ms = 0 if self.shows_slivers else _SLIVER_SHARE * sum(timed.values())
        return [stage for stage in STAGE_NAMES if stage in timed and timed[stage] >= least_ms]

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours = QPainter(self), theme.current()
        together, alone = self._pipeline.together.measured, self._pipeline.alone.measured
        # Stages that overlap hide each other, so the bars show what each costs alone.
        drawn = alone or together
        if not self._stages or max(drawn.values()) <= 0:
            return
        names = [STAGE_NAMES[stage] for stage in self._stages]
        left = max(map(self.fontMetrics().horizontalAdvance, names)) + 6
        scale = (self.width() - left - 2 * _FIGURE_PX) / max(drawn.values())
        painter.setPen(QColor(colours.muted))
        self._draw_row(painter, 0, "ms a frame", "alone", "in run")
        painter.setPen(QColor(colours.text))
        for place, (stage, name) in enumerate(zip(self._stages, names, strict=True), 1):
            self._draw_row(painter, place, name, _ms(alone.get(stage)), _ms(together.get(stage)))
            bar = QRectF(left, place * _ROW_PX + 3, max(1.0, drawn.get(stage, 0) * scale), 11)
            painter.fillRect(bar, QColor(getattr(colours, STAGE_HUES[name])))

    def _draw_row(self, painter: QPainter, place: int, name: str, alone: str, in_run: str) -> None:
        line = QRectF(0, place * _ROW_PX, self.width(), _ROW_PX)
        painter.drawText(line, _LEFT, name)
        painter.drawText(line.adjusted(0, 0, -_FIGURE_PX, 0), _RIGHT, alone)
        painter.drawText(line, _RIGHT, in_run)


def _ms(value: float | None) -> str:
    return "<0.01" if value is not None and value < 0.01 else number(value, 2)
