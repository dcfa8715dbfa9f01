"""Whether a trace's fps is the program's own, for real models in programs of several shapes."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import real_work
from tests.support import OVDIAG
from tests.trace.building import PIPELINES, PROGRAMS, own_count

SECONDS = 10

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classifier", help="by default, PP-OCR's for the direction of text")
    parser.add_argument("names", nargs="*", default=PIPELINES)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        classifier = asked.classifier or real_work.model("*_cls_infer.onnx")
        models = real_work.model("320n.onnx"), classifier
        video = real_work.video_in_1080p(Path(folder))
        for name in asked.names:
            program = [sys.executable, PROGRAMS / "pipelines.py", name, *models, SECONDS, video]
            words = map(str, [*OVDIAG, "trace", "--json", "-", "--", *program])
            done = subprocess.run([*words], capture_output=True, text=True, check=True)
            trace, (own_fps, own_crops) = json.loads(done.stdout)["trace"], own_count(done.stderr)
            calls = ", ".join(f"{model['calls_per_frame'] or 0:.2f}" for model in trace["models"])
            ratio = f"{trace['fps'] / own_fps:.3f}" if trace["fps"] else "no cycle"
            print(f"{name}: {ratio} of its own {own_fps:.1f} fps.", end=" ")
            print(f"Calls a frame: {calls}. It counted {own_crops:.2f} crops.", flush=True)
