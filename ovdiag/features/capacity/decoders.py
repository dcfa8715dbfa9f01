"""The decoders' work that no camera's thread sees: their own threads', and the video engine's."""

import contextlib
import statistics
import time
from collections.abc import Iterable
from dataclasses import replace

import psutil

from ovdiag.records.capacity import Step
from ovdiag.system.counters import CounterMeter, open_meter

# Reading a thousand threads takes CPU time from the cameras.
_READINGS = 4


class DecoderMeter:
    """Make it before the cameras open. It takes their threads to be the new ones."""

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._interval_s = pid, seconds / _READINGS
        self._earlier = set(self._cpu_s_by_thread())
        self._readings: list[tuple[float, dict[int, float]]] = []

    def sample(self, python_threads: Iterable[int]) -> None:
        if self._readings and time.monotonic() - self._readings[-1][0] < self._interval_s:
            return
        others = self._earlier.union(python_threads)
        cpu_s = {key: used for key, used in self._cpu_s_by_thread().items() if key not in others}
        self._readings.append((time.monotonic(), cpu_s))

    def added_to(self, step: Step, has_one_source: bool) -> Step:
        if len(self._readings) < 2:
            return step
        (begun, first), (ended, last) = self._readings[0], self._readings[-1]
        cores = sum(last[key] - first[key] for key in first.keys() & last) / (ended - begun)
        if not cores:
            return step
        # Nothing tells which camera a thread decodes for, so only copies can share the time out.
        each = tuple(
            replace(
                camera,
                cpu_cores=camera.cpu_cores + cores / step.cameras
                if has_one_source and camera.cpu_cores is not None
                else None,
            )
            for camera in step.each
        )
        return replace(step, decode_cores=step.decode_cores + cores, each=each)

    def _cpu_s_by_thread(self) -> dict[int, float]:
        # The session reports a process that has died.
        with contextlib.suppress(psutil.NoSuchProcess):
            threads = psutil.Process(self._pid).threads()
            return {each.id: each.user_time + each.system_time for each in threads}
        return {}


class VideoEngineMeter:
    """Its first sample begins the time that counts."""

    def __init__(self, pid: int) -> None:
        self._pid, self._shares = pid, list[float]()
        self._meter: CounterMeter | None = None

    def sample(self) -> None:
        self._meter = self._meter or open_meter("GPU", None, [self._pid])
        if (counters := self._meter.latest()) and counters.video_share is not None:
            self._shares.append(counters.video_share)

    @property
    def share(self) -> float | None:
        return statistics.fmean(self._shares) if self._shares else None
