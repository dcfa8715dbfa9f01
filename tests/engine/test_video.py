import shutil
import struct
import subprocess
import sys
import zlib
from contextlib import closing

import cv2
import numpy as np
import openvino as ov
import pytest

from ovdiag.engine.digests import digest
from ovdiag.engine.model import describe, read_model
from ovdiag.engine.pyav import pyav
from ovdiag.engine.video.preparing import OnSurfaces
from ovdiag.engine.video.streams import LiveSource, VideoFile, raw_camera_remark
from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.outputs import output_difference
from ovdiag.records.video import Footage
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import parse_source
from tests import models, videos
from tests.support import ROOT, loaded, measured, posix_only

pytestmark = pytest.mark.engine


@pytest.fixture
def clip(tmp_path):
    return str(videos.write_clip(tmp_path / "yard: 50% 夜.mp4"))


def prepared(model, source, frames=1, **settings):
    with loaded(model, source=str(source), **{"precision": "f32", **settings}) as session:
        return np.array([frame.outputs[0].values for frame in session.outputs(frames)])


def remuxed(path, target, skip_frames=0):
    """With its index in front. Skipped frames stay in the file, behind an edit list."""
    options = {"movflags": "faststart"}
    with videos.av.open(path) as old, videos.av.open(target, "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.pts = packet.dts = packet.dts - skip_frames * packet.duration
            packet.stream = stream
            new.mux(packet)
    return target


def assert_same_but_for_rounding(first, second):
    assert first.std() > 10, "the picture is blank"
    # Of 255. FFmpeg's colour conversion rounds down, by up to 3.
    assert np.abs(first - second).max() <= 4
    assert np.abs(first - second).mean() < 1.5


@pytest.mark.parametrize(
    ("shape", "element"),
    [
        ((1, 3, 48, 64), np.float32),
        ((1, 48, 64, 3), np.uint8),
        ((1, 1, 48, 64), np.float32),
        ((2, 3, 48, 64), np.float32),
    ],
)
def test_both_ways_of_preparing_give_the_same_tensor(tmp_path, clip, shape, element):
    model = models.passes_picture_on(tmp_path, shape, element)
    assert_same_but_for_rounding(prepared(model, clip), prepared(model, clip, prepare="device"))


def test_a_full_range_picture_is_prepared_alike_both_ways(tmp_path):
    model = models.passes_picture_on(tmp_path)
    photo = videos.write_picture(tmp_path / "a.jpg", codec="mjpeg")
    assert_same_but_for_rounding(prepared(model, photo), prepared(model, photo, prepare="device"))


def test_the_tensor_is_the_picture_in_bgr(tmp_path):
    model = models.passes_picture_on(tmp_path, (1, 3, 18, 24))
    picture = videos.write_picture(tmp_path / "a.png", (24, 18))
    expected = videos.scene(24, 18).to_ndarray()[..., ::-1].transpose(2, 0, 1)
    assert prepared(model, picture)[0].round().tolist() == expected.ravel().tolist()


def test_the_gpu_plugin_prepares_the_same_tensor_from_host_tensors(gpu, tmp_path, clip):
    model = models.passes_picture_on(tmp_path)
    on_gpu = prepared(model, clip, 2, device="GPU", prepare="device", feed="host")
    assert_same_but_for_rounding(prepared(model, clip, 2), on_gpu)


def from_two_planes(model, source, device, monkeypatch, **settings):
    """Runs the steps that a surface gets, on its two planes as plain tensors."""
    monkeypatch.setattr(OnSurfaces, "memory_type", "")
    core, asked = ov.Core(), Settings(str(model), device, **settings)
    read = read_model(core, asked.model, asked)
    with closing(VideoFile(str(source), asked)) as video:
        info, frame = describe(read, asked.model, asked), next(video.frames())
        adapted, _ = OnSurfaces(info, video.footage).adapt(read, info)
    y, u, v = np.split(
        frame.to_ndarray().ravel(), np.array([4, 5]) * frame.width * frame.height // 4
    )
    compiled = core.compile_model(adapted, device, {"INFERENCE_PRECISION_HINT": "f32"})
    planes = zip((y, np.stack([u, v], -1)), compiled.inputs, strict=True)
    picture = compiled([plane.reshape(port.shape) for plane, port in planes])[0]
    return np.array(digest(picture, ov.Type.f32, "", 1).values)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((1, 3, 48, 64), {}),
        ((1, 1, 48, 64), {}),
        ((1, 64, 64, 3), {"resize": "letterbox", "rgb": True}),
    ],
)
def test_a_surface_is_prepared_as_the_cpu_prepares_it(tmp_path, clip, monkeypatch, shape, settings):
    model = models.passes_picture_on(tmp_path, shape)
    on_surfaces = from_two_planes(model, clip, "CPU", monkeypatch, **settings)
    assert_same_but_for_rounding(prepared(model, clip, **settings)[0], on_surfaces)


def test_a_full_range_surface_keeps_its_contrast(tmp_path, monkeypatch):
    model = models.passes_picture_on(tmp_path)
    source = videos.write_clip(tmp_path / "full.mp4", pixels="yuvj420p")
    off = from_two_planes(model, source, "CPU", monkeypatch) - prepared(model, source)[0]
    assert (np.abs(off).mean() < 2, np.abs(off).max() < 8) == (True, True)


def test_the_gpu_plugin_converts_two_planes_as_the_cpu_does(gpu, tmp_path, clip):
    model = models.passes_picture_on(tmp_path)
    script = (
        "import sys, numpy, pytest; from tests.engine.test_video import from_two_planes; "
        "numpy.save(sys.argv[1], from_two_planes(*sys.argv[2:], 'GPU', pytest.MonkeyPatch()))"
    )
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "a.npy", model, clip], check=True, cwd=ROOT
    )
    assert_same_but_for_rounding(prepared(model, clip)[0], np.load(tmp_path / "a.npy"))


def test_every_way_of_running_sees_the_same_frames_in_order(tmp_path, clip):
    model = models.passes_picture_on(tmp_path)
    plain = prepared(model, clip, 2)
    assert np.abs(plain[0] - plain[1]).mean() > 10
    other = prepared(model, clip, 2, decode="overlapped", mode="async", feed="shared")
    assert np.array_equal(plain, other)


def test_the_stages_of_a_serial_run_add_up_to_a_frames_time(clip):
    run = measured(source=clip, also=("builtin:tiny@CPU",), seconds=0.6)
    together, alone = run.pipeline.together.measured, run.pipeline.alone.measured
    assert len(together) == len(alone) == 6
    assert 0.7 < sum(together.values()) * run.summary.fps / 1000 <= 1.001
    assert run.summary.iterations > 30, "the clip must have looped"
    assert (run.pipeline.footage.width, run.pipeline.footage.codec) == (320, "h264")
    assert run.pipeline.also[0].devices == ("CPU",)
    assert (run.pipeline.dropped_frames, run.effective.notes) == (None, ())


def test_at_a_cameras_pace_every_frame_is_either_run_or_dropped(clip):
    run = measured(source=clip, rate=20_000, seconds=1)
    offered = run.summary.iterations + run.pipeline.dropped_frames
    assert run.pipeline.dropped_frames > run.summary.iterations
    assert offered == pytest.approx(20_000 * run.summary.seconds, rel=0.1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.h264", {}),
        ("a.ts", {}),
        ("a.AVI", {"codec": "mjpeg", "pixels": "yuvj422p", "size": (321, 241)}),
        ("a.mkv", {"pixels": "yuv420p10le"}),
    ],
)
def test_videos_as_recorders_save_them_loop_without_complaint(tmp_path, name, options):
    source = videos.write_clip(tmp_path / name, frames=5, **options)
    run = measured(source=str(source), prepare="device", seconds=0.1)
    assert run.summary.iterations > 5
    assert run.effective.notes == ()


def test_a_folder_may_mix_sizes_formats_and_rubbish(tmp_path):
    videos.write_picture(tmp_path / "a.JPG", codec="mjpeg")
    videos.write_picture(tmp_path / "b 100%.jpg", (101, 75))
    videos.write_picture(tmp_path / "d.png", (101, 75))
    for name in ("._a.JPG", "c.png", "notes.txt"):
        (tmp_path / name).write_text("not a picture")
    run = measured(source=str(tmp_path), prepare="device", seconds=0.1)
    assert run.effective.notes == (
        "Skipped damaged pictures, such as c.png.",
        "The pictures differ in size, so each is first scaled to 101×75.",
    )


def test_a_trimmed_file_is_not_called_cut_short(tmp_path):
    trimmed = remuxed(videos.write_clip(tmp_path / "a.mp4"), tmp_path / "b.mp4", skip_frames=25)
    assert measured(source=str(trimmed)).effective.notes == ()


def test_a_file_that_is_cut_short_runs_as_far_as_it_goes(tmp_path):
    path = videos.write_clip(tmp_path / "a.mp4")
    indexed = remuxed(path, tmp_path / "b.mp4")
    for file in (path, indexed):
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (note,) = measured(source=str(indexed)).effective.notes
    assert note.startswith("b.mp4 is cut short")
    assert "of its 30 frames" in note
    with pytest.raises(BadInputError, match=r"a\.mp4 is no video, or is damaged"):
        measured(source=str(path))


def test_damage_in_the_middle_is_named_and_passed_over(tmp_path):
    path = videos.write_clip(tmp_path / "a.mp4")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 20_000] = b"\xff" * 20_000
    path.write_bytes(content)
    (note,) = measured(source=str(path)).effective.notes
    assert note.startswith("a.mp4 is damaged near frame 1")


@pytest.mark.parametrize("decode", ["serial", "overlapped"])
def test_a_change_of_resolution_ends_the_run_and_keeps_what_came_before(tmp_path, decode):
    parts = [
        videos.write_clip(tmp_path / "part.h264", size).read_bytes()
        for size in ((320, 240), (160, 120))
    ]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    with loaded(source=str(tmp_path / "a.h264"), decode=decode) as session:
        with pytest.raises(MeasureError, match="from 320×240 to 160×120 after 30 frames"):
            session.warm_up() or session.run(5)
        assert session.snapshot().summary.first_inference_ms


def test_a_cameras_damaged_frames_are_named(tmp_path):
    with closing(videos.Camera(tmp_path, fps=100)) as camera:
        assert measured(source=camera.address).effective.notes == ()
        camera._units[-2] = camera._units[-2][:12] + b"\xff" * 40
        (note,) = measured(source=camera.address).effective.notes
    assert "sent damaged frames" in note


def test_a_playlist_makes_ffmpeg_contact_nothing(tmp_path):
    with closing(videos.Camera(tmp_path)) as camera:
        lines = (
            "#EXTM3U",
            "#EXT-X-TARGETDURATION:1",
            "#EXTINF:1,",
            f"http://127.0.0.1:{camera.port}/a.ts",
            "#EXT-X-ENDLIST",
        )
        (tmp_path / "a.m3u8").write_text("\n".join(lines))
        with pytest.raises(BadInputError, match=r"a\.m3u8"):
            measured(source=str(tmp_path / "a.m3u8"))
        assert camera.connections == 0


def test_what_cannot_take_or_give_frames_is_named(tmp_path, clip):
    with pytest.raises(BadInputError, match="no input that looks like a picture"):
        measured(models.identity(tmp_path, np.float32, [1, 8]), source=clip)
    with pytest.raises(BadInputError, match="There is no video"):
        measured(source=str(tmp_path / "gone.mp4"))
    shutil.rmtree(tmp_path)
    tmp_path.mkdir()
    with pytest.raises(BadInputError, match="has no picture that can be read"):
        measured(source=str(tmp_path))


@posix_only
def test_a_missing_camera_is_named():
    with pytest.raises(MeasureError, match=r"/dev/video99 cannot be opened.*not there"):
        measured(source="/dev/video99")


def test_an_old_pyav_is_named_with_its_cure(monkeypatch):
    monkeypatch.setattr(pyav(), "__version__", "16.1.0")
    with pytest.raises(BadInputError, match=r"PyAV 17 or later.* 16\.1\.0: pip install --upgrade"):
        pyav()


def test_a_cameras_format_reaches_ffmpeg(monkeypatch):
    given = {}

    def refuse(address, container_options, **others):
        given.update(container_options)
        raise ValueError

    monkeypatch.setattr(pyav(), "open", refuse)
    settings = apply_options(Settings(), [("camera-format", "1920×1080 MJPG @30fps")])
    with pytest.raises(MeasureError, match="cannot be opened"):
        LiveSource("/dev/video0", settings)
    assert given == {"input_format": "mjpeg", "video_size": "1920x1080", "framerate": "30"}


def test_only_a_slow_raw_camera_gets_a_remark():
    kinds = [("rawvideo", 5), ("rawvideo", 30), ("mjpeg", 5)]
    remarks = [raw_camera_remark(Footage(codec, 1920, 1080, fps)) for codec, fps in kinds]
    assert [bool(remark) for remark in remarks] == [True, False, False]


def test_an_encrypted_stream_is_refused_without_its_password():
    with pytest.raises(BadInputError, match="encrypted streams") as refusal:
        parse_source("rtsps://admin:s3cr3t@camera/main")
    assert "s3cr3t" not in str(refusal.value)


def test_a_later_frame_that_finishes_first_is_not_taken_for_an_earlier_one(tmp_path):
    clip = str(videos.write_clip(tmp_path / "a.mp4"))
    with loaded("builtin:squeezenet", source=clip, precision="f32") as session:
        expected = session.outputs(2)
    many = {"mode": "async", "requests": 8, "streams": 8, "threads": 8, "precision": "f32"}
    with loaded("builtin:squeezenet", source=clip, **many) as session:
        assert max(output_difference(expected, session.outputs(2)) for _ in range(40)) < 1e-3


def test_a_png_with_a_colour_profile_is_read_as_it_is_without_one(tmp_path):
    plain = videos.write_picture(tmp_path / "plain.png")
    body = b"iCCP" + b"sRGB\0\0" + zlib.compress(bytes(128))
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    content = plain.read_bytes()
    (tmp_path / "profile.png").write_bytes(content[:33] + chunk + content[33:])
    model = models.passes_picture_on(tmp_path)
    assert (prepared(model, tmp_path / "profile.png", 2) == prepared(model, plain, 2)).all()
    assert measured(model, inputs=(f"={tmp_path / 'profile.png'}",)).summary.fps > 0


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phones_video_is_turned_upright_as_opencv_turns_it(tmp_path, degrees):
    path = str(videos.write_clip(tmp_path / "phone.mp4", frames=3, rotation=degrees))
    wanted = cv2.VideoCapture(path).read()[1]
    with closing(VideoFile(path, Settings())) as source:
        given = next(source.frames()).to_ndarray(format="bgr24")
    assert wanted.shape == ((240, 320, 3) if degrees == 180 else (320, 240, 3))
    assert (source.footage.height, source.footage.width) == wanted.shape[:2]
    assert np.abs(given.astype(int) - wanted).mean() < 2
