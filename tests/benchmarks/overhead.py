"""ovdiag's fps with `--feed none`, as a ratio to benchmark_app's on the same work."""

import argparse
import json
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import psutil

from ovdiag.records.settings import Settings
from ovdiag.runner.catalog import model_path
from tests.benchmarks.common import own_home, report_of, spread
from tests.benchmarks.turns import Turns

BENCHMARK_APP = "from openvino.tools.benchmark.main import main; main()"
TURN_S = 0.2
# Each stops by the clock, so the turns must end a little before.
MARGIN_S = 0.7


def started(stack, words, stream, sign):
    """Suspended, just after it has begun to measure."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    program = psutil.Popen([sys.executable, "-u", *map(str, words)], **pipes)
    assert any(sign in line for line in getattr(program, stream)), program.communicate()
    time.sleep(0.1)
    return program, Turns(stack, program)


def ratio(model, device, mode, requests, seconds):
    path = model_path(Settings(model), threading.Event())
    hint = "latency" if mode == "sync" else "throughput"
    flags = f"-d {device} -api {mode} -hint {hint} -nireq {requests} -ip f32 -t {seconds}".split()
    words = ("run", model, "--device", device, "--mode", mode, "--feed", "none", "--json", "-")
    with ExitStack() as stack:
        ours, our_turns = started(
            stack, ["-m", "ovdiag", *words, "--seconds", 1e6], "stderr", "Measuring"
        )
        theirs, their_turns = started(
            stack, ["-c", BENCHMARK_APP, "-m", path, *flags], "stdout", "First inference"
        )
        end = time.monotonic() + seconds - MARGIN_S
        while time.monotonic() < end:
            our_turns.take(TURN_S)
            their_turns.take(TURN_S)
        their_turns.resume()
        said = theirs.communicate()[0]
        our_turns.resume()
        time.sleep(MARGIN_S)
        ours.terminate()
        summary = json.loads(ours.communicate()[0])["runs"][0]["summary"]
    calls, ms = (
        float(re.search(rf"{name}:\s+([\d.]+)", said)[1]) for name in ("Count", "Duration")
    )
    our_fps = summary["iterations"] / (summary["seconds"] - our_turns.suspended_s)
    return our_fps / (calls / (ms / 1000 - their_turns.suspended_s))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--models", nargs="+", default=["tiny", "squeezenet", "resnet50"])
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=15)
    given = parser.parse_args()
    for name in given.models:
        for mode in ("sync", "async"):
            model, where = f"builtin:{name}", ("--device", given.device, "--mode", mode)
            effective = report_of("run", model, *where, "--iterations", 1)["runs"][0]["effective"]
            work = (model, given.device, mode, effective["requests"], given.seconds)
            print(
                f"{name:11}{mode:6}{spread(ratio(*work) for _ in range(given.pairs))}", flush=True
            )


if __name__ == "__main__":
    with own_home():
        main()
