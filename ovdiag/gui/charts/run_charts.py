"""What is charted for a model's runs, and for a watched program."""

import numpy as np

from ovdiag.gui.charts import series as columns
from ovdiag.gui.charts.series import Series
from ovdiag.gui.charts.time_charts import HEADROOM, Plot, TimeCharts

# Taller spikes are cut off at the top edge, or they would flatten the median.
_MOST_WORST_OVER_MEDIAN = 4


class LiveCharts(TimeCharts):
    def plots(self, series: Series) -> list[tuple[Plot, str, float]]:
        median_ms = series.highest(columns.MEDIAN, steady_only=True)
        worst_ms = min(series.highest(columns.WORST, True), _MOST_WORST_OVER_MEDIAN * median_ms)
        gpu_mib = series.highest(columns.GPU_MEMORY)
        return [
            (Plot("fps", columns.FPS), "Throughput, fps", series.highest(columns.FPS)),
            (
                Plot("latency", columns.MEDIAN, columns.WORST),
                "Latency, ms: median and worst",
                worst_ms,
            ),
            (
                Plot("memory", columns.RSS, columns.GPU_MEMORY),
                "Memory, MiB: RSS and GPU (faint)" if gpu_mib else "Memory, MiB: RSS",
                max(gpu_mib, series.highest(columns.RSS)),
            ),
            *_busy(series, columns.CPU, "Busy, %: device and one CPU core (faint)"),
        ]


class ProgramCharts(TimeCharts):
    def plots(self, series: Series) -> list[tuple[Plot, str, float]]:
        gpu_mib = series.highest(columns.GPU_MEMORY)
        return [
            (
                Plot("memory", columns.ANONYMOUS, columns.FILE_BACKED),
                "RSS, MiB: anonymous and file-backed (faint)",
                max(series.highest(columns.ANONYMOUS), series.highest(columns.FILE_BACKED)),
            ),
            (Plot("fps", columns.CPU), "CPU, % of one core", series.highest(columns.CPU)),
            (Plot("latency", columns.THREADS), "Threads", series.highest(columns.THREADS)),
            *_busy(series, None, "GPU busy, %"),
            *[(Plot("device", columns.GPU_MEMORY), "GPU memory, MiB", gpu_mib)] * bool(gpu_mib),
        ]


def _busy(series: Series, faint: int | None, title: str) -> list[tuple[Plot, str, float]]:
    """This chart is there only when the device has counters."""
    throttled = bool(series.throttled_spans())
    if not throttled and not np.isfinite(series.table[:, columns.BUSY]).any():
        return []
    title += "; amber is throttled" * throttled
    return [(Plot("device", columns.BUSY, faint), title, 99 / HEADROOM)]
