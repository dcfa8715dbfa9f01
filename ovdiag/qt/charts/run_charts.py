"""What is charted for a model's runs, and for a watched program."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from ovdiag.qt.charts import series as columns
from ovdiag.qt.charts.plot import HEADROOM, Curve, Plot
from ovdiag.qt.charts.series import Series
from ovdiag.qt.charts.time_charts import TimeCharts
from ovdiag.records.trace import RELEASE, Trace

# Taller spikes are cut off at the top edge, or they would flatten the median.
_MOST_WORST_OVER_MEDIAN = 4
THROUGHPUT = Plot("Throughput, fps", "fps", Curve(columns.FPS))
LATENCY = Plot(
    "Latency, ms", "latency", Curve(columns.MEDIAN, "median"), Curve(columns.WORST, "worst")
)
MEMORY = Plot("Memory, MiB", "memory", Curve(columns.RSS, "RSS"))
CPU = Plot("CPU use, cores", "device", Curve(columns.CPU))
BUSY = Plot("Device busy, %", "device", Curve(columns.BUSY))
BUSY_WITH_VIDEO = Plot(
    BUSY.title, "device", Curve(columns.BUSY, "inference"), Curve(columns.VIDEO, "video engine")
)
HEAP = Plot(
    "Memory, MiB",
    "memory",
    Curve(columns.ANONYMOUS, "heap"),
    Curve(columns.FILE_BACKED, "mapped files"),
)
THREADS = Plot("Threads", "latency", Curve(columns.THREADS))
GPU_MEMORY = Plot("On the GPU, MiB", "memory", Curve(columns.GPU_MEMORY))
_OF_TOKENS = {THROUGHPUT: "Generation, tokens/s", LATENCY: "Each token, ms"}
_OF_BOTH = {THROUGHPUT: "Frames or tokens a second"}
# By the names in the table of metrics.
PLOTS = {"throughput": THROUGHPUT, "latency": LATENCY, "memory": MEMORY, "cpu": CPU}


class _Charts(TimeCharts):
    # A picture has room for only some of the plots.
    only: Collection[Plot] = ()
    trace: Trace | None = None
    # Whether the open model is a language model. It counts until there is a run.
    expects_tokens = False

    def highest(self, plot: Plot, visible: Series) -> float:
        if plot.title == BUSY.title:
            return 99 / HEADROOM
        if plot.main == LATENCY.main:
            median_ms = visible.highest(columns.MEDIAN, steady_only=True)
            return min(visible.highest(columns.WORST, True), _MOST_WORST_OVER_MEDIAN * median_ms)
        return super().highest(plot, visible)

    def _wanted(self, plots: list[Plot], series: Series) -> list[Plot]:
        has_counters = series.throttled_spans() or np.isfinite(series.table[:, columns.BUSY]).any()
        titles = {plot.title for plot in self.only or plots}
        if series.highest(columns.VIDEO):
            plots = [BUSY_WITH_VIDEO if plot is BUSY else plot for plot in plots]
        kinds = {each.has_tokens for each in series.stretches} - {None} or {self.expects_tokens}
        if self.trace and self.trace.generation:
            kinds = {True}
        renamed = {} if True not in kinds else _OF_TOKENS if len(kinds) == 1 else _OF_BOTH
        return [
            plot._replace(title=renamed[plot]) if plot in renamed else plot
            for plot in plots
            if plot.title in titles and (has_counters or plot is not BUSY)
        ]


class LiveCharts(_Charts):
    def plots(self, series: Series) -> list[Plot]:
        on_gpu = Curve(columns.GPU_MEMORY, "GPU") if series.highest(columns.GPU_MEMORY) else None
        return self._wanted([THROUGHPUT, LATENCY, MEMORY._replace(faint=on_gpu), CPU, BUSY], series)


class ProgramCharts(_Charts):
    def plots(self, series: Series) -> list[Plot]:
        on_gpu = [GPU_MEMORY] if series.highest(columns.GPU_MEMORY) else []
        own = (
            [THROUGHPUT, LATENCY, HEAP, CPU]
            if series.stretches[1:] or (self.trace and any(m.calls for m in self.trace.models))
            else [HEAP, CPU, THREADS]
        )
        return self._wanted([*own, BUSY, *on_gpu], series)

    @property
    def legend(self) -> str:
        return "▲ compile  ▼ release" if self.trace and self.trace.marks else ""

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        super().drawForeground(painter, exposed)
        area = next((box.geometry() for box in self.boxes if box.plot is HEAP), None)
        if not (self.trace and area):
            return
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(self.colours.text))
        # The trace is that of the latest run.
        start_s = self.series.stretches[-1].start_s if self.series.stretches else 0
        for mark in self.trace.marks:
            if self.view[0] <= start_s + mark.t_s <= self.view[1]:
                x, y = self.x_of(start_s + mark.t_s), area.bottom() - 7 * (mark.kind == RELEASE)
                tip_y = y + (7 if mark.kind == RELEASE else -7)
                painter.drawPolygon([QPointF(x - 4, y), QPointF(x + 4, y), QPointF(x, tip_y)])
