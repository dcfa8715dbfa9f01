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

from ovdiag.runner.catalog import model_path
from ovdiag.settings import Settings
from tests.benchmarks.common import in_turn, own_home, report_of, spread
from tests.benchmarks.turns import Turns

BENCHMARK_APP = "from openvino.tools.benchmark.main import main; main()"
TURN_S, TURNS_S, WHOLE_RUN_S = 0.2, 15, 2
# Each stops by the clock, so the turns must end a little before.
MARGIN_S = 0.7


def started(stack, words, stream, sign):
    """Suspended, just after it has begun to measure."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    program = psutil.Popen([sys.executable, "-u", *map(str, words)], **pipes)
    assert any(sign in line for line in getattr(program, stream)), program.communicate()
    time.sleep(0.1)
    return program, Turns(stack, program)


def commands(model, device, mode):
    """Ours and theirs, each lacking only its length in seconds."""
    where = ("--device", device, "--mode", mode, "--feed", "none")
    requests = report_of("run", model, *where, "--iterations", 1)["runs"][0]["effective"][
        "requests"
    ]
    hint = "latency" if mode == "sync" else "throughput"
    flags = f"-d {device} -api {mode} -hint {hint} -nireq {requests} -ip f32 -t".split()
    path = model_path(Settings(model), threading.Event())
    return ["run", model, *where, "--seconds"], ["-c", BENCHMARK_APP, "-m", path, *flags]


def their_fps(said, suspended_s=0.0):
    calls, ms = (
        float(re.search(rf"{name}:\s+([\d.]+)", said)[1]) for name in ("Count", "Duration")
    )
    return calls / (ms / 1000 - suspended_s)


def ratios_of_whole_runs(our_words, their_words, pairs):
    """A GPU works through its queue while its program is suspended, and is steadier anyway."""
    command = [sys.executable, *map(str, their_words), str(WHOLE_RUN_S)]
    runs = in_turn(
        lambda: report_of(*our_words, WHOLE_RUN_S)["runs"][0]["summary"]["fps"],
        lambda: their_fps(subprocess.run(command, capture_output=True, text=True).stdout),
        pairs,
    )
    return [ours / theirs for ours, theirs in runs]


def ratio_in_turns(our_words, their_words):
    with ExitStack() as stack:
        words = ["-m", "ovdiag", *our_words, 1e6, "--json", "-"]
        ours, our_turns = started(stack, words, "stderr", "Measuring")
        theirs, their_turns = started(stack, [*their_words, TURNS_S], "stdout", "First inference")
        end = time.monotonic() + TURNS_S - MARGIN_S
        while time.monotonic() < end:
            our_turns.take(TURN_S)
            their_turns.take(TURN_S)
        their_turns.resume()
        said = theirs.communicate()[0]
        our_turns.resume()
        time.sleep(MARGIN_S)
        ours.terminate()
        summary = json.loads(ours.communicate()[0])["runs"][0]["summary"]
    our_fps = summary["iterations"] / (summary["seconds"] - our_turns.suspended_s)
    return our_fps / their_fps(said, their_turns.suspended_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--models", nargs="+", default=["tiny", "squeezenet", "resnet50"])
    parser.add_argument("--pairs", type=int, default=3)
    given = parser.parse_args()
    for name in given.models:
        for mode in ("sync", "async"):
            words = commands(f"builtin:{name}", given.device, mode)
            if given.device == "CPU":
                ratios = [ratio_in_turns(*words) for _ in range(given.pairs)]
            else:
                ratios = ratios_of_whole_runs(*words, given.pairs)
            print(f"{name:11}{mode:6}{spread(ratios)}", flush=True)


if __name__ == "__main__":
    with own_home():
        main()
