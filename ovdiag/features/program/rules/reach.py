"""From the program's speed to that of its model alone, and at its best."""

from ovdiag.features.diagnose.rules.gain import gain_of
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import CONFIRMATION, Chart, Point
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace


def reach_chart(trace: Trace, diagnosed: Report) -> Chart | None:
    """Charts the program, the model alone, and the model with a confirmed fix."""
    model, alone = trace.models[trace.diagnosed_model], diagnosed.runs[0]
    if not (model.fps and alone.summary.fps and diagnosed.diagnosis) or trace.is_attached:
        return None
    # A run counts the pictures in each call. The program's frame may take several calls.
    alone_fps = alone.summary.fps / (alone.effective.batch or 1) / (model.calls_per_frame or 1)
    own = Point(trace.fps or model.fps, "Your program", tone="base")
    points = [own, Point(alone_fps, "The model alone")]
    tests = (each for each in diagnosed.diagnosis.evidence if each.check == CONFIRMATION)
    gains = (gain_of(diagnosed, i, THROUGHPUT) for each in tests for i in each.comparisons.values())
    if gain := next((gain for gain in gains if gain.is_advisable), None):
        points.append(Point(alone_fps * gain.speedup, "The model at its best"))
    return Chart(
        "From your program to the model's best",
        "bars",
        "fps" if trace.fps else "calls a second",
        tuple(points),
    )
