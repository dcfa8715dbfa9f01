"""The pace at which the user's frames come."""

from ovdiag.records.thresholds import CAMERA_FPS
from ovdiag.settings import Settings
from ovdiag.settings.sources import is_live


def camera_rate(settings: Settings) -> float | None:
    """Returns None where frames come as fast as the model takes them."""
    return settings.rate or (CAMERA_FPS if is_live(settings.source) else None)
