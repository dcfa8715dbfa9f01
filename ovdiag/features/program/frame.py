"""Where the time of a program's frame goes. Where no cycle shows, it is the time of a second."""

from collections import defaultdict

from ovdiag.features.program.words import INFERENCE, STEP_NAMES, name_of
from ovdiag.records.finding import Chart, Point
from ovdiag.records.trace import Trace
from ovdiag.views.figures import duration, printable

OWN_CODE, WAITING, FALLBACK = "The program's code", "Waiting", "The framework's own layers"
_REST, _OUTSIDE = "The rest", "Outside OpenVINO"
_BINDING = "Python's part of infer()"
_LEAST_SHARE = 0.005
# Less may be the scatter of the samples.
_LEAST_BINDING_SHARE = 0.1


def each(trace: Trace) -> str:
    return "each frame" if trace.fps else "each second"


def time_in(trace: Trace, share: float) -> str:
    """Returns such as "8 ms of each frame's 26 ms"."""
    whole = f"'s {duration(trace.frame_ms)}" if trace.fps else ""
    return f"{duration(share * trace.frame_ms)} of {each(trace)}{whole}"


def binding_share(trace: Trace) -> float:
    share = trace.binding_share or 0.0
    return share if share >= _LEAST_BINDING_SHARE else 0.0


def model_shares(trace: Trace) -> dict[str, float]:
    """Divides the time in inferences by how long each model's calls were under way."""
    busy = defaultdict[str, float](float)
    for model in trace.models:
        busy[name_of(model)] += model.in_flight or 0
    total = sum(busy.values()) or 1
    return {name: (trace.inside_share or 0) * part / total for name, part in busy.items() if part}


def frame_chart(trace: Trace, most_bars: int = 16) -> Chart | None:
    if trace.inside_share is None:
        return None
    shares = _callback_shares(trace) if trace.is_held_by_callbacks else _shares(trace)
    in_order = sorted(shares.items(), key=lambda pair: (pair[0] == _REST, -pair[1]))
    points = [
        Point(share * trace.frame_ms, name, tone="" if name.startswith(INFERENCE) else "outside")
        for name, share in in_order
        if share >= _LEAST_SHARE
    ]
    if len(points) > most_bars:
        rest_ms = sum(point.y for point in points[most_bars - 1 :])
        points[most_bars - 1 :] = [Point(rest_ms, "All else", tone="base")]
    title = f"One frame takes {duration(trace.frame_ms)}" if trace.fps else "In each second"
    return Chart(title, "bars", "ms", tuple(points))


def _callback_shares(trace: Trace) -> dict[str, float]:
    """Divides a frame among the callbacks. Inference runs beside them, so it has no share."""
    spots = {printable(spot.where): spot.share for spot in trace.hot_spots}
    shares = spots or {"Its callbacks": trace.callback_share or 0.0}
    return shares | {_REST: 1 - sum(shares.values())}


def _inference_shares(trace: Trace) -> dict[str, float]:
    calls = defaultdict[str, float](float)
    for model in trace.models:
        calls[name_of(model)] += model.calls_per_frame or 0
    by_model = model_shares(trace)
    labels = {name: f"{INFERENCE}, {name}" if len(by_model) > 1 else INFERENCE for name in by_model}
    shares = {
        label
        + (f" ×{times(calls[name])}" if times(calls[name]) not in ("0", "1") else ""): by_model[
            name
        ]
        for name, label in labels.items()
    }
    return shares or {INFERENCE: trace.inside_share or 0.0}


def times(calls_per_frame: float) -> str:
    is_whole = abs(calls_per_frame - round(calls_per_frame)) <= 0.04 * calls_per_frame
    return f"{calls_per_frame:.0f}" if is_whole else f"{calls_per_frame:.2g}"


def _shares(trace: Trace) -> dict[str, float]:
    shares, steps = _inference_shares(trace), sum(step.share for step in trace.steps) or 1.0
    shares |= {
        STEP_NAMES.get(s.kind, "Other"): trace.steps_share * s.share / steps for s in trace.steps
    }
    shares["ovdiag, recording its inputs"] = trace.recording_share
    fallback = trace.fallback_share or 0.0
    shares[_BINDING] = binding = binding_share(trace)
    if (trace.hot_spots or binding) and not trace.hot_spots_note:
        shares |= {printable(spot.where): spot.share for spot in trace.hot_spots}
        rest = trace.outside_share - binding - sum(spot.share for spot in trace.hot_spots)
        shares[FALLBACK] = min(rest, fallback)
        # Sleep that no line was charged with.
        shares[WAITING] = trace.waiting_share if 0 < trace.waiting_share <= rest else 0.0
        return shares | {_REST: rest - shares[FALLBACK] - shares[WAITING]}
    if trace.work_share is None:
        return shares | {_OUTSIDE: trace.outside_share}
    own = trace.work_share - fallback
    return shares | {OWN_CODE: own, FALLBACK: fallback, WAITING: trace.waiting_share}
