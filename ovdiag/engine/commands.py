"""Everything that an engine can be asked to do."""

import gc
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
from ovdiag.engine.workload import Emit, Workload
from ovdiag.records.codec import decode, encode
from ovdiag.records.finding import Layer
from ovdiag.records.machine import Machine
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.run import ModelInfo
from ovdiag.records.settings import Settings, differences


class Commands:
    """Arguments are JSON values. After any error the engine is spent: its model may be damaged."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._core: Any = None
        # Slot 0 is the engine's own model. Others are variants that share its process.
        self._workloads: dict[int, Workload] = {}
        self._timings: dict[int, Timing] = {}

    def execute(self, name: str, arguments: dict[str, Any]) -> Any:
        inferring = arguments.get("slot") in self._workloads
        with failing_as("Inference failed" if inferring else "OpenVINO failed"):
            return getattr(self, name)(**arguments)

    def devices(self, cpu_only: bool) -> Machine:
        return list_devices(cpu_only)

    def write_builtin(self, model: str, path: str) -> None:
        with failing_as(f"The built-in model cannot be written to {Path(path).parent}"):
            builtin_models.write(model, Path(path))

    def inspect(self, settings: dict[str, Any], path: str) -> ModelInfo:
        asked = decode(Settings, settings)
        return describe(read_model(ov.Core(), path, asked), path, asked)

    def load(
        self, slot: int, settings: dict[str, Any], path: str, free_bytes: int
    ) -> dict[str, float]:
        asked, own = decode(Settings, settings), self._workloads.get(0)
        self._core = self._core or ov.Core()
        if own and differences(own.settings, asked).keys() <= {"feed", "rate"}:
            workload, times = own.fed_differently(asked), {}
            self._emit({"event": "model", "model": encode(workload.info)})
        else:
            workload = Workload(self._core, asked, path, free_bytes, self._emit)
            times = {"read_ms": workload.read_ms, "compile_ms": workload.compile_ms}
        self._workloads[slot], self._timings[slot] = workload, Timing(workload, self._emit)
        return times

    def unload(self, slot: int) -> None:
        del self._workloads[slot], self._timings[slot]

    def first_inference(self, slot: int) -> float:
        return self._timings[slot].first_inference()

    def warm_up(self, slot: int) -> dict[str, Any]:
        return self._timings[slot].warm_up()

    def run(self, slot: int, seconds: float | None, iterations: int | None, rows: bool) -> None:
        self._timings[slot].run(seconds, iterations, rows)

    def slice(self, slot: int, least_s: float, rounds: int) -> dict[str, float]:
        return self._timings[slot].slice(least_s, rounds)

    def outputs(self, slot: int, frames: int) -> list[FrameOutputs]:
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
        vars(self).clear()
