"""Measurements that use a model the way an application might, outside the timed loops."""

import ctypes
import statistics
import sys
from collections.abc import Callable
from typing import Any

from ovdiag.engine.frames import shape_cycle
from ovdiag.engine.loops import now
from ovdiag.engine.model import read_model
from ovdiag.engine.workload import Workload

_LEAST_PAIRS = 8
_MOST_PAIRS = 300
_COMPILES = 3
_SHAPE_ROUNDS = 5
_HELD_CALLS = 3


def _timed_ms(action: Callable[..., Any], *arguments: Any) -> float:
    begun = now()
    action(*arguments)
    return (now() - begun) * 1000


def time_habits(workload: Workload, seconds: float) -> dict[str, list[float]]:
    """One call with a reused request, with a new request, and with a new compile."""
    frame, kept = workload.ring[0], workload.compiled.create_infer_request()
    calls = {
        "reused_ms": lambda: kept.infer(frame),
        "new_request_ms": lambda: workload.compiled.create_infer_request().infer(frame),
    }
    times: dict[str, list[float]] = {name: [] for name in (*calls, "new_compile_ms")}
    kept.infer(frame)
    deadline = now() + seconds / 2
    for pair in range(_MOST_PAIRS):
        if pair >= _LEAST_PAIRS and now() > deadline:
            break
        for name in sorted(calls, reverse=bool(pair % 2)):
            times[name].append(_timed_ms(calls[name]))
    model = read_model(workload.core, workload.path, workload.settings)
    workload.make_compilable(model)
    deadline = now() + seconds / 2
    for _ in range(_COMPILES):
        compile_ms = _timed_ms(lambda: workload.compile(model).create_infer_request().infer(frame))
        times["new_compile_ms"].append(compile_ms)
        if now() > deadline:
            break
    return times


def time_shapes(workload: Workload) -> dict[str, list[float]]:
    """For each shape: its first call ever, a call after another shape, and a call after itself."""
    request = workload.compiled.create_infer_request()
    frames = workload.ring[: shape_cycle(workload.info)]
    first = [_timed_ms(request.infer, frame) for frame in frames]
    switched: list[list[float]] = [[] for _ in frames]
    held: list[list[float]] = [[] for _ in frames]
    for _ in range(_SHAPE_ROUNDS):
        for index, frame in enumerate(frames):
            switched[index].append(_timed_ms(request.infer, frame))
            held[index] += [_timed_ms(request.infer, frame) for _ in range(_HELD_CALLS)]
    return {
        "first_ms": first,
        "switched_ms": [statistics.median(times) for times in switched],
        "held_ms": [statistics.median(times) for times in held],
    }


def trim_heap() -> bool:
    """Ask glibc to hand freed memory back to the system. False with any other C library."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    if trim:
        trim(0)
    return trim is not None
