"""Is the count of `ovdiag capacity` true, and what does finding it cost?"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from ovdiag.records.protocol import RunCameras
from tests.benchmarks import real_work
from tests.benchmarks.common import own_home, report_of
from tests.support import ROOT, loaded

# Milliseconds for a frame, and a camera's rate.
PLANTED = ((40, 10), (12, 15), (7, 30), (30, 2))
CAMERA_FPS, FPS, SECONDS = 25, 5, 20


def planted(folder):
    for frame_ms, fps in PLANTED:
        wrapper = ("env", f"NULLGPU_SUBMIT_US={1000 * frame_ms}", ROOT / "tests/nullgpu/nullgpu")
        # The time is planted for each submission, so a batch would take no longer than a frame.
        words = ("builtin:tiny", "--property", "ALLOW_AUTO_BATCHING=NO", "--fps", fps)
        found = report_of("capacity", *words, wrapper=wrapper)["capacity"]
        print(
            f"{frame_ms} ms at {fps} fps: {found['most_cameras']} cameras, limit {found['limit']}. "
            f"Arithmetic gives {1000 / frame_ms / fps:.1f}.",
            flush=True,
        )


def separate_processes_hold(model, video, count):
    script = Path(__file__).with_name("one_camera.py")
    words = [sys.executable, script, model, video, CAMERA_FPS, FPS, SECONDS]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    cameras = [subprocess.Popen([*map(str, words)], **pipes) for _ in range(count)]
    assert all(camera.stdout.readline() for camera in cameras)
    for camera in cameras:
        print(file=camera.stdin, flush=True)
    worst = max(float(camera.communicate()[0]) for camera in cameras)
    print(f"  {count} separate processes: the worst dropped {worst:.1%}", flush=True)
    return worst < 0.01


def real(folder):
    model, video = real_work.model("320n.onnx"), real_work.video_in_1080p(folder)
    words = (model, "--device", "CPU", "--shape", "1x3x320x320", "--source", video, "--fps", FPS)
    begun = time.monotonic()
    found = report_of("capacity", *words)["capacity"]
    count = found["most_cameras"]
    print(f"YOLOv8n: {count} cameras, limit {found['limit']}, in {time.monotonic() - begun:.0f} s")
    program = [sys.executable, "-c", found["python"], video]
    print(" ", subprocess.check_output(program, cwd=model.parent, text=True).strip(), flush=True)
    step = 1 if separate_processes_hold(model, video, count) else -1
    while count + step and separate_processes_hold(model, video, count + step) == (step > 0):
        count += step
    print(f"  Separate processes take {count - (step < 0)}.")


def pacing(folder):
    with loaded(mode="async") as session:
        session.warm_up()
        for count in (1, 16, 64, 64, 64):
            step = session.call(RunCameras((None,) * count, 15, 8))
            print(
                f"{count} cameras of tensors: pacing {step.pacing_cores:.1%} of a core, "
                f"{step.cpu_cores:.0%} in all, {session.rss_bytes() / 2**20:.1f} MiB"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, real, pacing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"only some of {', '.join(parts)}")
    names = parser.parse_args().names
    real_work.model("320n.onnx")
    with own_home() as home:
        for name in names or parts:
            parts[name](home)
