"""Finds a program's hot functions, and the libraries in which its threads run."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ovdiag.records.program import library_of
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.places import Places
from ovdiag.runner.trace.python_lines import HotLine
from ovdiag.runner.trace.ring import Events
from ovdiag.system.code_files import Mapping, mapping_at, mappings_of
from ovdiag.system.perf import LEAST_PAGES, Hit, Sample, ThreadEvents

IN_OPENVINO = "OpenVINO, outside inference"
_OF_OPENVINO = re.compile(r"libopenvino|libtbb|hooks\.so|recorder\.so")
_MOST_THREADS, _MOST_WAITING, _MOST_COUNTED = 512, 2000, 5000
# The kernel holds each buffer in memory, so those of many threads are smaller.
_FEW_THREADS, _PAGES_FOR_PROBES = 32, (128, 32)


def may_sample() -> bool:
    """Some distributions keep perf events for root."""
    with suppress(OSError):
        ThreadEvents(os.getpid()).close()
        return True
    return False


class ThreadSamplers:
    """Keeps perf events open on every thread of some processes."""

    def __init__(self, may_get_probes: bool) -> None:
        self._may_get_probes = may_get_probes
        self.open: dict[tuple[int, int], ThreadEvents] = {}
        self.ended: list[ThreadEvents] = []
        self.error: OSError | None = None

    def follow(self, pids: Iterable[int]) -> list[tuple[int, ThreadEvents]]:
        """Returns the events of the threads that are new, each with its process."""
        running, new = set[tuple[int, int]](), []
        for pid in pids:
            with suppress(OSError):
                running |= {(pid, int(name)) for name in os.listdir(f"/proc/{pid}/task")}  # noqa: PTH208
        self.ended += [self.open.pop(key) for key in self.open.keys() - running]
        pages = (
            _PAGES_FOR_PROBES[len(running) > _FEW_THREADS] if self._may_get_probes else LEAST_PAGES
        )
        for key in sorted(running - self.open.keys())[: _MOST_THREADS - len(self.open)]:
            try:
                self.open[key] = ThreadEvents(key[1], pages)
                new.append((key[0], self.open[key]))
            except ProcessLookupError:
                continue
            except OSError as error:
                self.error = error
                break
        return new

    def take(self) -> list[tuple[int, int, Sample | Hit]]:
        return [(*key, each) for key, events in self.open.items() for each in events.take()]

    def close_ended(self) -> None:
        while self.ended:
            self.ended.pop().close()

    def close(self) -> None:
        self.follow(())
        self.close_ended()


class NativeCode:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._mappings: dict[int, list[Mapping]] = {}
        self.begin_steady(0)

    def begin_steady(self, from_ns: int) -> None:
        self.from_ns = from_ns
        self.by_library: Counter[str] = Counter()
        # Samples outside calls, by thread, function, library and the model that was called next.
        self._outside: Counter[tuple[int, str, str | None, int | None]] = Counter()
        # A calling thread's samples wait until its next event tells whether they were in a call.
        self._waiting: defaultdict[int, list[tuple[int, str, str | None]]] = defaultdict(list)

    def add_samples(self, samples: Iterable[tuple[int, int, Sample]], callers: set[int]) -> None:
        looked_again = set[int]()
        for pid, thread, (at_ns, address) in samples:
            if not self._mapping_at(pid, address) and pid not in looked_again:
                looked_again.add(pid)
                self._mappings[pid] = mappings_of(pid) or self._mappings.get(pid, [])
            if at_ns < self.from_ns or not (mapping := self._mapping_at(pid, address)):
                continue
            if library := library_of(mapping.name):
                self.by_library[library] += 1
            where = self._function(pid, mapping, address)
            if thread not in callers:
                self._count(thread, where, library, None)
            elif len(self._waiting[thread]) < _MOST_WAITING:
                self._waiting[thread].append((at_ns, where, library))

    def add_calls(self, events: Events, places: NDArray[np.int64]) -> None:
        is_timed = events["kind"] <= ring.CALL
        for thread, waiting in self._waiting.items():
            own = np.flatnonzero(is_timed & (events["thread"] == thread))
            own = own[np.argsort(events["begin_ns"][own])]
            begins_ns = events["begin_ns"][own]
            ends_ns = np.where(
                events["flags"][own] & ring.IS_ASYNC, begins_ns, events["end_ns"][own]
            )
            nexts = np.searchsorted(ends_ns, [sample[0] for sample in waiting]).tolist()
            for (at_ns, where, library), index in zip(waiting, nexts, strict=True):
                if index < len(own) and at_ns < begins_ns[index]:
                    place = int(places[own[index]])
                    self._count(thread, where, library, place if place >= 0 else None)
            waiting[:] = [
                each for each, index in zip(waiting, nexts, strict=True) if index == len(own)
            ]

    def _count(self, *key: int | str | None) -> None:
        if key in self._outside or len(self._outside) < _MOST_COUNTED:
            self._outside[key] += 1  # type: ignore[index]

    def _mapping_at(self, pid: int, address: int) -> Mapping | None:
        found = mapping_at(self._mappings.get(pid, []), address)
        return found if found and "x" in found.access else None

    def _function(self, pid: int, mapping: Mapping, address: int) -> str:
        # OpenVINO's kernels are made while it runs, and have no file.
        if not mapping.path.startswith("/") or _OF_OPENVINO.match(mapping.name):
            return IN_OPENVINO if mapping.path.startswith("/") else ""
        code = self._places.code_file(mapping.path, partial(mapping.open, pid))
        offset = address - mapping.low + mapping.offset
        where = self._places.function(mapping.path, code.address_at(offset) if code else 0, True)
        # An address in a stripped library tells its user nothing.
        return mapping.name if ".so" in mapping.name and "()" not in where else where

    def hot_functions(self, threads: Collection[int] | None) -> list[HotLine]:
        """Returns the samples outside calls, of these threads or of all."""
        nexts = defaultdict[str, Counter[int | None]](Counter)
        for (thread, where, _, before), samples in self._outside.items():
            if where and (threads is None or thread in threads):
                nexts[where][before] += samples
        return [HotLine(where, n.total(), n.most_common(1)[0][0]) for where, n in nexts.items()]

    @property
    def openvino_threads(self) -> tuple[int, ...]:
        """Its workers spend most of their time in its libraries and its kernels."""
        balance = Counter[int]()
        for (thread, where, _, _), samples in self._outside.items():
            balance[thread] += samples if where in ("", IN_OPENVINO) else -samples
        return tuple(sorted(+balance))

    def samples_in(self, library: str, threads: Collection[int]) -> int:
        """Counts those outside calls."""
        return sum(n for key, n in self._outside.items() if key[0] in threads and key[2] == library)
