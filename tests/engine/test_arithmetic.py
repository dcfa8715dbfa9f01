"""Counted arithmetic, against published figures and counts by hand."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

from ovdiag.engine import builtin_models
from ovdiag.engine.arithmetic import count_work
from tests import models
from tests.support import report_of

pytestmark = pytest.mark.engine
ONE, NONE = [1, 1], [0, 0]


def given(*shape):
    return ops.parameter(ov.PartialShape(list(shape)), np.float32)


def ones(*shape):
    return ops.constant(np.ones(shape, np.float32))


def work_of(node):
    return count_work(ov.Model([node], _parameters(node)), 4)


def _parameters(node):
    if node.get_type_name() == "Parameter":
        return [node]
    found = (p for value in node.input_values() for p in _parameters(value.get_node()))
    return list({each.get_name(): each for each in found}.values())


# Multiplications, as torchvision lists them for its ResNet-50 and SqueezeNet 1.1.
@pytest.mark.parametrize(("name", "published"), [("resnet50", 4.09e9), ("squeezenet", 0.35e9)])
def test_known_networks_have_their_published_arithmetic(name, published):
    work = count_work(builtin_models.build(name), 4)
    assert (work.gflop * 1e9, work.uncounted) == (pytest.approx(2 * published, rel=0.02), ())


BY_HAND = {
    "grouped": (
        lambda: ops.group_convolution(given(1, 8, 10, 10), ones(4, 3, 2, 3, 3), ONE, ONE, ONE, ONE),
        12 * 10 * 10 * 2 * 3 * 3,
    ),
    "transposed": (
        lambda: ops.convolution_backprop_data(given(1, 8, 5, 5), ones(8, 6, 4, 4), [2, 2]),
        8 * 5 * 5 * 6 * 4 * 4,
    ),
    "grouped and transposed": (
        lambda: ops.group_convolution_backprop_data(given(1, 8, 5, 5), ones(2, 4, 3, 2, 2), [2, 2]),
        8 * 5 * 5 * 3 * 2 * 2,
    ),
    "in one dimension": (
        lambda: ops.convolution(given(2, 4, 20), ones(6, 4, 5), [1], [0], [0], [1]),
        2 * 6 * 16 * 4 * 5,
    ),
    "attention": (
        lambda: ops.scaled_dot_product_attention(
            given(2, 4, 10, 16), given(2, 4, 30, 16), given(2, 4, 30, 8)
        ),
        2 * 4 * (10 * 30 * 16 + 10 * 30 * 8),
    ),
    "a transposed product": (
        lambda: ops.matmul(given(3, 7, 5), given(3, 7, 9), True, False),
        3 * 5 * 9 * 7,
    ),
    "a product of weights alone": (
        lambda: ops.add(given(4, 4), ops.matmul(ones(4, 9), ones(9, 4), False, False)),
        0,
    ),
}


@pytest.mark.parametrize("name", BY_HAND)
def test_each_kind_of_layer_agrees_with_a_count_by_hand(name):
    build, multiplications = BY_HAND[name]
    assert work_of(build()).gflop * 1e9 == pytest.approx(2 * multiplications)


def test_what_cannot_be_counted_is_named():
    free = ops.matmul(given(-1, 8), ones(8, 8), False, False)
    assert work_of(ops.einsum([free, ones(8, 2)], "ab,bc->ac")).uncounted == ("Einsum", "MatMul")


def test_a_diagnosis_sets_the_model_and_its_layers_against_the_peak(tmp_path):
    model = models.stack(tmp_path, 4, shape=(1, 32, -1, -1))
    words = (model, "--data-shape", "1x32x48x48", "--only", "headroom,layers")
    report = report_of("diagnose", *words)
    room, gflop = report["headroom"], 4 * 2 * 32 * 48 * 48 * 32 * 9 / 1e9
    assert room["gflop"] == pytest.approx(gflop)
    assert room["share"] == pytest.approx(room["gflops"] / room["peak_gflops"])
    layers = [x for each in report["diagnosis"]["evidence"] for x in each["layers"]]
    assert sum(layer["gflop"] or 0 for layer in layers) == pytest.approx(gflop)


def test_dynamic_quantization_is_named(tmp_path):
    words = (models.dynamically_quantized(tmp_path), "--only", "precision")
    (finding,) = report_of("diagnose", *words)["findings"]
    assert (finding["status"], "dynamically quantized" in finding["title"]) == ("warning", True)


def test_the_scores_of_attention_are_no_memory_traffic():
    query, key, value = (given(1, 512, 4, 16) for _ in range(3))
    by_head = [ops.transpose(each, np.array([0, 2, 1, 3])) for each in (query, key, value)]
    scores = ops.multiply(ops.matmul(*by_head[:2], False, True), np.float32(0.25))
    result = ops.matmul(ops.softmax(scores, -1), by_head[2], False, False)
    # The query, the key, the value and the result.
    assert work_of(result).traffic_bytes == 4 * 512 * 4 * 16 * 4
    assert work_of(ops.softmax(scores, -1)).traffic_bytes > 3 * 4 * 512 * 512 * 4
