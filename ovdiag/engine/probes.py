"""Measurements that use a model the way an application might, outside the timed loops."""

import ctypes
import statistics
import sys
from collections.abc import Callable
from typing import Any

from ovdiag.engine.inputs.frames import Frame, shape_cycle
from ovdiag.engine.inputs.guess_shapes import Shape
from ovdiag.engine.inputs.smaller_shapes import smaller_shapes
from ovdiag.engine.loops import now
from ovdiag.engine.model import is_blob, read_model
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.workload import Workload
from ovdiag.records.protocol import (
    Command,
    FindShapes,
    HabitTimes,
    InferEachShape,
    ShapeTimes,
    TimeHabits,
    TimeShapes,
)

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
        case FindShapes(count):
            return find_shapes(workload, count)
        case InferEachShape():
            return infer_each_shape(workload)
    raise TypeError(f"{command} is no probe")


def _timed_ms(action: Callable[..., Any], *arguments: Any) -> float:
    begun = now()
    action(*arguments)
    PROGRESS.add_call()
    return (now() - begun) * 1000


def _caller(workload: Workload) -> Callable[[Frame], float]:
    """Times calls of one new request, in ms."""
    request = workload.compiled.create_infer_request()

    def call_ms(frame: Frame) -> float:
        if workload.loop.resets_state:
            request.reset_state()
        return _timed_ms(request.infer, frame)

    return call_ms


def time_habits(workload: Workload, seconds: float) -> HabitTimes:
    """One call with a reused request, with a new request, and with a new compile."""
    frame, compiled, call_ms = workload.ring[0], workload.compiled, _caller(workload)
    calls = {
        "reused_ms": lambda: call_ms(frame),
        "new_request_ms": lambda: _timed_ms(lambda: compiled.create_infer_request().infer(frame)),
    }
    times: dict[str, list[float]] = {name: [] for name in (*calls, "new_compile_ms")}
    call_ms(frame)
    deadline = now() + seconds / 2
    for pair in range(_MOST_PAIRS):
        if pair >= _LEAST_PAIRS and now() > deadline:
            break
        for name in sorted(calls, reverse=bool(pair % 2)):
            times[name].append(calls[name]())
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
    call_ms = _caller(workload)
    frames = workload.ring[: shape_cycle(workload.info)]
    first = [call_ms(frame) for frame in frames]
    switched: list[list[float]] = [[] for _ in frames]
    held: list[list[float]] = [[] for _ in frames]
    for _ in range(_SHAPE_ROUNDS):
        for index, frame in enumerate(frames):
            switched[index].append(call_ms(frame))
            held[index] += [call_ms(frame) for _ in range(_HELD_CALLS)]
    medians = (tuple(map(statistics.median, times)) for times in (switched, held))
    return ShapeTimes(tuple(first), *medians)


def infer_each_shape(workload: Workload) -> None:
    """The request is let go afterwards, so what stays is the compiled model's."""
    call_ms = _caller(workload)
    for frame in workload.ring[: shape_cycle(workload.info)]:
        call_ms(frame)


def find_shapes(workload: Workload, count: int) -> list[dict[str, Shape]]:
    ports = workload.info.inputs
    found = [{index: port.data_shapes[0] for index, port in enumerate(ports) if port.dynamic}]
    # A blob has no graph to try shapes on.
    if found[0] and not is_blob(workload.path):
        model = read_model(workload.core, workload.path, workload.settings)
        found = smaller_shapes(model, found[0], count)
    return [{ports[index].name: shape for index, shape in each.items()} for each in found]


def trim_heap() -> bool:
    """Ask glibc to hand freed memory back to the system. False with any other C library."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    if trim:
        trim(0)
    return trim is not None
