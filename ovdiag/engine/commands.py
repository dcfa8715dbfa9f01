"""Carries out the commands of the protocol."""

import gc
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine import builtin_models, probes
from ovdiag.engine.arithmetic import count_work, model_as_fed
from ovdiag.engine.cameras.serving import Serving
from ovdiag.engine.devices import list_devices
from ovdiag.engine.extensions import new_core
from ovdiag.engine.failures import failing_as
from ovdiag.engine.language.generating import Generating
from ovdiag.engine.language.graph import is_language_model
from ovdiag.engine.model import describe, read_model
from ovdiag.engine.outputs import capture_outputs
from ovdiag.engine.peak import PeakTests
from ovdiag.engine.profiling import profile_layers
from ovdiag.engine.readback import execution_devices, gpu_bytes
from ovdiag.engine.surfaces import Sharing, could_share
from ovdiag.engine.timing import Timing
from ovdiag.engine.transforms import commands as transforms
from ovdiag.engine.transforms.samples import first_pictures
from ovdiag.engine.video import clips
from ovdiag.engine.video.opening import is_pictures, open_source, source_for
from ovdiag.engine.video.pipeline import FramePipeline
from ovdiag.engine.video_driver import try_video_driver
from ovdiag.engine.workload import Workload, timed_read
from ovdiag.errors import DecoderError
from ovdiag.records import protocol
from ovdiag.records.protocol import Command, LoadTimes, ModelRead, OnEvent
from ovdiag.records.video import Footage
from ovdiag.settings import (
    SURFACE,
    ZERO_COPY,
    Settings,
    check_feed,
    differences,
    further_settings,
    why_no_surfaces,
)


class Commands:
    """After any error the engine is spent: its model may be damaged."""

    def __init__(self, emit: OnEvent) -> None:
        self._emit = emit
        self._core: Any = None
        # Slot 0 is the engine's own model. Others are variants that share its process.
        self._timings: dict[int, Timing] = {}
        self._generating: Generating | None = None
        self._peak_tests: PeakTests | None = None
        self._serving: Serving | None = None
        self._transforms = transforms.Transforms(emit)

    def execute(self, command: Command[Any], slot: int) -> Any:
        timing = self._timings.get(slot)
        with failing_as("Inference failed" if timing or self._generating else "OpenVINO failed"):
            if self._generating:
                return self._generating.execute(command)
            if isinstance(command, transforms.COMMANDS):
                return self._transforms.execute(command)
            match command:
                case protocol.Load():
                    return self._load(command, slot)
                case protocol.Unload():
                    return self._timings.pop(slot).close()
                case protocol.Release():
                    # Or this very frame would keep the model alive.
                    del timing
                    return self._release(slot)
                case protocol.RunCameras() if timing:
                    further = timing.pipeline.further if timing.pipeline else []
                    self._serving = self._serving or Serving(
                        [timing.workload, *further], self._emit
                    )
                    return self._serving.run(command)
                case protocol.LoadPeakTests():
                    with failing_as(f"The test of {command.device}'s peak speed does not run"):
                        self._peak_tests = PeakTests(ov.Core(), command)
                    return None
                case protocol.TimePeak(least_s) if self._peak_tests:
                    return self._peak_tests.time(least_s)
            return _with_model(command, timing) if timing else _without_model(command)

    def close(self) -> None:
        """Frees the models now: in the window's process, nothing else would."""
        while self._timings:
            timing = self._timings.popitem()[1]
            timing.close()
            if timing.pipeline:
                # A pipeline and its workloads refer to each other.
                for workload in (timing.workload, *timing.pipeline.further):
                    workload.call_before_each_frame(lambda frame: None)
        vars(self).clear()
        # The window turns the collector off, and runs it on the thread that owns Qt's objects.
        if gc.isenabled():
            gc.collect()

    def _load(self, load: protocol.Load, slot: int) -> LoadTimes:
        asked, note = load.settings, None
        self._core = self._core or new_core(asked)
        check_feed(asked)
        if asked.feed == ZERO_COPY and self._would_use_surfaces(load):
            try:
                return self._load_as(replace(asked, feed=SURFACE), load, slot)
            except DecoderError as reason:
                note = f"Zero-copy cannot keep these frames on the GPU. {reason}"
        return self._load_as(asked, load, slot, note)

    def _would_use_surfaces(self, load: protocol.Load) -> bool:
        is_possible = not (why_no_surfaces(load.settings) or is_pictures(load.source or ""))
        return is_possible and could_share(self._core, load.settings.device or "")

    def _load_as(
        self, asked: Settings, load: protocol.Load, slot: int, note: str | None = None
    ) -> LoadTimes:
        own = self._timings.get(0)
        with ExitStack() as on_failure:
            if opened := source_for(asked, load.source):
                on_failure.callback(opened.close)
            if own and _compiles_alike(own.workload.settings, asked):
                workloads, times = _twins(own, asked), LoadTimes()
                self._emit(ModelRead(workloads[0].info))
            else:
                read = timed_read(self._core, load.paths[0], asked, self._emit)
                if is_language_model(read[0]):
                    return self._load_language(load, *read)
                workloads = self._compiled(asked, load, read, opened.footage if opened else None)
                times = LoadTimes(workloads[0].read_ms, workloads[0].compile_ms)
            on_failure.pop_all()
        workload, *further = workloads
        if note:
            workload.add_note(note)
        pipeline = FramePipeline(workload, further, opened) if asked.has_pipeline else None
        self._timings[slot] = Timing(workload, self._emit, pipeline)
        return times

    def _load_language(self, load: protocol.Load, model: Any, read_ms: float) -> LoadTimes:
        info = describe(model, load.paths[0], load.settings)
        self._emit(ModelRead(info))
        self._generating = Generating(self._core, model, info, load, self._emit)
        return LoadTimes(read_ms, self._generating.decoder.compile_ms)

    def _compiled(
        self, asked: Settings, load: protocol.Load, read: tuple[Any, float], footage: Footage | None
    ) -> list[Workload]:
        """Returns the main model, and then each further one."""
        sharing = Sharing(self._core, asked.device or "") if asked.feed == SURFACE else None
        make = partial(
            Workload, self._core, free_bytes=load.free_bytes, footage=footage, sharing=sharing
        )
        pictures = first_pictures(load.pictures) if load.pictures else ()
        return [
            make(asked, load.paths[0], emit=self._emit, pictures=pictures, read=read),
            *(
                make(each, path, emit=lambda event: None)
                for each, path in zip(further_settings(asked), load.paths[1:], strict=True)
            ),
        ]

    def _release(self, slot: int) -> int | None:
        timing = self._timings.pop(slot)
        timing.workload.loop.fill()
        timing.workload.loop.rest()
        devices = execution_devices(timing.workload.compiled)
        timing.close()
        del timing
        gc.collect()
        return gpu_bytes(self._core, devices)


def _compiles_alike(one: Settings, other: Settings) -> bool:
    is_alike = differences(one, other).keys() <= {"feed", "rate", "decode"}
    return is_alike and (one.feed == SURFACE) == (other.feed == SURFACE)


def _twins(own: Timing, asked: Settings) -> list[Workload]:
    further = own.pipeline.further if own.pipeline else ()
    return [
        own.workload.fed_differently(asked),
        *(other.fed_differently(replace(other.settings, feed=asked.feed)) for other in further),
    ]


def _without_model(command: Command[Any]) -> Any:
    match command:
        case protocol.ListDevices(cpu_only):
            return list_devices(cpu_only)
        case protocol.WriteBuiltin(model, path):
            with failing_as(f"The built-in model cannot be written to {Path(path).parent}"):
                return builtin_models.write(model, Path(path))
        case protocol.WriteClip(path):
            with failing_as(f"The built-in clip cannot be written to {Path(path).parent}"):
                return clips.write_builtin(Path(path))
        case protocol.TrySource(source, settings):
            with closing(open_source(source, settings)) as opened:
                next(opened.frames())
                return opened.footage
        case protocol.TryVideoDriver():
            return try_video_driver(command)
        case protocol.RecordSource(settings, path):
            with failing_as("The source cannot be recorded"):
                return clips.record(settings, Path(path))
        case protocol.Inspect(settings, path):
            return describe(read_model(new_core(settings), path, settings), path, settings)
        case protocol.CountWork(settings, path, value_bytes):
            return count_work(model_as_fed(new_core(settings), path, settings), value_bytes)
        case protocol.TrimHeap():
            return probes.trim_heap()
    raise TypeError(f"{command} needs a loaded model")


def _with_model(command: Command[Any], timing: Timing) -> Any:
    match command:
        case protocol.InferOnce():
            return timing.first_inference()
        case protocol.WarmUp(patience_s):
            return timing.warm_up(patience_s)
        case protocol.RunLoop():
            return timing.run(command)
        case protocol.TimeSlice(least_s, rounds):
            return timing.slice(least_s, rounds)
        case protocol.CaptureOutputs(frames):
            if timing.pipeline:
                timing.pipeline.rewind()
            return capture_outputs(timing.workload, frames)
        case protocol.Profile(seconds):
            return profile_layers(timing.workload, seconds)
    return probes.answer(command, timing.workload)
