"""Would zero-copy help? Every feed that the device has, on the same compiled model."""

from ovdiag.experiments.pipeline import VIDEO_FEEDS
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.settings import FEEDS


def _other_feeds(lab: Lab) -> list[str]:
    feeds = FEEDS if lab.settings.device_has_own_memory else ("copy", "shared", "none")
    return [feed for feed in feeds if feed != lab.start.effective.feed]


def seconds(lab: Lab) -> float:
    feeds = 0 if lab.has_measured(VIDEO_FEEDS) else len(_other_feeds(lab))
    return lab.pace.trial_s(feeds) - feeds * lab.pace.compile_s


def measure(lab: Lab) -> None:
    if lab.has_measured(VIDEO_FEEDS):
        raise NotApplicableError("The pipeline check has measured it, on your video.")
    lab.trial({feed: {"feed": feed} for feed in _other_feeds(lab)})
