"""Writes the cases' models, with seeded random weights. Those that exist are kept."""

from functools import partial
from unittest import mock

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
from onnx import helper, numpy_helper

from ovdiag.engine import builtin_models
from tests import decoders
from tests.benchmarks.public_cases.stopwatch import MODELS


def _convolutions(side, layers):
    """Each layer is (channels, kernel, stride)."""
    random = np.random.default_rng(0)
    x = image = ops.parameter([1, 3, side, side], np.float32, name="image")
    before = 3
    for number, (channels, kernel, stride) in enumerate(layers):
        deviation = (2 / before / kernel**2) ** 0.5
        weights = random.normal(0, deviation, (channels, before, kernel, kernel)).astype(np.float32)
        pads = [kernel // 2] * 2
        x = ops.convolution(ops.relu(x) if number else x, weights, [stride] * 2, pads, pads, [1, 1])
        before = channels
    return ov.Model([x], [image])


def grid_detector(path):
    layers = [(16, 3, 2), (32, 3, 2), (64, 3, 2), (128, 3, 1), (256, 3, 2), (256, 3, 1)]
    ov.save_model(_convolutions(416, [*layers, (255, 1, 1)]), path)


def descriptors(path):
    ov.save_model(_convolutions(512, [(16, 3, 1), (32, 3, 1), (128, 1, 1)]), path)


def _integer_convolution(x, name, weights, **attributes):
    scale = np.float32(np.abs(weights).max() / 127)
    values = {
        f"{name}.w": (np.round(weights / scale) + 128).astype(np.uint8),
        f"{name}.wz": np.array(128, np.uint8),
        f"{name}.ws": np.array(scale),
    }
    w, wz, ws = values
    q, s, z, i, f, m = (f"{name}.{letter}" for letter in "qszifm")
    return values, [
        helper.make_node("DynamicQuantizeLinear", [x], [q, s, z], q),
        helper.make_node("ConvInteger", [q, w, z, wz], [i], i, **attributes),
        helper.make_node("Cast", [i], [f], f, to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [s, ws], [m], m),
        helper.make_node("Mul", [f, m], [name], name),
    ]


def vocoder(path, is_quantized):
    random, x, before, nodes, values = np.random.default_rng(0), "mel", 80, [], {}
    for number, channels in enumerate([128] * 10 + [64]):
        name, attributes = f"conv{number}", {"kernel_shape": [7], "pads": [3, 3]}
        weights = random.normal(0, (2 / before / 7) ** 0.5, (channels, before, 7))
        if is_quantized:
            new_values, new_nodes = _integer_convolution(x, name, weights, **attributes)
        else:
            new_values = {f"{name}.w": weights.astype(np.float32)}
            new_nodes = [helper.make_node("Conv", [x, f"{name}.w"], [name], name, **attributes)]
        x, before = f"act{number}", channels
        nodes += [*new_nodes, helper.make_node("LeakyRelu", [name], [x], x, alpha=0.1)]
        values |= new_values
    graph = helper.make_graph(
        nodes,
        "vocoder",
        [helper.make_tensor_value_info("mel", onnx.TensorProto.FLOAT, [1, 80, 2000])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 64, 2000])],
        [numpy_helper.from_array(value, name) for name, value in values.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)


class _LastLogits(decoders._Builder):
    def product(self, x, rows, columns=None):
        if rows == decoders.VOCABULARY:
            x = ops.slice(x, [-1], [2**31 - 1], [1], [1])
        return super().product(x, rows, columns)


class _Stateless(decoders._Builder):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.pasts, self.presents = [], []

    def with_past(self, new):
        name = f"{len(self.pasts) // 2}.{('key', 'value')[len(self.pasts) % 2]}"
        shape = [-1, self.width // decoders.HEAD, -1, decoders.HEAD]
        self.pasts.append(ops.parameter(shape, np.float32, name=f"past_key_values.{name}"))
        self.presents.append(ops.concat([self.pasts[-1], new], 2))
        self.presents[-1].output(0).set_names({f"present.{name}"})
        return self.presents[-1]

    def model(self, layers):
        # The base class lists only its own four inputs, so only its logits are taken.
        with mock.patch.object(ov, "Model", lambda results, *_: results):
            logits = super().model(layers)
        results = [*logits, *map(ops.result, self.presents)]
        return ov.Model(results, [*self.inputs[:3], *self.pasts], "decoder")


def decoder(path, builder, layers, vocabulary):
    with mock.patch.object(decoders, "VOCABULARY", vocabulary):
        ov.save_model(builder(512, True).model(layers), path)


WRITERS = {
    "squeezenet.xml": partial(builtin_models.write, "squeezenet"),
    "resnet50.xml": partial(builtin_models.write, "resnet50"),
    "detector.xml": grid_detector,
    "descriptors.xml": descriptors,
    "vocoder-a.onnx": partial(vocoder, is_quantized=True),
    "vocoder-b.onnx": partial(vocoder, is_quantized=False),
    "reader-a.xml": partial(decoder, builder=decoders._Builder, layers=2, vocabulary=64000),
    "reader-b.xml": partial(decoder, builder=_LastLogits, layers=2, vocabulary=64000),
    "writer-a.xml": partial(decoder, builder=_Stateless, layers=6, vocabulary=4000),
    "writer-b.xml": partial(decoder, builder=decoders._Builder, layers=6, vocabulary=4000),
}

if __name__ == "__main__":
    MODELS.mkdir(parents=True, exist_ok=True)
    for file, write in WRITERS.items():
        if not (MODELS / file).exists():
            write(MODELS / file)
