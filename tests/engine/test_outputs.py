"""Planted faults must read as different, and rounding must not."""

from dataclasses import replace

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

from ovdiag.engine.digests import digest
from ovdiag.records.outputs import FrameOutputs, output_difference, same_shapes
from tests import models
from tests.support import loaded

pytestmark = pytest.mark.engine
ROUNDING = 0.05


def frame(*arrays, batch=1, **named):
    pairs = [*(("", array) for array in arrays), *named.items()]
    digests = (digest(array, ov.Type(array.dtype), name, batch) for name, array in pairs)
    return [FrameOutputs(tuple(digests), batch)]


def detections(kind, scores):
    """Pixel boxes with these scores, and almost none for the other rows."""
    random = np.random.default_rng(0)
    rows, width, box, score = {
        "table": (100, 5, 0, 4), "ssd": (100, 7, 3, 2), "yolo": (8400, 84, 0, 20),
        "yolo rows": (8400, 85, 0, 4), "one class": (8400, 5, 0, 4),
    }[kind]  # fmt: skip
    table = random.uniform(0, 0.002, (rows, width)).astype(np.float32)
    table[:, box : box + 4] = random.uniform(0, 640, (rows, 4))
    table[: len(scores), score] = scores
    if kind == "ssd":
        table[:, :2] = 0, 1
        return table[None, None]
    return table.T[None].copy() if kind in ("yolo", "one class") else table[None]


@pytest.mark.parametrize("kind", ["table", "ssd", "yolo", "yolo rows", "one class"])
@pytest.mark.parametrize(
    ("before", "after", "least"),
    [([0.9] * 100, [0] * 100, 0.9), ([0.9], [0], 0.8), ([0.9, 0.85, 0.8], [0.9, 0, 0.8], 0.4)],
)
def test_lost_scores_show_beside_pixel_coordinates(kind, before, after, least):
    ours, theirs = frame(detections(kind, before)), frame(detections(kind, after))
    assert output_difference(ours, theirs) == output_difference(theirs, ours) > least


@pytest.mark.parametrize("kind", ["table", "ssd", "yolo"])
def test_scores_near_zero_may_wander(kind):
    ours = detections(kind, [])
    assert output_difference(frame(ours), frame(np.where(ours < 0.01, 2 * ours, ours))) < ROUNDING


@pytest.mark.parametrize("kind", ["table", "ssd"])
def test_a_faint_detection_may_come_and_go_but_a_sure_box_may_not_move(kind):
    ours = detections(kind, [0.9, 0.01, 0.01])[..., :3, :]
    for fewer in (ours[..., :2, :], ours * np.float32([[1], [1], [0]])):
        assert output_difference(frame(ours), frame(fewer)) < ROUNDING
    assert output_difference(frame(ours[..., 1:2, :]), frame(ours[..., :0, :])) < ROUNDING
    moved = ours.copy()
    moved[..., 0, 3] += 200
    assert output_difference(frame(ours), frame(moved)) > 0.2


def test_only_a_table_of_detections_may_change_its_order():
    table = detections("ssd", [0.9, 0.5])
    assert output_difference(frame(table), frame(table[:, :, ::-1])) == 0
    assert output_difference(frame(table[0, 0]), frame(table[0, 0, :-1])) < ROUNDING
    picture = np.random.default_rng(0).random((1, 16, 16, 4), np.float32)
    assert output_difference(frame(picture), frame(picture[:, :, ::-1])) > 0.5


def test_a_batched_ssd_is_read_up_to_its_end_mark():
    single = detections("ssd", [0.9, 0.5])
    assert output_difference(frame(single), frame(np.tile(single, (2, 1)), batch=2)) == 0
    batched = np.full((1, 1, 200, 7), np.nan, np.float32)
    batched[0, 0, :7] = single[0, 0, :7]
    batched[0, 0, :7, 0] = 0, 0, 0, 1, 1, 1, -1
    single[0, 0, 3, 0] = -1
    assert output_difference(frame(single), frame(batched, batch=2)) == 0
    batched[0, 0, 1, 0] = 1
    assert output_difference(frame(single), frame(batched, batch=2)) > 0.4


def test_the_batch_is_found_on_any_axis_or_not_compared():
    state = np.random.default_rng(0).random((2, 4, 64), np.float32)
    assert output_difference(frame(state[:, :1]), frame(state[:, :2], batch=2)) == 0
    assert output_difference(frame(state[:, :2], batch=2), frame(state, batch=4)) == 0
    assert output_difference(frame(state[:, 1:2]), frame(state, batch=4)) > 0.5
    assert output_difference(frame(state), frame(state, batch=4)) is None


def test_what_is_missing_is_never_the_same():
    a, b = np.random.default_rng(0).random((2, 1, 10), np.float32)
    assert output_difference(frame(a, b), frame(a)) == 1
    assert output_difference(frame(a), frame(a) * 2) == 1
    assert output_difference(frame(a), frame(a * np.nan)) == 1
    assert output_difference([replace(frame(a)[0], is_last=True)], frame(a) * 2) == 0
    text = [FrameOutputs((digest(np.array(["cat"]), ov.Type.string),))]
    for unknown in ([], frame(), frame(a * np.nan), text):
        assert output_difference(unknown, unknown) is None
    assert output_difference(frame(a), []) is None


def test_outputs_are_matched_by_name_or_else_by_position():
    a, b = np.ones((1, 10), np.float32), np.ones((1, 3), np.float32)
    for other in (frame(y=b, x=a), frame(p=a, q=b), frame(a, b)):
        assert output_difference(frame(x=a, y=b), other) == 0
        assert same_shapes(frame(x=a, y=b), other)
    for other in (frame(p=b, q=a), frame(z=a[:, :5]), []):
        assert not same_shapes(frame(x=a, y=b), other)
    # So that a model which has lost an output reads as different.
    assert same_shapes(frame(x=a, y=b), frame(x=a))


def network(folder, kind):
    """Four convolutions and a head, whose scores are mostly near zero, as a detector's are."""
    random = np.random.default_rng(1)

    def convolved(x, channels, stride=1, gain=2.0):
        before = x.get_output_partial_shape(0)[1].get_length()
        weights = random.normal(0, (gain / 9 / before) ** 0.5, (channels, before, 3, 3))
        return ops.convolution(x, weights.astype(np.float32), [stride] * 2, [1, 1], [1, 1], [1, 1])

    def flat(x, *shape):
        return ops.reshape(x, np.array([0, *shape]), True)

    def rows(x):
        return ops.transpose(x, np.array([0, 2, 1]))

    x = image = ops.parameter([1, 3, 96, 96], np.float32, name="image")
    for stride in (2, 1, 2, 1):
        x = ops.relu(convolved(x, 32, stride))
    boxes = flat(ops.sigmoid(convolved(x, 4)), 4, -1)
    scores = flat(ops.sigmoid(ops.add(convolved(x, 20, gain=4), np.float32(-5))), 20, -1)
    if kind == "classifier":
        result = ops.softmax(ops.reduce_mean(convolved(x, 100, gain=8), [2, 3]), 1)
    elif kind == "segmenter":
        result = ops.softmax(convolved(x, 21, gain=16), 1)
    elif kind == "yolo":
        result = ops.concat([ops.multiply(boxes, np.float32(640)), scores], 1)
    else:
        corners = random.uniform(0, 0.8, (576, 2))
        priors = np.stack([np.hstack([corners, corners + 0.2]).ravel(), np.full(2304, 0.1)])
        options = {"keep_top_k": [100], "nms_threshold": 0.45, "normalized": True,
                   "confidence_threshold": 0.01, "top_k": 100}  # fmt: skip
        inputs = (flat(rows(boxes), -1), flat(rows(scores), -1))
        result = ops.detection_output(*inputs, ops.constant(priors[None], np.float32), options)
    return models.save(folder, kind, [result], [image])


@pytest.mark.parametrize("kind", ["classifier", "segmenter", "yolo", "ssd"])
def test_rounding_and_a_batch_read_as_the_same(tmp_path, kind):
    path = network(tmp_path, kind)
    with loaded(path, precision="f32") as session:
        exact = session.outputs(4)
    assert output_difference(exact[:1], exact[1:2]) > 0
    for settings in ({"precision": "bf16"}, {"precision": "f16"}, {"precision": "f32", "batch": 2}):
        with loaded(path, **settings) as session:
            difference = output_difference(exact, session.outputs(4))
        assert difference < (1e-3 if "batch" in settings else ROUNDING)


def test_a_batch_on_a_later_axis_holds_the_same_first_frame(tmp_path):
    path = models.identity(tmp_path, np.float32, [3, 1, 8])
    with loaded(path, layout="CNW") as single, loaded(path, layout="CNW", batch=4) as batched:
        assert output_difference(single.outputs(2), batched.outputs(2)) == 0


def test_fewer_large_frames_are_not_missing_ones(tmp_path):
    path = models.identity(tmp_path, np.uint8, [1, 2**22])
    with loaded(path) as single, loaded(path, batch=6) as batched:
        many, few = single.outputs(3), batched.outputs(3)
    assert (len(many), len(few), output_difference(many, few)) == (3, 2, 0)


def test_two_models_get_the_same_frames_whatever_their_inputs_names_and_order(tmp_path):
    found = []
    for name, order in (("a", 1), ("b", -1)):
        image = ops.parameter([1, 3, 8, 8], np.float32, name=f"{name}_image")
        row = ops.parameter([1, 8], np.float32, name=f"{name}_row")
        with loaded(models.save(tmp_path, name, [image + row], [image, row][::order])) as session:
            found.append(session.outputs(2))
    assert same_shapes(*found)
    assert output_difference(*found) == 0


def test_masked_logits_do_not_hide_the_live_ones():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 64)).astype(np.float32)
    a[0, :4] = b[0, :4] = -1e9
    assert output_difference(frame(a), frame(b)) > 0.5
    assert output_difference(frame(a), frame(a * np.float32(1.004))) < ROUNDING


def test_a_list_that_gains_an_entry_is_not_compared_and_one_that_halves_differs():
    values = np.random.default_rng(0).random(400, np.float32)
    assert output_difference(frame(values), frame(values[1:])) is None
    assert output_difference(frame(values), frame(values[200:])) == 1


def test_an_8_bit_picture_may_round_but_labels_may_not_change():
    picture = np.random.default_rng(0).integers(0, 255, (1, 32, 32), np.uint8)
    rounded = picture + (picture % 4 == 0)
    assert output_difference(frame(picture), frame(rounded)) < ROUNDING
    assert output_difference(frame(picture % 20), frame(rounded % 20)) > 0.2
