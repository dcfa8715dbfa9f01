"""Writes a model with another input: fixed in size, smaller, or taking pixels as they come."""

import shutil
from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs.metadata import restate_pixels
from ovdiag.engine.model import read_model
from ovdiag.engine.video.steps import add_resizing, add_scaling
from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.optimization import Variant, pixels_left
from ovdiag.records.protocol import WriteVariant
from ovdiag.records.run import ModelInput
from ovdiag.settings.pixels import Pixels
from ovdiag.settings.shapes import spell_shapes

_GRAPH_BYTES = 2**20


def write_variant(core: Any, asked: WriteVariant) -> str | None:
    data, variant, picture = asked.data, asked.variant, asked.data.info.picture
    if variant.int8_path:
        model = core.read_model(variant.int8_path)
    else:
        model = read_model(core, data.path, data.settings)
    fed = {port.name: _fed_shapes(port, port is picture, variant) for port in data.info.inputs}
    is_picture_fixed = variant.input_size or variant.whole_frame_size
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
                model, data.info.inputs.index(picture), picture, variant, data.info.pixels
            )
        order = [(picture.layout or "").index(axis) for axis in "NHWC"]
        fed[picture.name] = [tuple(shape[i] for i in order) for shape in fed[picture.name]]
    left = pixels_left(data.info.pixels, variant)
    restate_pixels(model, left, variant.takes_u8, bool(variant.whole_frame_size))
    save(model, asked.path)
    ports = zip(fed.items(), model.inputs, strict=True)
    return spell_shapes(dict(item for item, p in ports if p.get_partial_shape().is_dynamic)) or None


def save(model: Any, path: str) -> None:
    with failing_as("The changed model cannot be written"):
        try:
            # Compressing the weights would be one more change, and one that was not measured.
            ov.save_model(model, path, compress_to_fp16=False)
        except RuntimeError:
            # OpenVINO's own message names only its stream.
            _refuse_if_no_room(model, Path(path).parent)
            raise


def _refuse_if_no_room(model: Any, folder: Path) -> None:
    constants = (node for node in model.get_ops() if node.get_type_name() == "Constant")
    needed, free = sum(node.get_byte_size() for node in constants), shutil.disk_usage(folder).free
    if free < needed + _GRAPH_BYTES:
        raise MeasureError(
            f"The changed model cannot be written: the disk is full. "
            f"It needs {needed / 2**20:,.1f} MiB, and {free / 2**20:,.1f} MiB are free."
        )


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
    if frame := variant.whole_frame_size:
        given.tensor().set_spatial_static_shape(*frame[::-1])
        add_resizing(given.preprocess(), frame, variant.input_size or port.size, pixels)
    add_scaling(given.preprocess(), pixels, port.sizes["C"])
    given.preprocess().convert_element_type(model.inputs[index].get_element_type())
    return steps.build()
