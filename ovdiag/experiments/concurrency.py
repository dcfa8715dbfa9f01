"""Does the device wait between frames? Requests, streams, threads and the hint."""

from typing import Any

from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import LATENCY, THROUGHPUT

_UNTUNED = {"hint": None, "requests": None, "streams": None, "threads": None}
# A GPU's optimal number can be over a hundred, to fill automatic batches: too slow to try first.
_FEW_REQUESTS = 4


def _candidates(lab: Lab) -> dict[str, dict[str, Any]]:
    settings = lab.settings
    candidates: dict[str, dict[str, Any]] = {}
    if settings.mode == "sync":
        candidates["async"] = _UNTUNED | {"mode": "async"}
        if lab.on_gpu:
            candidates["async"]["requests"] = _FEW_REQUESTS
    else:
        candidates["sync"] = _UNTUNED | {"mode": "sync"}
    if any(getattr(settings, name) for name in _UNTUNED):
        candidates["untuned"] = _UNTUNED
    return candidates


def seconds(lab: Lab) -> float:
    return lab.pace.trial_s(len(_candidates(lab)), _FEW_REQUESTS if lab.on_gpu else 2)


def measure(lab: Lab) -> None:
    candidates = _candidates(lab)
    if lab.goal == LATENCY and "untuned" in candidates:
        lab.trial({"untuned": candidates.pop("untuned")})
    # Overlap can only raise throughput, whatever the goal; dropping it can only lower latency.
    lab.trial(candidates, THROUGHPUT if lab.settings.mode == "sync" else lab.goal)
    if lab.goal == THROUGHPUT and lab.seconds_left > 0:
        with lab.optional():
            _try_more_requests(lab)


def _try_more_requests(lab: Lab) -> None:
    requests = lab.start.effective.requests or 1
    if lab.settings.mode == "async" and requests <= 2 * _FEW_REQUESTS:
        lab.trial({"more": {"requests": 2 * requests}})
    elif lab.settings.mode == "sync" and lab.on_gpu:
        lab.trial({"more": _UNTUNED | {"mode": "async"}})
