"""Scripted engines on a scripted clock, for tests of budgets and of injected faults."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace

from ovdiag.errors import CRASHED, MeasureError
from ovdiag.features.doctor import job as doctor
from ovdiag.measuring import alternation
from ovdiag.records import protocol
from ovdiag.records.box import Box
from ovdiag.records.codec import encode
from ovdiag.records.finding import Layer
from ovdiag.records.headroom import Peak, Work
from ovdiag.records.histogram import LOG_BIN_WIDTH
from ovdiag.records.machine import Device, Machine
from ovdiag.records.outputs import FrameOutputs, OutputDigest
from ovdiag.records.protocol import Beat, Bucket, Done, Failed, PhaseBegan
from ovdiag.records.run import (
    COMPILE,
    FIRST,
    READ,
    STEADY,
    WARM_UP,
    Effective,
    ModelInfo,
    ModelInput,
)
from ovdiag.runner import child, session
from ovdiag.runner.link import WatchedLink
from ovdiag.system import kernel_log, load, memory

FAULTS = ("crash", "hang", "exception", "no events", "no answer", "empty answer")
MIB = 2**20
# Above any real process's.
_FIRST_PID = 2**23


def healthy_ms(settings):
    """A call's time where the usual settings are the best."""
    slower = (settings.device == "CPU") + (settings.precision == "f32")
    return 5.0 * (1 + slower) * (settings.batch or 1)


def copy_bound_ms(settings):
    return healthy_ms(settings) + 5.0 * (settings.feed == "copy")


@dataclass
class FakeBox:
    """A box with a GPU. `fault` hits the command with the number `fault_at`."""

    call_ms: Callable = healthy_ms
    # The model's one output value, which is 1 where it is right.
    output: Callable = lambda settings: 1.0
    noise: float = 0.005
    # In async mode, slices have this many times the fps and twice the latency.
    async_speedup: float | None = None
    dynamic: bool = False
    compile_s: float = 0.2
    fault: str | None = None
    fault_at: int = -1
    on_command: Callable = lambda command: None
    now_s: float = 0.0
    commands: list = field(default_factory=list)
    # False if the fault had nothing to take away from its command.
    was_hit: bool = False
    chance: random.Random = field(default_factory=lambda: random.Random(1))

    def install(self, monkeypatch):
        quiet = load.OtherLoad(0.0, [], 0.0, 0.0, 0.0, [])
        sound = Box(cards=(), icds=(), quota_cores=0)
        monkeypatch.setattr(alternation, "random", self.chance)
        monkeypatch.setattr(time, "monotonic", lambda: self.now_s)
        monkeypatch.setattr(child, "open_link", lambda _, cancel, *more: FakeLink(self, cancel))
        monkeypatch.setattr(memory, "rss_bytes", lambda pid: 100 * MIB)
        monkeypatch.setattr(memory, "peak_rss_bytes", lambda pid: 100 * MIB)
        monkeypatch.setattr(memory, "free_bytes", lambda: 8000 * MIB)
        monkeypatch.setattr(load, "LoadMeter", lambda *_: SimpleNamespace(read=lambda: quiet))
        monkeypatch.setattr(kernel_log, "read_hang_lines", list)
        monkeypatch.setattr(doctor, "survey", lambda tree, live: sound)
        monkeypatch.setattr(session, "open_meter", lambda *_: None)
        return self


class FakeLink(WatchedLink):
    def __init__(self, box, cancel):
        super().__init__(cancel)
        self.pid, self._box = _FIRST_PID + len(box.commands), box
        self._slots, self._calls = {}, 0

    def close(self):
        self._slots.clear()

    def _send(self, line):
        box, (command, slot) = self._box, protocol.read_command(line)
        box.on_command(command)
        fault = box.fault if len(box.commands) == box.fault_at else None
        box.commands.append(command)
        self._events = self._with_fault(fault, self._execute(command, slot))

    def _next_event(self):
        return next(self._events)

    def _with_fault(self, fault, events):
        box = self._box
        box.was_hit |= fault in ("crash", "hang", "exception")
        if fault == "crash":
            raise MeasureError("The engine crashed (SIGSEGV).", failure=CRASHED)
        if fault == "exception":
            yield Failed("Inference failed: planted.")
        while fault == "hang":
            box.now_s += 1
            yield Beat(self.pid, self._calls, 0)
        for event in events:
            if fault == "no events" and not isinstance(event, Done | Beat):
                box.was_hit = True
            elif fault == "no answer" and isinstance(event, Done) and event.value is not None:
                box.was_hit = True
                yield Done(None)
            elif (
                fault == "empty answer"
                and isinstance(event, Done)
                and isinstance(event.value, list)
            ):
                box.was_hit = True
                yield Done([])
            else:
                yield event

    def _execute(self, command, slot):
        settings = self._slots.get(slot)
        match command:
            case protocol.Load():
                answer = yield from self._load(command.settings, slot)
            case protocol.InferOnce():
                answer = yield from self._time(settings, FIRST, 0, 1)
            case protocol.WarmUp():
                first_ms = yield from self._time(settings, FIRST, 0, 1)
                yield from self._time(settings, WARM_UP, 0.3, 3)
                answer = protocol.WarmedUp(True, (first_ms,) * 3)
            case protocol.RunLoop(seconds, iterations):
                end_s, answer = self._box.now_s + (seconds or 1e-9), None
                while self._box.now_s < end_s:
                    yield from self._time(settings, STEADY, 0.25, iterations or 1)
            case protocol.TimeSlice(least_s, rounds):
                ms = yield from self._time(settings, STEADY, least_s, rounds)
                answer = protocol.Slice(1000 * (settings.batch or 1) / ms, ms)
                if self._box.async_speedup and settings.mode == "async":
                    answer = protocol.Slice(answer.fps * self._box.async_speedup, 2 * ms)
            case _:
                self._box.now_s += getattr(command, "seconds", 0)
                answer = self._answer(command, settings)
        yield Done(encode(answer))

    def _answer(self, command, settings):
        gpu = Device("GPU", "Scripted GPU", capabilities=("FP32", "FP16"))
        match command:
            case protocol.ListDevices(cpu_only):
                return Machine(devices=(Device("CPU", "Scripted CPU"), gpu)[: 2 - cpu_only])
            case protocol.CaptureOutputs(frames):
                value = self._box.output(settings)
                return [FrameOutputs((OutputDigest(1, values=(value,), shape=(1,)),))] * frames
            case protocol.FindShapes(count):
                return [{"x": (1, 64 - index)} for index in range(count)]
        return {
            protocol.Profile: [Layer("conv", "Convolution", "fast", "f16", 5.0, 1.0)],
            protocol.TimeHabits: protocol.HabitTimes((5.0,) * 8, (5.1,) * 8, (200.0,) * 3),
            protocol.TimeShapes: protocol.ShapeTimes(*[(5.0,) * 3] * 3),
            protocol.Release: 0,
            protocol.TrimHeap: True,
            protocol.CountWork: Work(1.0, 10 * MIB, 5 * MIB),
            protocol.TimePeak: Peak(400.0, 2e10),
        }.get(type(command))

    def _load(self, settings, slot):
        self._slots[slot], on_cpu = settings, settings.device == "CPU"
        entry = Path(settings.cache_dir, "entry.blob") if settings.cache else None
        hit = bool(entry and entry.exists())
        if entry:
            entry.write_bytes(b"compiled")
        dynamic = self._box.dynamic and not settings.shape
        port = ModelInput("x", "f32", "[1,?]" if dynamic else "[1,64]", ((1, 64),), dynamic)
        yield PhaseBegan(READ)
        yield protocol.ModelRead(ModelInfo((port,), "model.onnx", 1000, 4000))
        yield PhaseBegan(COMPILE)
        compile_s = 0.1 if hit else self._box.compile_s
        self._box.now_s += compile_s
        requests = 1 if settings.mode == "sync" else settings.requests or 2
        precision = settings.precision or ("f32" if on_cpu else "f16")
        feed = {"zero-copy": "shared" if on_cpu else "host"}.get(settings.feed, settings.feed)
        effective = Effective((settings.device,), precision, feed, hit, batch=settings.batch or 1)
        yield protocol.TookEffect(replace(effective, requests=requests))
        return protocol.LoadTimes(10.0, 1000 * compile_s)

    def _time(self, settings, phase, least_s, least_calls):
        box = self._box
        ms = box.call_ms(settings) * math.exp(box.chance.gauss(0, box.noise))
        calls = max(least_calls, math.ceil(least_s * 1000 / ms))
        span_s, begun_s, before = calls * ms / 1000, box.now_s, self._calls
        yield PhaseBegan(phase)
        for second in range(1, int(span_s) + 1):
            box.now_s = begun_s + second
            yield Beat(self.pid, before + int(second * 1000 / ms), 0)
        box.now_s, self._calls = begun_s + span_s, before + calls
        feed_ms = max(0.1, ms - box.call_ms(replace(settings, feed="none")))
        parts_ms = (feed_ms * calls, (ms - feed_ms) * calls, 0.0)
        place = (math.floor(math.log(ms) / LOG_BIN_WIDTH),)
        frames = calls * (settings.batch or 1)
        yield Bucket(phase, span_s, 0.1 * span_s, calls, frames, ms, ms, parts_ms, place, (calls,))
        return ms
