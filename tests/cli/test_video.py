import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from ovdiag.settings.sources import HARDWARE_DECODERS
from ovdiag.snippets import make_fix
from tests import models, videos
from tests.support import measured, ovdiag, report_of

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("no_spare_time")]


def pipeline_finding(*words):
    report = report_of("diagnose", *words, "--only", "pipeline", "--budget", 120)
    (finding,) = [each for each in report["findings"] if each["id"] == "pipeline"]
    return finding, report


def assert_cause_fits_cure(finding, limit):
    """Where a fix was found, the title names what that removes, and the limit comes second."""
    if finding["title"].startswith("Inference waits while each frame is "):
        assert limit in finding["detail"]
    else:
        assert (finding["title"].startswith(limit), finding["fix"]) == (True, None)


def test_a_decode_bound_video_is_named_so(tmp_path):
    # Lossless noise is slow to decode, and no slower to convert.
    clip = videos.write_clip(tmp_path / "a.mkv", (640, 480), 6, "ffv1")
    finding, report = pipeline_finding("builtin:tiny", "--source", clip)
    assert_cause_fits_cure(finding, "Decoding limits the video")
    assert report["diagnosis"]["verdict"].startswith(finding["title"])
    assert 1 < finding["figures"]["zero_copy_ceiling_speedup"] < 1.5
    assert "Zero-copy can gain" in finding["detail"]


def test_an_inference_bound_video_is_named_so(tmp_path):
    clip = videos.write_clip(tmp_path / "a.mp4")
    finding, _ = pipeline_finding("builtin:squeezenet", "--source", clip, "--precision", "f32")
    assert_cause_fits_cure(finding, "Inference limits the video")
    # On a noisy box, a small gain may be found and then not confirmed.
    assert "INT8" in finding["action"] + finding["detail"] or finding["missing"] == "unclear"


def test_on_the_gpu_plugin_frames_on_the_device_give_the_bound(gpu, tmp_path):
    model, clip = models.convolution(tmp_path), videos.write_clip(tmp_path / "a.mp4")
    report = report_of("diagnose", model, "--source", clip, "--only", "pipeline", "--budget", 60)
    evidence = report["diagnosis"]["evidence"][0]
    assert report["runs"][evidence["runs"]["bound"]]["effective"]["feed"] == "device"
    assert "frames already on the device" in " ".join(each["detail"] for each in report["findings"])


@pytest.mark.parametrize(
    ("goes_silent", "reason"), [(False, "the other side closed it"), (True, "stopped answering")]
)
def test_a_stream_that_drops_says_so_and_keeps_the_results(tmp_path, goes_silent, reason):
    with closing(videos.Camera(tmp_path, 900, goes_silent, fps=100)) as camera:
        words = ("run", "builtin:tiny", "--source", camera.address, "--seconds", 60)
        done = ovdiag(*words, "--json", "-", "--markdown", tmp_path / "a.md", "--verbose")
    (run,) = json.loads(done.stdout)["runs"]
    assert done.returncode == 1
    assert "dropped after" in run["error"]
    assert reason in run["error"]
    assert run["summary"]["fps"] == pytest.approx(100, rel=0.25)
    assert run["pipeline"]["dropped_frames"] is not None
    exported = done.stdout + (tmp_path / "a.md").read_text()
    assert camera.PASSWORD not in exported + done.stderr
    assert "127.0.0.1" not in exported
    assert json.loads(done.stdout)["picture"] is None


def test_a_wrong_password_is_named(tmp_path):
    with closing(videos.Camera(tmp_path)) as camera:
        done = ovdiag("run", "builtin:tiny", "--source", camera.address.replace("s3", "x"))
    assert done.returncode == 1
    assert "401 unauthorized" in done.stderr


def test_a_comparison_records_a_stream_once_and_outruns_the_camera(tmp_path):
    with closing(videos.Camera(tmp_path)) as camera:
        sides = ("--a", "decode=serial", "--b", "decode=overlapped", "--seconds", 0.1)
        report = report_of("compare", "builtin:tiny", "--source", camera.address, *sides)
    assert camera.connections == 1
    assert report["comparisons"][0]["metric"] == "throughput"
    assert report["comparisons"][0]["output_difference"] == 0
    assert all(run["summary"]["fps"] > 60 for run in report["runs"])


def test_a_bad_video_stops_a_diagnosis_at_once(tmp_path):
    (tmp_path / "a.mp4").write_text("<html>")
    done = ovdiag("diagnose", "builtin:tiny", "--source", tmp_path / "a.mp4")
    assert done.returncode == 2
    assert "a.mp4 is no video" in done.stderr


def test_hidden_names_cover_the_video_and_the_further_models(tmp_path):
    clip, other = (
        videos.write_clip(tmp_path / "acme gate.mp4"),
        models.convolution(tmp_path, "acme"),
    )
    words = ("--source", clip, "--also", f"{other}@cpu", "--seconds", 0.1, "--hide-names")
    done = ovdiag("run", "builtin:tiny", *words, "--json", "-", "--markdown", tmp_path / "a.md")
    assert json.loads(done.stdout)["runs"][0]["pipeline"]["also"][0]["latency_ms"] > 0
    assert "acme" not in done.stdout + (tmp_path / "a.md").read_text()


@pytest.mark.parametrize(
    "change",
    [
        {"prepare": "device"},
        {"decode": "overlapped"},
        {"decode": "overlapped", "mode": "async", "feed": "shared"},
    ],
)
def test_the_program_in_a_video_fix_runs(tmp_path, change):
    model, clip = models.convolution(tmp_path), videos.write_clip(tmp_path / "a.mp4")
    run = measured(model, source=str(clip), seconds=0.05)
    fix = make_fix("speed", run.settings, replace(run.settings, **change), run)
    command = [sys.executable, "-c", fix.python, clip]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("[(1, "), done.stderr
    assert ("start_async" in fix.python) == ("mode" in change)


@pytest.mark.parametrize("decoder", ["hardware", "qsv", "cuda", "d3d11va"])
def test_a_missing_hardware_decoder_is_refused_and_software_never_stands_in(tmp_path, decoder):
    words = ("--source", videos.write_clip(tmp_path / "a.mp4"), "--decoder", decoder)
    done = ovdiag("run", "builtin:tiny", *words, "--iterations", 2, "--json", "-")
    (run,) = json.loads(done.stdout)["runs"]
    if done.returncode == 0:
        assert run["pipeline"]["footage"]["decoder"] in HARDWARE_DECODERS
    else:
        assert run["error"].startswith("This box cannot decode h264 in hardware. ")
        assert (done.returncode, run["summary"]["fps"]) == (1, None)


def test_warm_up_is_not_paced():
    run = measured(rate=0.5, seconds=0.1)
    warm_up = [sample for sample in run.samples if sample.phase == "warm-up"]
    assert sum(s.frames for s in warm_up) > 5 * sum(s.span_s for s in warm_up)
    assert run.summary.fps < 1
