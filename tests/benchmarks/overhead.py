"""ovdiag's fps with `--feed none`, as a ratio to benchmark_app's on the same work."""

import argparse
import re
import subprocess
import sys
import threading
from functools import partial

from ovdiag.records.settings import Settings
from ovdiag.runner.catalog import model_path
from tests.benchmarks.common import in_turn, report_of, spread

BENCHMARK_APP = "from openvino.tools.benchmark.main import main; main()"


def ours(model, device, mode, seconds):
    words = ("--device", device, "--mode", mode, "--feed", "none", "--seconds", seconds)
    return report_of("run", model, *words)["runs"][0]


def theirs(model, device, mode, seconds, requests):
    path = model_path(Settings(model), threading.Event())
    hint = "latency" if mode == "sync" else "throughput"
    flags = f"-d {device} -api {mode} -hint {hint} -nireq {requests} -ip f32 -t {seconds}"
    command = [sys.executable, "-c", BENCHMARK_APP, "-m", str(path), *flags.split()]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.search(r"Throughput:\s+([\d.]+) FPS", output)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--models", nargs="+", default=["tiny", "squeezenet", "resnet50"])
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seconds", type=int, default=3)
    given = parser.parse_args()
    for name in given.models:
        for mode in ("sync", "async"):
            work = (f"builtin:{name}", given.device, mode)
            requests = ours(*work, 0.1)["effective"]["requests"]
            pairs = in_turn(
                partial(ours, *work, given.seconds),
                partial(theirs, *work, given.seconds, requests),
                given.rounds,
            )
            ratios = [run["summary"]["fps"] / fps for run, fps in pairs]
            print(f"{name:11}{mode:6}{spread(ratios)}", flush=True)


if __name__ == "__main__":
    main()
