"""Carries out the commands that make and judge variants of a model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ovdiag.engine.extensions import new_core
from ovdiag.engine.failures import failing_as
from ovdiag.engine.outputs import digested
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.transforms.int8 import quantize
from ovdiag.engine.transforms.samples import Samples
from ovdiag.engine.transforms.variants import write_variant
from ovdiag.engine.video import clips
from ovdiag.engine.workload import Workload
from ovdiag.records import protocol
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.protocol import Command, Data, OnEvent

COMMANDS = (
    protocol.CountFrames, protocol.Quantize, protocol.WriteVariant, protocol.InferJudgingFrames,
    protocol.ShrinkVideo,
)  # fmt: skip


class Transforms:
    def __init__(self, emit: OnEvent) -> None:
        self._emit = emit
        self._core: Any = None
        self._kept: Samples | None = None

    def execute(self, command: Command[Any]) -> Any:
        if self._core is None and (given := getattr(command, "data", None)):
            self._core = new_core(given.settings)
        match command:
            case protocol.CountFrames(data):
                return self._samples(data).counts
            case protocol.Quantize(data, path):
                return quantize(self._core, self._samples(data), path, self._emit)
            case protocol.WriteVariant():
                return write_variant(self._core, command)
            case protocol.InferJudgingFrames():
                return list(self._outputs(command))
            case protocol.ShrinkVideo(source, size, path):
                with failing_as("A smaller copy of the video cannot be made"):
                    return clips.shrink(source, size, Path(path))
        raise TypeError(f"{command} changes no model")

    def _samples(self, data: Data) -> Samples:
        if self._kept is None or self._kept.data != data:
            self._kept = Samples(self._core, data)
        return self._kept

    def _outputs(self, asked: protocol.InferJudgingFrames) -> Iterator[FrameOutputs]:
        samples = self._samples(asked.data)
        workload = Workload(
            self._core, asked.settings, asked.path, asked.free_bytes, lambda _: None
        )
        request = workload.loop.requests[0]
        for sample in samples.judging:
            if workload.loop.resets_state:
                request.reset_state()
            request.infer(samples.feed(sample, asked.variant))
            PROGRESS.add_call()
            yield FrameOutputs(
                digested(workload, [t.data for t in request.output_tensors]), workload.batch
            )
