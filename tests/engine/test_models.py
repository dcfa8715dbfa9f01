import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

from ovdiag.engine.timing import has_settled
from ovdiag.errors import BadInputError
from ovdiag.views.captions import model_caption, quantization
from ovdiag.views.figures import DASH
from tests import models
from tests.support import loaded, measured

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("write", models.EVERY_FORMAT)
def test_every_format_runs(tmp_path, write):
    assert measured(write(tmp_path), seconds=0.05).summary.iterations > 0


@pytest.mark.parametrize(
    ("name", "weights"),
    [("tiny", 1_562), ("squeezenet", 1_235_496), ("resnet50", 25_530_472), ("copy-bound", 230)],
)
def test_built_in_models_have_their_architectures_size_and_sane_outputs(name, weights):
    with loaded(f"builtin:{name}") as session:
        (scores,) = session.outputs(1)[0].outputs
    assert session.snapshot().model.weights == pytest.approx(weights, abs=10)
    assert scores.non_finite == 0
    assert 0.01 < max(map(abs, scores.values)) < 100


@pytest.mark.parametrize(
    ("stored", "caption", "answer"),
    [
        ("i8", " i8 weights", "Weights stored as i8"),
        ("u4", " u4 weights", "Weights stored as u4"),
        ("f16", "7 f16 weights", "No"),
    ],
)
def test_narrow_weights_are_named_apart_from_quantized_arithmetic(
    tmp_path, stored, caption, answer
):
    x = ops.parameter([1, 16], np.float32, name="x")
    weights = ops.constant(np.ones((16, 16), np.uint8), getattr(ov.Type, stored))
    result = ops.matmul(x, ops.multiply(ops.convert(weights, "f32"), np.float32(0.1)), False, True)
    with loaded(models.save(tmp_path, "m", [result], [x])) as session:
        info = session.snapshot().model
    assert (info.weight_type, info.quantized, quantization(info)) == (stored, False, answer)
    assert model_caption(info).endswith(caption)


def test_nothing_is_claimed_of_a_blobs_weights(tmp_path):
    compiled = ov.Core().compile_model(models.convolution(tmp_path), "CPU")
    (tmp_path / "m.blob").write_bytes(compiled.export_model().getvalue())
    with loaded(tmp_path / "m.blob") as session:
        info = session.snapshot().model
    assert (model_caption(info), quantization(info)) == ("1×3×16×16 f32 · already compiled", DASH)


def test_a_setting_that_the_engine_cannot_take_is_an_error_and_no_hang():
    with pytest.raises(BadInputError, match="rate is out of range"), loaded(rate=1e-99):
        pass


def test_a_dynamic_model_stays_dynamic_unless_reshaped(tmp_path):
    path = models.convolution(tmp_path, shape=(-1, 3, -1, -1))
    with loaded(path) as guessed, loaded(path, shape="1x3x8x8") as fixed:
        (port,), (fixed_port,) = guessed.snapshot().model.inputs, fixed.snapshot().model.inputs
    assert (port.dynamic, port.guessed, port.data_shapes) == (True, True, ((1, 3, 224, 224),))
    assert (fixed_port.dynamic, fixed_port.data_shapes) == (False, ((1, 3, 8, 8),))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"shape": "picture[1,3,8,8]"}, "no input 'picture'. Its inputs are: image"),
        ({"shape": "1x5x8x8"}, "cannot take the shape 1x5x8x8"),
        ({"data_shape": "1x3x8x8"}, "does not fit the input 'image'"),
        ({"batch": 1_000_000, "shape": "1x3x999x999"}, "at least .* GiB are free"),
        ({"properties": {"NO_SUCH": "1"}}, "does not accept the property NO_SUCH=1"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, complaint):
    with pytest.raises(BadInputError, match=complaint) as raised, loaded(**settings):
        pass
    assert ".cpp" not in str(raised.value)


def test_silent_substitutions_are_read_back():
    with loaded(streams=1000, mode="async") as session:
        effective = session.snapshot().effective
    assert f"Asked for streams 1000, got {effective.streams}." in effective.notes


def test_auto_is_measured_only_after_it_has_left_its_stand_in(gpu):
    run = measured("builtin:tiny", "AUTO:GPU,CPU")
    assert run.effective.devices == ("GPU.0",)
    assert all(sample.gpu_bytes for sample in run.samples if sample.phase == "steady")


def test_warm_up_ends_when_three_windows_agree():
    assert not has_settled([5, 5])
    assert not has_settled([9, 7, 5])
    assert has_settled([9, 5.2, 5, 5.4])


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_paced_run_never_beats_its_rate(mode):
    assert measured(rate=50, mode=mode, seconds=1).summary.iterations <= 54
