"""Measurements that use a model the way an application might, outside the timed loops."""

import ctypes
import statistics
import sys
from collections.abc import Callable
from typing import Any

from ovdiag.engine.inputs.frames import shape_cycle
from ovdiag.engine.loops import now
from ovdiag.engine.model import read_model
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.workload import Workload
from ovdiag.records.protocol import Command, HabitTimes, ShapeTimes, TimeHabits, TimeShapes

_LEAST_PAIRS = 8
_MOST_PAIRS = 300
_COMPILES = 3
_SHAPE_ROUNDS = 5
_HELD_CALLS = 3


def answer(command: Command[Any], workload: Workload) -> Any:
    match command:
        case TimeHabits(seconds):
            return time_habits(workload, seconds)
        case TimeShapes():
            return time_shapes(workload)
    raise TypeError(f"{command} is no probe")


def _timed_ms(action: Callable[..., Any], *arguments: Any) -> float:
    begun = now()
    action(*arguments)
    PROGRESS.add_call()
    return (now() - begun) * 1000


def time_habits(workload: Workload, seconds: float) -> HabitTimes:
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
    return HabitTimes(**{name: tuple(values) for name, values in times.items()})


def time_shapes(workload: Workload) -> ShapeTimes:
    request = workload.compiled.create_infer_request()
    frames = workload.ring[: shape_cycle(workload.info)]
    first = [_timed_ms(request.infer, frame) for frame in frames]
    switched: list[list[float]] = [[] for _ in frames]
    held: list[list[float]] = [[] for _ in frames]
    for _ in range(_SHAPE_ROUNDS):
        for index, frame in enumerate(frames):
            switched[index].append(_timed_ms(request.infer, frame))
            held[index] += [_timed_ms(request.infer, frame) for _ in range(_HELD_CALLS)]
    medians = (tuple(map(statistics.median, times)) for times in (switched, held))
    return ShapeTimes(tuple(first), *medians)


def trim_heap() -> bool:
    """Ask glibc to hand freed memory back to the system. False with any other C library."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    if trim:
        trim(0)
    return trim is not None
