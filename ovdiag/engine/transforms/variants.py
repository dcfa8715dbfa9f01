"""Writes a model with another input: fixed in size, smaller, or taking pixels as they come."""

from typing import Any

import openvino as ov

from ovdiag.engine.failures import failing_as
from ovdiag.engine.model import read_model
from ovdiag.errors import BadInputError
from ovdiag.records.optimization import Pixels, Variant
from ovdiag.records.protocol import WriteVariant
from ovdiag.records.run import ModelInput
from ovdiag.settings.shapes import spell_shapes


def write_variant(core: Any, asked: WriteVariant) -> str | None:
    data, variant, picture = asked.data, asked.variant, asked.data.info.picture
    if variant.is_int8:
        model = core.read_model(asked.int8_path)
    else:
        model = read_model(core, data.path, data.settings)
    fed = {port.name: _fed_shapes(port, port is picture, variant) for port in data.info.inputs}
    # Frames of a video all have one size, and are timed with the model fixed at it.
    is_picture_fixed = variant.input_size or variant.video_size
    fixed = {
        index: ov.PartialShape(list(fed[port.name][0]))
        for index, port in enumerate(data.info.inputs)
        if (variant.is_static and port.dynamic) or (port is picture and is_picture_fixed)
    }
    if fixed:
        with failing_as("The model cannot take this input size", BadInputError):
            model.reshape(fixed)
    if variant.takes_u8 and picture:
        with failing_as("OpenVINO cannot prepare this model's input", BadInputError):
            model = _taking_u8(
                model, data.info.inputs.index(picture), picture, variant, data.pixels
            )
        order = [(picture.layout or "").index(axis) for axis in "NHWC"]
        fed[picture.name] = [tuple(shape[i] for i in order) for shape in fed[picture.name]]
    save(model, asked.path)
    ports = zip(fed.items(), model.inputs, strict=True)
    return spell_shapes(dict(item for item, p in ports if p.get_partial_shape().is_dynamic)) or None


def save(model: Any, path: str) -> None:
    with failing_as("The changed model cannot be written"):
        # Compressing the weights would be one more change, and one that was not measured.
        ov.save_model(model, path, compress_to_fp16=False)


def _fed_shapes(port: ModelInput, is_picture: bool, variant: Variant) -> list[tuple[int, ...]]:
    if is_picture and variant.input_size:
        return [tuple((port.sizes | dict(zip("WH", variant.input_size, strict=True))).values())]
    return list(port.data_shapes)


def _taking_u8(model: Any, index: int, port: ModelInput, variant: Variant, pixels: Pixels) -> Any:
    shape = model.inputs[index].get_partial_shape()
    if shape[(port.layout or "").index("C")].is_dynamic:
        shape[(port.layout or "").index("C")] = port.sizes["C"]
        model.reshape({index: shape})
    steps = ov.preprocess.PrePostProcessor(model)
    given = steps.input(index)
    given.model().set_layout(ov.Layout(port.layout))
    given.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    if variant.video_size:
        given.tensor().set_spatial_static_shape(*variant.video_size[::-1])
        given.preprocess().resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR)
    given.preprocess().convert_element_type(model.inputs[index].get_element_type())
    if pixels.is_rgb:
        given.preprocess().reverse_channels()
    if pixels.mean:
        given.preprocess().mean(_by_channel(pixels.mean, port))
    if pixels.scale:
        given.preprocess().scale(_by_channel(pixels.scale, port))
    return steps.build()


def _by_channel(values: tuple[float, ...], port: ModelInput) -> list[float]:
    return list(values) * (port.sizes["C"] // len(values))
