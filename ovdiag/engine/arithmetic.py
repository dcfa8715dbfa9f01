"""Counts a model's arithmetic and memory traffic, from its graph."""

import math
from collections.abc import Callable
from typing import Any

import openvino as ov

from ovdiag.engine.model import describe, read_model
from ovdiag.records.headroom import Work
from ovdiag.settings import Settings

Shapes = list[list[int]]


def _convolution(node: Any, inputs: Shapes, output: list[int]) -> int:
    return math.prod(output) * math.prod(inputs[1][-len(output) + 1 :])


def _transposed(node: Any, inputs: Shapes, output: list[int]) -> int:
    """Each input value is spread over a kernel, for each output channel of its group."""
    return math.prod(inputs[0]) * math.prod(inputs[1][-len(output) + 1 :])


def _product(node: Any, inputs: Shapes, output: list[int]) -> int:
    is_transposed = node.get_attributes()["transpose_a"] and len(inputs[0]) > 1
    return math.prod(output) * inputs[0][-2 if is_transposed else -1]


def _attention(node: Any, inputs: Shapes, output: list[int]) -> int:
    query, key, value = inputs[:3]
    return math.prod(output[:-1]) * key[-2] * (query[-1] + value[-1])


def _sequence(node: Any, inputs: Shapes, output: list[int]) -> int:
    """The last three inputs are the input weights, the hidden weights and the bias."""
    return math.prod(inputs[0][:2]) * (math.prod(inputs[-3]) + math.prod(inputs[-2]))


# Each gives a layer's multiplications.
_COUNTED: dict[str, Callable[[Any, Shapes, list[int]], int]] = {
    "Convolution": _convolution,
    "GroupConvolution": _convolution,
    "ConvolutionBackpropData": _transposed,
    "GroupConvolutionBackpropData": _transposed,
    "MatMul": _product,
    "ScaledDotProductAttention": _attention,
    "LSTMSequence": _sequence,
    "GRUSequence": _sequence,
    "RNNSequence": _sequence,
}
# These may hold much arithmetic. Any other layer does a few operations for each value.
_UNCOUNTED = (
    "Loop", "TensorIterator", "If", "Einsum", "DeformableConvolution", "BinaryConvolution",
    "LSTMCell", "GRUCell", "RNNCell", "DFT", "IDFT", "RDFT", "IRDFT", "STFT", "ISTFT",
    "GroupQueryAttention", "PagedAttentionExtension",
)  # fmt: skip
# No plugin fuses these into the layer before, so their results go through memory.
_STAND_ALONE = ("MaxPool", "AvgPool", "Interpolate", "Softmax", "MVN", "Transpose")


def is_heavy(node: Any) -> bool:
    return node.get_type_name() in _COUNTED or node.get_type_name() in _UNCOUNTED


def model_as_fed(core: Any, path: str, settings: Settings) -> Any:
    """Returns the model, fixed at the first shapes that it is fed."""
    model = read_model(core, path, settings)
    ports = describe(model, path, settings).inputs
    if shapes := {i: list(port.data_shapes[0]) for i, port in enumerate(ports) if port.dynamic}:
        model.reshape({index: ov.PartialShape(shape) for index, shape in shapes.items()})
    return model


def _computed(model: Any) -> list[Any]:
    """Returns the layers that depend on an input's values. The compiler folds the others away."""
    found: dict[str, Any] = {}
    for node in model.get_ordered_ops():
        kind, sources = node.get_type_name(), (v.get_node().get_name() for v in node.input_values())
        is_fed = kind in ("Parameter", "ReadValue") or any(name in found for name in sources)
        if is_fed and kind != "ShapeOf":
            found[node.get_name()] = node
    return list(found.values())


def _is_static(node: Any) -> bool:
    return all(port.get_partial_shape().is_static for port in (*node.inputs(), *node.outputs()))


def _gflop(node: Any) -> float | None:
    if node.get_type_name() not in _COUNTED or not _is_static(node):
        return None
    inputs, output = [list(port.get_shape()) for port in node.inputs()], node.get_output_shape(0)
    return 2 * _COUNTED[node.get_type_name()](node, inputs, list(output)) / 1e9


def gflop_by_layer(model: Any) -> dict[str, float]:
    counts = ((node.get_friendly_name(), _gflop(node)) for node in _computed(model))
    return {name: gflop for name, gflop in counts if gflop}


def is_mostly_products(model: Any) -> bool:
    """As a transformer is."""
    kinds = [node.get_type_name() for node in _computed(model)]
    return kinds.count("MatMul") > sum("Convolution" in kind for kind in kinds)


def count_work(model: Any, value_bytes: int) -> Work:
    """`value_bytes` is the size of a number in the precision that the device computes in."""
    nodes = _computed(model)
    counts = [(node, _gflop(node)) for node in nodes if is_heavy(node)]
    computed = {node.get_name() for node in nodes}
    weight_bytes, tensors_bytes = 0, [0]
    for node in nodes:
        if (is_heavy(node) or node.get_type_name() in _STAND_ALONE) and _is_static(node):
            for value in (*node.input_values(), node.output(0)):
                if value.get_node().get_name() in computed:
                    tensors_bytes.append(math.prod(value.get_shape()) * value_bytes)
                else:
                    weight_bytes += _stored_bytes(value, value_bytes)
    return Work(
        gflop=sum(gflop or 0.0 for _, gflop in counts),
        traffic_bytes=weight_bytes + sum(tensors_bytes),
        footprint_bytes=weight_bytes + max(tensors_bytes),
        uncounted=tuple(sorted({node.get_type_name() for node, gflop in counts if gflop is None})),
    )


def _stored_bytes(weights: Any, value_bytes: int) -> int:
    """Compressed weights are read as they are stored, and widened on the way."""
    stored = weights
    while stored.get_node().get_input_size():
        stored = stored.get_node().input_value(0)
    bits = min(8 * value_bytes, stored.get_element_type().bitwidth)
    return int(math.prod(weights.get_shape()) * bits // 8)
