"""Carries out the commands that make and judge variants of a model."""

from pathlib import Path
from typing import Any

from ovdiag.engine.extensions import new_core
from ovdiag.engine.failures import failing_as
from ovdiag.engine.transforms.gathering import gather
from ovdiag.engine.transforms.int8 import quantize
from ovdiag.engine.transforms.judging import Judging
from ovdiag.engine.transforms.preview import preview
from ovdiag.engine.transforms.recorded import judge_recorded, prepare_recorded
from ovdiag.engine.transforms.variants import write_variant
from ovdiag.engine.transforms.weights import compress
from ovdiag.engine.video import clips
from ovdiag.records import protocol
from ovdiag.records.protocol import Command, OnEvent
from ovdiag.settings import Settings

COMMANDS = (
    protocol.GatherFrames, protocol.Quantize, protocol.WriteVariant, protocol.Judge,
    protocol.PreviewAnswers, protocol.ShrinkVideo, protocol.JudgeRecorded,
    protocol.PrepareRecorded, protocol.CompressWeights,
)  # fmt: skip


class Transforms:
    def __init__(self, emit: OnEvent) -> None:
        self._emit = emit
        self._judging: Judging | None = None

    def execute(self, command: Command[Any]) -> Any:
        match command:
            case protocol.GatherFrames(settings):
                return gather(new_core(settings), command)
            case protocol.Quantize(data):
                return quantize(new_core(data.settings), command, self._emit)
            case protocol.CompressWeights(settings):
                return compress(new_core(settings), command)
            case protocol.WriteVariant(data):
                return write_variant(new_core(data.settings), command)
            case protocol.Judge(data):
                self._judging = self._judging or Judging(new_core(data.settings))
                return self._judging.judge(command)
            case protocol.JudgeRecorded():
                with failing_as("The recorded answers cannot be compared"):
                    return judge_recorded(new_core(Settings()), command)
            case protocol.PrepareRecorded():
                return prepare_recorded(new_core(Settings()), command)
            case protocol.PreviewAnswers(data):
                return preview(new_core(data.settings), command)
            case protocol.ShrinkVideo(source, size, path):
                with failing_as("A smaller copy of the video cannot be made"):
                    return clips.shrink(source, size, Path(path))
        raise TypeError(f"{command} changes no model")
