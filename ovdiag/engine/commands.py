"""Everything that an engine can be asked to do."""

from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine import builtin_models
from ovdiag.engine.devices import list_devices
from ovdiag.engine.failures import failing_as
from ovdiag.engine.model import describe, read_model
from ovdiag.engine.outputs import capture_outputs
from ovdiag.engine.timing import Timing
from ovdiag.engine.workload import Emit, Workload
from ovdiag.records.codec import decode
from ovdiag.records.machine import Machine
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.run import ModelInfo
from ovdiag.records.settings import Settings


class Commands:
    """Arguments are JSON values. After any error the engine is spent: its model may be damaged."""

    _workload: Workload
    _timing: Timing

    def __init__(self, emit: Emit) -> None:
        self._emit = emit

    def execute(self, name: str, arguments: dict[str, Any]) -> Any:
        with failing_as("Inference failed" if hasattr(self, "_timing") else "OpenVINO failed"):
            return getattr(self, name)(**arguments)

    def devices(self, cpu_only: bool) -> Machine:
        return list_devices(cpu_only)

    def write_builtin(self, model: str, path: str) -> None:
        with failing_as(f"The built-in model cannot be written to {Path(path).parent}"):
            builtin_models.write(model, Path(path))

    def inspect(self, settings: dict[str, Any], path: str) -> ModelInfo:
        asked = decode(Settings, settings)
        return describe(read_model(ov.Core(), path, asked), asked)

    def load(self, settings: dict[str, Any], path: str, free_bytes: int) -> dict[str, float]:
        self._workload = Workload(decode(Settings, settings), path, free_bytes, self._emit)
        self._timing = Timing(self._workload, self._emit)
        return {"read_ms": self._workload.read_ms, "compile_ms": self._workload.compile_ms}

    def warm_up(self) -> dict[str, Any]:
        return self._timing.warm_up()

    def run(self, seconds: float | None, iterations: int | None, rows: bool) -> None:
        self._timing.run(seconds, iterations, rows)

    def outputs(self, frames: int) -> list[FrameOutputs]:
        return capture_outputs(self._workload, frames)

    def close(self) -> None:
        """Free the model now: in the window's process, nothing else would."""
        vars(self).clear()
