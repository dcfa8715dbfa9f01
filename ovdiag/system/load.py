"""What else used the box while something ran."""

import contextlib
import operator
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from ovdiag.system.counters import fdinfo
from ovdiag.system.facts import read_text

_BUSY_STATES = ("user", "nice", "system")
# The kernel counts CPU time in hundredths of a second, so a shorter reading is coarse.
_COMPETITION_S = 1.0
_LOOK_S, _BUSY_CORES = 0.5, 0.1


@dataclass(frozen=True)
class OtherLoad:
    other_cores: float
    # The busiest other programs that we may see, with their cores.
    busiest: list[tuple[str, float]]
    stolen_share: float
    swapped_in_bytes_per_s: float
    # Of the time that the engine wanted a core, the share that it waited for one.
    waiting_share: float | None
    # Other programs that we may see, with their share of a GPU's time.
    gpu_users: list[tuple[str, float]]


class LoadMeter:
    def __init__(self, engine_pid: int, gpu_address: str | None = None, proc: Path = Path("/proc")):
        self._engine_pid, self._gpu_address, self._proc = engine_pid, gpu_address, proc
        self._processes = _cpu_seconds_by_process()
        self._gpu_meters = {
            process: fdinfo.BusyMeter() for process in self._processes if gpu_address
        }
        self._gpu_users()
        self._begun, self._box = time.monotonic(), psutil.cpu_times()._asdict()
        self._own_s, self._swapped_in = _own_cpu_seconds(), _swapped_in_bytes()
        self._scheduled = _running_and_waiting_ns(engine_pid)

    def read(self) -> OtherLoad:
        span_s, own_s = time.monotonic() - self._begun, _own_cpu_seconds() - self._own_s
        box = {key: value - self._box[key] for key, value in psutil.cpu_times()._asdict().items()}
        busy_s = sum(box.get(key, 0) for key in _BUSY_STATES)
        now = _running_and_waiting_ns(self._engine_pid)
        running_ns, waiting_ns = (a - b for a, b in zip(now, self._scheduled, strict=True))
        others = [
            (name, (seconds - self._processes.get((pid, name), seconds)) / span_s)
            for (pid, name), seconds in _cpu_seconds_by_process().items()
        ]
        return OtherLoad(
            other_cores=max(0.0, busy_s - own_s) / span_s,
            busiest=sorted(others, key=lambda other: -other[1])[:3],
            stolen_share=box.get("steal", 0) / max(busy_s + box.get("steal", 0), 1e-9),
            swapped_in_bytes_per_s=(_swapped_in_bytes() - self._swapped_in) / span_s,
            waiting_share=waiting_ns / (running_ns + waiting_ns) if running_ns > 0 else None,
            gpu_users=self._gpu_users(),
        )

    def _gpu_users(self) -> list[tuple[str, float]]:
        users = []
        for (pid, name), meter in self._gpu_meters.items():
            clients = fdinfo.read_clients(self._proc / str(pid))
            on_ours = [client for client in clients if client.address == self._gpu_address]
            if share := meter.read(on_ours, time.monotonic_ns()):
                users.append((name, share))
        return sorted(users, key=lambda user: -user[1])


def busy_programs() -> list[str]:
    """Watches the box for a moment, and names the other programs that are busiest."""
    meter = LoadMeter(os.getpid())
    time.sleep(_LOOK_S)
    return list(dict.fromkeys(name for name, cores in meter.read().busiest if cores >= _BUSY_CORES))


class Competition(NamedTuple):
    other_cores: float | None = None
    waiting_share: float | None = None


class CompetitionMeter:
    """Cheap enough to run beside a measurement, since it looks at no other process."""

    def __init__(self, pid: int) -> None:
        self._pid, self._latest = pid, Competition()
        self._totals = self._read_totals()

    def latest(self) -> Competition:
        if time.monotonic() - self._totals[0] >= _COMPETITION_S:
            self._latest = self.read()
        return self._latest

    def read(self) -> Competition:
        """Covers the time since the last reading."""
        before, self._totals = self._totals, self._read_totals()
        span_s, other_s, running_ns, waiting_ns = map(operator.sub, self._totals, before)
        # A thread that ends takes its counts with it.
        is_whole = running_ns > 0 and waiting_ns >= 0
        return Competition(
            round(max(0.0, other_s) / span_s, 2),
            round(waiting_ns / (running_ns + waiting_ns), 3) if is_whole else None,
        )

    def _read_totals(self) -> tuple[float, float, int, int]:
        other_s = busy_seconds_beside_us()
        if self._pid != os.getpid():
            # An engine that has died is reported by its link.
            with contextlib.suppress(psutil.Error):
                other_s -= sum(psutil.Process(self._pid).cpu_times()[:2])
        return time.monotonic(), other_s, *_running_and_waiting_ns(self._pid)


def busy_seconds_beside_us() -> float:
    """Returns the box's CPU time since it started, less this process's."""
    box = psutil.cpu_times()._asdict()
    return float(sum(box.get(key, 0) for key in _BUSY_STATES)) - time.process_time()


def _swapped_in_bytes() -> int:
    """Windows does not count it."""
    return psutil.swap_memory().sin if psutil.LINUX else 0


def _own_processes() -> list[psutil.Process]:
    own = psutil.Process(os.getpid())
    return [own, *own.children(recursive=True)]


def _own_cpu_seconds() -> float:
    total_s = 0.0
    for process in _own_processes():
        try:
            total_s += sum(process.cpu_times()[:2])
        except psutil.Error:
            continue
    return total_s


def _cpu_seconds_by_process() -> dict[tuple[int, str], float]:
    # Windows lists idle time as process 0.
    ours = {0, *(process.pid for process in _own_processes())}
    seconds = {}
    for process in psutil.process_iter():
        # Some processes refuse even their name, and not always with psutil's own errors.
        with contextlib.suppress(psutil.Error, OSError):
            if process.pid not in ours:
                seconds[process.pid, process.name()] = sum(process.cpu_times()[:2])
    return seconds


def _running_and_waiting_ns(pid: int) -> tuple[int, int]:
    threads = [read_text(path).split() for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(t[0]) for t in threads if t), sum(int(t[1]) for t in threads if t)
