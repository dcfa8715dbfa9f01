import math

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

from ovdiag.records.protocol import FindShapes, InferEachShape
from ovdiag.settings import Settings
from ovdiag.settings.inputs import spell_by_input
from ovdiag.settings.options import apply_options
from ovdiag.settings.shapes import spell_shapes
from tests import models
from tests.support import loaded

pytestmark = pytest.mark.engine


def pooled(x, window, strides):
    return ops.avg_pool(x, strides, [0, 0], [0, 0], window, True, "floor")


def found_and_run(path, count, **settings):
    """Every set must differ, shrink, and really run."""
    with loaded(path, **settings) as session:
        sets = session.call(FindShapes(count))
        ports = session.snapshot().model.inputs
    assert sets[0] == {port.name: port.data_shapes[0] for port in ports if port.dynamic}
    assert len({str(shapes) for shapes in sets}) == len(sets) <= count
    sizes = [sum(map(math.prod, shapes.values())) for shapes in sets]
    assert sizes == sorted(sizes, reverse=True)
    by_input = {name: [shapes[name] for shapes in sets] for name in sets[0]}
    assert all((np.array(each) <= each[0]).all() for each in by_input.values())
    with loaded(path, data_shape=spell_shapes(by_input)) as session:
        session.call(InferEachShape())
    return by_input


def test_a_line_of_text_varies_only_in_width(tmp_path):
    line = ops.parameter([-1, 3, -1, -1], np.float32, name="line")
    path = models.save(
        tmp_path, "m", [pooled(pooled(line, [1, 1], [16, 4]), [3, 2], [3, 2])], [line]
    )
    shapes = found_and_run(path, 48, data_shape="1x3x48x320")["line"]
    assert len(shapes) == 48
    assert {shape[:3] for shape in shapes} == {(1, 3, 48)}
    assert shapes[-1][3] == 160


def test_a_strided_network_gets_multiples_of_its_stride(tmp_path):
    image = ops.parameter([1, 3, -1, -1], np.float32, name="image")
    coarse = pooled(image, [1, 1], [32, 32])
    both = ops.concat([image, ops.tile(coarse, np.array([1, 1, 32, 32]))], 1)
    shapes = found_and_run(models.save(tmp_path, "m", [both], [image]), 48)["image"]
    sides = range(128, 225, 32)
    assert {shape[2:] for shape in shapes} == {(a, b) for a in sides for b in sides}


def test_a_picture_that_must_be_square_stays_so(tmp_path):
    image = ops.parameter([1, 3, -1, -1], np.float32, name="image")
    turned = ops.add(image, ops.transpose(image, np.array([0, 1, 3, 2])))
    shapes = found_and_run(models.save(tmp_path, "m", [turned], [image]), 3)["image"]
    assert [shape[2:] for shape in shapes] == [(224, 224), (168, 168), (112, 112)]


def test_lengths_stay_equal_and_within_bounds(tmp_path):
    ids = ops.parameter(ov.PartialShape("[?,100..512]"), np.float32, name="ids")
    mask = ops.parameter([-1, -1], np.int64, name="mask")
    fixed = ops.parameter([1, 128], np.float32, name="fixed")
    inputs = [mask, ids, fixed]
    found = found_and_run(models.save(tmp_path, "m", list(map(ops.relu, inputs)), inputs), 48)
    assert list(found) == ["mask", "ids"]
    assert found["ids"] == found["mask"] == [(1, size) for size in range(128, 99, -1)]


def test_a_stateful_model_keeps_its_one_beam(tmp_path):
    found = found_and_run(models.remembers(tmp_path), 4, data_shape="tokens[1,64]")
    assert found["beam_idx"] == [(1,)] * 4


def test_where_nothing_can_vary_there_is_one_set(tmp_path):
    path = models.convolution(tmp_path, shape=(-1, 3, 16, 16))
    assert found_and_run(path, 8) == {"image": [(1, 3, 16, 16)]}
    with loaded() as static:
        assert static.call(FindShapes(8)) == ({},)


def test_shapes_that_are_not_fed_are_named(tmp_path):
    path = models.convolution(tmp_path, shape=(1, 3, -1, -1))
    with loaded(path, feed="none", data_shape="[1,3,8,8][1,3,4,4]") as session:
        (note,) = session.snapshot().effective.notes
    assert "only the first data shape" in note


@pytest.mark.parametrize("name", ["feat[0]", "inputs (rgb)", "a, b", 'it\'s "x"'])
def test_any_input_name_takes_a_shape_a_layout_and_a_type(tmp_path, name):
    inputs = [ops.parameter([1, 3, -1, -1], np.float32, name=each) for each in (name, "other")]
    path = tmp_path / "m.xml"
    ov.save_model(ov.Model([ops.concat(inputs, 1)], inputs), path)
    options = {
        "shape": spell_shapes({name: [(1, 3, 8, 8)]}),
        "layout": spell_by_input({name: "NCWH"}),
        "input-type": spell_by_input({name: "u8"}),
    }
    settings = apply_options(Settings(), options.items())
    typed = {key: getattr(settings, key) for key in ("shape", "layout", "input_type")}
    with loaded(path, data_shape="other[1,3,8,8]", **typed) as session:
        port = session.snapshot().model.inputs[0]
    assert (port.name, port.shape, port.layout, port.type) == (name, "[1,3,8,8]", "NCWH", "u8")
