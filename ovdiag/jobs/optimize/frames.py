"""What the user's frames allow: whether they are real, and how many to calibrate on."""

from ovdiag.errors import BadInputError
from ovdiag.records.optimization import Pixels
from ovdiag.records.run import Run
from ovdiag.settings.inputs import RANDOM, RANGE, is_rule
from ovdiag.settings.sources import CLIP

# NNCF runs each frame twice, and more slowly than a plain call.
_CALIBRATION_S, _LEAST_CALIBRATING, _MOST_CALIBRATING = 4.0, 24, 300


def for_calibration(start: Run, call_s: float) -> int:
    model_s = start.pipeline.alone.model_ms / 1000 if start.pipeline else call_s
    fitting = int(_CALIBRATION_S / max(model_s, 1e-6))
    return min(_MOST_CALIBRATING, max(_LEAST_CALIBRATING, fitting))


def are_real(start: Run) -> bool:
    if start.settings.source:
        return start.settings.source != CLIP
    values = [port.values for port in start.model.inputs] if start.model else []
    is_made_up = any(text == RANDOM or RANGE.fullmatch(text) for text in values)
    return not is_made_up and not all(map(is_rule, values))


def check_pixels(pixels: Pixels, start: Run) -> None:
    port = start.model.picture if start.model else None
    if pixels != Pixels() and port is None:
        raise BadInputError(
            "A mean, a scale and RGB apply to a picture, and this model has no such input."
        )
    if port and max(len(pixels.mean), len(pixels.scale), 3 * pixels.is_rgb) > port.sizes["C"]:
        raise BadInputError(
            "The model's picture has one channel. Give one mean and one scale, and no RGB."
        )
