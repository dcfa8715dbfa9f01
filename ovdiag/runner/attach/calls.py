"""Turns the uprobes' hits in one process into the events that the probe would have sent."""

import struct
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from ovdiag.runner.attach.objects import Objects
from ovdiag.runner.attach.weights import describe_model
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.places import Places
from ovdiag.system.perf import Hit

INFER, START, WAIT, CREATE, RETURN, CALLBACK = "infer", "start", "wait", "create", "return", "done"
# A wait that is shorter than this found its call over already.
_BLOCKED_NS = 100_000
_MOST_KNOWN = 10_000
# The fields of `ring.EVENT`, and the event's lines.
Row = tuple[tuple[int, ...], dict[str, str]]


@dataclass(slots=True)
class _Call:
    begin_ns: int
    gap_ns: int
    busy_ns: int
    thread: int
    model: int


@dataclass(slots=True)
class _Thread:
    left_ns: int = 0
    left_cpu_ns: int = 0
    # The entry that it has passed last, until that returns.
    entered: Hit | None = None
    call: _Call | None = None
    # The compiled model of a request that it has made and not yet used.
    made_for: int | None = None
    # The return addresses that have a probe.
    returns: set[int] = field(default_factory=set)


class Calls:
    def __init__(
        self, pid: int, places: Places, want_probe: Callable[[str, int, int | None], None]
    ) -> None:
        """`want_probe` takes a probe's name, its address, and its thread or None for all."""
        self._pid, self._places, self._want_probe = pid, places, want_probe
        self.objects = Objects(pid)
        self._rows: list[Row] = []
        self._threads = defaultdict[int, _Thread](_Thread)
        # A number for each compiled model's address, and for each request's.
        self._numbers: dict[int | None, int] = {}
        self._models: dict[int, int] = {}
        self._reused: set[int] = set()
        # By request: the async call that is under way, and the address of its callback.
        self._flights: dict[int, _Call] = {}
        self._callbacks: dict[int, int | None] = {}
        self._placed: set[int] = set()
        # When the last probe was added. The end of an earlier call may have passed unseen.
        self.probed_ns = 0
        # Whether `infer` has a probe at its own end. Otherwise each return address gets one.
        self.sees_exits = False

    def add(self, hit: Hit) -> None:
        thread = self._threads[hit.thread]
        if hit.probe == CALLBACK:
            self._called_back(hit)
        elif hit.probe == RETURN:
            self._returned(hit, thread)
        elif hit.probe == CREATE:
            thread.made_for = self.objects.word(hit.second)
            self._emit(
                ring.REQUEST, 0, self._begun(hit, thread, self._number(thread.made_for)), hit.at_ns
            )
            thread.left_ns, thread.left_cpu_ns = hit.at_ns, hit.cpu_ns
        else:
            self._entered(hit, thread)

    def take(self) -> list[Row]:
        rows, self._rows = self._rows, []
        for known in (self._threads, self._models, self._reused, self._callbacks, self._flights):
            if len(known) > _MOST_KNOWN:
                known.clear()
        return rows

    def _entered(self, hit: Hit, thread: _Thread) -> None:
        if thread.call and thread.call.begin_ns > self.probed_ns:
            # It never returned, so it has thrown. Its time goes into the next call's gap.
            thrown = replace(thread.call, gap_ns=0, busy_ns=0)
            self._emit(ring.CALL, ring.HAS_FAILED, thrown, thrown.begin_ns)
        (returns_to,) = struct.unpack_from("Q", hit.stack)
        thread.entered, thread.call = hit, None
        needs_probe = hit.probe == WAIT or (hit.probe == INFER and not self.sees_exits)
        if needs_probe and returns_to not in thread.returns:
            self._want_probe(RETURN, returns_to, hit.thread)
            thread.returns.add(returns_to)
        if hit.probe == WAIT:
            return
        request = self._request(hit)
        call = self._begun(hit, thread, self._model(request, thread, hit.at_ns))
        if call.model not in self._placed:
            self._place(call, returns_to)
            if (has_surfaces := self.objects.takes_surfaces(request)) is not None:
                lines = {"input.0.surface": "YES" if has_surfaces else "NO"}
                self._emit(ring.DETAILS, ring.TENSORS, call, call.begin_ns, lines)
        if hit.probe == INFER:
            thread.call = call
            return
        self._end_flight(request, None)
        self._flights[request] = call
        thread.left_ns, thread.left_cpu_ns = hit.at_ns, hit.cpu_ns
        if request not in self._callbacks:
            function, code = self.objects.callback_of(request) or (None, None)
            self._callbacks[request] = function
            if code:
                self._want_probe(CALLBACK, code, None)

    def _returned(self, hit: Hit, thread: _Thread) -> None:
        entered, call, thread.entered, thread.call = thread.entered, thread.call, None, None
        if call:
            self._emit(ring.CALL, 0, call, hit.at_ns)
            thread.left_ns, thread.left_cpu_ns = hit.at_ns, hit.cpu_ns
        elif entered and entered.probe == WAIT:
            has_waited = hit.at_ns - entered.at_ns >= _BLOCKED_NS
            self._end_flight(self._request(entered), hit.at_ns if has_waited else None)

    def _called_back(self, hit: Hit) -> None:
        """Older releases call a copy of the callback, which tells nothing of its request."""
        own = [each for each in self._flights if self._callbacks.get(each) == hit.first]
        candidates = own or (list(self._flights) if len(self._callbacks) == 1 else [])
        for request in candidates[:1]:
            self._end_flight(request, hit.at_ns)

    def _end_flight(self, request: int, at_ns: int | None) -> None:
        if call := self._flights.pop(request, None):
            flags = ring.IS_ASYNC | (0 if at_ns else ring.IS_UNTIMED)
            self._emit(ring.CALL, flags, call, at_ns or call.begin_ns)

    def _request(self, hit: Hit) -> int:
        """Returns what the ov::InferRequest holds. One on the stack may be gone by now."""
        depth = hit.first - hit.stack_at
        if 0 <= depth <= len(hit.stack) - 8:
            return int(struct.unpack_from("Q", hit.stack, depth)[0])
        return self.objects.word(hit.first)

    def _model(self, request: int, thread: _Thread, at_ns: int) -> int:
        """A request that is made for one call is gone before its memory can be read."""
        if thread.made_for and request not in self._reused:
            self._models[request], thread.made_for = self._number(thread.made_for), None
            self._callbacks.pop(request, None)
        elif request not in self._models:
            self._models[request] = self._number(self.objects.model_of(request))
        elif at_ns > self.probed_ns:
            self._reused.add(request)
        return self._models[request]

    def _number(self, model: int | None) -> int:
        if model not in self._numbers and len(self._numbers) < _MOST_KNOWN:
            self._numbers[model] = len(self._numbers) + 1
            self.objects.look_again()
            lines = describe_model(self._pid, self.objects, model) if model else {}
            self._emit(
                ring.DETAILS, ring.INTRODUCTION, _Call(0, 0, 0, 0, len(self._numbers)), 0, lines
            )
        return self._numbers.get(model, 1)

    def _place(self, call: _Call, returns_to: int) -> None:
        self._placed.add(call.model)
        if mapping := self.objects.mapping_at(returns_to):
            code = self._places.code_file(mapping.path, partial(mapping.open, self._pid))
            offset = returns_to - 1 - mapping.low + mapping.offset
            address = code.address_at(offset) if code else offset
            self._emit(ring.PLACE, ring.CALL, call, call.begin_ns, {str(address): mapping.path})

    def _begun(self, hit: Hit, thread: _Thread, model: int) -> _Call:
        gap_ns = hit.at_ns - thread.left_ns if thread.left_ns else 0
        return _Call(
            hit.at_ns, gap_ns, min(gap_ns, hit.cpu_ns - thread.left_cpu_ns), hit.thread, model
        )

    def _emit(
        self, kind: int, flags: int, call: _Call, end_ns: int, lines: dict[str, str] | None = None
    ) -> None:
        times = (call.begin_ns, end_ns, call.gap_ns, call.busy_ns)
        self._rows.append(
            ((0, kind, flags, self._pid, *times, call.thread, call.model, 0, 0), lines or {})
        )
