"""A change of settings, as what the user should do."""

from collections.abc import Callable

from ovdiag.settings import NO_AUTO_BATCH, TUNING, Settings, differences, fields_of, leaves_surfaces
from ovdiag.settings.sources import HOST, SERIAL, SOFTWARE
from ovdiag.views.captions import changes
from ovdiag.views.figures import count, listed, printable

_FEEDS = {
    "copy": "let OpenVINO copy the input",
    "host": "write frames into host tensors",
    "shared": "share the input array",
    "surface": "decode on the GPU and give its surfaces to the model",
}
_STEPS: dict[str, Callable[[Settings], str]] = {
    "device": lambda s: f"run it on {s.device}",
    "feed": lambda s: _FEEDS.get(s.feed, "turn zero-copy on"),
    "mode": lambda s: (
        f"run {s.requests or 'several'} requests at once"
        if s.mode == "async"
        else "run one request at a time"
    ),
    "requests": lambda s: f"run {s.requests or 'the optimal number of'} requests at once",
    "shape": lambda s: "fix the input size",
    "precision": lambda s: f"compute in {s.precision}",
    "threads": lambda s: f"use {count(s.threads or 0, 'thread')}",
    "weights": lambda s: f"compress the weights to {s.weights}",
    "hint": lambda s: f"use the {s.hint} hint",
    "batch": lambda s: f"use a batch of {s.batch}",
    "cache": lambda s: f"turn the model cache {'on' if s.cache else 'off'}",
    "prepare": lambda s: (
        f"resize frames {'on the CPU' if s.prepare == HOST else 'inside the model'}"
    ),
    "decoder": lambda s: f"decode {'in software' if s.decoder == SOFTWARE else 'on the GPU'}",
    "decode": lambda s: (
        "read frames in the loop" if s.decode == SERIAL else "read frames on another thread"
    ),
}


def steps(before: Settings, after: Settings) -> str:
    """Such as "run 2 requests at once and fix the input size"."""
    changed = differences(before, after)
    parts = [
        _STEPS[name](after) for name in _STEPS if name in changed and changed[name] is not None
    ]
    if "feed" in changed and leaves_surfaces(before, after):
        # The decoder makes the difference, and not the feed.
        way = "decode in software" if after.decoder == SOFTWARE else "copy decoded frames back"
        known = (_STEPS["feed"](after), _STEPS["decoder"](after))
        parts = [f"turn zero-copy off and {way}", *(part for part in parts if part not in known)]
    parts += [
        "turn automatic batching off"
        if (key, value) in NO_AUTO_BATCH.items()
        else f"set {key}={value}"
        for key, value in after.properties.items()
        if before.properties.get(key) != value
    ]
    unset = [name for name in fields_of(TUNING) if name in changed and not changed[name]]
    if "mode" in changed:
        # The mode brings its own hint and requests.
        unset = [name for name in unset if name not in ("hint", "requests")]
    if unset and "device" not in changed:
        parts.append(f"leave the {listed(unset)} to OpenVINO")
    return printable(listed(parts or changes(before, after)))
