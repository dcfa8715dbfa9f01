"""Time for each layer, from a model compiled with PERF_COUNT."""

import statistics
from collections import defaultdict
from typing import Any

from ovdiag.engine.arithmetic import gflop_by_layer, model_as_fed
from ovdiag.engine.inputs.frames import shape_cycle
from ovdiag.engine.loops import now
from ovdiag.engine.model import is_blob
from ovdiag.engine.workload import Workload
from ovdiag.records.finding import Layer

_LEAST_CALLS = 5
# Words in the plugins' names for the layers that do a model's arithmetic.
_COMPUTING = (
    "convolution",
    "fullyconnected",
    "matmul",
    "gemm",
    "subgraph",
    "attention",
    "sdpa",
    "rnn",
)


def profile_layers(workload: Workload, seconds: float) -> list[Layer]:
    """Slowest first. Layers that were fused or optimised away are left out."""
    times_ms: defaultdict[tuple[str, str, str], list[float]] = defaultdict(list)
    deadline, calls = now() + seconds, 0
    while calls < _LEAST_CALLS or now() < deadline:
        workload.loop.advance(0)
        calls += 1
        rows = workload.loop.requests[0].profiling_info
        # The CPU calls a layer that took under a microsecond not run. In a tiny model, that is all.
        for row in [row for row in rows if row.status.name == "EXECUTED"] or rows:
            key = (row.node_name, row.node_type, row.exec_type)
            times_ms[key].append(row.real_time.total_seconds() * 1000)
    workload.loop.rest()
    # The CPU plugin reports a running mean, whose last value covers every call.
    medians = {key: statistics.median(times[len(times) // 2 :]) for key, times in times_ms.items()}
    nodes = _runtime_layers(workload.compiled)
    total_ms, known = sum(medians.values()) or 1, _precisions_and_shapes(nodes)
    layers, gflops = [], _gflop_by_runtime_layer(workload, nodes)
    for (name, kind, kernel), time_ms in medians.items():
        precision, shape = known.get(name, ("", ""))
        share, gflop = time_ms / total_ms, gflops.get(name)
        layers.append(Layer(name, kind, kernel, precision, time_ms, share, shape, gflop))
    return sorted(layers, key=lambda layer: -layer.time_ms)


def _runtime_layers(compiled: Any) -> list[Any]:
    """Empty on a device that does not show its graph."""
    try:
        return list(compiled.get_runtime_model().get_ordered_ops())
    except RuntimeError:
        return []


def _gflop_by_runtime_layer(workload: Workload, nodes: list[Any]) -> dict[str, float]:
    """A layer that several kernels claim as their origin counts for the first that computes."""
    if is_blob(workload.path) or shape_cycle(workload.info) > 1:
        return {}
    left = gflop_by_layer(model_as_fed(workload.core, workload.path, workload.settings))
    found = {}
    for node in nodes:
        facts = node.get_rt_info()
        kind = facts["layerType"].astype(str).lower() if "layerType" in facts else ""
        if any(word in kind for word in _COMPUTING) and "originalLayersNames" in facts:
            origins = facts["originalLayersNames"].astype(str).split(",")
            if gflop := sum(left.pop(name, 0.0) for name in origins):
                found[node.get_friendly_name()] = gflop
    return found


def _precisions_and_shapes(nodes: list[Any]) -> dict[str, tuple[str, str]]:
    return {
        node.get_friendly_name(): (
            node.get_rt_info()["runtimePrecision"].astype(str).lower(),
            _shape(node),
        )
        for node in nodes
        if "runtimePrecision" in node.get_rt_info()
    }


def _shape(node: Any) -> str:
    if not node.get_output_size() or node.get_output_partial_shape(0).rank.is_dynamic:
        return ""
    return "×".join(
        str(size) if size.is_static else "?" for size in node.get_output_partial_shape(0)
    )
