"""Just enough protobuf to look into an ONNX file, since the engine may not depend on onnx.

Weights are stepped over, not read. A damaged message raises ValueError or IndexError.
"""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Span = tuple[int, int]
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def fields(data: mmap.mmap, message: Span) -> Iterator[tuple[int, Span]]:
    """The number and the place of each field that holds text, bytes or a message."""
    at, end = message
    while at < end:
        key, at = _varint(data, at)
        number, kind = key >> 3, key & 7
        if not number or kind not in (_VARINT, _SIZED, *_FIXED_BYTES):
            raise ValueError("not a field")
        if kind in _FIXED_BYTES:
            at += _FIXED_BYTES[kind]
            continue
        value, at = _varint(data, at)
        if kind == _SIZED:
            yield number, (at, at + value)
            at += value


def descend(data: mmap.mmap, message: Span, field: int, *further: int) -> Iterator[Span]:
    for number, span in fields(data, message):
        if number == field:
            yield from descend(data, span, *further) if further else [span]


def text(data: mmap.mmap, message: Span, field: int) -> str:
    return "".join(data[a:b].decode(errors="replace") for a, b in descend(data, message, field))


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 127) << shift
        at += 1
        if data[at - 1] < 128:
            return value, at
    raise ValueError("not a varint")
