"""Reading a model and shaping it as the settings ask."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from ovdiag.engine.failures import failing_as
from ovdiag.engine.shapes import batch_axis, data_shapes, shapes_by_port
from ovdiag.records.errors import BadInputError
from ovdiag.records.run import ModelInfo, ModelInput
from ovdiag.records.settings import Settings


def read_model(core: Any, path: str, settings: Settings) -> Any:
    with failing_as(f"OpenVINO cannot read {Path(path).name}", BadInputError):
        model = _read_file(core, Path(path))
    for index, port in enumerate(model.inputs):
        # A remote tensor can be set only by name.
        if not port.get_names():
            port.get_tensor().set_names({f"input_{index}"})
    if settings.shape:
        wanted = shapes_by_port(model, settings.shape)
        with failing_as(f"The model cannot take the shape {settings.shape}", BadInputError):
            model.reshape({i: f"[{','.join(shapes[0])}]" for i, shapes in wanted.items()})
    if settings.batch:
        with failing_as(f"The model cannot take a batch of {settings.batch}", BadInputError):
            _set_batch(model, settings.batch)
    return model


def _read_file(core: Any, path: Path) -> Any:
    """OpenVINO knows formats and weights only by lower-case suffixes."""
    suffix = path.suffix.lower()
    if suffix == ".xml" and not path.with_suffix(".bin").exists():
        weights = path.with_suffix(".BIN")
        return core.read_model(str(path), str(weights) if weights.exists() else "")
    if suffix == ".tflite" and path.suffix != suffix:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return core.read_model(shutil.copyfile(path, f"{folder}/model.tflite"))
    return core.read_model(str(path))


def _set_batch(model: Any, batch: int) -> None:
    shapes = {}
    for index, port in enumerate(model.inputs):
        axis = batch_axis(port, assume=True)
        if axis is not None:
            shapes[index] = ov.PartialShape(port.get_partial_shape())
            shapes[index][axis] = batch
    if not shapes:
        raise BadInputError("No input of this model has a batch dimension.")
    model.reshape(shapes)


def describe(model: Any, settings: Settings) -> ModelInfo:
    nodes = model.get_ops()
    constants = [node for node in nodes if node.get_type_name() == "Constant"]
    fed = data_shapes(model, settings.data_shape)
    given = shapes_by_port(model, settings.data_shape) if settings.data_shape else {}
    inputs = tuple(
        ModelInput(
            name=port.get_any_name(),
            type=port.get_element_type().get_type_name(),
            shape=str(port.get_partial_shape()),
            data_shapes=tuple(fed[index]),
            dynamic=port.get_partial_shape().is_dynamic,
            guessed=port.get_partial_shape().is_dynamic and index not in given,
        )
        for index, port in enumerate(model.inputs)
    )
    return ModelInfo(
        inputs=inputs,
        weights=sum(math.prod(node.get_output_shape(0)) for node in constants),
        weight_bytes=sum(node.get_byte_size() for node in constants),
        quantized=any(node.get_type_name() == "FakeQuantize" for node in nodes),
        stateful=bool(model.get_sinks()),
    )


def widen_fp16_weights(model: Any) -> bool:
    """A GPU without FP16 has no kernel to convert compressed weights. True if there were any."""
    widened = False
    for node in model.get_ordered_ops():
        if node.get_type_name() != "Convert" or node.get_output_element_type(0) != ov.Type.f32:
            continue
        source = node.input_value(0).get_node()
        if source.get_type_name() == "Constant" and source.get_element_type() == ov.Type.f16:
            constant = ops.constant(source.get_data().astype(np.float32))
            for consumer in node.output(0).get_target_inputs():
                consumer.replace_source_output(constant.output(0))
            widened = True
    return widened
