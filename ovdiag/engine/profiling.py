"""Time for each layer, from a model compiled with PERF_COUNT."""

import statistics
from collections import defaultdict
from typing import Any

from ovdiag.engine.loops import now
from ovdiag.engine.workload import Workload
from ovdiag.records.finding import Layer

_LEAST_CALLS = 5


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
    total_ms, known = sum(medians.values()) or 1, _precisions_and_shapes(workload.compiled)
    layers = []
    for (name, kind, kernel), time_ms in medians.items():
        precision, shape = known.get(name, ("", ""))
        layers.append(Layer(name, kind, kernel, precision, time_ms, time_ms / total_ms, shape))
    return sorted(layers, key=lambda layer: -layer.time_ms)


def _precisions_and_shapes(compiled: Any) -> dict[str, tuple[str, str]]:
    try:
        nodes = compiled.get_runtime_model().get_ops()
    except RuntimeError:
        return {}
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
