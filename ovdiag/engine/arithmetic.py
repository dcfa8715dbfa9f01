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
# Outside attention, no plugin fuses these, so their results go through memory.
_STAND_ALONE = ("MaxPool", "AvgPool", "Interpolate", "Softmax", "MVN", "Transpose")
# These scale, mask and reorder attention's scores, and the tensors around them.
_AROUND_SCORES = ("Multiply", "Divide", "Add", "Select", "Convert", "Reshape", "Transpose")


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
    weight_bytes, tensors_bytes, fused = 0, [0], _fused_into_attention(nodes)
    for node in nodes:
        is_apart = node.get_type_name() in _STAND_ALONE and node.get_name() not in fused
        if (is_heavy(node) or is_apart) and _is_static(node):
            for value in (*node.input_values(), node.output(0)):
                source = value.get_node().get_name()
                if source not in computed:
                    weight_bytes += _stored_bytes(value, value_bytes)
                elif not fused.get(source):
                    tensors_bytes.append(math.prod(value.get_shape()) * value_bytes)
    return Work(
        gflop=sum(gflop or 0.0 for _, gflop in counts),
        traffic_bytes=weight_bytes + sum(tensors_bytes),
        footprint_bytes=weight_bytes + max(tensors_bytes),
        weight_bytes=weight_bytes,
        uncounted=tuple(sorted({node.get_type_name() for node, gflop in counts if gflop is None})),
    )


def _fused_into_attention(nodes: list[Any]) -> dict[str, bool]:
    """Returns the layers that a plugin runs as one with attention's two products, by name.

    Each says whether its result is the scores, which then never go through memory.
    """
    fused: dict[str, bool] = {}
    for second in (node for node in nodes if node.get_type_name() == "MatMul"):
        after = _steps_before(second.input_value(0))
        if after[-1].get_type_name() != "Softmax":
            continue
        before = _steps_before(after[-1].input_value(0))
        if (first := before[-1]).get_type_name() == "MatMul":
            for value in (*first.input_values(), second.input_value(1)):
                fused |= {node.get_name(): False for node in _steps_before(value)[:-1]}
            fused |= {node.get_name(): True for node in (*after, *before)}
    return fused


def _steps_before(value: Any) -> list[Any]:
    """Follows a value back through light layers, up to and including the first other layer."""
    steps = [value.get_node()]
    while steps[-1].get_type_name() in _AROUND_SCORES:
        # The scores are the largest input of a scaling or a mask.
        steps.append(max(steps[-1].input_values(), key=_values_if_real).get_node())
    return steps


def _values_if_real(value: Any) -> int:
    is_known = value.get_element_type().is_real() and value.get_partial_shape().is_static
    return math.prod(value.get_shape()) if is_known else 0


def _stored_bytes(weights: Any, value_bytes: int) -> int:
    """Compressed weights are read as they are stored, and widened on the way."""
    stored = weights
    while stored.get_node().get_input_size():
        stored = stored.get_node().input_value(0)
    bits = min(8 * value_bytes, stored.get_element_type().bitwidth)
    return int(math.prod(weights.get_shape()) * bits // 8)
