"""`ovdiag optimize`, on real OpenVINO and NNCF."""

import importlib.util
import json
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import openvino as ov
import pytest

import ovdiag as api
from ovdiag.engine.transforms import variants
from ovdiag.features.optimize import saving
from ovdiag.features.optimize import words as faster
from ovdiag.features.optimize.job import OptimizeJob
from ovdiag.features.optimize.words import why_not_saved
from ovdiag.features.optimize.workshop import Workshop
from ovdiag.records.comparison import Comparison, Estimate
from ovdiag.records.optimization import Optimization, Option, Plan
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from tests import models, videos
from tests.optimizing import try_only
from tests.support import OVDIAG, ovdiag, posix_only, report_of

pytestmark = pytest.mark.engine
F32 = ("--precision", "f32")


def said_by(done):
    return " ".join(done.stderr.split())


def outputs_of_example(saved, picture):
    """Runs the saved example on a picture. Returns what its model answered."""
    cv2.imwrite(saved.with_name("new.png"), picture)
    outputs = f"runpy.run_path({str(saved.with_suffix('.example.py'))!r})['outputs'][0]"
    program = f"import numpy, runpy; numpy.save({str(saved.with_name('out.npy'))!r}, {outputs})"
    # From another folder, since the example must find its model.
    subprocess.run([sys.executable, "-c", program, saved.with_name("new.png")], cwd="/", check=True)
    return np.load(saved.with_name("out.npy"))


def test_int8_is_calibrated_saved_and_comes_with_code_that_finds_the_same(tmp_path, all_faster):
    model, saved = (
        models.finds_red(tmp_path, "zqsecret", models.YOLO_INFO),
        tmp_path / "out" / "zqfast.xml",
    )
    saved.parent.mkdir()
    words = (model, "--source", videos.red_squares(tmp_path), "--only", "int8", *F32)
    done = ovdiag("optimize", *words, "--save-model", saved, "--hide-names", "--json", "-")
    assert done.returncode == 0, done.stderr
    assert "zq" not in done.stdout
    report = json.loads(done.stdout)
    (int8,), agreement = report["options"], report["plan"]["agreement"]
    assert 0 < int8["output_difference"] < 0.05
    assert (agreement["same"], agreement["of"], int8["agreement"]) == (64, 64, agreement)
    assert "finds 64 of 64 boxes, and adds none" in said_by(done)
    assert sorted(file.name for file in saved.parent.iterdir()) == [
        "zqfast.bin", "zqfast.example.py", "zqfast.xml",
    ]  # fmt: skip
    assert "FakeQuantize" in {
        node.get_type_name() for node in ov.Core().read_model(saved).get_ops()
    }
    picture = videos.with_red_square(500, has_square=False)
    picture[32:48, 80:96] = (0, 0, 255)
    (boxes,) = outputs_of_example(saved, picture)
    assert boxes[:2, boxes[4] > 0.5].T.tolist() == [[44, 44]]
    assert "finds 64 of 64 boxes" in saved.with_suffix(".example.py").read_text()


def test_a_smaller_input_with_proven_classes_enters_the_plan(tmp_path, all_faster, monkeypatch):
    try_only(monkeypatch, "input-size")
    video = videos.write_frames(tmp_path / "a.mkv", [videos.tinted(step) for step in range(96)])
    flags = {"source": video, "pixels": "yolo", "precision": "f32"}
    report = api.optimize(models.names_the_colour(tmp_path), **flags)
    assert [each.size for each in report.options] == [(48, 48), (40, 40), (32, 32)]
    assert [(o.agreement.same, o.agreement.of, o.is_harmless) for o in report.options] == [
        (64, 64, True)
    ] * 3
    assert report.plan.options == ("input-size",)


def test_a_choice_is_judged_on_as_many_frames_as_its_parts(tmp_path, all_faster):
    video = videos.write_frames(tmp_path / "a.mkv", [videos.tinted(step) for step in range(96)])
    model = str(models.names_the_colour(tmp_path))
    settings = Settings(model, "CPU", source=str(video), pixels="yolo", precision="f32")
    with closing(OptimizeJob(Optimization(settings, only=("input-size",)))) as first:
        first.run(threading.Event())
        # As if the box had become very slow.
        first._shop.referee._seconds = 0
        (second := first.choosing([1])).run(threading.Event())
    assert second.report().plan.agreement.frames == first.report().options[1].agreement.frames == 64


def test_a_gain_that_does_not_hold_is_said_not_to(all_faster, monkeypatch):
    timed = OptimizeJob._time_again

    def no_faster(engines, built):
        result = timed(engines, built)
        same = Estimate(1, 0.9, 1.1, "inconclusive", 10, 10)
        return replace(
            result, comparison=Comparison(0, 1, "throughput", 1, 0.9, 1.1, same.verdict, same, same)
        )

    monkeypatch.setattr(OptimizeJob, "_time_again", no_faster)
    monkeypatch.setattr(Option, "is_harmless", True)
    report = api.optimize("builtin:tiny", only=["requests"])
    assert faster.verdict(report).startswith("No gain held in a second test. At first it was 2")


def copies_of_one_scene(folder):
    return videos.write_frames(folder / "night.mkv", [videos.with_red_square(0)] * 30)


@pytest.mark.parametrize(
    ("video", "flags", "why"),
    [
        (partial(videos.red_squares, has_square=False), ["--pixels=yolo"], "had nothing to find"),
        (copies_of_one_scene, ["--pixels=yolo"], "near copies of one scene, so they prove nothing"),
        (videos.red_squares, [], "It is not known how pixels are prepared"),
    ],
)
def test_frames_or_pixels_that_prove_nothing_save_no_int8(
    tmp_path, monkeypatch, all_faster, video, flags, why
):
    try_only(monkeypatch, "int8")
    # The model stands in for its own INT8, so only the frames or the pixels can keep that out.
    monkeypatch.setattr(Workshop, "_quantized", lambda workshop, _: workshop.referee.data.path)
    words = (models.finds_red(tmp_path), "--source", video(tmp_path), *flags, *F32)
    done = ovdiag("optimize", *words, "--save-model", tmp_path / "fast.xml", "--json", "-")
    report = json.loads(done.stdout)
    assert (done.returncode, report["plan"]["options"]) == (1, [])
    assert report["failure"].startswith("No model was saved")
    assert why in said_by(done)
    assert not list(tmp_path.glob("fast*"))


def test_accuracy_control_is_tried_when_it_is_asked_for(tmp_path, all_faster):
    model, video = (
        models.finds_red(tmp_path, stated=models.YOLO_INFO),
        videos.red_squares(tmp_path, 24),
    )
    report = api.optimize(model, source=video, only="static-shape", accuracy_control=True)
    controlled = report.options[-1]
    assert (controlled.id, controlled.agreement.same, controlled.agreement.of) == (
        "int8-controlled",
        16,
        16,
    )


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (("requests",), "the plan changes only settings"),
        (("u8-input",), "it depends on how pixels are prepared"),
        (("input-size",), "it depends on how pixels are prepared"),
    ],
)
def test_a_plan_has_no_file_if_that_would_be_the_same_or_a_guess(options, why):
    asked = Optimization(Settings(), reads_pictures=True, judging_frames=100)
    assert why in why_not_saved(Report(optimization=asked, plan=Plan(options)))


def test_without_real_data_int8_shows_its_speed_and_is_never_saved(tmp_path):
    words = (models.classifier(tmp_path), "--only", "int8", "--save-model", tmp_path / "fast.xml")
    done = ovdiag("optimize", *words, *F32, "--json", "-")
    (int8,) = json.loads(done.stdout)["options"]
    assert 0 < int8["low"] <= int8["speedup"] <= int8["high"]
    assert int8["output_difference"] is None
    assert "There is no real data" in done.stderr
    assert ("No model was saved" in done.stderr, done.returncode) == (True, 1)
    assert not list(tmp_path.glob("fast*"))


def test_a_video_adds_its_own_options_and_a_target_out_of_reach_is_said(tmp_path):
    video = videos.write_clip(tmp_path / "yard.mp4", size=(1280, 720), frames=8)
    words = (models.classifier(tmp_path), "--source", video, "--only", "u8-input,source-size")
    done = ovdiag("optimize", *words, "--pixels", "yolo", "--target-fps", 90000, "--json", "-")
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
        ("int8", None, "That needs NNCF, which"),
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
        (["--only", "int3"], "There is no option 'int3'"),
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


def test_a_model_is_never_fixed_at_a_guessed_size(tmp_path, all_faster):
    words = (models.convolution(tmp_path, shape=(1, 3, -1, -1)), "--only", "static-shape")
    done = ovdiag("optimize", *words, "--save-model", tmp_path / "fast.xml")
    assert (done.returncode, "fixed at a guessed input size" in done.stderr) == (1, True)
    assert not list(tmp_path.glob("fast*"))


def saved_once(folder):
    saving.save(folder / "fast.xml", lambda draft: models.convolution(draft.parent, "fast"), "pass")
    return folder / "fast.xml"


@pytest.mark.parametrize("suffix", [".xml", ".bin", ".example.py"])
def test_a_saved_model_is_replaced_only_while_it_is_unchanged(tmp_path, suffix):
    earlier = saved_once(tmp_path)
    assert saving.checked_target(str(earlier), Settings()) == saved_once(tmp_path)
    with earlier.with_suffix(suffix).open("ab") as file:
        file.write(b"# my own edits")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for attempt in (
        partial(saving.checked_target, str(earlier), Settings()),
        partial(saved_once, tmp_path),
    ):
        with pytest.raises(api.OvdiagError, match="not as ovdiag saved them"):
            attempt()
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_failure_while_saving_leaves_the_earlier_model_whole(tmp_path):
    def fill_the_disk(draft):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    earlier = saved_once(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(api.OvdiagError, match="No space left"):
        saving.save(saving.checked_target(str(earlier), Settings()), fill_the_disk, "")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_full_disk_is_named_in_place_of_openvinos_stream(tmp_path, monkeypatch):
    monkeypatch.setattr(ov, "save_model", Mock(side_effect=RuntimeError("basic_ios::clear")))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    model = ov.Model([given := ov.opset13.parameter([1])], [given])
    with pytest.raises(api.OvdiagError, match="the disk is full"):
        variants.save(model, str(tmp_path / "a.xml"))


@posix_only
def test_a_cancel_during_quantizing_keeps_the_report_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    words = [*OVDIAG, "optimize", "builtin:squeezenet", "--only", "int8", "--json", "-"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        assert any("Quantizing" in line for line in job.stderr)
        job.send_signal(signal.SIGINT)
        report = json.loads(job.communicate()[0])
    assert (job.returncode, report["plan"], report["options"][0]["speedup"]) == (130, None, None)
    assert not list(scratch.iterdir())


def test_the_gpu_plugin_runs_a_changed_model(gpu, tmp_path):
    model = models.convolution(tmp_path, shape=(-1, 3, 16, 16))
    report = report_of("optimize", model, "--only", "static-shape,u8-input", "--pixels", "yolo")
    assert [each["output_difference"] < 0.001 for each in report["options"]] == [True, True]
