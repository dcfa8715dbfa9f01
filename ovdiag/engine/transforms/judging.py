"""Runs the original and a changed model on the same frames, and compares what they answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.answers.matching import agreement
from ovdiag.engine.answers.reading import Reader, reader_for
from ovdiag.engine.inputs.metadata import Metadata
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.loops import now
from ovdiag.engine.model import read_model
from ovdiag.engine.outputs import digested
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.transforms.samples import frames_for
from ovdiag.engine.workload import Workload
from ovdiag.records.outputs import FrameOutputs, output_difference, same_shapes
from ovdiag.records.protocol import Contender, Data, Judge, Judgement
from ovdiag.records.thresholds import SAME_DIFFERENCE
from ovdiag.settings.pixels import Size

# The difference is the worst of these first frames. Agreement needs far more.
DIGESTED_FRAMES, _LEAST_FRAMES = 8, 60
# A slow model may take this many times its time to get that far.
_MOST_OVERRUN = 10


@dataclass
class Answers:
    """One model's answers by the frame's number, with digests of the first few."""

    reader: Reader | None = None
    by_frame: dict[int, Array] = field(default_factory=dict)
    digests: dict[int, FrameOutputs] = field(default_factory=dict)


class Answering:
    def __init__(self, core: Any, data: Data, contender: Contender, free_bytes: int) -> None:
        self._data, self._variant = data, contender.variant
        self._workload = Workload(
            core, contender.settings, contender.path, free_bytes, lambda _: None
        )
        own = data.info.picture
        self._size: Size = contender.variant.input_size or (own.size if own else ())

    def as_original(self, stated: Metadata, seconds: float, least_frames: int = 0) -> Answers:
        """Answers as many judging frames as fit in the time. The first shows the model's kind."""
        answers, begun, data = Answers(), now(), self._data
        for count, (number, outputs) in enumerate(self._outputs(data.judging, answers), 1):
            if count == 1 and data.can_judge:
                names = [" ".join(port.get_names()) for port in self._workload.compiled.outputs]
                answers.reader = reader_for(
                    outputs, names, self._size or None, self._workload.batch, stated
                )
            if answers.reader:
                answers.by_frame[number] = answers.reader.read(outputs, self._size)
            allowed_s = seconds if count >= _LEAST_FRAMES else _MOST_OVERRUN * seconds
            is_late = now() - begun > allowed_s and count >= least_frames
            if count >= DIGESTED_FRAMES and (is_late or not answers.reader):
                break
        return answers

    def add(self, answers: Answers, numbers: Sequence[int]) -> None:
        for number, outputs in self._outputs(numbers, answers):
            if answers.reader:
                answers.by_frame[number] = answers.reader.read(outputs, self._size)

    def _outputs(
        self, numbers: Sequence[int], answers: Answers
    ) -> Iterator[tuple[int, list[Array]]]:
        workload = self._workload
        request = workload.loop.requests[0]
        for number, frame in frames_for(self._data, numbers, workload.info, self._variant):
            if workload.loop.resets_state:
                request.reset_state()
            request.infer(frame)
            PROGRESS.add_call()
            arrays = [tensor.data for tensor in request.output_tensors]
            if number in self._data.judging[:DIGESTED_FRAMES]:
                answers.digests[number] = FrameOutputs(digested(workload, arrays), workload.batch)
            yield number, [as_numbers(tensor) for tensor in request.output_tensors]


def as_numbers(tensor: Any) -> Array:
    if tensor.element_type == ov.Type.bf16:
        return np.asarray(tensor.data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.asarray(tensor.data)


def metadata_of(core: Any, data: Data) -> Metadata:
    return Metadata(read_model(core, data.path, data.settings), Path(data.path))


class Judging:
    """It keeps the latest original's answers, since several changes are set against it."""

    def __init__(self, core: Any) -> None:
        self._core = core
        self._kept: tuple[Data, Contender, Answers] | None = None

    def judge(self, asked: Judge) -> Judgement:
        data = asked.data
        if not self._kept or self._kept[:2] != (data, asked.original):
            original = Answering(self._core, data, asked.original, asked.free_bytes)
            answers = original.as_original(
                metadata_of(self._core, data), asked.seconds, asked.least_frames
            )
            self._kept = (data, asked.original, answers)
            del original
        expected = self._kept[2]
        changed = Answering(self._core, data, asked.changed, asked.free_bytes)
        found = Answers(expected.reader)
        first = list(expected.digests)
        changed.add(found, first if asked.stops_when_same else list(expected.by_frame or first))
        difference = _difference(
            expected, found, may_change_shape=bool(asked.changed.variant.input_size)
        )
        is_same = difference is not None and difference <= SAME_DIFFERENCE
        if expected.reader is None or (asked.stops_when_same and is_same):
            return Judgement(difference)
        if rest := [number for number in expected.by_frame if number not in found.by_frame]:
            changed.add(found, rest)
        given = [found.by_frame[number] for number in expected.by_frame]
        counts = agreement(expected.reader, list(expected.by_frame.values()), given)
        return Judgement(difference, counts)


def _difference(expected: Answers, found: Answers, may_change_shape: bool) -> float | None:
    ours, theirs = (
        [each.digests[number] for number in expected.digests] for each in (expected, found)
    )
    if may_change_shape and not same_shapes(ours, theirs):
        return None
    return output_difference(ours, theirs)
