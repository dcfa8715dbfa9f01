"""The figures by which two runs can be compared."""

from collections.abc import Callable
from dataclasses import dataclass

from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.protocol import Slice
from ovdiag.records.run import Summary


@dataclass(frozen=True)
class Metric:
    unit: str
    more_is_better: bool
    of_run: Callable[[Summary], float | None]
    of_slice: Callable[[Slice], float]

    def sped_up(self, value: float, speedup: float) -> float:
        return value * speedup if self.more_is_better else value / speedup


METRICS = {
    THROUGHPUT: Metric("fps", True, lambda run: run.fps, lambda part: part.fps),
    LATENCY: Metric("ms", False, lambda run: run.latency_ms.p50, lambda part: part.latency_ms),
}
