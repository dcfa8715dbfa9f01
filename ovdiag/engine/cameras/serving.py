"""Runs a number of cameras for a while, and sums up what they got."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ovdiag.engine.cameras.camera import Camera, Schedule, VideoCamera, run_clocks
from ovdiag.engine.cameras.pool import Pool
from ovdiag.engine.failures import explain
from ovdiag.engine.loops import now
from ovdiag.engine.probes import trim_heap
from ovdiag.engine.workload import Workload
from ovdiag.errors import OvdiagError
from ovdiag.records.capacity import ENDED, SLOW, STALLED, CameraFigures, Step
from ovdiag.records.finding import FAILED, Gap
from ovdiag.records.protocol import CamerasRunning, OnEvent, RunCameras

_WARM_UP_S, _FLAT_OUT_WARM_UP_S = 0.6, 0.25
_OPENING_S, _OPENING_EACH_S = 12.0, 0.5
# A source that gives nothing for this long has stalled.
_STALL_S = 2.0
_SLOW_SHARE = 0.9
_NEWS_S = 0.25


def room_for(cameras: int, requests: int) -> int:
    """The frames that a camera may have under way: its share of the requests, and one waiting."""
    return math.ceil(requests / cameras) + 1


class Serving:
    def __init__(self, workloads: Sequence[Workload], emit: OnEvent) -> None:
        self._pools, self._emit = [Pool(workload) for workload in workloads], emit

    def run(self, asked: RunCameras) -> Step:
        schedule, has_video = Schedule(1 / asked.fps if asked.fps else 0.0), any(asked.sources)
        count = len(asked.sources)
        room = room_for(count, max(len(pool.requests) for pool in self._pools))
        kind = VideoCamera if has_video else Camera
        cameras = [kind(number, room, self._pools, schedule) for number in range(count)]
        playing = [camera for camera in cameras if isinstance(camera, VideoCamera)]
        for pool in self._pools:
            pool.start(count * room if has_video else None, len(self._pools))
        for camera in playing:
            stride = asked.strides[camera.number] if asked.strides else 1
            camera.open(asked.sources[camera.number] or "", stride)
        deadline = now() + _OPENING_S + _OPENING_EACH_S * count
        for camera in playing:
            camera.is_ready.wait(max(0.0, deadline - now()))

        schedule.begin = now()
        schedule.counts_from = schedule.begin + (_WARM_UP_S if asked.fps else _FLAT_OUT_WARM_UP_S)
        schedule.end = schedule.counts_from + asked.seconds
        pacing_s = [0.0]
        clock = threading.Thread(
            target=_timed_clocks, args=(cameras, schedule, pacing_s), daemon=True
        )
        (schedule.go.set if has_video else clock.start)()
        cpu_s = self._wait_out(schedule)
        for thread in [camera.thread for camera in playing] or [clock]:
            thread.join(max(0.0, schedule.end + _NEWS_S + 2 * schedule.period_s - now()))
        for pool in self._pools:
            pool.finish()
        self._raise_any_failure()
        step = _summed_up(cameras, self._pools, schedule)
        trim_heap()
        pacing_cores = pacing_s[0] / (schedule.end - schedule.begin)
        return replace(step, cpu_cores=cpu_s / asked.seconds, pacing_cores=pacing_cores)

    def _wait_out(self, schedule: Schedule) -> float:
        """Returns the CPU time of the part that counts."""
        time.sleep(max(0.0, schedule.counts_from - now()))
        cpu_s = time.process_time()
        news = CamerasRunning(tuple(each.native_id or 0 for each in threading.enumerate()))
        while (left_s := schedule.end - now()) > 0:
            self._emit(news)
            self._raise_any_failure()
            time.sleep(min(_NEWS_S, left_s))
        return time.process_time() - cpu_s

    def _raise_any_failure(self) -> None:
        for pool in self._pools:
            if pool.failure:
                raise pool.failure


def _timed_clocks(cameras: Sequence[Camera], schedule: Schedule, cpu_s: list[float]) -> None:
    run_clocks(cameras, schedule)
    cpu_s[0] = time.thread_time()


def _counted(timed: Sequence[tuple[float, float]], schedule: Schedule) -> np.ndarray:
    """Takes moments, each with a duration."""
    rows = np.array(timed).reshape(-1, 2)
    return np.asarray(rows[(rows[:, 0] >= schedule.counts_from) & (rows[:, 0] < schedule.end)])


def _early_and_late(rows: np.ndarray, schedule: Schedule) -> tuple[float, float] | None:
    third_s = (schedule.end - schedule.counts_from) / 3
    early, late = (
        rows[rows[:, 0] < schedule.counts_from + third_s],
        rows[rows[:, 0] >= schedule.end - third_s],
    )
    return (
        (float(np.median(early[:, 1])), float(np.median(late[:, 1])))
        if len(early) and len(late)
        else None
    )


def _figures(camera: Camera, schedule: Schedule) -> CameraFigures:
    seconds, latencies_ms = (
        schedule.end - schedule.counts_from,
        1000 * _counted(camera.results, schedule)[:, 1],
    )
    due = camera.due_frames() if schedule.period_s else 0
    median_ms, p95_ms = (
        np.percentile(latencies_ms, (50, 95)).tolist() if len(latencies_ms) else (None, None)
    )
    dropped = max(0.0, 1 - len(latencies_ms) / due) if due else None
    figures = CameraFigures(None, len(latencies_ms) / seconds, dropped, median_ms, p95_ms, None)
    if not isinstance(camera, VideoCamera):
        return figures
    figures = replace(figures, cpu_cores=camera.cpu_s / seconds)
    if error := camera.error:
        text = str(error) if isinstance(error, OvdiagError) else f"It failed: {explain(error)}"
        return replace(figures, trouble=ENDED, failure=Gap(FAILED, text))
    waiting_s = schedule.end - (camera.waiting_since or schedule.end)
    if max(camera.longest_wait_s, waiting_s) >= _STALL_S:
        return replace(figures, trouble=STALLED)
    is_idle = camera.decode_s + camera.prepare_s < seconds / 2
    is_slow = (
        camera.is_live
        and is_idle
        and due + 1 < _SLOW_SHARE * seconds / (schedule.period_s or math.inf)
    )
    return replace(figures, trouble=SLOW if is_slow else None)


def _summed_up(cameras: Sequence[Camera], pools: Sequence[Pool], schedule: Schedule) -> Step:
    seconds = schedule.end - schedule.counts_from
    each = tuple(_figures(camera, schedule) for camera in cameras)
    sound = [figures for figures in each if not figures.trouble]
    results = [
        row
        for c, figures in zip(cameras, each, strict=True)
        if not figures.trouble
        for row in c.results
    ]
    latencies = _early_and_late(_counted(results, schedule), schedule)
    calls = max(
        (_counted(pool.calls, schedule) for pool in pools), key=lambda rows: rows[:, 1].sum()
    )
    call_times = _early_and_late(calls, schedule)
    playing = [
        c
        for c, f in zip(cameras, each, strict=True)
        if isinstance(c, VideoCamera) and not f.trouble
    ]
    prepare_cpu_s = sum(c.prepare_cpu_s for c in playing)
    decode_cpu_s = max(0.0, sum(c.cpu_s for c in playing) - prepare_cpu_s)
    # Flat out, a frame counts when it is done: it may have waited in the queue since before.
    ends = [(due + latency_s, 0.0) for due, latency_s in results]
    return Step(
        cameras=len(cameras),
        dropped_share=max(
            (f.dropped_share for f in sound if f.dropped_share is not None), default=None
        ),
        latency_ms=max((f.latency_ms for f in sound if f.latency_ms is not None), default=None),
        seconds=seconds,
        fps=sum(f.fps for f in each)
        if schedule.period_s
        else len(_counted(ends, schedule)) / seconds,
        latency_rise_ms=latencies and 1000 * (latencies[1] - latencies[0]),
        slowdown=call_times[1] / call_times[0] if call_times and call_times[0] else None,
        decode_cores=decode_cpu_s / seconds,
        prepare_cores=prepare_cpu_s / seconds,
        waiting_for_decoder=max(0.0, sum(c.decode_s for c in playing) - decode_cpu_s) / seconds,
        busiest_camera_share=max((c.decode_s + c.prepare_s for c in playing), default=0) / seconds,
        calls_in_flight=float(calls[:, 1].sum()) / seconds,
        each=each,
    )
