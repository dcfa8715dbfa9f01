"""Which of a program's threads are busy, and which cores they may use. Linux only."""

import os
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

import psutil

from ovdiag.records.program import BusyThread

_MOST_THREADS = 16
_LEAST_CORES = 0.03
_MOST_READINGS = 10
# OpenVINO pins a thread only while it infers. On a crowded core, it may wait half of its time
# between two calls.
_PINNED_SHARE = 0.2


class _Reading(NamedTuple):
    name: str
    run_s: float
    # None on a kernel without scheduler statistics.
    wait_s: float | None
    # The cores that it might use: now, and at each glance since the reading before.
    allowed: list[tuple[int, ...]]


# By process and thread.
_Readings = dict[tuple[int, int], _Reading]


class ThreadMeter:
    def __init__(self) -> None:
        self._history: deque[tuple[float, _Readings]] = deque(maxlen=_MOST_READINGS)
        self._glances: dict[tuple[int, int], list[tuple[int, ...]]] = {}

    @property
    def allowed_cores(self) -> int | None:
        readings = (each for _, readings in self._history for each in readings.values())
        return len({core for each in readings for cores in each.allowed for core in cores}) or None

    def glance(self) -> None:
        """Notes which cores the busiest threads may use. It costs far less than a reading."""
        for (_, thread), seen in self._glances.items():
            with suppress(OSError):
                seen.append(_allowed(thread))

    def busy_threads(self, pids: Iterable[int]) -> tuple[BusyThread, ...] | None:
        """Each call takes a reading. Returns None until there are two."""
        if not psutil.LINUX:
            return None
        if readings := {key: value for pid in pids for key, value in _read(pid).items()}:
            self._add(readings)
        if len(self._history) < 2:
            return None
        # A program's start-up is over by the later half.
        recent = list(self._history)[(len(self._history) - 1) // 2 :]
        keys = {key for _, readings in recent for key in readings}
        threads = filter(None, (_over(recent, key) for key in keys))
        return tuple(sorted(threads, key=lambda thread: -thread.cores)[:_MOST_THREADS])

    def _add(self, readings: _Readings) -> None:
        for key in self._glances.keys() & readings.keys():
            readings[key].allowed.extend(self._glances[key])
        before = self._history[-1][1] if self._history else {}
        ran_s = {
            key: reading.run_s - (before[key].run_s if key in before else 0)
            for key, reading in readings.items()
        }
        self._glances = {key: [] for key in nlargest(_MOST_THREADS, ran_s, ran_s.__getitem__)}
        self._history.append((time.monotonic(), readings))


def _over(history: list[tuple[float, _Readings]], key: tuple[int, int]) -> BusyThread | None:
    seen = [readings[key] for _, readings in history if key in readings]
    first, last, span_s = seen[0], seen[-1], history[-1][0] - history[0][0]
    # A decoder gets new threads for each file. All of such a thread's time lies in the span.
    is_new = key not in history[0][1] and any(pid == key[0] for pid, _ in history[0][1])
    cores = (last.run_s - (0 if is_new else first.run_s)) / span_s
    if cores < _LEAST_CORES * len(seen) / len(history):
        return None
    has_waits = last.wait_s is not None and first.wait_s is not None
    waiting = round(((last.wait_s or 0) - (first.wait_s or 0)) / span_s, 3) if has_waits else None
    allowed = _pinned_to([cores for reading in seen for cores in reading.allowed])
    return BusyThread(*key, last.name, round(cores, 3), waiting, allowed)


def _pinned_to(seen: list[tuple[int, ...]]) -> tuple[int, ...]:
    counts = Counter(seen).most_common()
    often = (cores for cores, times in counts if times >= _PINNED_SHARE * len(seen))
    return min(often, key=len, default=counts[0][0])


def _allowed(thread: int) -> tuple[int, ...]:
    return tuple(sorted(os.sched_getaffinity(thread)))


def _read(pid: int) -> _Readings:
    readings: _Readings = {}
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                readings[pid, int(task.name)] = _read_thread(task)
    return readings


def _read_thread(task: Path) -> _Reading:
    head, _, tail = (task / "stat").read_text(errors="replace").rpartition(")")
    ticks, wait_s = sum(map(int, tail.split()[11:13])), None
    with suppress(FileNotFoundError):
        wait_s = int((task / "schedstat").read_text().split()[1]) / 1e9
    allowed = [_allowed(int(task.name))]
    return _Reading(head.partition("(")[2], ticks / os.sysconf("SC_CLK_TCK"), wait_s, allowed)
