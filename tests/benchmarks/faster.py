"""Does benchmark_app confirm the gain of each model that `ovdiag optimize` saves?"""

import argparse
import json
import shlex
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress

import numpy as np
import onnx
import openvino as ov
import psutil

from tests.benchmarks import real_work
from tests.benchmarks.common import own_home, report_of, spread
from tests.benchmarks.overhead import BENCHMARK_APP, MARGIN_S, TURN_S, started, their_fps
from tests.support import OVDIAG

TURNS_S, PAIRS = 10, 3
READER = "ch_PP-OCRv4_rec_infer.onnx"
YOLO = ("--pixels", "yolo")
PADDLE = ("--mean", 127.5, "--scale", 127.5)


def cases(folder):
    """Each has its file, its shape, and its data."""
    np.save(folder / "numbers.npy", real_work.numbers(400, 0)[0])
    photos, lines = real_work.photos(folder), folder / "numbers.npy"
    return {
        "yolov8n": ("320n.onnx", "[1,3,320,320]", photos, *YOLO),
        "text-detector": ("ch_PP-OCRv4_det_infer.onnx", "[1,3,480,640]", photos, *PADDLE),
        "text-reader": (READER, "[1,3,48,192]", lines, *PADDLE),
        "text-direction": ("ch_ppocr_mobile_v2.0_cls_infer.onnx", "[1,3,48,192]", lines, *PADDLE),
        "minilm": ("model.onnx", "[1,64]", real_work.paragraphs(folder)),
    }


def gain_in_benchmark_app(before, after):
    with ExitStack() as stack:
        sides = [
            started(
                stack, ["-c", BENCHMARK_APP, *flags, "-t", TURNS_S], "stdout", "First inference"
            )
            for flags in (before, after)
        ]
        # The first has lost the second one's start from its time.
        end = time.monotonic() + TURNS_S - MARGIN_S - 3
        while time.monotonic() < end:
            for _, turns in sides:
                turns.take(TURN_S)
        rates = []
        for program, turns in sides:
            time.sleep(max(0, end + MARGIN_S + 3 - time.monotonic()))
            turns.resume()
            rates.append(their_fps(program.communicate()[0], turns.suspended_s))
    return rates[1] / rates[0]


def share_read_right(path):
    frames, truth = real_work.numbers(1000, 1)
    known = {each.key: each.value for each in onnx.load(real_work.model(READER)).metadata_props}
    letters, compiled = ["", *known["character"].splitlines(), ""], ov.compile_model(path, "CPU")
    if compiled.input().element_type == ov.Type.u8:
        frames = np.uint8(np.rint(127.5 * (frames + 1))).transpose(0, 2, 3, 1)

    def read(frame):
        best = compiled(frame[None])[0][0].argmax(1)
        return "".join(letters[i] for i in best[np.diff(best, prepend=0) != 0])

    return np.mean([read(frame) == text for frame, text in zip(frames, truth, strict=True)])


def confirm(name, folder, file, shape, data, *pixels):
    model, saved = real_work.model(file), folder / f"{name}.xml"
    given = ("--device", "CPU", "--data-shape", shape, "--input", data, *pixels)
    only = ("--only", "static-shape,u8-input,requests")
    plan = report_of("optimize", model, *given, *only, "--save-model", saved)["plan"]
    if not plan["options"]:
        print(f"{name}: no change is faster")
        return
    before = ["-m", model, "-api", "sync", "-hint", "latency", "-data_shape", shape]
    before += ["-ip", "f32"] * bool(pixels)
    saved = saved if saved.exists() else model
    after = ["-m", saved, *shlex.split(plan["fix"]["benchmark_app"])[3:-2]]
    gains = [gain_in_benchmark_app(before, after) for _ in range(PAIRS)]
    print(
        f"{name}: {', '.join(plan['options'])} gave {plan['speedup']:.2f}, and benchmark_app "
        f"{spread(gains)}. The outputs differ by {plan['output_difference']:.1%}.",
        flush=True,
    )
    if file == READER:
        print(f"  It read {share_read_right(model):.1%} right, then {share_read_right(saved):.1%}.")


def default_run():
    video = ("--source", real_work.SAMPLES / "vtest.avi", "--shape", "1x3x320x320", *YOLO)
    words = [*OVDIAG, "optimize", real_work.model("320n.onnx"), *video, "--json", "-"]
    begun, peak_bytes = time.monotonic(), 0
    with tempfile.TemporaryFile() as said:
        job = psutil.Popen([*map(str, words)], stdout=said, stderr=subprocess.DEVNULL)
        while job.poll() is None:
            with suppress(psutil.Error):
                family = [job, *job.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in family))
            time.sleep(0.2)
        said.seek(0)
        options = json.load(said)["options"]
    late = [each["id"] for each in options if each["gap"] and each["gap"]["reason"] == "no-time"]
    took_s = time.monotonic() - begun
    print(f"default: {took_s:.0f} s and {peak_bytes / 2**20:.0f} MiB. Out of time: {late}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these cases, or `default`")
    names = parser.parse_args().names
    real_work.model(READER)
    with own_home() as home:
        for name, case in cases(home).items():
            if name in names or not names:
                confirm(name, home, *case)
        if "default" in names or not names:
            default_run()
