import openvino as ov
import psutil
import pytest

from ovdiag.records.protocol import InferEachShape, Profile, TimeHabits, TimeShapes
from ovdiag.settings import MODES
from tests import models, videos
from tests.support import loaded, measured, oldest_openvino

pytestmark = pytest.mark.engine
NOTE = "This model keeps state. It is reset before each call, outside the timed latency."


@pytest.mark.parametrize("write", [models.remembers, models.counts_calls])
def test_the_models_fail_without_a_reset(tmp_path, write):
    with loaded(write(tmp_path)) as session:
        session.warm_up()
        ports = session.snapshot().model.inputs
    request = ov.Core().compile_model(write(tmp_path), "CPU").create_infer_request()
    frame = [ov.Tensor(getattr(ov.Type, port.type), port.data_shapes[0]) for port in ports]
    for tensor in frame:
        tensor.data[...] = 0
    request.infer(frame)
    with pytest.raises(RuntimeError):
        request.infer(frame)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("settings", [{}, {"batch": 3}, {"device": "AUTO:CPU", "feed": "shared"}])
def test_every_loop_resets_the_state_and_says_so(tmp_path, mode, settings):
    run = measured(models.remembers(tmp_path), mode=mode, seconds=0.1, **settings)
    assert run.summary.iterations > 1
    assert run.effective.notes == (NOTE,)
    beams = run.model.inputs[1]
    assert (beams.values, beams.data_shapes) == ("zeros", ((settings.get("batch", 1),),))


def test_every_probe_resets_the_state(tmp_path):
    settings = {"data_shape": "tokens[1,8][1,6]", "properties": {"PERF_COUNT": "YES"}}
    with loaded(models.remembers(tmp_path), **settings) as session:
        assert len(session.call(TimeHabits(0.1)).reused_ms) > 1
        assert len(session.call(TimeShapes()).held_ms) == 2
        assert session.call(InferEachShape()) is None
        assert session.call(Profile(0.05))
        assert [frame.outputs[0].shape for frame in session.outputs(2)] == [(1, 8), (1, 6)]


def test_video_and_further_models_reset_the_state(tmp_path):
    path, clip = str(models.counts_calls(tmp_path)), str(videos.write_clip(tmp_path / "a.mp4"))
    assert measured(path, source=clip, seconds=0.1).effective.notes == (NOTE,)
    assert measured(also=(path,), seconds=0.1).effective.notes == (f"Other model 1: {NOTE}",)


def test_a_blobs_state_is_found(tmp_path):
    compiled = ov.Core().compile_model(models.counts_calls(tmp_path), "CPU")
    (tmp_path / "m.blob").write_bytes(compiled.export_model().getvalue())
    run = measured(tmp_path / "m.blob", seconds=0.1)
    assert run.model.stateful
    assert NOTE in run.effective.notes


@pytest.mark.parametrize("mode", MODES)
def test_the_oldest_openvino_resets_it_too(tmp_path, mode):
    python = str(oldest_openvino() / "bin/python")
    run = measured(models.remembers(tmp_path), python=python, mode=mode, seconds=0.1)
    assert run.effective.notes == (NOTE,)


def test_memory_stays_level(tmp_path):
    """Each call appends half a MiB."""
    with loaded(models.remembers(tmp_path, width=1024), data_shape="tokens[1,128]") as session:
        session.warm_up()
        before_bytes = psutil.Process(session.pid).memory_info().rss
        session.run(iterations=400)
        assert psutil.Process(session.pid).memory_info().rss - before_bytes < 16 * 2**20
