"""Sets a model's calls in the program against those that it makes alone."""

from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.views.figures import duration

# The two are timed one after the other, and a box's speed drifts by a tenth or more.
_SLOWED = 1.25


def slowdown(model: TracedModel) -> float | None:
    return model.latency_ms / model.alone_ms if model.latency_ms and model.alone_ms else None


def is_slowed(model: TracedModel) -> bool:
    return (slowdown(model) or 0) >= _SLOWED


def lost_share(model: TracedModel, trace: Trace) -> float:
    """Returns the share of the program's time that its slower calls cost."""
    all_in_flight = sum(each.in_flight or 0 for each in trace.models) or 1
    share = (trace.inside_share or 0) * (model.in_flight or 0) / all_in_flight
    return share * max(0.0, 1 - 1 / (slowdown(model) or 1))


def times_sentence(model: TracedModel) -> str:
    return f"A call takes {duration(model.latency_ms)} here, and {duration(model.alone_ms)} alone."


def can_be_timed_alone(model: TracedModel) -> bool:
    """Calls of changing shapes have no one time to compare with."""
    is_dynamic = any(port.is_dynamic for port in model.inputs)
    has_one_shape = not is_dynamic or (model.shapes is not None and model.shapes.count == 1)
    has_one_shape = has_one_shape and not (model.attention or model.weight_type)
    return bool(model.is_notable and model.latency_ms and has_one_shape and not model.stand_in_s)
