"""Turns the probe's events into a Trace, in bounded memory."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovdiag.records import trace as records
from ovdiag.records.trace import Mark, Spans, Step, Trace
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.models import ModelTally, described
from ovdiag.runner.trace.pauses import Pauses
from ovdiag.runner.trace.places import Places
from ovdiag.runner.trace.ring import Batch, Events
from ovdiag.runner.trace.steady import SteadyTime

STEP_NAMES = dict(
    zip((ring.CORE, ring.READ, ring.COMPILE, ring.REQUEST), records.STEPS, strict=True)
)
_MOST_MODELS, _MOST_COMPILED, _MOST_PIDS = 32, 100_000, 1000
_MOST_MARKS, _MOST_SPANS = 400, 1000
# The first calls of a model are its warm-up. The start-up ends with those of the last new model.
_WARM_UP_CALLS = 2
# A model that comes later than this is no longer part of the start-up. Workers start sooner.
_START_UP_NS, _WORKERS_NS = 10 * 10**9, 3 * 10**9
_MOST_NEW_MODELS = 8


class Ledger:
    def __init__(self, begun_ns: int) -> None:
        self.begun_ns = begun_ns
        self.models: list[ModelTally] = []
        self.steady: SteadyTime | None = None
        # The calls of each process, and of each thread.
        self.callers: Counter[int] = Counter()
        self.calling_threads: set[int] = set()
        self.places, self.pauses = Places(), Pauses()
        # Each compiled model's place in `models`, by its process and number.
        self._compiled: dict[int, int] = {}
        self._counts: Counter[int] = Counter()
        self._spent_ns: Counter[int] = Counter()
        self._where: dict[int, str] = {}
        self._marks: list[Mark] = []
        self._latest = np.empty(0, ring.EVENT)
        self._first_call_ns = 0

    def add(self, batch: Batch) -> NDArray[np.int64]:
        """Returns each event's place in `models`, or -1 if it has no model."""
        events = batch.events
        keys = events["pid"].astype(np.uint64) << np.uint64(32) | events["model"]
        for index, lines in batch.texts.items():
            if events[index]["kind"] == ring.DETAILS and events[index]["flags"]:
                self._introduce(int(keys[index]), lines)
        distinct, inverse = np.unique(keys, return_inverse=True)
        places = np.array([self._place_of(key) for key in distinct.tolist()], np.int64)[inverse]
        for index, lines in batch.texts.items():
            self._add_text(events[index], int(places[index]), lines)
        for index in np.flatnonzero(np.isin(events["kind"], (ring.COMPILE, ring.RELEASE))).tolist():
            self._add_mark(events[index], int(places[index]), int(keys[index]))
        self._add_timed(self.pauses.taken_out_of(events), places)
        return places

    def _introduce(self, key: int, lines: Mapping[str, str]) -> int:
        model = described(lines)
        same = [i for i, tally in enumerate(self.models) if tally.is_same(model)]
        if not same and len(self.models) < _MOST_MODELS:
            same = [len(self.models)]
            self.models.append(ModelTally(model))
        # A program that reshapes for every frame makes models without end.
        same += [i for i, tally in enumerate(self.models) if tally.first.name == model.name]
        place = same[0] if same else len(self.models) - 1
        self.models[place].copy = self.models[place].copy or lines.get("copy")
        if len(self._compiled) >= _MOST_COMPILED:
            del self._compiled[next(iter(self._compiled))]
        self._compiled[key] = place
        return place

    def _place_of(self, key: int) -> int:
        if not key & 0xFFFFFFFF:
            return -1
        # Its introduction may have been dropped.
        return self._compiled[key] if key in self._compiled else self._introduce(key, {})

    def _add_text(self, event: Any, place: int, lines: Mapping[str, str]) -> None:
        tally = self.models[place] if place >= 0 else None
        if event["kind"] == ring.DETAILS:
            if tally and not event["flags"]:
                tally.add_tensors(lines)
            return
        where, of_kind = self.places.place(int(event["pid"]), lines), int(event["flags"])
        if of_kind in STEP_NAMES:
            self._where[of_kind] = where
        field = {ring.CALL: "called_at", ring.COMPILE: "compiled_at"}.get(of_kind)
        if tally and field:
            tally.model = replace(tally.model, **{field: where})  # type: ignore[arg-type]

    def _add_mark(self, event: Any, place: int, key: int) -> None:
        if place < 0:
            return
        tally, is_compile = self.models[place], event["kind"] == ring.COMPILE
        if is_compile and not tally.model.compiles:
            took_ms = int(event["end_ns"] - event["begin_ns"]) / 1e6
            tally.model = replace(tally.model, compile_ms=took_ms)
        tally.add(compiles=int(is_compile), releases=int(not is_compile))
        if not is_compile:
            self._compiled.pop(key, None)
        if len(self._marks) < _MOST_MARKS:
            kind, at_s = (
                records.COMPILE if is_compile else records.RELEASE,
                self._seconds(event["begin_ns"]),
            )
            self._marks.append(
                Mark(at_s, kind, place, int(event["pid"]), int(event["heap_kib"]) << 10 or None)
            )

    def _add_timed(self, events: Events, places: NDArray[np.int64]) -> None:
        kinds = events["kind"]
        is_call = (kinds == ring.CALL) & (places >= 0)
        is_done = is_call & (events["flags"] & ring.HAS_FAILED == 0)
        for place in np.unique(places[is_done]).tolist():
            self._notice_warm_up(self.models[place], events[is_done & (places == place)])
        from_ns = self.steady.from_ns if self.steady else 0
        for place in np.unique(places[places >= 0]).tolist():
            is_own = places == place
            self.models[place].add_calls(events[is_call & is_own], from_ns)
            self.models[place].add(requests=int((is_own & (kinds == ring.REQUEST)).sum()))
        for kind in STEP_NAMES:
            steps = events[kinds == kind]
            self._counts[kind] += len(steps)
            self._spent_ns[kind] += int((steps["end_ns"] - steps["begin_ns"]).sum())
        timed = events[is_done | (kinds <= ring.REQUEST)]
        if self.steady:
            self.steady.add(timed)
            self.steady.add_callbacks(events[kinds == ring.CALLBACK])
        self._latest = np.concatenate([self._latest, timed[-_MOST_SPANS:]])[-_MOST_SPANS:]
        pids, counts = np.unique(events["pid"][is_done], return_counts=True)
        self.callers.update(dict(zip(pids.tolist(), counts.tolist(), strict=True)))
        self.callers = Counter(dict(self.callers.most_common(_MOST_PIDS)))
        if len(self.calling_threads) < _MOST_PIDS:
            self.calling_threads.update(np.unique(events["thread"][is_done]).tolist())

    def _notice_warm_up(self, tally: ModelTally, calls: Events) -> None:
        """Begins the steady time anew, after the first calls of a new model or worker."""
        self._first_call_ns = self._first_call_ns or int(calls["end_ns"][0])
        pids, firsts = np.unique(calls["pid"], return_index=True)
        ends_ns = [
            end_ns
            for pid, end_ns in zip(pids.tolist(), calls["end_ns"][firsts].tolist(), strict=True)
            if pid not in tally.pids and end_ns - self._first_call_ns < _WORKERS_NS
        ]
        if ends_ns:
            tally.pids.update(pids.tolist())
        is_among_first = self.models.index(tally) < _MOST_NEW_MODELS
        has_begun_ns = self.steady.until_ns - self.steady.from_ns if self.steady else 0
        if has_begun_ns < _START_UP_NS:
            ends_ns += calls["end_ns"][: max(0, _WARM_UP_CALLS - tally.model.calls)].tolist()
        if ends_ns and (is_among_first or not self.steady):
            self.steady = SteadyTime(max(*ends_ns, self.steady.from_ns if self.steady else 0))
            for each in self.models:
                each.begin_steady()

    def _seconds(self, at_ns: int) -> float:
        return round((int(at_ns) - self.begun_ns) / 1e9, 6)

    @property
    def by_work(self) -> list[int]:
        """The places of the models, the busiest first."""
        tallies = self.models
        return sorted(
            range(len(tallies)), key=lambda i: (-tallies[i].steady_ns, -tallies[i].model.calls)
        )

    def snapshot(self) -> Trace:
        steady, order = self.steady, self.by_work
        steady_s = steady.seconds if steady else None
        trace = Trace(
            models=tuple(self.models[place].snapshot(steady_s) for place in order),
            steps=tuple(self._step(kind) for kind in STEP_NAMES if self._counts[kind]),
            marks=tuple(replace(mark, model=order.index(mark.model)) for mark in self._marks),
            spans=self._spans(),
        )
        if not (steady and steady_s):
            return trace
        trace = replace(
            trace,
            steady_from_s=self._seconds(steady.from_ns),
            steady_s=steady_s,
            inside_share=steady.inside_share,
            callback_share=steady.callback_shares[0],
            callback_cpu_share=steady.callback_shares[1],
        )
        return replace(trace, work_share=steady.work_share(trace.outside_share))

    def _step(self, kind: int) -> Step:
        count, steady = self._counts[kind], self.steady
        step = Step(
            STEP_NAMES[kind],
            count,
            each_ms=self._spent_ns[kind] / count / 1e6,
            where=self._where.get(kind, ""),
        )
        if not (steady and steady.seconds and steady.repeats[kind]):
            return step
        return replace(
            step,
            repeats=steady.repeats[kind],
            share=steady.share(steady.steps_ns[kind]),
            last_s=self._seconds(steady.last_ns[kind]),
            each_ms=steady.steps_ns[kind] / steady.repeats[kind] / 1e6,
        )

    def _spans(self) -> Spans:
        latest = self._latest
        begins_s, ends_s = (
            tuple(((latest[end] - self.begun_ns) / 1e9).round(6).tolist())
            for end in ("begin_ns", "end_ns")
        )
        return Spans(tuple(kind_names(latest)), begins_s, ends_s, tuple(latest["thread"].tolist()))


def kind_names(events: Events) -> list[str]:
    """Takes calls and steps."""
    return [
        STEP_NAMES.get(kind) or (records.ASYNC_CALL if flags & ring.IS_ASYNC else records.CALL)
        for kind, flags in zip(events["kind"].tolist(), events["flags"].tolist(), strict=True)
    ]
