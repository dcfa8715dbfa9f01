"""Which shapes to feed, and which axis counts frames."""

from typing import Any

import openvino as ov

from ovdiag.records.errors import BadInputError
from ovdiag.records.shapes import EVERY_INPUT, Shape, parse_shapes

# Guesses for free dimensions. Both are multiples of 32, which strided networks need.
_IMAGE_SIDE = 224
_SEQUENCE_LENGTH = 128


def shapes_by_port(model: Any, text: str) -> dict[int, list[Shape]]:
    by_port = {}
    for name, shapes in parse_shapes(text).items():
        ports = [
            index
            for index, port in enumerate(model.inputs)
            if name == EVERY_INPUT or name in port.get_names()
        ]
        if not ports:
            known = ", ".join(port.get_any_name() for port in model.inputs)
            raise BadInputError(f"The model has no input '{name}'. Its inputs are: {known}.")
        by_port.update(dict.fromkeys(ports, shapes))
    return by_port


def data_shapes(model: Any, text: str | None) -> list[list[tuple[int, ...]]]:
    """For each input, the shapes that are fed in turn."""
    given = shapes_by_port(model, text) if text else {}
    fed = []
    for index, port in enumerate(model.inputs):
        shapes = [tuple(map(int, shape)) for shape in given.get(index, ())] or [_guess(port)]
        for shape in shapes:
            if not port.get_partial_shape().compatible(ov.PartialShape(list(shape))):
                raise BadInputError(
                    f"Data of shape {list(shape)} does not fit the input '{port.get_any_name()}', "
                    f"which is {port.get_partial_shape()}. Set the shape to change the model."
                )
        fed.append(shapes)
    return fed


def batch_axis(port: Any, assume: bool = False) -> int | None:
    """Without a layout, three dimensions may be CHW: that is a batch only if `assume`d."""
    rank = port.get_partial_shape().rank
    if rank.is_dynamic:
        return None
    layout = port.get_node().get_layout()
    if not layout.empty:
        return int(layout.get_index_by_name("N")) if layout.has_name("N") else None
    return 0 if rank.get_length() >= 2 and (assume or rank.get_length() != 3) else None


def _guess(port: Any) -> tuple[int, ...]:
    shape = port.get_partial_shape()
    if shape.rank.is_dynamic:
        raise BadInputError(
            f"The input '{port.get_any_name()}' does not say how many dimensions it has. "
            "Set its shape, for example 1x3x224x224."
        )
    if len(shape) == 4:
        channels_last = shape[3].is_static and shape[3].get_length() <= 4
        side = _IMAGE_SIDE
        typical = [1, side, side, 3] if channels_last else [1, 3, side, side]
    else:
        typical = [1] + [_SEQUENCE_LENGTH] * len(shape)
    return tuple(_clamp(size, dimension) for size, dimension in zip(typical, shape, strict=False))


def _clamp(size: int, dimension: Any) -> int:
    lowest, highest = dimension.get_min_length(), dimension.get_max_length()
    return int(max(lowest, size if highest < 0 else min(size, highest)))
