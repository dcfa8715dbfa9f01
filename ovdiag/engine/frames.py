"""A small ring of distinct input frames, made before any timing."""

import math
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.records.errors import BadInputError
from ovdiag.records.run import ModelInfo

# One array for each of the model's inputs.
Frame = list[NDArray[Any]]

_MOST_FRAMES = 8
# The ring counts towards RSS, so it stays small. Two frames are kept whatever their size.
_RING_BYTES = 64 * 2**20


def frame_bytes(info: ModelInfo) -> int:
    return sum(
        max(map(math.prod, port.data_shapes)) * _element_type(port.name, port.type).size
        for port in info.inputs
    )


def ring_length(info: ModelInfo) -> int:
    fitting = max(2, min(_MOST_FRAMES, _RING_BYTES // max(1, frame_bytes(info))))
    cycle = shape_cycle(info)
    return max(cycle, fitting // cycle * cycle)


def shape_cycle(info: ModelInfo) -> int:
    """After how many frames the shapes repeat."""
    return math.lcm(*(len(port.data_shapes) for port in info.inputs))


def make_ring(info: ModelInfo) -> list[Frame]:
    """Seeded by frame and input, so every engine sees the same data, whatever its batch."""
    return [
        [
            _values(
                np.random.default_rng([frame, index]),
                port.data_shapes[frame % len(port.data_shapes)],
                _element_type(port.name, port.type),
            )
            for index, port in enumerate(info.inputs)
        ]
        for frame in range(ring_length(info))
    ]


def _element_type(name: str, type_name: str) -> Any:
    element = getattr(ov.Type, {"char": "boolean"}.get(type_name, type_name), None)
    if element is None or type_name in ("string", "dynamic") or element.bitwidth < 8:
        raise BadInputError(f"The input '{name}' has the type {type_name}, which cannot be fed.")
    return element


def _values(random: np.random.Generator, shape: tuple[int, ...], element: Any) -> NDArray[Any]:
    dtype: np.dtype[Any] = element.to_dtype()
    if element == ov.Type.bf16:
        # numpy has no bf16; OpenVINO shows its bits as float16.
        bits = random.random(shape, np.float32).view(np.uint32) >> 16
        return np.asarray(bits, np.uint16).view(dtype)
    if element.is_real():
        return np.asarray(random.random(shape, np.float32), dtype)
    if element in (ov.Type.u8, ov.Type.i8):
        return np.asarray(random.integers(0, 256, shape, np.uint8)).view(dtype)
    # Wider integers are ids, masks or lengths, and 1 is valid as any of them.
    return np.ones(shape, dtype)
