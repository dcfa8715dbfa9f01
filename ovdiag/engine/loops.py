"""The timed inference loops. Every line inside one costs fps on a small model.

They call the compiled base classes, since OpenVINO's Python wrappers dispatch on their
arguments at every call. The async loop polls: a Python callback costs a third of a tiny model's
fps, and is never called when an inference fails.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine.feeds import Put
from ovdiag.engine.progress import PROGRESS

now = time.perf_counter
# Receives a frame's place in the ring and views of its outputs.
OnOutputs = Callable[[int, list[NDArray[Any]]], None]


@dataclass(frozen=True)
class Window:
    """Calls completed between two completions, with the queue full throughout."""

    span_s: float
    cpu_s: float
    # A row for each call: feed, infer, read-out.
    parts_ms: NDArray[np.float64]

    @property
    def latencies_ms(self) -> NDArray[np.float64]:
        return np.asarray(self.parts_ms.sum(axis=1))


class Loop(ABC):
    def __init__(self, requests: list[Any], ring_length: int) -> None:
        self.requests = requests
        # The calls after which the pattern of completions repeats.
        self.round_calls = len(requests)
        self.put: Put = lambda slot, frame: None
        self.on_outputs: OnOutputs | None = None
        # Produces the frame for a place in the ring. Its time is no part of the latency.
        self.before_frame: Callable[[int], None] | None = None
        # Whether a request's state is reset before each call. That is no part of the latency.
        self.resets_state = False
        # The time between calls when paced like a camera, else 0.
        self.period_s = 0.0
        # While paced: time spent waiting, and calls that were due while the loop was busy.
        self.idle_s = self.missed_calls = 0.0
        self._ring_length = ring_length
        self._next_frame = 0
        self._due = 0.0
        self._edge: tuple[float, float] | None = None

    def advance(self, least_s: float, least_calls: int = 1, most_calls: float = math.inf) -> Window:
        """Windows join up, so bookkeeping between them counts as time spent."""
        start, cpu_start = self._edge or (now(), time.process_time())
        times: list[float] = []
        PROGRESS.follow(times)
        end = self._spin(times, start + least_s, 3 * least_calls, 3 * most_calls)
        self._edge = (end, time.process_time())
        parts_ms = np.array(times).reshape(-1, 3) * (1000, 1, 1000)
        return Window(max(end - start, 1e-9), self._edge[1] - cpu_start, self._tidy(parts_ms))

    def fill(self) -> None:
        """One uncounted round, which fills the queue and brings the model back into the caches."""
        self.advance(0)

    def leave_out(self, seconds: float) -> None:
        """Time that was just spent on something else does not count in the next window."""
        if self._edge:
            self._edge = (self._edge[0] + seconds, self._edge[1] + seconds)

    def rest(self) -> None:
        """Let the requests in flight finish, uncounted. The next window starts afresh."""
        self._edge = None
        self._next_frame = 0
        self._due = 0.0

    @abstractmethod
    def _spin(self, times: list[float], deadline: float, least: float, most: float) -> float:
        """Append feed (s), infer (ms) and read-out (s) for each call; return the last's end."""

    def _tidy(self, parts_ms: NDArray[np.float64]) -> NDArray[np.float64]:
        return parts_ms

    def _wait_for_camera(self) -> None:
        # A camera does not send a burst to catch up, so lateness is forgiven after one frame.
        begun = now()
        on_time = self._due + self.period_s if self._due else begun
        self._due = max(on_time, begun - self.period_s)
        self.missed_calls += (self._due - on_time) / self.period_s
        time.sleep(max(0.0, self._due - begun))
        self.idle_s += now() - begun


class SyncLoop(Loop):
    def __init__(self, compiled: Any, ring_length: int, shape_cycle: int) -> None:
        super().__init__([compiled.create_infer_request()], ring_length)
        self._shape_cycle = shape_cycle

    def _spin(self, times: list[float], deadline: float, least: float, most: float) -> float:
        request = self.requests[0]
        base: Any = super(ov.InferRequest, request)
        infer = base.infer
        put, on_outputs, paced = self.put, self.on_outputs, self.period_s > 0
        frame, ring_length, before_frame = self._next_frame, self._ring_length, self.before_frame
        resets_state = self.resets_state
        no_inputs: dict[Any, Any] = {}
        while True:
            if paced:
                self._wait_for_camera()
            if before_frame:
                before_frame(frame)
            if resets_state:
                request.reset_state()
            begun = now()
            put(0, frame)
            fed = now()
            outputs = infer(no_inputs, True, False)
            done = now()
            times += (fed - begun, request.latency, done - fed)
            if on_outputs:
                on_outputs(frame, list(outputs.values()))
            frame = (frame + 1) % ring_length
            # Changing shapes differ in cost, so a window holds whole cycles of them.
            if len(times) >= most or (
                done >= deadline and len(times) >= least and frame % self._shape_cycle == 0
            ):
                self._next_frame = frame
                return done

    def _tidy(self, parts_ms: NDArray[np.float64]) -> NDArray[np.float64]:
        # `infer` also reads the outputs: that is what remains after the request's own latency.
        parts_ms[:, 2] = np.maximum(0, parts_ms[:, 2] - parts_ms[:, 1])
        return parts_ms


class AsyncLoop(Loop):
    def __init__(self, compiled: Any, ring_length: int, requests: int) -> None:
        self._queue = ov.AsyncInferQueue(compiled, requests)
        super().__init__([self._queue[slot] for slot in range(requests)], ring_length)
        self._outputs = range(len(compiled.outputs))
        # For each busy slot: its frame and how long feeding it took.
        self._in_flight: list[tuple[int, float] | None] = [None] * requests
        self._completed = 0

    def _spin(self, times: list[float], deadline: float, least: float, most: float) -> float:
        base: Any = super(ov.AsyncInferQueue, self._queue)
        wait_for_idle, start = base.get_idle_request_id, base.start_async
        put, on_outputs = self.put, self.on_outputs
        requests, in_flight, output_indices = self.requests, self._in_flight, self._outputs
        frame, ring_length, completed = self._next_frame, self._ring_length, self._completed
        before_frame, resets_state = self.before_frame, self.resets_state
        no_inputs: dict[Any, Any] = {}
        while True:
            if before_frame:
                before_frame(frame)
            slot = wait_for_idle()
            begun = done = now()
            finished = in_flight[slot]
            if finished:
                request = requests[slot]
                outputs = [request.get_output_tensor(index).data for index in output_indices]
                begun = now()
                times += (finished[1], request.latency, begun - done)
                completed += 1
                if on_outputs:
                    on_outputs(finished[0], outputs)
            if resets_state:
                requests[slot].reset_state()
                begun = now()
            put(slot, frame)
            in_flight[slot] = (frame, now() - begun)
            start(no_inputs, None)
            frame = (frame + 1) % ring_length
            # Parallel streams finish in bursts, so a window holds whole rounds of requests.
            if len(times) >= most or (
                done >= deadline and len(times) >= least and completed % len(requests) == 0
            ):
                self._next_frame, self._completed = frame, completed
                return done

    def rest(self) -> None:
        super().rest()
        self._queue.wait_all()
        self._in_flight = [None] * len(self.requests)
        self._completed = 0
