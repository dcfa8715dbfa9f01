"""Deciding what each input is fed: what the user gave, and guesses for the rest."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import openvino as ov

from ovdiag.engine.inputs import files as input_files
from ovdiag.engine.inputs.guess_shapes import Shape, guess_shapes, is_beam_index
from ovdiag.engine.inputs.guess_values import guess_values
from ovdiag.engine.inputs.onnx_dimensions import dimension_names
from ovdiag.errors import BadInputError
from ovdiag.records.run import ModelInfo, ModelInput
from ovdiag.settings import Settings, without_pixels
from ovdiag.settings.inputs import LENGTH_OF, RANDOM, is_rule, split_entry
from ovdiag.settings.pixels import Pixels, pixels_in_use
from ovdiag.settings.shapes import EVERY_INPUT, parse_shapes

T = TypeVar("T")
_MOST_CHANNELS = 4


def by_port(model: Any, by_name: dict[str, T]) -> dict[int, T]:
    found = {}
    for name, value in sorted(by_name.items(), key=lambda item: item[0] != EVERY_INPUT):
        ports = [
            index
            for index, port in enumerate(model.inputs)
            if name == EVERY_INPUT or name in port.get_names()
        ]
        if not ports:
            raise BadInputError(
                f"The model has no input '{name}'. Its inputs are: {_names(model)}."
            )
        found.update(dict.fromkeys(ports, value))
    return found


def shapes_by_port(model: Any, text: str) -> dict[int, list[tuple[str, ...]]]:
    shapes = parse_shapes(text)
    ranks = {str(port.get_partial_shape().rank) for port in model.inputs}
    if EVERY_INPUT in shapes and len(ranks - {"?"}) > 1:
        raise BadInputError(
            f"The shape {text} is ambiguous: the inputs differ in rank, so write name[…] for each. "
            f"Its inputs are: {_names(model)}."
        )
    return by_port(model, shapes)


def batch_axis(port: Any, assume: bool = False) -> int | None:
    """Without a layout, three dimensions may be CHW: that is a batch only if `assume`d."""
    rank = port.get_partial_shape().rank
    if rank.is_dynamic:
        return None
    if is_beam_index(port):
        return 0
    layout = port.get_node().get_layout()
    if not layout.empty:
        return int(layout.get_index_by_name("N")) if layout.has_name("N") else None
    return 0 if rank.get_length() >= 2 and (assume or rank.get_length() != 3) else None


def plan_inputs(
    model: Any, path: str, settings: Settings, size: tuple[int, int] | None
) -> tuple[ModelInput, ...]:
    """`size` is the height and the width that the model states for its picture."""
    values = _given_values(model, settings.inputs)
    given = _shapes_in_files(model, values) | _given_shapes(model, settings.data_shape)
    firsts = {index: shapes[0] for index, shapes in given.items()}
    firsts |= guess_shapes(model, firsts, dimension_names(Path(path)), size)
    shapes = [firsts[index] for index in range(len(model.inputs))]
    planned = []
    for index, port in enumerate(model.inputs):
        dynamic = port.get_partial_shape().is_dynamic
        fed = values.get(index) or guess_values(model, index, shapes)
        layout = _layout(port, shapes[index])
        sizes = dict(zip(layout or "", shapes[index], strict=False))
        is_stated = size == (sizes.get("H"), sizes.get("W"))
        planned.append(
            ModelInput(
                name=port.get_any_name(),
                type=port.get_element_type().get_type_name(),
                shape=str(port.get_partial_shape()),
                data_shapes=tuple(given.get(index, [shapes[index]])),
                dynamic=dynamic,
                guessed=dynamic and index not in given and not is_stated,
                layout=layout,
                values=fed,
                values_guessed=index not in values and fed != RANDOM,
            )
        )
    return tuple(planned)


def plan_pixels(info: ModelInfo, settings: Settings, stated: Pixels) -> ModelInfo:
    """Returns the model's facts with how pictures are prepared for it."""
    port = info.picture
    if port is None:
        if without_pixels(settings) != settings:
            raise BadInputError(
                "Pixels, mean, scale and RGB apply to a picture. This model has no such input."
            )
        return info
    is_whole_number = port.type[0] in "ui"
    if (is_whole_number and stated.is_scaled) or _channels(stated) > port.sizes["C"]:
        # The metadata is of the model before its input was changed.
        stated = Pixels(resize=stated.resize, pad_value=stated.pad_value)
    pixels = pixels_in_use(settings, stated)
    if is_whole_number and pixels.is_scaled:
        raise BadInputError(
            f"The model's picture is {port.type}, so its pixels cannot be scaled first."
        )
    if port.sizes["C"] == 1:
        if _channels(pixels) > 1 or settings.rgb:
            raise BadInputError(
                "The model's picture has one channel. Give one mean and one scale, and no RGB."
            )
        pixels, stated = (replace(each, is_rgb=False) for each in (pixels, stated))
    return replace(info, pixels=pixels, stated_pixels=stated)


def _channels(pixels: Pixels) -> int:
    return max(len(pixels.mean), len(pixels.scale))


def _names(model: Any) -> str:
    return ", ".join(port.get_any_name() for port in model.inputs)


def _given_values(model: Any, entries: tuple[str, ...]) -> dict[int, str]:
    pairs = [split_entry(entry) for entry in entries]
    values = by_port(model, {name: text for name, text in pairs if name or is_rule(text)})
    unnamed = [text for name, text in pairs if not name and not is_rule(text)]
    rest = [index for index in range(len(model.inputs)) if index not in values]
    keys = input_files.names_in(unnamed[0]) if len(unnamed) == 1 else []
    keyed = [index for index in rest if model.inputs[index].get_any_name() in keys]
    if keyed or (keys and len(keys) == len(rest)):
        values |= dict.fromkeys(keyed or rest, unnamed[0])
    elif unnamed and (len(unnamed) != len(rest) or len(keys) > 1):
        raise BadInputError(
            "It is ambiguous which input gets which data. Write name=file for each, or one file "
            f"for each in order. Its inputs are: {_names(model)}."
        )
    else:
        values |= dict(zip(rest, unnamed, strict=False))
    for text in values.values():
        if text.startswith(LENGTH_OF):
            by_port(model, {text.removeprefix(LENGTH_OF): None})
    return values


def _shapes_in_files(model: Any, values: dict[int, str]) -> dict[int, list[Shape]]:
    found = {}
    for index, text in values.items():
        port = model.inputs[index]
        shape = (
            None if is_rule(text) else input_files.stored_shape(text, port.get_any_name(), index)
        )
        # An array may have been saved without its batch.
        for candidate in () if shape is None else (shape, (1, *shape), (1, *shape[1:])):
            if _takes(port, candidate):
                found[index] = [candidate]
                break
    return found


def _given_shapes(model: Any, text: str | None) -> dict[int, list[Shape]]:
    found = {}
    for index, spelled in shapes_by_port(model, text).items() if text else ():
        port, found[index] = model.inputs[index], [tuple(map(int, shape)) for shape in spelled]
        for shape in found[index]:
            if not _takes(port, shape):
                raise BadInputError(
                    f"Data of shape {list(shape)} does not fit the input '{port.get_any_name()}', "
                    f"which is {port.get_partial_shape()}. Set the shape to change the model."
                )
    return found


def _takes(port: Any, shape: Shape) -> bool:
    return bool(port.get_partial_shape().compatible(ov.PartialShape(list(shape))))


def _layout(port: Any, shape: Shape) -> str | None:
    layout = port.get_node().get_layout()
    if not layout.empty:
        return str(layout).strip("[]").replace(",", "")
    if len(shape) not in (3, 4) or min(shape[-3], shape[-1]) > _MOST_CHANNELS:
        return None
    last = shape[-1] <= _MOST_CHANNELS < shape[-3] and shape[-2] > _MOST_CHANNELS
    first = shape[-3] <= _MOST_CHANNELS and min(shape[-2:]) > _MOST_CHANNELS and len(shape) == 4
    return ("NHWC" if last else "NCHW")[-len(shape) :] if last or first else None
