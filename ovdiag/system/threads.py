"""Which of a program's threads are busy, and which cores they may use. Linux only."""

import os
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ovdiag.records.program import BusyThread

_MOST_THREADS = 16
_LEAST_CORES = 0.03
_MOST_READINGS = 10


class _Reading(NamedTuple):
    name: str
    run_s: float
    # None on a kernel without scheduler statistics.
    wait_s: float | None
    allowed: tuple[int, ...]


# By process and thread.
_Readings = dict[tuple[int, int], _Reading]


class ThreadMeter:
    def __init__(self) -> None:
        self._history: deque[tuple[float, _Readings]] = deque(maxlen=_MOST_READINGS)

    @property
    def allowed_cores(self) -> int | None:
        readings = (each for _, readings in self._history for each in readings.values())
        return len({core for reading in readings for core in reading.allowed}) or None

    def busy_threads(self, pids: Iterable[int]) -> tuple[BusyThread, ...] | None:
        """Each call takes a reading. Returns None until there are two."""
        if not psutil.LINUX:
            return None
        if readings := {key: value for pid in pids for key, value in _read(pid).items()}:
            self._history.append((time.monotonic(), readings))
        if len(self._history) < 2:
            return None
        # A program's start-up is over by the later half.
        recent = list(self._history)[(len(self._history) - 1) // 2 :]
        keys = {key for _, readings in recent for key in readings}
        threads = filter(None, (_over(recent, key) for key in keys))
        return tuple(sorted(threads, key=lambda thread: -thread.cores)[:_MOST_THREADS])


def _over(history: list[tuple[float, _Readings]], key: tuple[int, int]) -> BusyThread | None:
    seen = [readings[key] for _, readings in history if key in readings]
    first, last, span_s = seen[0], seen[-1], history[-1][0] - history[0][0]
    cores = (last.run_s - first.run_s) / span_s
    if cores < _LEAST_CORES:
        return None
    has_waits = last.wait_s is not None and first.wait_s is not None
    waiting = round(((last.wait_s or 0) - (first.wait_s or 0)) / span_s, 3) if has_waits else None
    # OpenVINO pins some threads only while they infer.
    allowed = Counter(reading.allowed for reading in seen).most_common(1)[0][0]
    return BusyThread(*key, last.name, round(cores, 3), waiting, allowed)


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
    allowed = tuple(sorted(os.sched_getaffinity(int(task.name))))
    return _Reading(head.partition("(")[2], ticks / os.sysconf("SC_CLK_TCK"), wait_s, allowed)
