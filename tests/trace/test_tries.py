"""`trace --try`, `--prove` and `--save-model` on whole programs."""

import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

import ovdiag as api
from ovdiag.engine.transforms.recorded import judge_recorded
from ovdiag.records.protocol import JudgeRecorded
from ovdiag.records.recording import tensor_name
from ovdiag.storage.reading import load_report
from tests import models
from tests.support import OVDIAG, ovdiag, running, wait_for
from tests.trace.building import PROGRAMS

pytestmark = pytest.mark.engine


@pytest.fixture
def spots(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    yield [sys.executable, PROGRAMS / "spots.py", models.finds_red(tmp_path), tmp_path]
    assert not [*(tmp_path / "tmp").glob("ovdiag-*")], "recordings were left behind"


def log_of(folder):
    return (folder / "log").read_text().split()


def test_a_program_is_ended_gently_one_copy_at_a_time_and_no_more_often_than_said(
    traced, spots, tmp_path
):
    slower = models.finds_red(tmp_path, "slower")
    seen = traced(*spots, flags=["--seconds", 3, "--try", "threads=1", "--try", f"model={slower}"])
    (tried,) = seen.trace["tries"]
    assert (tried["changes"], tried["took_effect"]) == (
        {"threads": "1", "model": "slower.xml"},
        True,
    )
    assert tried["low"] < tried["speedup"] < tried["high"]
    assert {"throughput", "latency", "start-up", "memory"} <= tried["figures"].keys()
    assert tried["output_difference"] < 0.001
    assert log_of(tmp_path) == ["start", "closed"] * seen.trace["starts"]
    most = int(re.search(r"starts the program up to (\d+) times", seen.done.stderr)[1])
    assert 3 + 2 * tried["pairs"] <= seen.trace["starts"] <= most
    assert (tmp_path / "threads").read_text() == seen.model["properties"]["INFERENCE_NUM_THREADS"]


def test_a_quantized_detector_is_tried_timed_whole_and_saved(traced, spots, tmp_path):
    from tests.trace.programs.spots import load, picture

    saved = tmp_path / "small.xml"
    seen = traced(*spots, 150, flags=["--try", "precision=int8", "--save-model", saved])
    (tried,) = seen.trace["tries"]
    assert log_of(tmp_path) == ["start", "done"] * seen.trace["starts"]
    assert ("whole-run" in tried["figures"], seen.trace["saved_model"]) == (True, "small.xml")
    assert "FakeQuantize" in saved.read_text()
    # A third of the frames calibrate, and none of those may judge.
    assert 60 <= tried["agreement"]["frames"] <= 100
    before, after = (
        np.array([detect(picture(number))[0][0, 4] > 0.25 for number in range(150)])
        for detect in (load(spots[2]), load(saved))
    )
    own_share = (before & after).sum() / before.sum()
    assert tried["agreement"]["same"] / tried["agreement"]["of"] == pytest.approx(
        own_share, abs=0.03
    )


def test_a_long_still_scene_counts_for_all_its_frames(tmp_path):
    folders = [tmp_path / name for name in ("inputs", "original", "changed")]
    for number in range(60):
        is_still = number >= 40
        picture = np.random.default_rng(0 if is_still else number + 1).random((1, 3, 32, 32))
        logits = [np.eye(3)[number % 3] * 9 - 1, np.eye(3)[(number + is_still) % 3] * 9 - 1]
        for folder, values in zip(folders, [picture, *(x[None] for x in logits)], strict=True):
            (frame := folder / str(number)).mkdir(parents=True)
            np.float32(values).tofile(frame / tensor_name(0, "f32", values.shape))
    (folders[1] / "names").write_text("logits\n")
    counted = judge_recorded(None, JudgeRecorded(*map(str, folders), None)).agreement
    assert (counted.same, counted.of, counted.telling_frames) == (40, 60, 41)


def test_a_change_that_fails_or_takes_no_effect_is_not_timed(spots, tmp_path):
    report = api.trace([*spots, 20], try_=["device=NO_SUCH_DEVICE"])
    assert "The program got its own." in report.trace.tries[0].failure
    assert (report.trace.tries[0].speedup, log_of(tmp_path)) == (None, ["start", "done"] * 4)
    done = ovdiag("trace", "--try", "env.OWN_SETTING=hunter2", "--", *spots, 20)
    assert "had no effect" in done.stdout
    assert "sets OWN_SETTING itself" in done.stdout


def test_a_program_that_the_change_breaks_is_told_with_its_last_words(spots):
    done = ovdiag("trace", "--try", "shape=1x96x96x1", "--", *spots, 20)
    assert "Trying the input shape 1x96x96x1 failed." in " ".join(done.stdout.split())


def test_after_ctrl_c_the_program_is_not_started_again(spots, tmp_path):
    words = map(str, [*OVDIAG, "trace", "--prove", "--", *spots])
    with subprocess.Popen([*words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tracing:
        wait_for(lambda: [*(tmp_path / "tmp").rglob("0_u8*")])
        tracing.send_signal(signal.SIGINT)
        tracing.communicate(timeout=60)
    assert (tracing.returncode, log_of(tmp_path)) == (130, ["start", "closed"])


def test_a_diagnosis_starts_it_once_and_uses_what_it_sent(traced, spots, tmp_path):
    seen = traced(*spots, 100, flags=["--diagnose", "--only", "precision"])
    assert (log_of(tmp_path), seen.model["recorded_frames"]) == (["start", "done"], 100)
    assert seen.report["runs"][0]["model"]["inputs"][0]["values"] == "recorded-in-the-program"
    assert seen.trace["recording_share"] > 0
    assert "ovdiag-scratch" not in seen.done.stdout


def test_the_programs_own_model_is_never_saved_over(spots, tmp_path):
    before = spots[2].read_bytes()
    done = ovdiag("trace", "--save-model", spots[2], "--", *spots, 20)
    assert (done.returncode, spots[2].read_bytes()) == (2, before)
    assert not (tmp_path / "log").exists()


def test_an_attached_program_is_never_restarted_and_its_command_is_offered():
    with running("leak") as program:
        done = ovdiag("watch", program.pid, "--try", "hint=latency")
        assert program.poll() is None
    assert done.returncode == 2
    assert re.search(r"ovdiag trace --try hint=latency -- \S+ \S+programs.py leak", done.stderr)


def test_two_saved_traces_give_the_change_in_the_frame(spots, tmp_path):
    for name, version in (("before", "2024.6.0"), ("after", "2026.4.1")):
        ovdiag("trace", "--json", path := tmp_path / f"{name}.json", "--", *spots, 200)
        report = json.loads(path.read_text())
        report["runs"][0]["program"]["openvino"] = version
        report["trace"] |= {"fps": 10 if name == "before" else 20, "inside_share": 0.5}
        report["trace"]["models"][0]["fps"] = report["trace"]["fps"]
        path.write_text(json.dumps(report))
    files = [tmp_path / "before.json", tmp_path / "after.json"]
    said = " ".join(ovdiag("report", *files, "--json", tmp_path / "both.json").stdout.split())
    assert said.startswith("after.json is 2.0× faster than before.json (10 → 20 fps).")
    assert "Inference 50.0 ms 25.0 ms −25 ms" in said
    assert "OpenVINO 2024.6.0 2026.4.1" in said
    assert [run.trace.fps for run in load_report(tmp_path / "both.json").runs] == [10, 20]
