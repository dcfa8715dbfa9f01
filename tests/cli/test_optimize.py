"""`ovdiag optimize`, on real OpenVINO and NNCF."""

import importlib.util
import json
import signal
import subprocess
import sys

import numpy as np
import openvino as ov
import pytest

import ovdiag as api
from ovdiag.jobs.optimize import saving
from ovdiag.settings import Settings
from tests import models, videos
from tests.support import OVDIAG, ovdiag, posix_only, report_of

pytestmark = pytest.mark.engine
F32 = ("--precision", "f32")


def frames_file(folder):
    np.save(folder / "frames.npy", np.random.default_rng(0).random((16, 3, 64, 64), np.float32))
    return folder / "frames.npy"


def test_int8_is_calibrated_saved_and_comes_with_code_that_runs(tmp_path):
    model, saved = models.classifier(tmp_path, name="zqsecret"), tmp_path / "out" / "zqfast.xml"
    saved.parent.mkdir()
    words = (model, "--input", frames_file(tmp_path), "--only", "int8,input-size", *F32)
    done = ovdiag("optimize", *words, "--save-model", saved, "--hide-names", "--json", "-")
    assert done.returncode == 0, done.stderr
    assert "zq" not in done.stdout
    report = json.loads(done.stdout)
    int8, *sizes = report["options"]
    assert int8["low"] <= int8["speedup"] <= int8["high"]
    assert 0 < int8["output_difference"] < 0.05
    assert [each["size"] for each in sizes] == [[48, 48], [40, 40], [32, 32]]
    assert "input-size" in report["plan"]["options"]
    assert sorted(file.name for file in saved.parent.iterdir()) == [
        "zqfast.bin", "zqfast.example.py", "zqfast.xml",
    ]  # fmt: skip
    kinds = {node.get_type_name() for node in ov.Core().read_model(saved).get_ops()}
    assert ("FakeQuantize" in kinds) == ("int8" in report["plan"]["options"])
    said = subprocess.check_output([sys.executable, "zqfast.example.py"], cwd=saved.parent)
    assert b"(1, 64)" in said


def test_without_real_data_int8_shows_its_speed_and_is_never_saved(tmp_path):
    words = (models.classifier(tmp_path), "--only", "int8", "--save-model", tmp_path / "fast.xml")
    done = ovdiag("optimize", *words, *F32, "--json", "-")
    (int8,) = json.loads(done.stdout)["options"]
    assert (int8["speedup"] > 0, int8["output_difference"]) == (True, None)
    assert "There is no real data" in done.stderr
    assert ("No model was saved" in done.stderr, done.returncode) == (True, 1)
    assert not list(tmp_path.glob("fast*"))


def test_a_video_adds_its_own_options_and_a_target_out_of_reach_is_said(tmp_path):
    video = videos.write_clip(tmp_path / "yard.mp4", size=(1280, 720), frames=8)
    words = (models.classifier(tmp_path), "--source", video, "--only", "u8-input,source-size")
    done = ovdiag("optimize", *words, "--scale", 255, "--target-fps", 90000, "--json", "-")
    report = json.loads(done.stdout)
    inside, smaller = report["options"]
    assert (inside["output_difference"] < 0.02, smaller["size"]) == (True, [854, 480])
    assert smaller["speedup"] > 0
    assert report["plan"]["reaches_target"] is False
    assert "No plan reaches 90000 fps." in done.stderr


def test_what_cannot_apply_is_said_and_not_tried(tmp_path, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "nncf" else find_spec(name)
    )
    report = api.optimize(models.onnx_relu(tmp_path), only="int8,static-shape,input-size")
    assert [(option.id, option.speedup, option.gap.text[:22]) for option in report.options] == [
        ("static-shape", None, "The input size is fixe"),
        ("int8", None, "INT8 needs NNCF, which"),
        ("input-size", None, "The model has no input"),
    ]
    assert (report.plan.options, report.plan.reaches_target) == ((), None)
    assert "nncf" not in sys.modules


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--save-model", "{}/conv.xml"], "would overwrite your conv.xml"),
        (["--save-model", "{}/conv"], "would overwrite your conv.xml"),
        (["--save-model", "{}/link.xml"], "would overwrite your conv.bin"),
        (["--save-model", "{}/new.onnx"], "must end in .xml"),
        (["--save-model", "{}/no/new.xml"], "there is no folder"),
        (["--save-model", "{}/new.xml", "--json", "{}/new.bin"], "would overwrite"),
        (["--only", "int4"], "There is no option 'int4'"),
        (["--target-fps", "0"], "--target-fps"),
        (["--scale", "0.0039"], "For 0 to 1, it is 255"),
        (["--mean", "1,2"], "neither one number nor three"),
    ],
)
@posix_only
def test_bad_requests_are_refused_with_their_cause(tmp_path, words, cause):
    model = models.convolution(tmp_path)
    (tmp_path / "link.bin").symlink_to(tmp_path / "conv.bin")
    done = ovdiag("optimize", model, *(word.format(tmp_path) for word in words))
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_failure_while_saving_leaves_the_earlier_model_whole(tmp_path):
    def fill_the_disk(draft):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    earlier = models.convolution(tmp_path, "fast")
    with pytest.raises(api.OvdiagError, match="ovdiag did not save them"):
        saving.checked_target(str(earlier), Settings())
    (tmp_path / "fast.example.py").write_text("# The change: none.")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(api.OvdiagError, match="No space left"):
        saving.save(saving.checked_target(str(earlier), Settings()), fill_the_disk, "")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@posix_only
def test_a_cancel_during_quantizing_keeps_the_report_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    words = [*OVDIAG, "optimize", "builtin:resnet50", "--only", "int8", "--json", "-"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        assert any("Quantizing" in line for line in job.stderr)
        job.send_signal(signal.SIGINT)
        report = json.loads(job.communicate()[0])
    assert (job.returncode, report["plan"], report["options"][0]["speedup"]) == (130, None, None)
    assert not list(scratch.iterdir())


def test_the_gpu_plugin_runs_a_changed_model(gpu, tmp_path):
    model = models.convolution(tmp_path, shape=(-1, 3, 16, 16))
    report = report_of("optimize", model, "--only", "static-shape,u8-input")
    assert [each["output_difference"] < 0.001 for each in report["options"]] == [True, True]
