"""From Intel's media driver to its OpenCL driver. Pictures are blank, and times are planted."""

import json
import re
import sys
from contextlib import closing

import pytest

from ovdiag.records.ffmpeg import offsets
from tests import models, videos
from tests.intel.layouts import offsets_in_headers
from tests.support import OVDIAG, oldest_openvino

RUN = ("run", "builtin:tiny", "--seconds", 0.3)
# Each way in which libva gives a picture to the CPU.
READS = re.compile(r"=+(?:va_Trace|va)(?:GetImage|DeriveImage)\b")


def reads_in(folder):
    return sum(len(READS.findall(log.read_text())) for log in folder.glob("va.log*"))


def test_the_offsets_are_those_of_this_boxs_headers(tmp_path):
    version, found = offsets_in_headers(tmp_path)
    assert found == offsets(version)


@pytest.mark.parametrize("suite", ["sid", "bookworm"])
@pytest.mark.parametrize("chip", ["jsl", "adln", "a380"])
def test_no_frame_comes_back_and_none_is_overwritten(media, clip, chip, suite):
    words = (sys.executable, "-m", "tests.intel.holding", clip)
    planted = {"NULLGPU_SUBMIT_US": 1000, "LIBVA_TRACE": clip.with_name("va.log")}
    done = media.run(*words, chip=chip, suite=suite, **planted)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["feeds"], seen["overwritten"]) == (["surface"] * 3, 0)
    # OpenCL looks each plane up once in each run. The clip of 30 frames started again many times.
    assert reads_in(clip.parent) <= 2 * 3 * seen["surfaces"] <= 6 * 40 < seen["frames"]


def test_both_of_those_checks_can_fail(media, clip):
    done = media.run(sys.executable, "-m", "tests.intel.holding", clip, "lets-go")
    assert json.loads(done.stdout)["overwritten"] > 0
    words = (*RUN, "--source", clip, "--decoder", "vaapi")
    (run,) = media.report(*words, LIBVA_TRACE=clip.with_name("va.log"))["runs"]
    assert reads_in(clip.parent) >= run["summary"]["iterations"]


@pytest.mark.parametrize("chip", ["jsl", "tgl", "mtl", "a770", "lnl", "b580"])
def test_hardware_decoding_works_on_every_chip(media, clip, chip):
    words = (*RUN, "--source", clip, "--decoder", "hardware", "--device", "CPU")
    (run,) = media.report(*words, chip=chip)["runs"]
    assert run["pipeline"]["footage"]["decoder"] == "vaapi"


def test_qsv_on_jasper_lake_points_to_vaapi(media, clip):
    done = media.run(*OVDIAG, *RUN, "--source", clip, "--decoder", "qsv", chip="jsl")
    assert "On an older one, choose the decoder vaapi" in " ".join(done.stderr.split())


def test_the_toggle_means_surfaces_for_hevc_and_for_a_stream(media, tmp_path):
    hevc = videos.write_clip(tmp_path / "hevc.mkv", codec="libx265")
    with closing(videos.Camera(tmp_path)) as camera:
        for source, more in ((hevc, ("--hint", "throughput")), (camera.address, ("--cache",))):
            (run,) = media.report(*RUN, "--source", source, "--zero-copy", *more)["runs"]
            assert (run["effective"]["feed"], run["effective"]["notes"]) == ("surface", [])
            assert run["summary"]["iterations"] > 3


def test_a_customers_openvino_takes_surfaces_too(media, clip):
    words = (*RUN, "--source", clip, "--feed", "surface", "--python", oldest_openvino())
    assert media.report(*words)["runs"][0]["effective"]["feed"] == "surface"


@pytest.mark.parametrize(
    ("video", "reason"),
    [
        ({"codec": "libx265", "pixels": "yuv420p10le"}, "takes only surfaces with 8 bits"),
        ({"pixels": "yuv420p10le"}, "The GPU does not decode h264 High 10"),
        ({"pixels": "yuv444p"}, "The GPU does not decode h264"),
        ({"size": (4352, 64)}, "at 4352×64. It takes H.264 up to 4096×4096"),
        ({"codec": "mpeg4"}, "The GPU does not decode mpeg4"),
        ({"rotation": 90}, "stored turned"),
    ],
)
def test_what_the_gpu_cannot_take_is_refused_with_the_reason(media, tmp_path, video, reason):
    source = videos.write_clip(tmp_path / "a.mp4", frames=3, **video)
    done = media.run(*OVDIAG, *RUN, "--source", source, "--feed", "surface", chip="jsl")
    assert (done.returncode, reason in " ".join(done.stderr.split())) == (1, True), done.stderr


def test_the_toggle_says_why_it_decodes_in_software(media, tmp_path):
    source = videos.write_clip(tmp_path / "a.mp4", frames=3, codec="libx265", pixels="yuv420p10le")
    (run,) = media.report(*RUN, "--source", source, "--zero-copy")["runs"]
    assert (run["effective"]["feed"], run["pipeline"]["footage"]["decoder"]) == ("host", None)
    assert "only surfaces with 8 bits" in run["effective"]["notes"][0]
    (run,) = media.report(*RUN, "--source", source, "--decoder", "vaapi")["runs"]
    assert run["pipeline"]["footage"]["decoder"] == "vaapi"


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        ({"size": (640, 240)}, "changed from 320×240 to 640×240"),
        ({"pixels": "yuv422p"}, "changed midway to a format"),
    ],
)
def test_a_change_of_size_or_format_ends_the_run(media, tmp_path, later, reason):
    parts = videos.write_clip(tmp_path / "a.h264"), videos.write_clip(tmp_path / "b.h264", **later)
    (joined := tmp_path / "both.h264").write_bytes(b"".join(p.read_bytes() for p in parts))
    done = media.run(*OVDIAG, *RUN, "--source", joined, "--feed", "surface")
    assert reason in " ".join(done.stderr.split())


def test_a_model_with_a_second_input_and_a_free_size_takes_surfaces(media, clip):
    words = (
        "run",
        models.with_picture_size(clip.parent),
        "--data-shape",
        "size[2],image[1,3,32,32]",
    )
    (run,) = media.report(*words, "--seconds", 0.3, "--source", clip, "--feed", "surface")["runs"]
    assert run["effective"]["feed"] == "surface"


@pytest.mark.alone
def test_stages_and_counters_give_the_planted_times(media, clip):
    words = ("run", "builtin:tiny", "--source", clip, "--feed", "surface", "--seconds", 3)
    (run,) = media.report(*words, NULLGPU_DECODE_US=20_000, NULLGPU_SUBMIT_US=30_000)["runs"]
    stages, counters = run["pipeline"]["together"], run["summary"]["counters"]
    assert (stages["decode_ms"], stages["infer_ms"]) == pytest.approx((20, 30), rel=0.25)
    assert (counters["video_share"], counters["busy_share"]) == pytest.approx((0.4, 0.6), rel=0.25)
    assert run["summary"]["gpu_bytes"] == counters["resident_bytes"] > 0
