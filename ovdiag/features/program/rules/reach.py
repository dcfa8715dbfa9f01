"""From the program's speed to that of its model alone, and at its best."""

from ovdiag.features.diagnose.rules.gain import gain_of
from ovdiag.records.comparison import THROUGHPUT, TOKENS
from ovdiag.records.finding import CONFIRMATION, Chart, Point
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace


def reach_chart(trace: Trace, diagnosed: Report) -> Chart | None:
    """Charts the program, the model alone, and the model with a confirmed fix."""
    model, alone = trace.models[trace.diagnosed_model], diagnosed.runs[0]
    if model.generation and model.generation.tokens_per_s and alone.speed:
        own = Point(model.generation.tokens_per_s, "Your program", tone="base")
        return _chart(own, alone.speed, diagnosed, TOKENS, "tokens/s")
    if not (model.fps and alone.summary.fps and diagnosed.diagnosis) or trace.is_attached:
        return None
    # A run counts the pictures in each call. The program's frame may take several calls.
    alone_fps = alone.summary.fps / (alone.effective.batch or 1) / (model.calls_per_frame or 1)
    own = Point(trace.fps or model.fps, "Your program", tone="base")
    return _chart(own, alone_fps, diagnosed, THROUGHPUT, "fps" if trace.fps else "calls a second")


def _chart(own: Point, alone: float, diagnosed: Report, metric: str, unit: str) -> Chart:
    assert diagnosed.diagnosis
    points = [own, Point(alone, "The model alone")]
    tests = (each for each in diagnosed.diagnosis.evidence if each.check == CONFIRMATION)
    gains = (gain_of(diagnosed, i, metric) for each in tests for i in each.comparisons.values())
    if gain := next((gain for gain in gains if gain.is_advisable), None):
        points.append(Point(alone * gain.speedup, "The model at its best"))
    return Chart("From your program to the model's best", "bars", unit, tuple(points))
