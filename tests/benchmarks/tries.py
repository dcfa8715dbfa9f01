"""How often a change that does nothing is called a gain, and proofs on real models."""

import argparse
import json
import subprocess
import sys
import time

import cv2

from ovdiag.engine import builtin_models
from ovdiag.settings.change_parsing import MOST_TRIES
from tests.benchmarks import agreement, real_work
from tests.benchmarks.common import in_turn, own_home, spread
from tests.trace.building import PROGRAMS, native

IDLE_CHANGES = 50


def idle(folder):
    builtin_models.write("squeezenet", model := folder / "model.xml")
    program, tries = [native("door.cpp", folder), model, "CPU", "LATENCY", 0.5], []
    while left := min(MOST_TRIES, IDLE_CHANGES - len(tries)):
        flags = [word for number in range(left) for word in ("--try", f"env.UNUSED={number}")]
        tries += traced(*flags, "--", *program)["trace"]["tries"]
        gains = [each for each in tries if each["verdict"] == "faster" and each["speedup"] >= 1.05]
        covered = sum(each["low"] <= 1 <= each["high"] for each in tries)
        print(f"{len(gains)} of {len(tries)} were called a gain.", end=" ")
        print(
            f"{covered} intervals held 1. Speed-ups: {spread(t['speedup'] for t in tries)}",
            flush=True,
        )


def traced(*words):
    command = map(str, [sys.executable, "-m", "ovdiag", "trace", "--json", "-", *words])
    return json.loads(subprocess.run([*command], capture_output=True, text=True).stdout)


def prove(folder, classifier):
    models = real_work.model("320n.onnx"), classifier or real_work.model("*_cls_infer.onnx")
    video, begun = real_work.video_in_1080p(folder), time.monotonic()
    program = [sys.executable, PROGRAMS / "pipelines.py", "crops", *models, 10**6, video]
    # With one thread, there is something to find and to prove.
    report = traced("--prove", "--", "env", "THREADS=1", *program)
    print(f"{report['findings'][0]['title']} {report['trace']['starts']} starts,", end=" ")
    print(f"{len(report['trace']['tries'])} tries, {time.monotonic() - begun:.0f} s.")


def quantized(folder):
    """Quantizes a YOLOv8n that finds faces, on a scene from a film."""
    detector = real_work.model("320n.onnx")
    saved, video = folder / "small.xml", real_work.SAMPLES / "Megamind.avi"
    program = [sys.executable, PROGRAMS / "walkers.py"]
    flags = ["--try", "precision=int8", "--save-model", saved]
    (tried,) = traced(*flags, "--", *program, detector, video)["trace"]["tries"]

    def own_fps(model):
        return float(subprocess.check_output([*program, model, video, "4"]))

    gains = [b / a for a, b in in_turn(lambda: own_fps(detector), lambda: own_fps(saved), 5)]
    capture, files = cv2.VideoCapture(str(video)), []
    while (read := capture.read())[0]:
        files.append(str(folder / f"{len(files)}.bmp"))
        cv2.imwrite(files[-1], read[1])
    same, total = agreement.count("detector", 320, detector, saved, files)
    said = tried["agreement"]
    print(
        f"Promised {tried['speedup']:.2f} ({tried['low']:.2f} to {tried['high']:.2f}), by hand "
        f"{spread(gains)}. ovdiag said {said['same']} of {said['of']} boxes "
        f"({said['same'] / said['of']:.1%}). On all frames: {same} of {total} ({same / total:.1%})."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classifier", help="by default, PP-OCR's for the direction of text")
    parser.add_argument("names", nargs="*", default=["idle", "prove", "quantized"])
    asked = parser.parse_args()
    with own_home() as home:
        if "idle" in asked.names:
            idle(home)
        if "prove" in asked.names:
            prove(home, asked.classifier)
        if "quantized" in asked.names:
            quantized(home)
