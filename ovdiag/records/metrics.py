"""The one table of the figures by which two runs are compared."""

from collections.abc import Callable
from dataclasses import dataclass

from ovdiag.records.comparison import FIRST_TOKEN, LATENCY, THROUGHPUT, TOKENS
from ovdiag.records.language import Generation
from ovdiag.records.run import Run

START_UP, DROPPED, MEMORY, GPU_MEMORY, CPU = "start-up", "dropped", "memory", "gpu-memory", "cpu"
# From a program's start to its own end, for the same number of frames.
WHOLE_RUN = "whole-run"


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    of_run: Callable[[Run], float | None]
    more_is_better: bool = False
    # Only a goal has this. It is read in each turn, when two runs are timed alternately.
    slice_field: str = ""

    def sped_up(self, value: float, speedup: float) -> float:
        return value * speedup if self.more_is_better else value / speedup


METRICS = {
    THROUGHPUT: Metric("Throughput", "fps", lambda run: run.summary.fps, True, "fps"),
    LATENCY: Metric("Latency", "ms", lambda run: run.summary.latency_ms.p50, False, "latency_ms"),
    TOKENS: Metric(
        "Generation", "tokens/s", lambda run: run.speed if run.generation else None, True, "fps"
    ),
    FIRST_TOKEN: Metric(
        "First token",
        "ms",
        lambda r: (r.generation or Generation()).first_token_ms,
        False,
        "latency_ms",
    ),
    "p99": Metric("Latency, p99", "ms", lambda run: run.summary.latency_ms.p99),
    DROPPED: Metric("Dropped frames", "share", lambda run: run.dropped_share),
    START_UP: Metric("Start-up", "ms", lambda run: run.summary.start_ms),
    WHOLE_RUN: Metric("Whole run", "ms", lambda run: None),
    "compile": Metric("Compile", "ms", lambda run: run.summary.compile_ms),
    "first-call": Metric("First inference", "ms", lambda run: run.summary.first_inference_ms),
    CPU: Metric("CPU use", "cores", lambda run: run.summary.cpu_cores),
    MEMORY: Metric("Memory", "bytes", lambda run: run.summary.rss_bytes),
    "peak-memory": Metric("Peak RSS", "bytes", lambda run: run.summary.rss_peak_bytes),
    GPU_MEMORY: Metric("GPU memory", "bytes", lambda run: run.summary.gpu_bytes),
}
