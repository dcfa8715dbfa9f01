"""The names of an ONNX model's input dimensions, which OpenVINO drops.

The engine may not depend on the onnx package, and this needs only six field numbers.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path

_GRAPH, _INPUT, _NAME, _DIMENSION_NAME = 7, 11, 1, 2
# ValueInfo.type, tensor_type, shape, dim.
_TO_DIMENSIONS = (2, 1, 2, 1)
_FIXED_BYTES = {1: 8, 5: 4}
Span = tuple[int, int]


def dimension_names(path: Path) -> dict[str, list[str]]:
    """By input; a dimension without a name has an empty one."""
    if path.suffix.lower() != ".onnx":
        return {}
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return {
                _text(data, port, _NAME): [
                    _text(data, dimension, _DIMENSION_NAME)
                    for dimension in _descend(data, port, *_TO_DIMENSIONS)
                ]
                for port in _descend(data, (0, len(data)), _GRAPH, _INPUT)
            }
    except (OSError, ValueError, IndexError):
        return {}


def _text(data: mmap.mmap, message: Span, field: int) -> str:
    return "".join(data[a:b].decode(errors="replace") for a, b in _descend(data, message, field))


def _descend(data: mmap.mmap, message: Span, field: int, *further: int) -> Iterator[Span]:
    at, end = message
    while at < end:
        key, at = _varint(data, at)
        if key & 7 in _FIXED_BYTES:
            at += _FIXED_BYTES[key & 7]
            continue
        value, at = _varint(data, at)
        if key & 7 == 2:
            if key >> 3 == field:
                span = (at, at + value)
                yield from _descend(data, span, *further) if further else [span]
            at += value


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 127) << shift
        at += 1
        if data[at - 1] < 128:
            return value, at
    raise ValueError("not a varint")
