"""Warming a workload up and timing it, as a stream of buckets."""

import math
from dataclasses import replace

import numpy as np

from ovdiag.engine.loops import Window, now
from ovdiag.engine.readback import execution_devices, gpu_bytes
from ovdiag.engine.video.pipeline import FramePipeline
from ovdiag.engine.workload import Workload
from ovdiag.records.histogram import LOG_BIN_WIDTH
from ovdiag.records.protocol import (
    LONG_ROUND_S,
    Bucket,
    OnEvent,
    PhaseBegan,
    Previewed,
    RunLoop,
    Slice,
    TimedAlone,
    TookEffect,
    WarmedUp,
    rounds_in_slice,
)
from ovdiag.records.run import FIRST, STEADY, WARM_UP
from ovdiag.settings import SURFACE, VIRTUAL_DEVICES
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import VIDEO_SLICE_S

BUCKET_S = 0.25
_WARM_UP_WINDOW_S = 0.1
# Settled: the medians of three windows in a row lie within 15%, a little above a busy box's noise.
_SETTLED_WINDOWS = 3
_SETTLED_RATIO = 1.15
_GIVE_UP_WINDOWS = 4
# AUTO never leaves its stand-in when the real compile fails.
_STAND_IN_LIMIT_S = 120.0
_EARLY_CALLS = 40
_PREVIEW_EVERY_S = 1.0


class Timing:
    def __init__(self, workload: Workload, emit: OnEvent, pipeline: FramePipeline | None) -> None:
        self.workload, self._emit, self.pipeline = workload, emit, pipeline
        self._notes: list[str] = []
        self._preview_due = self._round_s = 0.0
        self._devices: tuple[str, ...] = ()
        self.announce_effective()

    def announce_effective(self) -> None:
        effective = self.workload.effective()
        self._devices = effective.devices
        self._notes = self.pipeline.notes if self.pipeline else []
        further = self.pipeline.further if self.pipeline else []
        batches = tuple(each.auto_batch[0] if each.auto_batch else 1 for each in further)
        notes = (*effective.notes, *self._notes)
        effective = replace(effective, notes=notes, further_auto_batches=batches)
        self._emit(TookEffect(effective))

    def first_inference(self) -> float:
        self._emit(PhaseBegan(FIRST))
        first = self.workload.loop.advance(0, most_calls=1)
        self._send(first, FIRST)
        return float(first.latencies_ms[0])

    def warm_up(self, patience_s: float) -> WarmedUp:
        """It is not paced: at a frame a minute, it would take minutes."""
        try:
            return self._warm_up(patience_s)
        finally:
            self.workload.loop.period_s = self.workload.period_s

    def _warm_up(self, patience_s: float) -> WarmedUp:
        self.workload.loop.period_s = 0.0
        early = [self.first_inference()]
        self._emit(PhaseBegan(WARM_UP))
        medians: list[float] = []
        begun = since = now()
        stand_in_s = None
        while True:
            window = self.workload.loop.advance(_WARM_UP_WINDOW_S)
            devices = self._devices
            self._send(window, WARM_UP)
            early += window.latencies_ms[: _EARLY_CALLS - len(early)].tolist()
            medians.append(float(np.median(window.latencies_ms)))
            if rebound := self._devices != self.workload.bound_devices:
                self._rebind_for_new_device()
            on_stand_in = "(CPU)" in devices and now() - begun < _STAND_IN_LIMIT_S
            if on_stand_in or self._devices != devices:
                medians, since = [], now()
                stand_in_s = since - begun
                continue
            settled: bool | None = has_settled(medians)
            if self.workload.auto_batch and not rebound and window.span_s >= LONG_ROUND_S:
                # Waiting for batches takes the time, and no amount of warming changes that.
                settled = None
            is_late = now() - since > patience_s and len(medians) >= _GIVE_UP_WINDOWS
            if settled is not False or is_late:
                self._rest()
                return WarmedUp(settled, tuple(early), stand_in_s)

    def run(self, asked: RunLoop) -> None:
        if self.pipeline:
            self._emit(TimedAlone(self.pipeline.time_alone()))
        self._begin_steady()
        seconds_left, calls_left = asked.seconds or math.inf, asked.iterations or math.inf
        while seconds_left > 0 and calls_left > 0:
            window = self.workload.loop.advance(min(BUCKET_S, seconds_left), 1, calls_left)
            self._send(window, STEADY, asked.every_call)
            self._send_preview()
            seconds_left -= window.span_s
            calls_left -= len(window.parts_ms)
        if not asked.is_last:
            self._rest()

    def slice(self, least_s: float, rounds: int) -> Slice:
        """One turn of a comparison. Filling and draining the queue are not counted."""
        self._begin_steady()
        loop = self.workload.loop
        if self.workload.settings.source:
            least_s = max(least_s, VIDEO_SLICE_S)
        window = loop.advance(least_s, rounds_in_slice(rounds, self._round_s) * loop.round_calls)
        self._rest()
        self._send(window, STEADY)
        fps = len(window.parts_ms) * self.workload.batch / window.span_s
        return Slice(fps, float(np.median(window.latencies_ms)))

    def close(self) -> None:
        if self.pipeline:
            self.pipeline.close()

    def _begin_steady(self) -> None:
        self._emit(PhaseBegan(STEADY))
        # A long call hardly feels cold caches.
        if self.workload.settings.mode != "sync" or self._round_s < LONG_ROUND_S:
            self.workload.loop.fill()
        if self.pipeline:
            self.pipeline.begin()

    def _rest(self) -> None:
        self.workload.loop.rest()
        if self.pipeline:
            self.pipeline.rest()

    def _send_preview(self) -> None:
        begun = now()
        if self.pipeline and begun >= self._preview_due:
            self._preview_due = begun + _PREVIEW_EVERY_S
            if picture := self.pipeline.preview():
                self._emit(Previewed(picture))
            self.workload.loop.leave_out(now() - begun)

    def _rebind_for_new_device(self) -> None:
        self.workload.loop.rest()
        self.workload.bind()
        self.workload.loop.period_s = 0.0
        self.announce_effective()

    def _send(self, window: Window, phase: str, every_call: bool = False) -> None:
        workload = self.workload
        may_move = device_kind(workload.device) in VIRTUAL_DEVICES
        moved = may_move and execution_devices(workload.compiled) != self._devices
        if moved or (self.pipeline and self.pipeline.notes != self._notes):
            self.announce_effective()
        if phase != FIRST:
            self._round_s = window.span_s / len(window.parts_ms) * workload.loop.round_calls
        # The plugin counts only what lies in its own context, and surfaces have another.
        on_surfaces = workload.feed.name == SURFACE
        bucket = replace(
            bucket_of(window, phase, every_call),
            frames=len(window.parts_ms) * workload.batch,
            gpu_bytes=None if on_surfaces else gpu_bytes(workload.core, self._devices),
            pipeline=self.pipeline.account_for(window) if self.pipeline else None,
        )
        self._emit(bucket)


def bucket_of(window: Window, phase: str, every_call: bool) -> Bucket:
    latencies = window.latencies_ms
    log_latencies = np.log(np.maximum(latencies, 1e-6))
    bins, counts = np.unique(np.floor(log_latencies / LOG_BIN_WIDTH), return_counts=True)
    parts_ns = (window.parts_ms * 1e6).astype(np.int64).ravel().tolist() if every_call else ()
    return Bucket(
        phase=phase,
        span_s=window.span_s,
        cpu_s=window.cpu_s,
        calls=len(latencies),
        frames=len(latencies),
        p50_ms=float(np.median(latencies)),
        max_ms=float(latencies.max()),
        part_sums_ms=tuple(window.parts_ms.sum(axis=0).tolist()),
        bins=tuple(bins.astype(int).tolist()),
        counts=tuple(counts.tolist()),
        parts_ns=tuple(parts_ns),
    )


def has_settled(medians_ms: list[float]) -> bool:
    recent = medians_ms[-_SETTLED_WINDOWS:]
    return len(recent) == _SETTLED_WINDOWS and max(recent) <= _SETTLED_RATIO * min(recent)
