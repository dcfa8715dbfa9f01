"""One model's requests, each with a thread that takes the next frame of any camera."""

import itertools
import queue
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.inputs.frames import Frame
from ovdiag.engine.loops import now
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.workload import Workload


class Ticket:
    """A frame on its way through every model."""

    __slots__ = ("due", "finished", "on_done", "slot")

    def __init__(self, slot: int, due: float, on_done: "Callable[[Ticket], None]") -> None:
        self.slot, self.due, self.on_done = slot, due, on_done
        self.finished = itertools.count(1)


class Pool:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.requests = [workload.compiled.create_infer_request() for _ in workload.loop.requests]
        self.tickets: queue.SimpleQueue[Ticket | None] = queue.SimpleQueue()
        # When each call ended, and how long it took in seconds.
        self.calls: list[tuple[float, float]] = []
        self.failure: Exception | None = None
        self.buffers: list[Frame] = []
        self._threads: list[threading.Thread] = []

    def start(self, slots: int | None, models: int) -> None:
        """Without `slots` for the cameras to write into, they share the workload's own frames."""
        workload, ring = self.workload, self.workload.ring
        if slots:
            ring = [[np.array(array) for array in ring[0]] for _ in range(slots)]
        feed = workload.feed_for(self.requests, ring)
        self.buffers, self._put, self.calls = feed.buffers or ring, feed.put, []
        self._threads = [
            threading.Thread(target=self._serve, args=(index, models), name="request", daemon=True)
            for index in range(len(self.requests))
        ]
        for thread in self._threads:
            thread.start()

    def finish(self) -> None:
        for _ in self._threads:
            self.tickets.put(None)
        for thread in self._threads:
            thread.join()
        # Frames that came after the end.
        self.tickets, self.buffers = queue.SimpleQueue(), []
        del self._put

    def _serve(self, index: int, models: int) -> None:
        request, put, frames = self.requests[index], self._put, len(self.buffers)
        base: Any = super(ov.InferRequest, request)
        no_inputs: dict[Any, Any] = {}
        try:
            for ticket in iter(self.tickets.get, None):
                if self.workload.loop.resets_state:
                    request.reset_state()
                put(index, ticket.slot % frames)
                # A blocking infer() could run on this thread, and get round the model's streams.
                base.start_async(no_inputs, None)
                request.wait()
                self.calls.append((now(), request.latency / 1000))
                PROGRESS.add_call()
                if next(ticket.finished) == models:
                    ticket.on_done(ticket)
        except Exception as error:
            self.failure = error
