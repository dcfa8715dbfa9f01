"""Small models of every kind and format, written on the spot."""

import itertools
import struct

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
from openvino.op.util import Variable, VariableInfo


def save(folder, name, outputs, inputs, fp16=False):
    path = folder / f"{name}.xml"
    ov.save_model(ov.Model(outputs, inputs, name), str(path), compress_to_fp16=fp16)
    return path


def convolution(folder, name="conv", shape=(1, 3, 16, 16), fp16=False, seed=1):
    image = ops.parameter(ov.PartialShape(list(shape)), np.float32, name="image")
    weights = np.random.default_rng(seed).standard_normal((4, 3, 3, 3), np.float32)
    result = ops.relu(ops.convolution(image, ops.constant(weights), [1, 1], [1, 1], [1, 1], [1, 1]))
    return save(folder, name, [result], [image], fp16)


def stack(folder, layers, shape=(1, 32, 48, 48)):
    """Equal convolutions in a row, so that the work is proportional to their number."""
    x = image = ops.parameter(ov.PartialShape(list(shape)), np.float32, name="image")
    random, channels = np.random.default_rng(1), shape[1]
    for _ in range(layers):
        weights = random.normal(0, (2 / 9 / channels) ** 0.5, (channels, channels, 3, 3))
        kernel = ops.constant(weights.astype(np.float32))
        x = ops.relu(ops.convolution(x, kernel, [1, 1], [1, 1], [1, 1], [1, 1]))
    return save(folder, f"stack{layers}", [x], [image])


def pointwise(folder):
    """OpenVINO batches this one by itself, even on the software GPU."""
    image = ops.parameter([1, 3, 32, 32], np.float32, name="image")
    weights = np.random.default_rng(1).standard_normal((4, 3, 1, 1), np.float32)
    result = ops.convolution(image, ops.constant(weights), [1, 1], [0, 0], [0, 0], [1, 1])
    return save(folder, "pointwise", [result], [image])


def classifier(folder, shape=(1, 3, 64, 64), name="classifier"):
    """Its output has one shape whatever the picture's size."""
    x = image = ops.parameter(ov.PartialShape(list(shape)), np.float32, name="image")
    random, channels = np.random.default_rng(1), 3
    for _ in range(4):
        weights = random.normal(0, (2 / 9 / channels) ** 0.5, (64, channels, 3, 3))
        x = ops.relu(ops.convolution(x, weights.astype(np.float32), [1, 1], [1, 1], [1, 1], [1, 1]))
        channels = 64
    return save(folder, name, [ops.reduce_mean(x, np.array([2, 3]), False)], [image])


def dynamically_quantized(folder):
    make, floats = onnx.helper.make_node, onnx.TensorProto.FLOAT
    nodes = [
        make("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
        make("MatMulInteger", ["q", "w", "zero"], ["sums"]),
        make("Cast", ["sums"], ["y"], to=floats),
    ]
    ends = ([onnx.helper.make_tensor_value_info(name, floats, [1, 8])] for name in "xy")
    weights = onnx.numpy_helper.from_array(np.ones((8, 8), np.int8), "w")
    graph = onnx.helper.make_graph(nodes, "quantized", *ends, [weights])
    opsets = [onnx.helper.make_opsetid("", 13)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets), folder / "uint8.onnx")
    return folder / "uint8.onnx"


def recogniser(folder):
    """Reads a line of text. Its height is declared free, but must be 48."""
    x = line = ops.parameter([-1, 3, -1, -1], np.float32, name="line")
    random, channels = np.random.default_rng(1), 3
    for layer in range(16):
        weights = random.normal(0, (9 * channels) ** -0.5, (16 + 8 * layer, channels, 3, 3))
        strides, channels = [2, 2] if layer < 2 else [1, 1], len(weights)
        x = ops.relu(
            ops.convolution(x, weights.astype(np.float32), strides, [1, 1], [1, 1], [1, 1])
        )
    return save(
        folder, "recogniser", [ops.avg_pool(x, [12, 1], [0, 0], [0, 0], [12, 1], True)], [line]
    )


def identity(folder, element, shape):
    value = ops.parameter(ov.PartialShape(shape), element, name="value")
    return save(folder, "identity", [ops.convert(value, ov.Type.f32)], [value])


def passes_picture_on(folder, shape=(1, 3, 48, 64), element=np.float32):
    """Its output is its input, so a test can see the prepared frame."""
    picture = ops.parameter(shape, element, name="picture")
    return save(folder, "picture", [ops.convert(picture, np.float32)], [picture])


def fails_when_inferring(folder):
    """Compiles, but no input of the guessed size can be reshaped to seven values."""
    value = ops.parameter(ov.PartialShape([1, -1]), np.float32, name="value")
    return save(folder, "failing", [ops.reshape(ops.relu(value), [7], False)], [value])


def remembers(folder, width=4):
    """Appends its tokens to its state, as a language model does."""
    tokens = ops.parameter([-1, -1], np.float32, name="tokens")
    beams = ops.parameter([-1], np.int32, name="beam_idx")
    about = VariableInfo()
    about.variable_id, about.data_type = "past", ov.Type.f32
    about.data_shape = ov.PartialShape([-1, -1, width])
    variable = Variable(about)
    nothing = ops.multiply(ops.shape_of(tokens), np.array([1, 0]))
    start = ops.broadcast(np.float32(0), ops.concat([nothing, ops.constant(np.array([width]))], 0))
    new = ops.multiply(ops.unsqueeze(tokens, 2), np.ones((1, 1, width), np.float32))
    state = ops.concat([ops.gather(ops.read_value(start, variable), beams, 0), new], 1)
    # It fails on a second call that finds the first one's tokens.
    result = ops.add(ops.reduce_mean(state, 2), tokens)
    model = ov.Model([ops.result(result)], [ops.assign(state, variable)], [tokens, beams])
    ov.save_model(model, folder / "remembers.xml")
    return folder / "remembers.xml"


def counts_calls(folder, shape=(1, 3, 8, 8)):
    """Fails from its second call on, unless its state is reset."""
    image = ops.parameter(shape, np.float32, name="image")
    calls = ops.add(ops.read_value(ops.constant(np.zeros(1, np.float32)), "calls"), np.float32(1))
    # Two values after the second call, which do not fit the picture's three channels.
    steps = ops.range(np.float32(0), ops.squeeze(calls, 0), np.float32(1), "f32")
    result = ops.result(ops.add(image, ops.reshape(steps, np.array([-1, 1, 1]), False)))
    ov.save_model(ov.Model([result], [ops.assign(calls, "calls")], [image]), folder / "counts.xml")
    return folder / "counts.xml"


def onnx_relu(folder, name="relu", operation="Relu", shape=(1, 8)):
    def port(port_name):
        return onnx.helper.make_tensor_value_info(port_name, onnx.TensorProto.FLOAT, shape)

    node = onnx.helper.make_node(operation, ["x"], ["y"])
    graph = onnx.helper.make_graph([node], "relu", [port("x")], [port("y")])
    path = folder / f"{name}.onnx"
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)]), path)
    return path


def onnx_reader(folder):
    """A row of convolutions that takes lines of any width."""
    make, random = onnx.helper, np.random.default_rng(1)
    names = ["line", *(f"layer{n}" for n in range(8))]
    weights = random.normal(0, 0.1, (16, 16, 3, 3)).astype(np.float32)
    nodes = [
        make.make_node("Conv", [before, "weights"], [name], pads=[1] * 4)
        for before, name in itertools.pairwise(names)
    ]
    ends = (
        [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 16, 48, "width"])]
        for name in (names[0], names[-1])
    )
    graph = make.make_graph(
        nodes, "reader", *ends, [onnx.numpy_helper.from_array(weights, "weights")]
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, folder / "reader.onnx")
    return folder / "reader.onnx"


def _varint(number):
    low, rest = number & 127, number >> 7
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _message(*fields):
    """A protobuf message from (field number, value) pairs, so that no framework is needed."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            body = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(body)) + body
    return encoded


def tensorflow_relu(folder):
    def attribute(key, *value):
        return 5, _message((1, key), (2, _message(*value)))

    shape = _message((2, _message((1, 1))), (2, _message((1, 8))))
    float_type = (6, 1)
    placeholder = _message(
        (1, "x"), (2, "Placeholder"), attribute("dtype", float_type), attribute("shape", (7, shape))
    )
    relu = _message((1, "y"), (2, "Relu"), (3, "x"), attribute("T", float_type))
    path = folder / "relu.pb"
    path.write_bytes(_message((1, placeholder), (1, relu)))
    return path


def paddle_relu(folder):
    def variable(name, kind=7):
        tensor = _message((1, _message((1, 5), (2, 1), (2, 8))))
        return 3, _message((1, name), (2, _message((1, kind), (3, tensor))))

    def operation(kind, source, target):
        column = _message((1, "col"), (2, 0), (3, 0))
        ports = (1, _message((1, "X"), (2, source))), (2, _message((1, "Out"), (2, target)))
        return 4, _message(*ports, (3, kind), (4, column))

    steps = [("feed", "feed", "x"), ("relu", "x", "y"), ("fetch", "y", "fetch")]
    variables = [variable("feed", 9), variable("fetch", 10), variable("x"), variable("y")]
    block = _message((1, 0), (2, 0), *variables, *(operation(*s) for s in steps))
    path = folder / "relu.pdmodel"
    path.write_bytes(_message((1, block), (4, _message((1, 2004000)))))
    path.with_suffix(".pdiparams").write_bytes(b"")
    return path


def _flatbuffer(root, identifier):
    """Tables are dicts by slot, of 32-bit numbers, text, lists and tables."""
    out = bytearray(4) + identifier

    def place(value):
        out.extend(bytes(-len(out) % 4))
        if isinstance(value, str):
            start = len(out)
            out.extend(struct.pack("<I", len(value)) + value.encode() + b"\0")
            return start
        if isinstance(value, dict):
            slots, table_of_slots = range(max(value, default=-1) + 1), len(out)
            offsets = [4 + 4 * list(value).index(s) if s in value else 0 for s in slots]
            sizes = (4 + 2 * len(slots), 4 + 4 * len(value))
            out.extend(struct.pack(f"<{2 + len(slots)}H", *sizes, *offsets))
            out.extend(bytes(-len(out) % 4))
            start, items = len(out), list(value.values())
            out.extend(struct.pack("<i", start - table_of_slots))
        else:
            start, items = len(out), value
            out.extend(struct.pack("<I", len(items)))
        out.extend(bytes(4 * len(items)))
        for index, item in enumerate(items):
            at = start + 4 + 4 * index
            struct.pack_into("<i", out, at, item if isinstance(item, int) else place(item) - at)
        return start

    struct.pack_into("<I", out, 0, place(root))
    return bytes(out)


def tflite_relu(folder):
    relu = 19
    tensors = [{0: [1, 8], 3: name} for name in ("x", "y")]
    graph = {0: tensors, 1: [0], 2: [1], 3: [{1: [0], 2: [1]}], 4: "main"}
    path = folder / "relu.tflite"
    path.write_bytes(_flatbuffer({0: 3, 1: [{0: relu, 3: relu}], 2: [graph], 4: [{}]}, b"TFL3"))
    return path


EVERY_FORMAT = (convolution, onnx_relu, tensorflow_relu, paddle_relu, tflite_relu)


def _with_ballast(values, image):
    """Adds convolutions that take time and change nothing, so that INT8 has something to gain."""
    x, random, channels = image, np.random.default_rng(1), 3
    for _ in range(4):
        weights = random.normal(0, (2 / 9 / channels) ** 0.5, (64, channels, 3, 3))
        x = ops.relu(ops.convolution(x, weights.astype(np.float32), [1, 1], [1, 1], [1, 1], [1, 1]))
        channels = 64
    mean = ops.reduce_mean(x, np.array([0, 1, 2, 3]), False)
    return ops.add(values, ops.multiply(mean, np.float32(1e-6)))


def names_the_colour(folder, name="colour"):
    """A classifier of RGB from 0 to 1. Its class is the strongest of red, green and blue."""
    image = ops.parameter([1, 3, 64, 64], np.float32, name="image")
    logits = ops.multiply(ops.reduce_mean(image, np.array([2, 3]), False), np.float32(20))
    return save(folder, name, [ops.softmax(_with_ballast(logits, image), 1)], [image])


def finds_red(folder, name="red", stated=None):
    """A detector with YOLOv8's output, for RGB from 0 to 1. It finds red cells of 8×8 pixels.

    `stated` goes into the section `model_info`.
    """
    image = ops.parameter([1, 3, 96, 96], np.float32, name="image")
    weights = np.broadcast_to(np.float32([1, -1, 0]).reshape(1, 3, 1, 1) / 64, (1, 3, 8, 8))
    redness = ops.convolution(image, np.array(weights), [8, 8], [0, 0], [0, 0], [1, 1])
    logits = ops.multiply(ops.subtract(redness, np.float32(0.4)), np.float32(30))
    scores = ops.reshape(ops.sigmoid(_with_ballast(logits, image)), [1, 1, 144], False)
    down, across = np.mgrid[4:96:8, 4:96:8].reshape(2, -1)
    boxes = np.float32([[across, down, np.full(144, 8), np.full(144, 8)]])
    model = ov.Model([ops.concat([ops.constant(boxes), scores], 1)], [image], name)
    for key, value in (stated or {}).items():
        model.set_rt_info(value, ["model_info", key])
    ov.save_model(model, folder / f"{name}.xml", compress_to_fp16=False)
    return folder / f"{name}.xml"


# As Ultralytics writes it.
YOLO_INFO = {
    "reverse_input_channels": "YES",
    "scale_values": "255",
    "resize_type": "fit_to_window_letterbox",
    "pad_value": "114",
}


def with_picture_size(folder):
    """Its picture has a free size, and is its second input."""
    size = ops.parameter([2], np.float32, name="size")
    image = ops.parameter([1, 3, -1, -1], np.float32, name="image")
    result = ops.multiply(ops.reduce_mean(image, np.array([0, 1, 2, 3])), size)
    return save(folder, "sized", [result], [size, image])
