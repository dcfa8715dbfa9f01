"""`ovdiag capacity`. A slow rate and a large model keep the counts small and far from an edge."""

import itertools
import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from dataclasses import replace

import pytest

import ovdiag as api
from ovdiag.engine.cameras.camera import VideoCamera
from ovdiag.engine.loops import now
from ovdiag.errors import MeasureError
from ovdiag.features.capacity import job
from ovdiag.features.capacity.snippet import cameras_program
from ovdiag.features.capacity.ways import Server
from ovdiag.features.capacity.words import alerts, verdict, what_helps
from ovdiag.records.capacity import CameraFigures, Capacity, Step
from ovdiag.records.protocol import RunCameras
from ovdiag.runner.file_guard import FileGuard
from ovdiag.settings import Settings
from ovdiag.storage.json_format import to_json
from ovdiag.storage.privacy import safe_to_post
from ovdiag.system import memory
from ovdiag.system.load import Competition, CompetitionMeter
from tests import models, videos
from tests.reports import lead_view
from tests.support import OVDIAG, loaded, ovdiag, posix_only

pytestmark = pytest.mark.engine


@pytest.fixture(autouse=True)
def other_tests_do_not_count(monkeypatch):
    """They would be named as other programs, and make it count again."""
    monkeypatch.setattr(CompetitionMeter, "read", lambda meter: Competition(0.0))


@pytest.fixture
def three_at_most(monkeypatch):
    """Free memory is said to have room for three cameras of this video."""

    def with_video(folder):
        monkeypatch.setattr(job.CapacityJob, "_fitting", lambda self, way: 3)
        return videos.write_clip(folder / "zqyard.mp4")

    return with_video


def test_it_stops_for_memory_and_prints_code_that_serves_the_count(tmp_path, three_at_most):
    model, clip = models.convolution(tmp_path, "zqnet"), three_at_most(tmp_path)
    also = models.convolution(tmp_path, "zqmore", (1, 3, 8, 8))
    report = api.capacity(model, fps=4, cameras=2, source=clip, also=[also], seconds=1)
    found = report.capacity
    assert (found.holds, found.most_cameras, found.limit) == (True, 3, "memory")
    assert (found.is_confirmed, found.footage.width) == (True, 320)
    assert found.most_without_decoding > 3
    assert [each.fps for each in found.answer_step.each] == pytest.approx([4] * 3, rel=0.1)
    assert found.bytes_per_camera(found.answer_step) > 0

    program = found.python.replace("= 3, 4, 10", "= 3, 4, 2")
    said = subprocess.check_output([sys.executable, "-c", program, clip], cwd=tmp_path, text=True)
    assert said == "The worst camera dropped 0.0% of its frames. The slowest got 4.0 fps.\n"
    assert (program.count("    Model("), found.camera_fps) == (2, 30)

    (tmp_path / "a.json").write_text(to_json(report))
    assert api.load_report(tmp_path / "a.json").capacity == found
    done = ovdiag(
        "report",
        tmp_path / "a.json",
        "--hide-names",
        "--json",
        "-",
        "--markdown",
        tmp_path / "a.md",
    )
    assert re.findall(".{0,20}zq.{0,20}", done.stdout + (tmp_path / "a.md").read_text()) == []
    assert "Decoding was in software" in " ".join(done.stderr.split())


def test_free_memory_limits_the_cameras_before_any_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_MEMORY_SHARE", 0.0)
    clip = videos.write_clip(tmp_path / "a.mp4", (1920, 1080), 3)
    found = api.capacity("builtin:tiny", fps=1, source=clip, mode="sync").capacity
    assert (found.most_cameras, found.limit, found.steps) == (0, "memory", ())


def test_a_latency_that_one_camera_misses_ends_the_search(tmp_path):
    also = models.convolution(tmp_path, "more", (1, 3, -1, -1))
    report = api.capacity("builtin:squeezenet", fps=2, max_latency=0.1, also=[also], mode="async")
    assert ({step.cameras for step in report.capacity.steps}, report.capacity.limit) == (
        {1},
        "latency",
    )
    assert any(text.startswith("more.xml: The input size") for text in alerts(report))
    assert "That is at a guessed input size." in verdict(report)


def test_a_rate_out_of_reach_gets_a_no_with_its_cause():
    words = ("builtin:squeezenet", "--fps", 1000, "--cameras", 2, "--mode", "sync", "--seconds", 1)
    done = ovdiag("capacity", *words, "--json", "-")
    found, said = json.loads(done.stdout)["capacity"], " ".join(done.stderr.split())
    assert (done.returncode, found["holds"], found["most_cameras"]) == (0, False, 0)
    assert (len(found["ways"]), found["python"]) == (1, "")
    assert found["steps"][0]["dropped_share"] > 0.1
    assert "No: this box cannot take 2 cameras at 1000 fps, not counting their decoding." in said
    assert "decoding and resizing are not counted" in said


@pytest.mark.parametrize(("goes_silent", "trouble"), [(False, "ended"), (True, "stalled")])
def test_a_camera_that_stops_leaves_the_others_running(tmp_path, goes_silent, trouble):
    clip = str(videos.write_clip(tmp_path / "a.mp4"))
    camera = videos.Camera(tmp_path, 75, goes_silent)
    with closing(camera), loaded(source=clip, mode="async") as session:
        step = session.call(RunCameras((clip, camera.address, clip), 5, 4.5))
    assert [each.trouble for each in step.each] == [None, trouble, None]
    assert [step.each[0].fps, step.each[2].fps] == pytest.approx([5, 5], rel=0.15)


@pytest.mark.parametrize("decode", ["serial", "overlapped"])
def test_decoding_is_counted_on_whichever_thread_it_runs(tmp_path, decode):
    clip = str(videos.write_clip(tmp_path / "large.mp4", (1920, 1080), 10))
    settings = Settings("builtin:tiny", "CPU", source=clip, decode=decode)
    server = Server(settings, None, threading.Event(), FileGuard())
    with closing(server.session):
        step = server.serve([clip, clip], [3, 3], 5, 2)
    assert step.decode_cores + step.prepare_cores > 0.7 * step.cpu_cores
    assert sum(each.cpu_cores for each in step.each) > 0.7 * step.cpu_cores


def test_a_camera_that_ends_is_named_and_replaced(tmp_path, three_at_most):
    clip = three_at_most(tmp_path)
    with closing(videos.Camera(tmp_path, 135)) as camera:
        sources = [clip, camera.address]
        report = api.capacity("builtin:tiny", fps=4, source=sources, mode="sync", seconds=6)
    first, second, *_ = alerts(report)
    assert first.startswith(f"Camera 2 (rtsp://127.0.0.1:{camera.port}) ended.")
    assert second.startswith("The other cameras went on.")
    assert not any(each.trouble for each in report.capacity.answer_step.each)
    assert camera.PASSWORD not in to_json(safe_to_post(report))


@pytest.mark.parametrize(
    ("name", "flags", "decoded_fps"),
    [
        ("a.mp4", {}, 25),
        ("a.mkv", {}, 25),
        ("a.mp4", {"camera_fps": 10}, 10),
        ("a.mp4", {"fps": 40}, 40),
    ],
)
def test_a_recording_is_decoded_at_its_own_rate(tmp_path, monkeypatch, name, flags, decoded_fps):
    # The frames are counted in this process.
    decoded, decode = [], VideoCamera._next
    monkeypatch.setattr(
        VideoCamera, "_next", lambda *given: decoded.append(now()) or decode(*given)
    )
    monkeypatch.setattr(job.CapacityJob, "_count", lambda self: self._step(1, 0, 2))
    clip, asked = videos.write_clip(tmp_path / name, fps=25), {"fps": 5} | flags
    report = run_job(
        Capacity(
            Settings("builtin:tiny", in_process=True),
            sources=(str(clip),),
            keeps_mode=True,
            **asked,
        )
    )
    assert report.capacity.camera_fps == decoded_fps
    assert len(decoded) / 2.6 == pytest.approx(decoded_fps, rel=0.15)
    assert report.capacity.steps[0].fps == pytest.approx(asked["fps"], rel=0.15)


def test_the_printed_program_keeps_up_with_a_faster_live_stream(tmp_path):
    model, clip = (
        models.finds_red(tmp_path, stated=models.YOLO_INFO),
        videos.write_clip(tmp_path / "a.mp4"),
    )
    (run,) = api.run(model, source=clip, iterations=1).runs
    found = Capacity(run.settings, 5, most_cameras=1, sources=(str(clip),), camera_fps=30)
    program = cameras_program(found, [run]).replace("= 1, 5, 10", "= 1, 5, 5")
    program = program.replace(
        "yield frame, waited", "yield frame, waited; stamps.append(frame.time or 0)"
    )
    with closing(videos.Camera(tmp_path)) as camera:
        words = [sys.executable, "-c", f"stamps = []\n{program}print(max(stamps))", camera.address]
        said, newest_s = subprocess.check_output(words, cwd=tmp_path, text=True).splitlines()
    assert "dropped 0.0%" in said
    assert float(newest_s) > 4.5


def scripted(monkeypatch, serve):
    """`serve` takes the number of cameras and gives the step. Top speed is 20 fps."""

    def step(server, sources, strides, fps, seconds):
        server.load()
        each = (CameraFigures(None, 5.0, 0.0, 1.0, 1.0, None),) * len(sources)
        return replace(serve(len(sources), fps), cameras=len(sources), fps=20, each=each)

    monkeypatch.setattr(Server, "serve", step)


def run_job(asked):
    search = job.CapacityJob(asked)
    with suppress(api.OvdiagError):
        search.run(threading.Event())
    return search.report()


HELD, DROPPED = Step(0, False, 0.0, 10.0), Step(0, False, 0.3, 90.0, calls_in_flight=9)
TENSORS = Capacity(Settings("builtin:tiny"), 5, keeps_mode=True)


def test_a_program_that_disturbs_to_the_end_is_named_and_comes_first_in_the_advice(monkeypatch):
    scripted(
        monkeypatch,
        lambda cameras, fps: replace(HELD if cameras <= 2 else DROPPED, other_cores=1.0),
    )
    monkeypatch.setattr("ovdiag.features.capacity.job.busy_programs", lambda: ["zqbackup"])
    report = run_job(TENSORS)
    assert verdict(report).endswith(
        "Other programs (zqbackup) used 1.0 cores, so it may take more."
    )
    assert what_helps(report.capacity).startswith("Close other programs")
    assert "zq" not in verdict(safe_to_post(report, hide_names=True))


def test_it_counts_again_once_other_programs_have_stopped(monkeypatch):
    runs = itertools.count()

    def serve(cameras, fps):
        is_busy = next(runs) < 5
        return replace(
            HELD if cameras <= (2 if is_busy else 4) else DROPPED, other_cores=1.0 * is_busy
        )

    scripted(monkeypatch, serve)
    report = run_job(TENSORS)
    assert verdict(report) == "This box takes 4 cameras at 5 fps, not counting their decoding."
    assert alerts(report) == ["Other programs used 1.0 cores at first, so it counted again."]


def test_a_crash_in_the_search_is_its_headline(monkeypatch):
    def serve(cameras, fps):
        if cameras > 4:
            raise MeasureError("The inference process crashed (SIGSEGV).")
        return HELD

    scripted(monkeypatch, serve)
    report = run_job(TENSORS)
    assert report.failure == "The inference process crashed (SIGSEGV)."
    assert verdict(report).startswith(f"{report.failure} In a short run before that, it held 4")


def test_a_wrong_password_is_in_the_report_and_in_python(tmp_path):
    with closing(videos.Camera(tmp_path)) as camera, pytest.warns(RuntimeWarning, match="password"):
        report = api.capacity("builtin:tiny", fps=5, source=camera.address.replace("admin", "eve"))
    assert "cannot be opened" in report.failure
    assert lead_view(report).headline == report.failure


def test_memory_that_runs_short_ends_the_run_and_is_the_limit(tmp_path, monkeypatch):
    serve, free_bytes = Server.serve, memory.free_bytes

    def with_room_for_two(server, sources, *more):
        server.load()
        readings = iter([free_bytes()])
        with monkeypatch.context() as patch:
            if len(sources) > 2:
                patch.setattr(memory, "free_bytes", lambda: next(readings, 0))
            return serve(server, sources, *more)

    monkeypatch.setattr(Server, "serve", with_room_for_two)
    monkeypatch.setattr(job, "MOST_CAMERAS", 3)
    report = run_job(replace(TENSORS, fps=4, confirm_s=1))
    assert (report.failure, report.capacity.most_cameras, report.capacity.limit) == (
        None,
        2,
        "memory",
    )


@posix_only
def test_a_cancel_keeps_the_steps_so_far():
    words = [*OVDIAG, "capacity", "builtin:squeezenet", "--fps=2", "--cameras=1", "--mode=sync"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*words, "--json", "-"], **pipes) as search:
        assert any(re.search(r"Trying \d+ cameras|Confirming", line) for line in search.stderr)
        search.send_signal(signal.SIGINT)
        found = json.loads(search.communicate()[0])["capacity"]
    assert (search.returncode, found["finished"], found["holds"]) == (130, False, None)
    assert found["steps"][0]["cameras"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--fps", "0"], "--fps"),
        (["--fps", "1e9"], "--fps"),
        (["--fps", "0.01"], "from 0.5 to 1,000 fps"),
        (["--fps", "15", "--cameras", "100000"], "256"),
        (["--fps", "15", "--max-latency", "soon"], "--max-latency"),
        (["--fps", "15", "--camera-fps", "25"], "so it needs a video"),
        (["--fps", "15", "--camera-fps", "5", "--source", "builtin:clip"], "too few frames"),
        (["--fps", "15", "--rate", "30"], "Leave out the rate setting"),
        (["--fps", "15", "--batch", "4"], "Set the batch to 1"),
        (["--fps", "15", "--source", "builtin:clip", "--source", "no.mp4"], "There is no video"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(words, cause):
    done = ovdiag("capacity", "builtin:tiny", *words)
    assert (done.returncode, cause in " ".join(done.stderr.split())) == (2, True), done.stderr


@pytest.mark.parametrize("feed", ["copy", "host"])
def test_the_gpu_plugin_serves_cameras(gpu, tmp_path, feed):
    model, clip = models.convolution(tmp_path), str(videos.write_clip(tmp_path / "a.mp4"))
    with loaded(
        model, "GPU", source=clip, mode="async", feed=feed, requests=2, hint="latency"
    ) as session:
        session.warm_up()
        step = session.call(RunCameras((clip, clip), 4, 1.5))
    assert [each.fps > 2 for each in step.each] == [True, True]
