"""From the program's speed to that of its model alone, and at its best."""

from ovdiag.features.diagnose.rules.gain import gain_of
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import CONFIRMATION, Chart, Point
from ovdiag.records.report import Report
from ovdiag.records.trace import Trace


def reach_chart(trace: Trace, diagnosed: Report) -> Chart | None:
    """Charts the program, the model alone, and the model with a confirmed fix."""
    model, alone = trace.main_model, diagnosed.runs[0]
    if not (model and model.fps and alone.summary.fps and diagnosed.diagnosis):
        return None
    # A trace counts calls, and a run counts the frames in each.
    calls_fps = alone.summary.fps / (alone.effective.batch or 1)
    points = [Point(model.fps, "Your program", tone="base"), Point(calls_fps, "The model alone")]
    tests = (each for each in diagnosed.diagnosis.evidence if each.check == CONFIRMATION)
    gains = (gain_of(diagnosed, i, THROUGHPUT) for each in tests for i in each.comparisons.values())
    if gain := next((gain for gain in gains if gain.is_advisable), None):
        points.append(Point(calls_fps * gain.speedup, "The model at its best"))
    return Chart("From your program to the model's best", "bars", "fps", tuple(points))
