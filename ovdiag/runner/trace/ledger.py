"""Turns the probe's events into a Trace, in bounded memory."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovdiag.engine.failures import explain
from ovdiag.records import trace as records
from ovdiag.records.trace import FailedLoad, Mark, Spans, Step, Trace
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.caches import with_cache_miss
from ovdiag.runner.trace.cycle import Cycle, find_cycle
from ovdiag.runner.trace.generation import new_tokens_in
from ovdiag.runner.trace.models import THE_REST, ModelTally, described
from ovdiag.runner.trace.pauses import Pauses
from ovdiag.runner.trace.places import Places
from ovdiag.runner.trace.ring import Batch, Events
from ovdiag.runner.trace.steady import SteadyTime

STEP_NAMES = dict(
    zip((ring.CORE, ring.READ, ring.COMPILE, ring.REQUEST), records.STEPS, strict=True)
)
_MOST_MODELS, _MOST_COMPILED, _MOST_PIDS = 64, 100_000, 1000
_MOST_MARKS, _MOST_SPANS, _MOST_FAILURES = 400, 1000, 8
# The frame is looked for in so many of the latest calls. Once it has them, that is seldom done.
_CYCLE_CALLS, _CYCLE_EVERY_S = 2000, 5.0
# The first calls of a model are its warm-up. The start-up ends with those of the last new model.
_WARM_UP_CALLS = 2
# A model that comes later than this is no longer part of the start-up. Workers start sooner.
_START_UP_NS, _WORKERS_NS = 10 * 10**9, 3 * 10**9
_MOST_NEW_MODELS = 8


class Ledger:
    def __init__(self, begun_ns: int) -> None:
        self.begun_ns, self._begun_s = begun_ns, time.time()
        self.cycle: Cycle | None = None
        # The stack from which each model is called, in a Python program.
        self.call_lines: dict[int, tuple[int, ...]] = {}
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
        # The latest calls and steps. Each has its model's place, plus one, as its request.
        self._latest = np.empty(0, ring.EVENT)
        # Those of the program's own, and those with ovdiag's change.
        self._failures: dict[int, dict[FailedLoad, None]] = {
            ring.FAILED_LOAD: {},
            ring.FAILED_CHANGE: {},
        }
        self._asked_about: dict[str, None] = {}
        self._first_call_ns, self._cycle_found_s = 0, 0.0

    def add(self, batch: Batch) -> NDArray[np.int64]:
        """Returns each event's place in `models`, or -1 if it has no model."""
        events = batch.events
        keys = ring.compile_keys(events)
        for index, lines in batch.texts.items():
            if events[index][["kind", "flags"]].tolist() == (ring.DETAILS, ring.INTRODUCTION):
                self._introduce(int(keys[index]), lines)
        distinct, inverse = np.unique(keys, return_inverse=True)
        places = np.array([self._place_of(key) for key in distinct.tolist()], np.int64)[inverse]
        self._notice_warm_ups(timed := self.pauses.taken_out_of(events), places)
        for index, lines in batch.texts.items():
            self._add_text(timed[index], int(places[index]), lines)
        for index in np.flatnonzero(np.isin(events["kind"], (ring.COMPILE, ring.RELEASE))).tolist():
            self._add_mark(events[index], int(places[index]), int(keys[index]))
        self._add_timed(timed, places)
        return places

    def _introduce(self, key: int, lines: Mapping[str, str]) -> int:
        model, outputs = described(lines), lines.get("outputs")
        same = [i for i, tally in enumerate(self.models) if tally.is_same(model, outputs)]
        if not same and len(self.models) >= _MOST_MODELS - 1:
            # A program that reshapes for every frame makes models without end.
            same = [i for i, tally in enumerate(self.models) if tally.first.name == model.name]
            same += [_MOST_MODELS - 1] if len(self.models) == _MOST_MODELS else []
            model, lines = THE_REST, {}
        if not same:
            same = [len(self.models)]
            self.models.append(ModelTally(with_cache_miss(model, lines, self._begun_s), outputs))
        place = same[0]
        self.models[place].copy = self.models[place].copy or lines.get("copy")
        self.models[place].key = self.models[place].key or lines.get("key", "")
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
        tally = None if tally and tally.model.is_the_rest else tally
        if event["kind"] == ring.DETAILS:
            self._add_details(event, tally, lines)
            return
        found, of_kind = self.places.place(int(event["pid"]), lines), int(event["flags"])
        if of_kind in STEP_NAMES:
            self._where[of_kind] = found.where
        if tally and of_kind == ring.COMPILE:
            tally.model = replace(tally.model, compiled_at=found.where, api=found.api)
        elif tally and of_kind == ring.CALL:
            tally.model = replace(tally.model, called_at=found.where, api=found.api)
            self.call_lines[place] = found.lines

    def _add_details(self, event: Any, tally: ModelTally | None, lines: Mapping[str, str]) -> None:
        subject, at_ns = event["flags"], int(event["begin_ns"])
        if tally and subject == ring.TENSORS:
            if tally.add_tensors(lines, self._seconds(at_ns)):
                self._begin_steady(at_ns)
        elif tally and subject == ring.OUTPUTS:
            tally.add_outputs(lines)
        elif tally and subject == ring.NEW_SHAPES:
            # The last call of the start-up ends just before its shapes are told.
            is_steady = self.steady and at_ns > self.steady.from_ns and tally.model.inputs[:1]
            at_s = self._seconds(at_ns) if is_steady and tally.model.inputs[0].fed else None
            tally.add_shapes(lines, int(event["amount"]) << 10, at_s)
        elif subject in self._failures and len(self._failures[subject]) < _MOST_FAILURES:
            name, device, error = (lines.get(key, "") for key in ("file", "device", "error"))
            self._failures[subject][FailedLoad(name, device, explain(RuntimeError(error)))] = None
        elif subject == ring.RECORDING and self.steady and at_ns > self.steady.from_ns:
            self.steady.recording_ns += 1000 * int(event["amount"])
        elif subject == ring.QUERY and len(self._asked_about) < _MOST_FAILURES:
            self._asked_about[lines.get("device", "")] = None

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
                Mark(at_s, kind, place, int(event["pid"]), int(event["amount"]) << 10 or None)
            )

    def _add_timed(self, events: Events, places: NDArray[np.int64]) -> None:
        kinds = events["kind"]
        is_call = (kinds == ring.CALL) & (places >= 0)
        is_done = is_call & (events["flags"] & ring.HAS_FAILED == 0)
        from_ns = self.steady.from_ns if self.steady else 0
        for place in np.unique(places[places >= 0]).tolist():
            is_own = places == place
            self.models[place].add_calls(events[is_call & is_own], from_ns)
            self.models[place].add(requests=int((is_own & (kinds == ring.REQUEST)).sum()))
        for kind in STEP_NAMES:
            steps = events[kinds == kind]
            self._counts[kind] += len(steps)
            self._spent_ns[kind] += int((steps["end_ns"] - steps["begin_ns"]).sum())
        timed = events[is_timed := is_done | (kinds <= ring.REQUEST)]
        timed["request"] = places[is_timed] + 1
        if self.steady:
            self.steady.add(timed)
            self.steady.add_gaps(events[is_call & ~is_done])
            self.steady.add_callbacks(events[kinds == ring.CALLBACK])
        self._latest = np.concatenate([self._latest, timed[-_CYCLE_CALLS:]])[-_CYCLE_CALLS:]
        is_young = not self.steady or self.steady.calls < _CYCLE_CALLS
        if is_done.any() and (is_young or time.monotonic() - self._cycle_found_s > _CYCLE_EVERY_S):
            self._find_cycle(from_ns)
        pids, counts = np.unique(events["pid"][is_done], return_counts=True)
        self.callers.update(dict(zip(pids.tolist(), counts.tolist(), strict=True)))
        self.callers = Counter(dict(self.callers.most_common(_MOST_PIDS)))
        if len(self.calling_threads) < _MOST_PIDS:
            self.calling_threads.update(np.unique(events["thread"][is_done]).tolist())

    def _find_cycle(self, from_ns: int) -> None:
        latest, self._cycle_found_s = self._latest, time.monotonic()
        calls = latest[(latest["kind"] == ring.CALL) & (latest["end_ns"] > from_ns)]
        sizes = {place: tally.picture_size for place, tally in enumerate(self.models)}
        names = {place: tally.model.name for place, tally in enumerate(self.models)}
        files = {place: name for place, name in names.items() if Path(name).is_absolute()}
        cycle = find_cycle(calls, calls["request"].astype(np.int64) - 1, sizes, files)
        has_frames = cycle and not (self.models[cycle.model].model.is_the_rest or self._writers)
        # A program that compiles for each frame's size only looks like a pyramid of sizes.
        has_twins = cycle and [*files.values()].count(files.get(cycle.model, "")) > 1
        is_recompiling = has_twins and self.steady and self.steady.repeats[ring.COMPILE]
        self.cycle = cycle if has_frames and not is_recompiling else None

    @property
    def _writers(self) -> list[int]:
        """The places of the language models that have been called."""
        return [
            i for i, each in enumerate(self.models) if each.model.attention and each.model.calls
        ]

    def frames_in(self, events: Events, places: NDArray[np.int64]) -> float:
        """Takes finished calls. For a program that writes text, it counts the new tokens."""
        if not self.cycle:
            return new_tokens_in(events[np.isin(places, self._writers)])
        own = events[places == self.cycle.model]
        return self.models[self.cycle.model].pictures_in(own) / self.cycle.calls

    def _notice_warm_ups(self, events: Events, places: NDArray[np.int64]) -> None:
        is_done = (events["kind"] == ring.CALL) & (events["flags"] & ring.HAS_FAILED == 0)
        for place in np.unique(places[is_done & (places >= 0)]).tolist():
            self._notice_warm_up(self.models[place], events[is_done & (places == place)])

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
            ends_ns += calls["end_ns"][: max(0, _WARM_UP_CALLS - (tally.model.calls or 0))].tolist()
        if ends_ns and (is_among_first or not self.steady):
            self._begin_steady(max(ends_ns))

    def _begin_steady(self, from_ns: int) -> None:
        self.steady = SteadyTime(max(from_ns, self.steady.from_ns if self.steady else 0))
        for each in self.models:
            each.begin_steady()

    def _seconds(self, at_ns: int) -> float:
        return round((int(at_ns) - self.begun_ns) / 1e9, 6)

    @property
    def by_work(self) -> list[int]:
        """The places of the models, the busiest first."""
        tallies = self.models
        return sorted(
            range(len(tallies)),
            key=lambda i: (-tallies[i].steady_ns, -(tallies[i].model.calls or 0)),
        )

    def snapshot(self) -> Trace:
        steady, order = self.steady, self.by_work
        steady_s = steady.seconds if steady else None
        fps = None
        if steady_s and self.cycle:
            fps = (
                self.models[self.cycle.model].steady_pictures / self.cycle.calls / steady_s or None
            )
        trace = Trace(
            models=tuple(self.models[i].snapshot(self.begun_ns, steady_s, fps) for i in order),
            fps=fps,
            failed_loads=tuple(self._failures[ring.FAILED_LOAD]),
            failed_changes=tuple(self._failures[ring.FAILED_CHANGE]),
            start_up_s=self._start_up_s(),
            asked_about=tuple(self._asked_about),
            steps=tuple(self._step(kind) for kind in STEP_NAMES if self._counts[kind]),
            marks=tuple(replace(mark, model=order.index(mark.model)) for mark in self._marks),
            spans=self._spans(order),
        )
        if not (steady and steady_s):
            return trace
        trace = replace(trace, steady_from_s=self._seconds(steady.from_ns), steady_s=steady_s)
        if not all(tally.is_timed for tally in self.models):
            return trace
        trace = replace(
            trace,
            inside_share=steady.inside_share,
            recording_share=steady.share(steady.recording_ns),
            callback_share=steady.callback_shares[0],
            callback_cpu_share=steady.callback_shares[1],
        )
        return replace(trace, work_share=steady.work_share(trace.outside_share))

    def _start_up_s(self) -> float | None:
        if not self._first_call_ns:
            return None
        first_s = self._seconds(self._first_call_ns)
        firsts = {m.model: m.t_s for m in reversed(self._marks) if m.kind == records.COMPILE}
        later = (i for i, t_s in firsts.items() if first_s < t_s and i < _MOST_NEW_MODELS)
        return first_s + sum(self.models[i].model.compile_ms or 0 for i in later) / 1000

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

    def _spans(self, order: list[int]) -> Spans:
        latest = self._latest[-_MOST_SPANS:]
        models = np.append(-1, np.argsort(order))[latest["request"]].astype(int)
        begins_s, ends_s = (
            tuple(((latest[end] - self.begun_ns) / 1e9).round(6).tolist())
            for end in ("begin_ns", "end_ns")
        )
        return Spans(
            tuple(kind_names(latest)),
            begins_s,
            ends_s,
            tuple(latest["thread"].tolist()),
            tuple(models.tolist()),
            tuple((latest["busy_ns"] / 1e9).round(6).tolist()),
        )


def kind_names(events: Events) -> list[str]:
    """Takes calls and steps."""
    return [
        STEP_NAMES.get(kind) or (records.ASYNC_CALL if flags & ring.IS_ASYNC else records.CALL)
        for kind, flags in zip(events["kind"].tolist(), events["flags"].tolist(), strict=True)
    ]
