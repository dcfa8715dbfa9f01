"""Works on the tensors that the probe has recorded in a program."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.answers.matching import agreement
from ovdiag.engine.answers.reading import reader_for
from ovdiag.engine.digests import digest
from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs.metadata import Metadata
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.transforms.gathering import Seen
from ovdiag.engine.transforms.judging import DIGESTED_FRAMES, as_numbers
from ovdiag.errors import MeasureError
from ovdiag.records.agreement import Agreement
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.records.protocol import Judgement, JudgeRecorded, Prepared, PrepareRecorded
from ovdiag.records.recording import frames_in, tensor_name, tensors_in
from ovdiag.records.thresholds import SAME_DIFFERENCE, is_within_rounding
from ovdiag.settings.shapes import spell_shapes

_MOST_CHANNELS = 4
_EXACT = {"INFERENCE_PRECISION_HINT": "f32"}


def judge_recorded(core: Any, asked: JudgeRecorded) -> Judgement:
    inputs, original, changed = map(Path, (asked.inputs, asked.original, asked.changed))
    answered = [frame.name for frame in frames_in(changed) if (original / frame.name).exists()]
    frames = list(_distinct(inputs, answered, asked.known))
    first = frames[:DIGESTED_FRAMES]
    before, after = (
        [_digests(_load(side / name)) for name in first] for side in (original, changed)
    )
    difference = output_difference(before, after)
    if not frames:
        return Judgement()
    model = None
    # A model with operations of the program's own cannot be read here.
    with suppress(RuntimeError):
        model = core.read_model(asked.model) if asked.model else None
    stated = Metadata(model, Path(asked.model or ""))
    unseen = [name for name in answered if name not in asked.known]
    counts = _agreement(inputs, original, changed, unseen, set(frames), stated)
    has_no_miss = counts is None or (counts.same == counts.of and not counts.added)
    if has_no_miss and difference is not None and difference <= SAME_DIFFERENCE:
        return Judgement(difference)
    judged = Judgement(difference, counts)
    if model and not is_within_rounding(difference):
        with suppress(RuntimeError):
            request = core.compile_model(model, "CPU", _EXACT).create_infer_request()
            exact = [_digests(_infer(request, inputs / name)) for name in first]
            return replace(judged, reference_difference=output_difference(exact, after))
    return judged


def _load(frame: Path) -> list[Any]:
    PROGRESS.add_call()
    tensors = []
    for file in tensors_in(frame):
        element = getattr(ov.Type, {"char": "boolean"}.get(file.type, file.type))
        tensors.append(tensor := ov.Tensor(element, ov.Shape(list(file.shape))))
        tensor.data.reshape(-1)[:] = np.fromfile(file.path, tensor.data.dtype)
    return tensors


def _infer(request: Any, frame: Path) -> list[Any]:
    request.infer(_load(frame))
    return list(request.output_tensors)


def _digests(tensors: Sequence[Any]) -> FrameOutputs:
    return FrameOutputs(
        tuple(digest(each.data, each.element_type, str(n)) for n, each in enumerate(tensors))
    )


def _picture(arrays: Sequence[Array]) -> Array | None:
    """Returns the first input that looks like a batch of pictures, with its channels last."""
    for array in (each for each in arrays if each.ndim == 4 and each.size):
        if min(array.shape[1], array.shape[3]) <= _MOST_CHANNELS < array.shape[2]:
            return array if array.shape[3] <= _MOST_CHANNELS else array.transpose(0, 2, 3, 1)
    return None


def _distinct(inputs: Path, names: Sequence[str], known: Sequence[str]) -> Iterator[str]:
    seen = Seen()
    for name in (*known, *names):
        arrays = [as_numbers(tensor).copy() for tensor in _load(inputs / name)]
        picture = _picture(arrays)
        if picture is None:
            is_new = seen.is_new_data(arrays)
        else:
            is_new = seen.is_new(picture.astype(np.float32), is_from_0_to_255=False)
        if is_new and name not in known:
            yield name


def _agreement(
    inputs: Path,
    original: Path,
    changed: Path,
    frames: Sequence[str],
    distinct: set[str],
    stated: Metadata,
) -> Agreement | None:
    """Counts all the frames, and then only the distinct ones. The worse count is the answer.

    A long, still scene weighs much in the first, and a short one more in the second.
    """
    names = [line.strip() for line in (original / "names").read_text(errors="replace").split("\n")]
    reader, expected, found = None, [], []
    for name in frames:
        arrays, before, after = (
            [as_numbers(tensor).copy() for tensor in _load(folder / name)]
            for folder in (inputs, original, changed)
        )
        picture = _picture(arrays)
        size = () if picture is None else (picture.shape[2], picture.shape[1])
        batch = 1 if picture is None else len(picture)
        reader = reader or reader_for(before, names, size or None, batch, stated)
        if reader is None or [each.ndim for each in before] != [each.ndim for each in after]:
            return None
        expected.append(replace(reader, batch=batch).read(before, size))
        found.append(replace(reader, batch=batch).read(after, size))
    if reader is None:
        return None
    places = [place for place, name in enumerate(frames) if name in distinct]
    once = agreement(reader, [expected[i] for i in places], [found[i] for i in places])
    # Near copies prove no more than one of them does.
    whole = replace(agreement(reader, expected, found), telling_frames=once.telling_frames)
    return min(whole, once, key=lambda each: (not each.falls_short, each.share or 0))


def prepare_recorded(core: Any, asked: PrepareRecorded) -> Prepared:
    with failing_as("What the program does to its model cannot be repeated"):
        compiled, original = core.read_model(asked.compiled), core.read_model(asked.original)
        ends = [_end_of_steps(compiled, port) for port in original.inputs]
        steps = ov.Model([ov.op.Result(end) for end in ends], compiled.get_parameters())
        request = core.compile_model(steps, "CPU", _EXACT).create_infer_request()
        written_bytes = 0
        for frame in frames_in(Path(asked.inputs)):
            (folder := Path(asked.folder, frame.name)).mkdir()
            for index, tensor in enumerate(_infer(request, frame)):
                kind, shape = tensor.element_type.get_type_name(), tuple(tensor.shape)
                tensor.data.tofile(folder / tensor_name(index, kind, shape))
                written_bytes += tensor.byte_size
            if written_bytes > asked.most_bytes:
                break
    reshaped = {
        port.get_any_name(): [[str(size) for size in end.get_partial_shape()]]
        for port, end in zip(original.inputs, ends, strict=True)
        if not port.get_partial_shape().relaxes(end.get_partial_shape())
    }
    names = tuple(port.get_any_name() for port in original.inputs)
    return Prepared(names, spell_shapes(reshaped) or None)


def _end_of_steps(compiled: Any, port: Any) -> Any:
    """Returns the value in the compiled model that stands where the file's input stood."""

    def names_of(node: Any) -> set[str]:
        return {node.get_friendly_name(), *(n for each in node.outputs() for n in each.get_names())}

    for target in port.get_target_inputs():
        reader = target.get_node()
        for node in compiled.get_ordered_ops():
            if node.get_type_name() == reader.get_type_name() and names_of(node) & names_of(reader):
                return node.input_value(target.get_index())
    raise MeasureError("The program changes its model too much for another file to take its place.")
