import numpy as np
import openvino as ov
import pytest

from ovdiag.engine.inputs.frames import make_ring
from ovdiag.records.outputs import output_difference
from ovdiag.settings import FEEDS, MODES
from tests import models
from tests.support import loaded, measured

pytestmark = pytest.mark.engine
FRAMES = 8


def assert_right_outputs(session, path):
    """Against plain OpenVINO on the CPU, frame by frame."""
    compiled = ov.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    ring = make_ring(session.snapshot().model)
    expected = [compiled(frame)[0].ravel().copy() for frame in ring]
    assert not np.allclose(expected[0][:100], expected[1][:100], atol=0.01)
    if session.settings.feed == "none":
        expected = [expected[0]] * len(ring)
    found = session.outputs(FRAMES)
    assert len(found) == len(ring) > 2
    for frame, values in zip(found, expected, strict=True):
        np.testing.assert_allclose(frame.outputs[0].values, values, atol=1e-3)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("feed", FEEDS)
def test_every_gpu_feed_gives_the_cpus_outputs_for_the_right_frame(gpu, tmp_path, feed, mode):
    path = models.convolution(tmp_path)
    with loaded(path, "GPU", feed=feed, mode=mode) as session:
        effective = session.snapshot().effective
        assert (effective.devices, effective.feed) == (("GPU.0",), feed)
        assert (effective.requests > 1) == (mode == "async")
        assert_right_outputs(session, path)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("feed", ["copy", "shared"])
def test_changing_shapes_reach_the_right_request(tmp_path, feed, mode):
    path = models.convolution(tmp_path, shape=(1, 3, -1, -1))
    shapes = "[1,3,8,8][1,3,16,12][1,3,10,10]"
    with loaded(path, feed=feed, mode=mode, precision="f32", data_shape=shapes) as session:
        assert_right_outputs(session, path)


@pytest.mark.parametrize("feed", ["host", "device"])
def test_a_feed_that_the_cpu_lacks_is_visibly_replaced(feed):
    with loaded(feed=feed) as session:
        effective = session.snapshot().effective
    assert (effective.feed, effective.copies_frames) == ("shared", False)
    assert effective.notes == (f"CPU has no {feed} tensors, so a shared array is used.",)


def test_zero_copy_on_a_gpu_without_usm_admits_to_copying(gpu, tmp_path):
    with loaded(models.convolution(tmp_path), "GPU", feed="zero-copy") as session:
        effective = session.snapshot().effective
    assert (effective.feed, effective.copies_frames) == ("host", True)


def test_an_fp16_compressed_ir_runs_on_a_gpu_without_fp16(gpu, tmp_path):
    path = models.convolution(tmp_path, fp16=True)
    assert 'element_type="f16"' in path.read_text()
    with loaded(path, "GPU") as session:
        assert_right_outputs(session, path)
        effective = session.snapshot().effective
    assert effective.precision == "f32"
    assert "widened to f32" in effective.notes[0]


@pytest.mark.parametrize("feed", ["copy", "shared"])
@pytest.mark.parametrize(
    ("type_name", "shape"),
    [("u8", [1, 4]), ("i64", []), ("boolean", [3]), ("bf16", [2, 2]), ("f16", [1, -1])],
)
def test_inputs_keep_the_models_own_type(tmp_path, type_name, shape, feed):
    with loaded(
        models.identity(tmp_path, getattr(ov.Type, type_name), shape), feed=feed
    ) as session:
        (output,) = session.outputs(1)[0].outputs
    assert output.non_finite == 0
    assert 0 < max(output.values) <= (255 if type_name == "u8" else 1)


def test_a_batch_holds_the_same_first_frame_and_counts_every_frame():
    with loaded(precision="f32") as single, loaded(precision="f32", batch=4) as batched:
        assert output_difference(single.outputs(2), batched.outputs(2)) < 1e-4
        assert output_difference(single.outputs(2)[1:], batched.outputs(1)) > 1e-3
    summary = measured(batch=4).summary
    assert summary.fps == pytest.approx(4 * summary.iterations / summary.seconds)
