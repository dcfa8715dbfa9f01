"""Everything that an engine can be asked to do."""

import gc
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine import builtin_models, probes
from ovdiag.engine.devices import list_devices
from ovdiag.engine.failures import failing_as
from ovdiag.engine.model import describe, read_model
from ovdiag.engine.outputs import capture_outputs
from ovdiag.engine.profiling import profile_layers
from ovdiag.engine.readback import execution_devices, gpu_bytes
from ovdiag.engine.timing import Timing
from ovdiag.engine.video import clips
from ovdiag.engine.video.opening import open_source, source_for
from ovdiag.engine.video.pipeline import FramePipeline
from ovdiag.engine.workload import Emit, Workload
from ovdiag.records.codec import decode, encode
from ovdiag.records.finding import Layer
from ovdiag.records.machine import Machine
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.run import ModelInfo
from ovdiag.records.settings import Settings, differences, further_settings


class Commands:
    """Arguments are JSON values. After any error the engine is spent: its model may be damaged."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._core: Any = None
        # Slot 0 is the engine's own model. Others are variants that share its process.
        self._workloads: dict[int, Workload] = {}
        self._timings: dict[int, Timing] = {}
        self._pipelines: dict[int, FramePipeline] = {}

    def execute(self, name: str, arguments: dict[str, Any]) -> Any:
        inferring = arguments.get("slot") in self._workloads
        with failing_as("Inference failed" if inferring else "OpenVINO failed"):
            return getattr(self, name)(**arguments)

    def devices(self, cpu_only: bool) -> Machine:
        return list_devices(cpu_only)

    def write_builtin(self, model: str, path: str) -> None:
        with failing_as(f"The built-in model cannot be written to {Path(path).parent}"):
            builtin_models.write(model, Path(path))

    def write_clip(self, path: str) -> None:
        with failing_as(f"The built-in clip cannot be written to {Path(path).parent}"):
            clips.write_builtin(Path(path))

    def try_source(self, source: str) -> None:
        with closing(open_source(source, threaded=False)) as opened:
            next(opened.frames())

    def record(self, source: str, path: str) -> None:
        with failing_as("The source cannot be recorded"):
            clips.record(source, Path(path))

    def inspect(self, settings: dict[str, Any], path: str) -> ModelInfo:
        asked = decode(Settings, settings)
        return describe(read_model(ov.Core(), path, asked), path, asked)

    def load(
        self,
        slot: int,
        settings: dict[str, Any],
        paths: list[str],
        source: str | None,
        free_bytes: int,
    ) -> dict[str, float]:
        """`paths` holds the model's file, and then each further model's."""
        asked, own = decode(Settings, settings), self._workloads.get(0)
        self._core = self._core or ov.Core()
        opened = source_for(asked, source)
        footage = opened.footage if opened else None
        if own and differences(own.settings, asked).keys() <= {"feed", "rate", "decode"}:
            workload, times = own.fed_differently(asked), {}
            others = self._pipelines[0].further if asked.also else []
            further = [
                other.fed_differently(replace(other.settings, feed=asked.feed)) for other in others
            ]
            self._emit({"event": "model", "model": encode(workload.info)})
        else:
            workload = Workload(self._core, asked, paths[0], free_bytes, self._emit, footage)
            further = [
                Workload(self._core, each, path, free_bytes, lambda event: None, footage)
                for each, path in zip(further_settings(asked), paths[1:], strict=True)
            ]
            times = {"read_ms": workload.read_ms, "compile_ms": workload.compile_ms}
        if asked.has_pipeline:
            self._pipelines[slot] = FramePipeline(workload, further, opened)
        self._workloads[slot] = workload
        self._timings[slot] = Timing(workload, self._emit, self._pipelines.get(slot))
        return times

    def unload(self, slot: int) -> None:
        del self._workloads[slot], self._timings[slot]
        if slot in self._pipelines:
            self._pipelines.pop(slot).close()

    def first_inference(self, slot: int) -> float:
        return self._timings[slot].first_inference()

    def warm_up(self, slot: int) -> dict[str, Any]:
        return self._timings[slot].warm_up()

    def run(self, slot: int, seconds: float | None, iterations: int | None, rows: bool) -> None:
        self._timings[slot].run(seconds, iterations, rows)

    def slice(self, slot: int, least_s: float, rounds: int) -> dict[str, float]:
        return self._timings[slot].slice(least_s, rounds)

    def outputs(self, slot: int, frames: int) -> list[FrameOutputs]:
        if slot in self._pipelines:
            self._pipelines[slot].rewind()
        return capture_outputs(self._workloads[slot], frames)

    def profile(self, slot: int, seconds: float) -> list[Layer]:
        return profile_layers(self._workloads[slot], seconds)

    def habits(self, slot: int, seconds: float) -> dict[str, list[float]]:
        return probes.time_habits(self._workloads[slot], seconds)

    def shape_costs(self, slot: int) -> dict[str, list[float]]:
        return probes.time_shapes(self._workloads[slot])

    def release(self, slot: int) -> int | None:
        """Use the model once and let go of it, as an application would. Returns GPU bytes left."""
        self._workloads[slot].loop.fill()
        self._workloads[slot].loop.rest()
        devices = execution_devices(self._workloads[slot].compiled)
        self.unload(slot)
        gc.collect()
        return gpu_bytes(self._core, devices)

    def trim(self, slot: int) -> bool:
        return probes.trim_heap()

    def close(self) -> None:
        """Free the model now: in the window's process, nothing else would."""
        for pipeline in self._pipelines.values():
            pipeline.close()
        vars(self).clear()
        # A pipeline and its workload refer to each other.
        gc.collect()
