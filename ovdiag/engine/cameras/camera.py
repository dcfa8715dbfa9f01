"""A camera does not wait: a frame that finds no room is dropped."""

import contextlib
import itertools
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ovdiag.engine.cameras.clocks import StreamClock, is_inferred
from ovdiag.engine.cameras.pool import Pool, Ticket
from ovdiag.engine.loops import now
from ovdiag.engine.video.opening import open_source
from ovdiag.engine.video.preparing import Decoded
from ovdiag.engine.video.source import Source
from ovdiag.settings.sources import CAMERA_FPS, is_live

# Spreads the cameras' clocks over a frame's time, as unrelated clocks are spread.
_GOLDEN = 0.6180339887
# Copies of a video begin at different frames, or all their key frames would come together.
_SKIPPED_FRAMES, _USUAL_GROUP = 7, 24
_WAIT_S = 0.2
# A frame that is this many frames late is dropped, to catch up. A key frame alone is not.
_LATE_FRAMES = 2
# When a frame was due, whether it is inferred, and its picture.
_Timed = tuple[float, bool, Any]


@dataclass
class Schedule:
    """Frames are due from `begin`, and count from `counts_from` until `end`."""

    # 0 gives frames as fast as there is room for them.
    period_s: float
    begin: float = math.inf
    counts_from: float = math.inf
    end: float = math.inf
    go: threading.Event = field(default_factory=threading.Event)

    def counts(self, moment: float) -> bool:
        return self.counts_from <= moment < self.end


class Camera:
    def __init__(self, number: int, room: int, pools: Sequence[Pool], schedule: Schedule) -> None:
        self.number, self.phase_s = number, (number * _GOLDEN) % 1 * schedule.period_s
        self._pools, self._schedule = pools, schedule
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for slot in range(room):
            self._free.put(number * room + slot)
        # For each frame that got through: when it was due, and its latency in seconds.
        self.results: list[tuple[float, float]] = []

    def due_frames(self) -> int:
        schedule = self._schedule
        first, last = (
            math.ceil((moment - schedule.begin - self.phase_s) / schedule.period_s)
            for moment in (schedule.counts_from, schedule.end)
        )
        return last - first

    def offer(self, due: float, write: Callable[[int], None] | None = None) -> None:
        with contextlib.suppress(queue.Empty):
            slot = self._free.get(not self._schedule.period_s, _WAIT_S)
            if write:
                write(slot)
            ticket = Ticket(slot, due, self._done)
            for pool in self._pools:
                pool.tickets.put(ticket)

    def _done(self, ticket: Ticket) -> None:
        self.results.append((ticket.due, now() - ticket.due))
        self._free.put(ticket.slot)


def run_clocks(cameras: Sequence[Camera], schedule: Schedule) -> None:
    """Tensors need no decoder, so one thread keeps every camera's clock."""
    in_order = sorted(cameras, key=lambda camera: camera.phase_s)
    for number in itertools.count():
        for camera in in_order:
            due = schedule.begin + number * schedule.period_s + camera.phase_s
            if (due if schedule.period_s else now()) >= schedule.end:
                return
            if (wait_s := due - now()) > 0:
                time.sleep(wait_s)
            if wait_s > -_LATE_FRAMES * schedule.period_s or not schedule.period_s:
                camera.offer(due if schedule.period_s else now())


class VideoCamera(Camera):
    """It decodes every frame, also one that it does not infer: later frames are built on it."""

    def open(self, address: str, stride: float) -> None:
        """A file has `stride` frames for each that is inferred. A live source has its own rate."""
        self.is_live, self.is_ready, self._stride = is_live(address), threading.Event(), stride
        self.error: Exception | None = None
        self.decode_s = self.prepare_s = self.longest_wait_s = 0.0
        # Of its own thread, and the part of that which went to preparing.
        self.cpu_s = self.prepare_cpu_s = 0.0
        self.arrived = 0
        self.waiting_since: float | None = now()
        self.thread = threading.Thread(
            target=self._run, args=(address,), name="camera", daemon=True
        )
        self.thread.start()

    def due_frames(self) -> int:
        if self.is_live:
            return self.arrived
        dues = itertools.takewhile(lambda each: each[0] < self._schedule.end, self._timetable())
        return sum(is_wanted and self._schedule.counts(due) for due, is_wanted in dues)

    def _timetable(self) -> Iterator[tuple[float, bool]]:
        """Yields when each frame of a file is due, and whether it is inferred."""
        first, frame_s = self._schedule.begin + self.phase_s, self._schedule.period_s / self._stride
        return ((first + n * frame_s, is_inferred(n, self._stride)) for n in itertools.count())

    def _run(self, address: str) -> None:
        try:
            with contextlib.closing(
                open_source(address, self._pools[0].workload.settings)
            ) as source:
                self._preparers = [
                    pool.workload.new_preparer(source.footage) for pool in self._pools
                ]
                frames = source.frames()
                skipped = 0 if self.is_live else self.number * _SKIPPED_FRAMES % _USUAL_GROUP
                for _ in range(1 + skipped):
                    next(frames)
                self.waiting_since = None
                self.is_ready.set()
                self._schedule.go.wait()
                timed = self._by_stream(source, frames) if self.is_live else self._by_clock(frames)
                self._play(source, timed)
        except Exception as error:
            self.error = error
        finally:
            self.is_ready.set()

    def _play(self, source: Source, frames: Iterator[_Timed]) -> None:
        schedule, cpu_s, decode_s = self._schedule, time.thread_time(), source.decode_s
        for due, is_wanted, picture in frames:
            begun = now()
            if begun >= schedule.end + _LATE_FRAMES * schedule.period_s or due >= schedule.end:
                return
            self.arrived += is_wanted and schedule.counts(due)
            is_late = schedule.period_s and begun - due >= _LATE_FRAMES * schedule.period_s
            if is_wanted and not is_late:
                self._picture = picture
                self.offer(due, self._write)
            before_s, cpu_s = cpu_s, time.thread_time()
            if schedule.counts(begun):
                self.cpu_s += cpu_s - before_s
                self.decode_s += (
                    self._last_wait_s if not self.is_live else source.decode_s - decode_s
                )
            decode_s = source.decode_s

    def _write(self, slot: int) -> None:
        begun, cpu_s, frame = now(), time.thread_time(), Decoded(self._picture)
        for preparer, pool in zip(self._preparers, self._pools, strict=True):
            preparer.write(frame, pool.buffers[slot][preparer.index], 0)
        if self._schedule.counts(begun):
            self.prepare_s += now() - begun
            self.prepare_cpu_s += time.thread_time() - cpu_s

    def _next(self, frames: Iterator[Any]) -> Any:
        self.waiting_since = begun = now()
        picture = next(frames)
        self.waiting_since, self._last_wait_s = None, now() - begun
        self.longest_wait_s = max(self.longest_wait_s, self._last_wait_s)
        return picture

    def _by_clock(self, frames: Iterator[Any]) -> Iterator[_Timed]:
        for due, is_wanted in self._timetable():
            time.sleep(max(0.0, due - now()))
            yield (due if self._schedule.period_s else now()), is_wanted, self._next(frames)

    def _by_stream(self, source: Source, frames: Iterator[Any]) -> Iterator[_Timed]:
        clock = StreamClock(self._schedule.period_s, 1 / (source.footage.fps or CAMERA_FPS))
        while True:
            decoded_s, picture = source.decode_s, self._next(frames)
            waited_s = self._last_wait_s - (source.decode_s - decoded_s)
            due = clock.due(now() if picture.time is None else picture.time, now(), waited_s)
            yield due, clock.takes(due), picture
