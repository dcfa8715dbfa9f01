"""Files as exporters, cameras and failed copies leave them."""

import re
import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import onnx
import openvino as ov
import pytest
from onnx import TensorProto, helper, numpy_helper

import ovdiag as api
from ovdiag.engine.video.pictures import Pictures
from ovdiag.runner.model_files import expand_folders, locate_model
from ovdiag.settings import Settings
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.snippets import make_fix
from tests import models, videos
from tests.support import measured, ovdiag

pytestmark = pytest.mark.engine
WITH_EXTENSION = """<net name="n" version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="4" element_type="f32"/>
  <output><port id="0" precision="FP32" names="x"><dim>4</dim></port></output></layer>
<layer id="1" name="own" type="{}" version="extension">
  <input><port id="0" precision="FP32"><dim>4</dim></port></input>
  <output><port id="1" precision="FP32"><dim>4</dim></port></output></layer>
<layer id="2" name="y" type="Result" version="opset1">
  <input><port id="0" precision="FP32"><dim>4</dim></port></input></layer>
</layers><edges><edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
<edge from-layer="1" from-port="1" to-layer="2" to-port="0"/></edges></net>"""
EXTENSION = """
#include <openvino/core/op_extension.hpp>
#include <openvino/op/op.hpp>
struct Same : ov::op::Op {
    OPENVINO_OP("Same");
    Same() = default;
    Same(const ov::Output<ov::Node>& x) : Op({x}) { constructor_validate_and_infer_types(); }
    void validate_and_infer_types() override {
        set_output_type(0, get_input_element_type(0), get_input_partial_shape(0));
    }
    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector& x) const override {
        return std::make_shared<Same>(x.at(0));
    }
    bool visit_attributes(ov::AttributeVisitor&) override { return true; }
    bool has_evaluate() const override { return true; }
    bool evaluate(ov::TensorVector& y, const ov::TensorVector& x) const override {
        x[0].copy_to(y[0]);
        return true;
    }
};
OPENVINO_CREATE_EXTENSIONS(
    std::vector<ov::Extension::Ptr>({std::make_shared<ov::OpExtension<Same>>()}));
"""
AS_PACKAGE = """
import openvino

made = openvino.Core.__init__
openvino.Core.__init__ = lambda self: made(self) or self.add_extension({!r})
"""


def floats(name, shape=None):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def saved_onnx(path, nodes, inputs, constants=(), metadata=(), **options):
    graph = helper.make_graph(nodes, "g", inputs, [floats("y")], list(constants))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, dict(metadata))
    onnx.save(model, path, **options)
    return path


def branch(name, node, *constants):
    return helper.make_graph([node], name, [], [floats(node.output[0])], list(constants))


def array(name, values):
    return numpy_helper.from_array(np.asarray(values), name)


def refusal(*words):
    done = ovdiag("run", *words, "--iterations", 1)
    assert done.returncode, done.stdout
    return " ".join(done.stderr.split())


@pytest.mark.parametrize("where", ["onnx", "converted", "yaml", "nonsense"])
def test_a_stated_input_size_comes_before_a_guess(tmp_path, where):
    stated = {"imgsz": "tall" if where == "nonsense" else "[96, 160]"} if where != "yaml" else {}
    relu, image = helper.make_node("Relu", ["x"], ["y"]), floats("x", ["n", 3, "h", "w"])
    path = saved_onnx(tmp_path / "a.onnx", [relu], [image], metadata=stated)
    if where in ("converted", "yaml"):
        ov.save_model(ov.Core().read_model(path), path := tmp_path / "a.xml")
    if where == "yaml":
        (tmp_path / "metadata.yaml").write_text("batch: 1\nimgsz:\n- 96\n- 160\nstride: 32\n")
    (port,) = measured(path).model.inputs
    meant = ((1, 3, 224, 224), True) if where == "nonsense" else ((1, 3, 96, 160), False)
    assert (port.data_shapes[0], port.guessed) == meant


@pytest.mark.parametrize(
    ("operation", "cure"),
    [("StringTensorUnpack", "--extension openvino_tokenizers"), ("Same", "Load its library")],
)
def test_a_missing_extension_is_named(tmp_path, operation, cure):
    (tmp_path / "a.xml").write_text(WITH_EXTENSION.format(operation))
    assert cure in refusal(tmp_path / "a.xml")


@pytest.mark.skipif(sys.platform != "linux", reason="it builds a library with g++")
def test_an_extension_loads_by_its_setting_and_never_from_a_report(tmp_path, monkeypatch):
    (model := tmp_path / "a.xml").write_text(WITH_EXTENSION.format("Same"))
    library, home = tmp_path / "libsame.so", Path(ov.__file__).parent
    runtime = next(home.glob("libs/libopenvino.so*"))
    build = ["g++", "-std=c++17", "-shared", "-fPIC", f"-I{home}/include", "-xc++", "-", "-xnone"]
    subprocess.run([*build, runtime, "-o", library], input=EXTENSION, text=True, check=True)
    (tmp_path / "same_ops.py").write_text(AS_PACKAGE.format(str(library)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for name in (str(library), "same_ops"):
        (run,) = api.run(model, extension=name, iterations=2).runs
        assert (run.error, run.summary.iterations) == (None, 2)
        program = make_fix("speed", run.settings, run.settings, run).python
        assert b"(4,)" in subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
        assert safe_to_repeat(run.settings) == (Settings(str(model), "CPU"), ["extension"])
    assert "needs no_such_ops" in refusal(model, "--extension", "no-such-ops")
    assert "The extension a.xml does not load" in refusal(model, "--extension", model)


def test_a_dynamic_rank_comes_with_a_cure_that_works(tmp_path):
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Gather", ["shape", "zero"], ["rows"]),
        helper.make_node("Equal", ["rows", "one"], ["is_one"]),
        helper.make_node(
            "If", ["is_one"], ["y"],
            then_branch=branch("t", helper.make_node("Squeeze", ["x", "zero"], ["a"])),
            else_branch=branch("e", helper.make_node("Identity", ["x"], ["b"])),
        ),
    ]  # fmt: skip
    constants = [array("zero", [0]), array("one", [1])]
    path = saved_onnx(tmp_path / "a.onnx", nodes, [floats("x", ["n", 16])], constants)
    (shape,) = set(re.findall(r'--shape "(.+?)"', refusal(path)))
    assert measured(path, shape=shape).summary.fps


def test_weights_inside_if_and_loop_are_counted(tmp_path):
    def product(name, given, rows=40):
        weights = array(f"{name}w", np.random.default_rng(0).random((rows, 40), np.float32))
        return helper.make_node("MatMul", [given, f"{name}w"], [name]), weights

    def scalar(name, kind):
        return helper.make_tensor_value_info(name, kind, [])

    step, weights = product("next", "carried")
    given = [
        scalar("i", TensorProto.INT64),
        scalar("go", TensorProto.BOOL),
        floats("carried", [1, 40]),
    ]
    made = [scalar("on", TensorProto.BOOL), floats("next", [1, 40])]
    body = helper.make_graph(
        [step, helper.make_node("Identity", ["go"], ["on"])], "b", given, made, [weights]
    )
    branches = {f"{name}_branch": branch(name, *product(name, "x")) for name in ("then", "else")}
    nodes = [
        helper.make_node("If", ["which"], ["chosen"], **branches),
        helper.make_node("Loop", ["times", "", "chosen"], ["y"], body=body),
    ]
    inputs = [floats("x", [1, 40]), scalar("which", TensorProto.BOOL)]
    path = saved_onnx(tmp_path / "a.onnx", nodes, inputs, [array("times", 3)])
    assert measured(path).model.weights == pytest.approx(3 * 40 * 40, abs=20)


def test_external_weights_are_no_second_model(tmp_path):
    weights, node = (
        array("w", np.ones((64, 64), np.float32)),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    )
    outside = {"save_as_external_data": True, "location": "weights.pb"}
    path = saved_onnx(tmp_path / "a.onnx", [node], [floats("x", [1, 64])], [weights], **outside)
    assert (locate_model(str(tmp_path)), expand_folders([str(tmp_path)])) == (path, [str(path)])


def test_what_is_wrong_with_a_cut_short_or_pickled_file_is_said(tmp_path):
    def cut(path):
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
        return path

    model = models.convolution(tmp_path)
    np.save(tmp_path / "a.npy", np.zeros((1, 3, 16, 16), np.float32))
    np.save(tmp_path / "b.npy", np.array([{}, []], object))
    assert "a.npy cannot be read: it is cut short" in refusal(
        model, "--input", cut(tmp_path / "a.npy")
    )
    assert "holds Python objects" in refusal(model, "--input", tmp_path / "b.npy")
    assert "relu.onnx is cut short" in refusal(cut(models.onnx_relu(tmp_path)))
    assert "cut short" in refusal(model, "--source", cut(videos.write_clip(tmp_path / "a.mp4")))


@pytest.mark.parametrize(
    ("orientation", "size", "corner"),
    [
        (1, (80, 40), (0, 0)),
        (2, (80, 40), (0, -1)),
        (3, (80, 40), (-1, -1)),
        (6, (40, 80), (0, -1)),
        (8, (40, 80), (-1, 0)),
    ],
)
def test_a_photo_is_turned_as_its_exif_data_says(tmp_path, orientation, size, corner):
    pixels, encoder = np.zeros((40, 80, 3), np.uint8), av.CodecContext.create("mjpeg", "w")
    pixels[:16, :16] = 255
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = (
        80,
        40,
        "yuvj420p",
        Fraction(1),
    )
    jpeg = bytes(encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb24"))[0])
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, orientation, 0)
    (path := tmp_path / "a.jfif").write_bytes(
        jpeg[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + jpeg[2:]
    )
    picture = next(Pictures(str(path)).frames())
    assert (picture.width, picture.height) == size
    assert picture.to_ndarray(format="gray")[corner] > 200
