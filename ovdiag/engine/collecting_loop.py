"""The async loop for paced frames and for automatic batches.

The plain async loop notices a result only when it needs that request again. With a hundred
requests at a camera's pace, that is seconds late. This one collects each result as it arrives.
"""

from collections import deque
from typing import Any, NamedTuple

import openvino as ov

from ovdiag.engine.loops import Loop, now

# A batch's results arrive together. A pause of this share of the latency parts two batches.
_PAUSE_SHARE = 0.1
# Of the timeout. A longer latency is a backlog, which does lower the rate.
_LONGEST_WAIT = 1.5


class _Call(NamedTuple):
    slot: int
    frame: int
    feed_s: float
    started: float


class CollectingLoop(Loop):
    def __init__(
        self, compiled: Any, ring_length: int, requests: int, batch: int, timeout_s: float
    ) -> None:
        super().__init__([compiled.create_infer_request() for _ in range(requests)], ring_length)
        self.round_calls, self._batch = min(batch, requests), batch
        self._bases: list[Any] = [super(ov.InferRequest, request) for request in self.requests]
        self._outputs = range(len(compiled.outputs))
        self._in_flight: deque[_Call] = deque()
        self._next_slot, self._last_end, self._timeout_s = 0, 0.0, timeout_s

    def fill(self) -> None:
        """The first calls find an empty queue. Where it fills up, their latency is not typical."""
        self.advance(0)
        if len(self._in_flight) + 1 >= len(self.requests) and self.before_frame is None:
            self.advance(0, len(self.requests) - 1)

    def rest(self) -> None:
        super().rest()
        # Or the last batch would wait out its timeout.
        while self._in_flight and self._next_slot % self._batch:
            self._start(0)
        while self._in_flight:
            self.requests[self._in_flight.popleft().slot].wait()
        self._next_slot = 0

    def _spin(self, times: list[float], deadline: float, least: float, most: float) -> float:
        while True:
            while not self._has_result():
                if self.period_s:
                    self._wait_for_camera()
                if self.before_frame:
                    self.before_frame(self._next_frame)
                self._start(self._next_frame)
                self._next_frame = (self._next_frame + 1) % self._ring_length
            before, latency_s = self._last_end, self._collect(times)
            end = self._last_end
            # A window runs from the first result of one batch to the first of another.
            begins_batch = self._batch == 1 or end - before >= _PAUSE_SHARE * latency_s
            if self.period_s and self._batch > 1:
                # Paced batches leave at uneven times, and their wait must not bend the rate.
                end += self.period_s - min(latency_s, _LONGEST_WAIT * self._timeout_s)
            is_due = end > deadline and len(times) >= least
            if len(times) >= most or (is_due and (begins_batch or end > deadline + 2 * latency_s)):
                return end

    def _has_result(self) -> bool:
        """With no request free, the oldest result is waited for."""
        waiting = self._in_flight
        is_full = len(waiting) == len(self.requests)
        return is_full or (bool(waiting) and self.requests[waiting[0].slot].wait_for(0))

    def _start(self, frame: int) -> None:
        slot, self._next_slot = self._next_slot, (self._next_slot + 1) % len(self.requests)
        if self._in_flight and self._in_flight[0].slot == slot:
            self.requests[self._in_flight.popleft().slot].wait()
        if self.resets_state:
            self.requests[slot].reset_state()
        begun = now()
        self.put(slot, frame)
        fed = now()
        self._in_flight.append(_Call(slot, frame, fed - begun, fed))
        self._bases[slot].start_async({}, None)

    def _collect(self, times: list[float]) -> float:
        """Records the oldest call, and returns its latency in seconds."""
        call = self._in_flight.popleft()
        request = self.requests[call.slot]
        request.wait()
        begun = now()
        outputs = [request.get_output_tensor(index).data for index in self._outputs]
        times += (call.feed_s, request.latency, now() - begun)
        if self.on_outputs:
            self.on_outputs(call.frame, outputs)
        latency_s: float = request.latency / 1000
        self._last_end = max(self._last_end + 1e-9, call.started + latency_s)
        return latency_s
