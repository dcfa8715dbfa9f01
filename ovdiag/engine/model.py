"""Reading a model and shaping it as the settings ask."""

import math
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs.metadata import Metadata
from ovdiag.engine.inputs.planning import (
    batch_axis,
    by_port,
    plan_inputs,
    plan_pixels,
    shapes_by_port,
)
from ovdiag.engine.language.graph import describe_language, is_language_model
from ovdiag.engine.opset import ops
from ovdiag.errors import BadInputError
from ovdiag.records.run import ModelInfo
from ovdiag.settings import Settings
from ovdiag.settings.inputs import parse_by_input
from ovdiag.settings.language import check_for_language

_QUANTIZING_STEPS = 8
_MEMORY_TYPE = "memory_type_0"


def read_model(core: Any, path: str, settings: Settings) -> Any:
    with failing_as(f"OpenVINO cannot read {Path(path).name}", BadInputError):
        if is_blob(path):
            return _outline(import_blob(core, path, settings))
        model = _read_file(core, Path(path))
    if is_language_model(model):
        check_for_language(settings)
        return model
    return _as_asked(model, settings)


def _as_asked(model: Any, settings: Settings) -> Any:
    for index, port in enumerate(model.inputs):
        # A program's model may be marked to take surfaces. Alone, it takes the planes as tensors.
        if _MEMORY_TYPE in port.get_rt_info():
            del port.get_rt_info()[_MEMORY_TYPE]
        # A remote tensor can be set only by name.
        if not port.get_names():
            port.get_tensor().set_names({f"input_{index}"})
    if settings.layout:
        with failing_as(f"The model cannot take the layout {settings.layout}", BadInputError):
            for index, layout in by_port(model, parse_by_input(settings.layout)).items():
                model.inputs[index].get_node().set_layout(
                    ov.Layout(layout.replace(",", "").upper())
                )
            model.validate_nodes_and_infer_types()
    if settings.shape:
        wanted = shapes_by_port(model, settings.shape)
        with failing_as(f"The model cannot take the shape {settings.shape}", BadInputError):
            model.reshape({i: f"[{','.join(shapes[0])}]" for i, shapes in wanted.items()})
    if settings.batch:
        with failing_as(f"The model cannot take a batch of {settings.batch}", BadInputError):
            _set_batch(model, settings.batch)
    if settings.input_type:
        with failing_as(f"The model cannot take the type {settings.input_type}", BadInputError):
            model = _with_types(model, parse_by_input(settings.input_type))
    return model


def _with_types(model: Any, types: dict[str, str]) -> Any:
    steps = ov.preprocess.PrePostProcessor(model)
    # benchmark_app's -iop names outputs too.
    for port in types.keys() & {name for out in model.outputs for name in out.get_names()}:
        steps.output(port).tensor().set_element_type(getattr(ov.Type, types.pop(port)))
    for index, name in by_port(model, types).items():
        steps.input(index).tensor().set_element_type(getattr(ov.Type, name))
    return steps.build()


def is_blob(path: str) -> bool:
    return path.lower().endswith(".blob")


def import_blob(core: Any, path: str, settings: Settings) -> Any:
    try:
        return core.import_model(
            Path(path).read_bytes(), settings.device or "CPU", settings.properties
        )
    except RuntimeError as error:
        raise BadInputError(
            f"{Path(path).name} does not import on {settings.device or 'CPU'}. A blob works only "
            "on the device and OpenVINO version that exported it, and a cache entry is no blob.",
            str(error),
        ) from error


def _outline(compiled: Any) -> Any:
    """A model with a blob's inputs and nothing else, which is all that a blob tells."""
    inputs = [
        ops.parameter(port.get_partial_shape(), port.get_element_type()) for port in compiled.inputs
    ]
    for index, (parameter, port) in enumerate(zip(inputs, compiled.inputs, strict=True)):
        parameter.output(0).get_tensor().set_names(port.get_names() or {f"input_{index}"})
    return ov.Model([ops.shape_of(parameter) for parameter in inputs], inputs)


def largest_tensor_bytes(model: Any) -> int:
    """Of those computed in a call, where their shapes are known."""
    nodes = (node for node in model.get_ops() if node.get_type_name() != "Constant")
    static = (out for node in nodes for out in node.outputs() if out.get_partial_shape().is_static)
    return max(
        (math.prod(out.get_shape()) * out.get_element_type().size for out in static), default=0
    )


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


def describe(model: Any, path: str, settings: Settings) -> ModelInfo:
    nodes = list(_all_nodes(model))
    constants = [node for node in nodes if node.get_type_name() == "Constant"]
    metadata = Metadata(model, Path(path))
    language = describe_language(model, Path(path)) if is_language_model(model) else None
    info = ModelInfo(
        inputs=() if language else plan_inputs(model, path, settings, metadata.size),
        language=language,
        file=Path(path).name,
        weights=sum(math.prod(node.get_output_shape(0)) for node in constants),
        weight_bytes=sum(node.get_byte_size() for node in constants),
        quantized=any(node.get_type_name() == "FakeQuantize" for node in nodes),
        stateful=bool(model.get_sinks()),
        weight_type=_weight_type(constants),
        dynamically_quantized=any(map(_quantizes_by_own_range, nodes)),
    )
    return info if language else plan_pixels(info, settings, metadata.pixels)


def _all_nodes(model: Any) -> Iterator[Any]:
    """With those in the bodies of If, Loop and TensorIterator."""
    for node in model.get_ops():
        yield node
        if node.get_type_name() == "If":
            yield from _all_nodes(node.get_then_body())
            yield from _all_nodes(node.get_else_body())
        elif node.get_type_name() in ("Loop", "TensorIterator"):
            yield from _all_nodes(node.get_function())


def _quantizes_by_own_range(node: Any) -> bool:
    """ONNX's DynamicQuantizeLinear is read as a tensor's least and most, and then a cast."""
    if node.get_type_name() != "Convert" or node.get_output_element_type(0) != ov.Type.u8:
        return False
    kinds, sources = set[str](), [node]
    for _ in range(_QUANTIZING_STEPS):
        sources = [value.get_node() for each in sources for value in each.input_values()]
        kinds |= {each.get_type_name() for each in sources}
    return kinds >= {"ReduceMin", "ReduceMax", "Round"}


def _weight_type(constants: list[Any]) -> str | None:
    counts = Counter[str]()
    for node in constants:
        element = node.get_output_element_type(0)
        # Wider integers are shapes and indices.
        if element.is_real() or (element.bitwidth <= 16 and element != ov.Type.boolean):
            counts[element.get_type_name()] += math.prod(node.get_output_shape(0))
    return max(sorted(counts), key=counts.__getitem__, default=None)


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
