"""A diagnosis, a count of cameras and a trace, on Intel's media driver."""

import json
import sys
from dataclasses import replace

import pytest

from ovdiag.features.capacity.ways import ways_for, with_gpu_decoding
from ovdiag.settings import Settings
from ovdiag.snippets import make_fix
from ovdiag.storage.reading import load_report
from ovdiag.views.advice import steps
from tests import models, videos
from tests.intel.conftest import Intel
from tests.support import OVDIAG
from tests.trace.building import native

# Outputs are stale memory here. This makes that zeros, so that they compare as the same.
ZEROS = {"MALLOC_PERTURB_": 255}
FFMPEG = ("-Wl,--no-as-needed", "-lavformat", "-lavcodec", "-lavutil", "-lOpenCL")


def fix_for(media, folder, model, *flags):
    """Returns the code for a run with these flags."""
    done = media.run(*OVDIAG, "run", model, "--iterations", 3, *flags, "--json", folder / "a.json")
    assert done.returncode == 0, done.stderr
    (run,) = load_report(folder / "a.json").runs
    return make_fix("speed", Settings(), run.settings, run)


def output_of(media, folder, *command, **planted):
    done = media.run("env", "-C", folder, *command, **planted)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "flags",
    [
        ("--feed", "surface", "--pixels", "imagenet"),
        ("--zero-copy", "--mode", "async", "--decode", "overlapped", "--pixels", "yolo"),
        ("--decoder", "vaapi"),
        ("--decoder", "vaapi", "--prepare", "device", "--mode", "async"),
    ],
)
def test_the_fix_runs(media, clip, flags):
    folder = clip.parent
    fix = fix_for(media, folder, models.convolution(folder), "--source", clip, *flags)
    (folder / "fix.py").write_text(fix.python)
    traced = {"LIBVA_TRACE": folder / "va.log"}
    assert output_of(media, folder, sys.executable, "fix.py", clip, **traced) == "[(1, 4, 16, 16)]"
    assert sum(log.read_text().count("=va_TraceEndPicture") for log in folder.glob("va.log*")) >= 30
    assert bool(fix.cpp) == ("vaapi" not in flags)
    if fix.cpp:
        (folder / "fix.cpp").write_text(fix.cpp)
        program = native(str(folder / "fix.cpp"), folder, *FFMPEG)
        assert output_of(media, folder, program, clip) == "30 frames, [1,4,16,16]"


def decoder_finding(media, source, *flags, **planted):
    words = ("diagnose", "builtin:tiny", "--source", source, "--only", "decoder", *flags)
    return media.findings(*words, **ZEROS, **planted)["decoder"]


@pytest.mark.alone
def test_zero_copy_is_said_to_gain_little_where_inference_fills_the_frame(media, clip):
    found = decoder_finding(media, clip, "--feed", "surface", NULLGPU_SUBMIT_US=40_000)
    assert found["title"].startswith("Zero-copy ")
    assert "since inference takes" in found["title"]
    for way in ("software", "copied_back", "surfaces"):
        figures = [found["figures"][f"{way}_{name}"] for name in ("fps", "cpu_ms", "decode_ms")]
        assert all(figures), way


@pytest.mark.alone
def test_surfaces_are_advised_where_the_cpu_holds_the_video_up(media):
    found = decoder_finding(media, "builtin:clip")
    assert (found["status"], found["fix"]["settings"]["feed"]) == ("problem", "surface")
    assert ("create_tensor_nv12" in found["fix"]["python"], bool(found["fix"]["cpp"])) == (
        True,
        True,
    )


def test_a_video_that_the_gpu_cannot_take_gets_its_reason(media, tmp_path):
    found = decoder_finding(media, videos.write_clip(tmp_path / "a.avi", codec="mpeg4"))
    assert (found["status"], found["title"]) == ("note", "This video cannot be decoded on the GPU.")
    assert "does not decode mpeg4" in found["evidence"]


@pytest.mark.alone
def test_the_video_engine_limits_the_cameras_and_their_program_runs(media, clip):
    # 12 ms a frame at 30 fps is 36% of the engine: two cameras, and no room for a third.
    model, planted = models.convolution(clip.parent), {"NULLGPU_DECODE_US": 12_000}
    words = ("capacity", model, "--source", clip, "--fps", 5, "--seconds", 2, "--mode", "sync")
    found = media.report(*words, "--zero-copy", **planted)["capacity"]
    assert (found["most_cameras"], found["limit"]) == (2, "video-engine")
    (clip.parent / "serve.py").write_text(found["python"].replace("2, 5, 10", "2, 5, 2"))
    said = output_of(media, clip.parent, sys.executable, "serve.py", clip, **planted)
    assert said.startswith("The worst camera dropped 0.0%")


@pytest.mark.alone
@pytest.mark.engine
def test_the_video_engine_is_named_on_a_kernel_without_counters(clip):
    words = ("capacity", "builtin:tiny", "--source", clip, "--fps", 5, "--seconds", 2)
    flags, planted = ("--mode", "sync", "--feed", "surface"), {"NULLGPU_DECODE_US": 12_000}
    found = Intel("--media").report(*words, *flags, **planted)["capacity"]
    assert (found["most_cameras"], found["limit"]) == (2, "video-engine")


def test_cameras_are_tried_with_each_decoder_that_works():
    ways = ways_for(Settings("a.xml", "GPU", source="a.mp4"), 5, keeps_mode=False)

    def added(**works):
        return [(way.feed, way.decoder) for way in with_gpu_decoding(ways, **works)[len(ways) :]]

    surfaces, copied = ("surface", "software"), ("copy", "vaapi")
    assert added(can_copy=True, can_share=True) == [surfaces, surfaces, copied]
    assert added(can_copy=True, can_share=False) == [copied, copied]
    assert added(can_copy=False, can_share=False) == []


@pytest.fixture
def long_clip(tmp_path):
    return videos.write_clip(tmp_path / "long.mp4", (64, 64), 900)


@pytest.mark.parametrize(
    ("flags", "title"),
    [
        (("--feed", "surface"), "It decodes on the GPU, and its inputs are surfaces."),
        (("--decoder", "vaapi"), "It decodes on the GPU, but its inputs are not surfaces."),
        (("--prepare", "device"), "It does not decode video on the GPU."),
    ],
)
@pytest.mark.parametrize("how", ["trace", "watch"])
def test_a_program_is_seen_to_decode_on_the_gpu(media, long_clip, how, flags, title):
    folder = long_clip.parent
    fix = fix_for(media, folder, models.convolution(folder), "--source", long_clip, *flags)
    (folder / "app.py").write_text(fix.python)
    program, seeing = f"{sys.executable} app.py long.mp4", f"{' '.join(OVDIAG)} {how} --json -"
    script = f"{seeing} --seconds 5 -- {program}"
    if how == "watch":
        script = f"{program} >/dev/null & sleep 3; {seeing} --seconds 3 $!; kill $!"
    planted = {"NULLGPU_DECODE_US": 1000, "NULLGPU_SUBMIT_US": 20_000}
    report = json.loads(output_of(media, folder, "sh", "-c", script, **planted))
    said = [each["title"] for each in report["findings"] if each["id"] == "app-video"]
    if report["trace"]["unseen"] and "surfaces" in title:
        title = "It decodes on the GPU."
    assert said == [title]


def test_a_programs_model_that_takes_surfaces_is_diagnosed(media, long_clip):
    folder, flags = long_clip.parent, ("--source", long_clip, "--feed", "surface")
    (folder / "app.py").write_text(
        fix_for(media, folder, models.convolution(folder), *flags).python
    )
    words = ("trace", "--json", "-", "--diagnose", "--only", "zero-copy,warm-up", "--")
    report = json.loads(
        output_of(media, folder, *OVDIAG, *words, sys.executable, "app.py", long_clip)
    )
    assert (report["runs"][0]["effective"]["feed"], report["runs"][0]["error"]) == ("device", None)
    assert [each["check"] for each in report["diagnosis"]["evidence"]] == ["warm-up"]


@pytest.mark.alone
@pytest.mark.parametrize(
    ("flags", "decode_us", "headline"),
    [
        (("--feed", "surface"), 15_000, "Its calls wait for the GPU's decoder"),
        (("--decoder", "vaapi", "--decode", "overlapped"), 30_000, "Decoding limits it"),
    ],
)
def test_a_program_that_waits_for_the_decoder_is_told_so(
    media, long_clip, flags, decode_us, headline
):
    folder = long_clip.parent
    fix = fix_for(media, folder, models.convolution(folder), "--source", long_clip, *flags)
    (folder / "app.py").write_text(fix.python)
    words = (*OVDIAG, "trace", "--seconds", 6, "--", sys.executable, "app.py", long_clip)
    said = output_of(media, folder, *words, NULLGPU_DECODE_US=decode_us, NULLGPU_SUBMIT_US=8000)
    assert (headline in said.splitlines()[0], "keeps up" in said) == (True, False), said


@pytest.mark.alone
def test_surfaces_that_lose_by_their_wait_are_not_turned_off(media, clip):
    planted = {"NULLGPU_DECODE_US": 15_000, "NULLGPU_SUBMIT_US": 20_000}
    found = decoder_finding(media, clip, "--zero-copy", **planted)
    assert (found["fix"], "since the loop waits" in found["title"]) == (None, True), found
    assert found["action"].startswith("Read frames on another thread")


def test_leaving_surfaces_is_worded_as_a_change_of_decoder():
    before = Settings("a.xml", "GPU", feed="zero-copy", source="a.mp4")
    assert (
        steps(before, replace(before, feed="copy")) == "turn zero-copy off and decode in software"
    )


def test_cameras_of_several_sizes_are_refused_surfaces_at_once(media, clip):
    other = videos.write_clip(clip.with_name("other.mp4"), (640, 240))
    words = ("capacity", "builtin:tiny", "--fps", 5, "--source", clip, "--source", other)
    done = media.run(*OVDIAG, *words, "--feed", "surface")
    assert (done.returncode, "The videos differ in size" in done.stderr) == (2, True), done.stderr


@pytest.mark.alone
def test_the_cpp_for_reading_ahead_overlaps_decoding_with_inference(media, tmp_path):
    source = videos.write_clip(tmp_path / "a.mp4", (64, 64), 150)
    flags = ("--source", source, "--feed", "surface", "--decode", "overlapped")
    (tmp_path / "fix.cpp").write_text(
        fix_for(media, tmp_path, models.convolution(tmp_path), *flags).cpp
    )
    words = (
        *OVDIAG,
        "trace",
        "--json",
        "-",
        "--",
        native(str(tmp_path / "fix.cpp"), tmp_path, *FFMPEG),
    )
    planted = {"NULLGPU_DECODE_US": 20_000, "NULLGPU_SUBMIT_US": 20_000}
    # One after the other, they would give 25 fps.
    assert json.loads(output_of(media, tmp_path, *words, source, **planted))["trace"]["fps"] > 35
