"""A small ring of distinct input frames, made before any timing."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine.inputs.files import read_frame
from ovdiag.engine.inputs.pictures import Array, to_values
from ovdiag.errors import BadInputError
from ovdiag.records.run import ModelInfo, ModelInput
from ovdiag.settings.inputs import LENGTH_OF, ONES, RANDOM, RANGE, ZEROS, is_rule
from ovdiag.settings.pixels import Pixels

# One array for each of the model's inputs.
Frame = list[NDArray[Any]]

MOST_FRAMES = 8
# The ring counts towards RSS, so it stays small. Two frames are kept whatever their size.
_RING_BYTES = 64 * 2**20


def frame_bytes(info: ModelInfo) -> int:
    return sum(
        max(map(math.prod, port.data_shapes)) * _element_type(port.name, port.type).size
        for port in info.inputs
    )


def ring_length(info: ModelInfo, most: int = MOST_FRAMES) -> int:
    fitting = max(2, min(most, _RING_BYTES // max(1, frame_bytes(info))))
    cycle = shape_cycle(info)
    return max(cycle, fitting // cycle * cycle)


def shape_cycle(info: ModelInfo) -> int:
    """After how many frames the shapes repeat."""
    return math.lcm(*(len(port.data_shapes) for port in info.inputs))


def make_ring(
    info: ModelInfo, most: int = MOST_FRAMES, pictures: Sequence[Array] = ()
) -> list[Frame]:
    """Makes the frames that a loop feeds in turn, with the user's `pictures` if there are any.

    They are seeded, so every engine sees the same data, whatever its model or batch.
    """
    return [
        make_frame(info, frame, pictures[frame % len(pictures)] if len(pictures) else None)
        for frame in range(ring_length(info, most))
    ]


def make_frame(info: ModelInfo, frame: int, picture: Array | None = None) -> Frame:
    """A `picture` takes the place of the picture input's own data."""
    return [
        _array(info, index, frame, picture if port is info.picture else None)
        for index, port in enumerate(info.inputs)
    ]


def with_usual_range(info: ModelInfo) -> ModelInfo:
    """For outputs that are only compared: unknown pixels go from 0 to 1, as random inputs do.

    Pixels up to 255 could overflow f16 in a model that expects less, and look like a fault.
    """
    if info.pixels.is_known or not info.picture or "f" not in info.picture.type:
        return info
    return replace(info, pixels=replace(info.pixels, scale=(255.0,)))


def _element_type(name: str, type_name: str) -> Any:
    element = getattr(ov.Type, {"char": "boolean"}.get(type_name, type_name), None)
    if element is None or type_name in ("string", "dynamic") or element.bitwidth < 8:
        raise BadInputError(
            f"The input '{name}' has the type {type_name}, which ovdiag cannot fill."
        )
    return element


def _shape(port: ModelInput, frame: int) -> tuple[int, ...]:
    return port.data_shapes[frame % len(port.data_shapes)]


def _array(info: ModelInfo, index: int, frame: int, picture: Array | None) -> NDArray[Any]:
    port = info.inputs[index]
    shape, element = _shape(port, frame), _element_type(port.name, port.type)
    dtype = np.dtype(np.float32 if element == ov.Type.bf16 else element.to_dtype())
    if picture is not None:
        array = to_values(picture, port.layout or "", shape, dtype, info.pixels)
    elif not is_rule(port.values):
        pixels = info.pixels if port is info.picture else Pixels()
        array = read_frame(port, index, frame, shape, dtype, pixels)
    elif port.values.startswith(LENGTH_OF):
        other = next(p for p in info.inputs if p.name == port.values.removeprefix(LENGTH_OF))
        array = np.full(shape, _length(other, frame), dtype)
    else:
        # By name among inputs of its kind, since a converter may list them in another order.
        alike = sorted(other.name for other in info.inputs if _kind(other) == _kind(port))
        place = alike.index(port.name)
        # The batch is drawn first, so that its first frame is the same at every batch size.
        axis = max(0, (port.layout or "").partition(".")[0].find("N", 0, len(shape)))
        drawn = (*shape[axis : axis + 1], *shape[:axis], *shape[axis + 1 :])
        array = _by_rule(port.values, np.random.default_rng([frame, place]), drawn, dtype)
        array = np.moveaxis(array, 0, axis) if axis else array
    if element == ov.Type.bf16:
        # numpy has no bf16; OpenVINO shows its bits as float16.
        return np.asarray(array.view(np.uint32) >> 16, np.uint16).view(np.float16)
    return np.require(array, dtype, ["C", "W", "E"])


def _kind(port: ModelInput) -> tuple[str, int, str]:
    return port.type, len(port.data_shapes[0]), port.values


def _length(port: ModelInput, frame: int) -> int:
    """Of its free dimensions if it has any, else of all but the batch, the longest."""
    shape, words = _shape(port, frame), port.shape.strip("[]").split(",")
    free = [size for size, word in zip(shape, words, strict=False) if not word.isdigit()]
    return max(free) if max(free, default=1) > 1 else (shape[1:] or shape or (1,))[0]


def _by_rule(
    rule: str, random: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> NDArray[Any]:
    ends = RANGE.fullmatch(rule)
    if rule != RANDOM and not ends:
        return np.full(shape, float({ZEROS: "0", ONES: "1"}.get(rule, rule))).astype(dtype)
    usual = (0.0, 255.0 if dtype.itemsize == 1 and dtype.kind != "b" else 1.0)
    low, high = sorted(map(float, ends.groups())) if ends else usual
    if dtype.kind != "f":
        narrow = np.uint8 if low >= 0 and high < 256 else np.int64
        return np.asarray(random.integers(int(low), int(high), shape, narrow, True)).astype(dtype)
    values = np.asarray(random.random(shape, np.float32))
    return np.asarray(values * (high - low) + low if ends else values, dtype)
