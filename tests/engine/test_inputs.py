"""Small models of each awkward kind must run with no help, and take the user's own data."""

import av
import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
import pytest

from ovdiag.engine.inputs.frames import make_ring
from ovdiag.engine.model import describe, read_model
from ovdiag.errors import BadInputError
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from tests import models
from tests.support import loaded

pytestmark = pytest.mark.engine


def port(name, shape, kind=np.float32):
    return ops.parameter(
        ov.PartialShape(shape) if shape is not None else ov.PartialShape.dynamic(), kind, name=name
    )


def table(*shape):
    return ops.constant(np.full(shape, 0.01, np.float32))


def encoder():
    ids, mask, size = (
        port("a", [-1, "1..100"], np.int64),
        port("mask", [-1, -1], np.int64),
        port("n", [-1], np.int64),
    )
    weights = ops.unsqueeze(ops.convert(mask, "f32"), 2)
    words = ops.gather(table(50, 4), ops.convert(ids, "i32"), 0) * weights
    return [words / ops.convert(size, "f32")], [ids, mask, size]


def line_reader():
    x = port("x", [-1, 3, -1, -1])
    return [
        ops.squeeze(ops.convolution(x, table(2, 3, 48, 1), [1, 1], [0, 0], [0, 0], [1, 1]), 2)
    ], [x]


def recurrent():
    x, state = port("x", [-1, 8]), port("h", [2, -1, 8])
    return [state + ops.unsqueeze(x, 0)], [x, state]


def features():
    x = port("x", [-1, -1])
    return [ops.matmul(x, table(37, 5), False, False)], [x]


def scalars():
    x, flag, rate = port("x", [1, 8]), port("flag", [], bool), port("sr", [], np.int64)
    return [ops.select(flag, x / ops.convert(rate, "f32"), x)], [x, flag, rate]


def unranked():
    x = port("x", None)
    return [ops.relu(x)], [x]


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (encoder, [((1, 100), "0..49"), ((1, 100), "ones"), ((1,), "length of a")]),
        (line_reader, [((1, 3, 48, 320), "random")]),
        (recurrent, [((1, 8), "random"), ((2, 1, 8), "zeros")]),
        (features, [((1, 37), "random")]),
        (scalars, [((1, 8), "random"), ((), "ones"), ((), "16000")]),
        (unranked, [((1, 3, 224, 224), "random")]),
    ],
)
def test_a_guess_is_valid_and_the_model_stays_dynamic(tmp_path, build, expected):
    outputs, inputs = build()
    with loaded(models.save(tmp_path, "m", outputs, inputs)) as session:
        assert [output.non_finite for output in session.outputs(1)[0].outputs] == [0]
    info = session.snapshot().model
    assert [(each.data_shapes[0], each.values) for each in info.inputs] == expected
    assert [each.guessed for each in info.inputs] == [
        p.get_partial_shape().is_dynamic for p in inputs
    ]


def test_internal_state_runs(tmp_path):
    x = port("x", [1, 4])
    total = ops.read_value(table(1, 4), "total") + x
    model = ov.Model([ops.result(total)], [ops.assign(total, "total")], [x])
    ov.save_model(model, tmp_path / "m.xml")
    with loaded(tmp_path / "m.xml") as session:
        assert session.outputs(1) == session.outputs(1)
    assert session.snapshot().model.stateful


def planned(path, **options):
    settings = apply_options(Settings(), options.items())
    return describe(read_model(ov.Core(), str(path), settings), str(path), settings)


def test_onnx_names_link_dimensions(tmp_path):
    def named(name, dimensions):
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dimensions)

    inputs = [named("a", ["batch", "time", 4]), named("b", ["time", "batch_size", 2])]
    nodes = [onnx.helper.make_node("Relu", [name], [f"{name}2"]) for name in "ab"]
    graph = onnx.helper.make_graph(nodes, "m", inputs, [named("a2", None), named("b2", None)])
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)]),
        tmp_path / "m.onnx",
    )
    assert planned(tmp_path / "m.onnx", data_shape="a[1,77,4]").inputs[1].data_shapes == (
        (77, 1, 2),
    )
    assert planned(tmp_path / "m.onnx").inputs[1].data_shapes == ((128, 1, 2),)


def test_a_length_follows_changing_shapes(tmp_path):
    info = planned(models.save(tmp_path, "m", *encoder()), data_shape="a[1,8][1,9],mask[1,8][1,9]")
    assert [frame[2].item() for frame in make_ring(info)[:2]] == [8, 9]


@pytest.mark.parametrize("kind", ["npy", "npz", "bin", "unbatched"])
def test_arrays_are_fed_frame_by_frame(tmp_path, kind):
    frames = np.random.default_rng(0).random((2, 3, 16, 16), np.float32)
    file = tmp_path / f"data.{kind.replace('unbatched', 'npy')}"
    if kind == "npz":
        np.savez(file, other=np.zeros(1), image=frames.astype(np.float64))
    elif kind == "bin":
        frames.tofile(file)
    else:
        frames = frames[:1] if kind == "unbatched" else frames
        np.save(file, frames[0] if kind == "unbatched" else frames)
    ring = make_ring(planned(models.convolution(tmp_path), input=str(file)))
    np.testing.assert_array_equal([frame[0][0] for frame in ring[: len(frames)]], frames)


def test_a_picture_is_resized_into_the_models_layout_and_type(tmp_path):
    with av.open(str(tmp_path / "red.png"), "w") as file:
        stream = file.add_stream("png", width=40, height=30, pix_fmt="rgb24")
        file.mux(
            stream.encode(
                av.VideoFrame.from_ndarray(np.full((30, 40, 3), (200, 0, 9), np.uint8), "rgb24")
            )
        )
    (tmp_path / "red.png").rename(tmp_path / "%d 图.PNG")
    info = planned(models.convolution(tmp_path), input=str(tmp_path / "%d 图.PNG"), input_type="U8")
    picture = make_ring(info)[0][0]
    assert (picture.shape, picture.dtype) == ((1, 3, 16, 16), np.uint8)
    np.testing.assert_allclose(picture[0, :, 8, 8], [9, 0, 200], atol=2)


@pytest.mark.parametrize(
    ("name", "write", "complaint"),
    [
        ("d.npy", lambda f: np.save(f, np.zeros((1, 16, 16, 3))), r"shape \[1, 16, 16, 3\]"),
        ("d.npy", lambda f: np.save(f, np.array([{}], object)), "d.npy cannot be read"),
        ("d.bin", lambda f: f.write_bytes(bytes(10)), "has 10 bytes.* has 3,072"),
        ("d.jpg", lambda f: f.write_text("no picture"), "d.jpg cannot be read"),
        ("d.npy", lambda f: None, "There is no input file"),
    ],
)
def test_a_bad_input_file_is_named(tmp_path, name, write, complaint):
    write(tmp_path / name)
    with pytest.raises(BadInputError, match=complaint):
        make_ring(planned(models.convolution(tmp_path), input=str(tmp_path / name)))


@pytest.mark.parametrize("options", [{"shape": "1x8"}, {"input": "d.npy"}])
def test_an_ambiguous_value_says_why(tmp_path, options, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("d.npy", np.zeros((1, 8)))
    with pytest.raises(BadInputError, match=r"ambiguous.*Its inputs are: a, mask, n"):
        planned(models.save(tmp_path, "m", *encoder()), **options)
