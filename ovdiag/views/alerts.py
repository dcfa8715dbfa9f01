"""What a reader must know before trusting a run's figures."""

from ovdiag.records.run import ModelInfo, Run
from ovdiag.records.steadiness import disturbing_cores, steady_samples, swing_fps
from ovdiag.views.answers import pixels_alert
from ovdiag.views.comparisons import reading
from ovdiag.views.figures import percent

# A camera that loses fewer frames than this counts as served.
FELT_DROPS = 0.01


def alerts(run: Run, is_running: bool = False) -> list[str]:
    """Returns a run's warnings: of its last seconds while it runs, and afterwards of it all."""
    found = [
        _drops(run),
        *steadiness_alerts(run, is_running),
        guess_alert(run.model),
        pixels_alert(run.model),
    ]
    return [text for text in found if text]


def _drops(run: Run) -> str:
    share = run.dropped_share
    return f"{percent(share)} of the frames are dropped." if share and share >= FELT_DROPS else ""


def steadiness_alerts(run: Run, is_running: bool) -> list[str]:
    samples, found = steady_samples(run, is_running), []
    if cores := disturbing_cores(samples):
        found.append(f"Other programs disturb this run: they use {cores:.1f} cores.")
    if swing := swing_fps(run, samples):
        low, high = (reading(speed, run.goals[0]) for speed in swing)
        found.append(f"The speed swings between {low} and {high}.")
    return found


def guess_alert(model: ModelInfo | None) -> str:
    ports = model.inputs if model else ()
    if guessed := [port for port in ports if port.guessed and port.data_shapes]:
        shape = "×".join(map(str, guessed[0].data_shapes[0]))
        return f"The input size {shape} is a guess, so your real speed may differ."
    return "The input values are a guess." if any(port.values_guessed for port in ports) else ""
