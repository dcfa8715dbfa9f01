"""fps and p99 with the window charting, as ratios to a headless run, and the window's own CPU."""

import argparse
import json
import subprocess
import sys
import time
from functools import partial

import psutil

from tests.benchmarks.common import in_turn, own_home, report_of, spread
from tests.support import wait_for


def headless(model, seconds):
    return report_of("run", model, "--device", "CPU", "--seconds", seconds)["runs"][0]["summary"]


def charting(model, seconds):
    with own_home() as home:
        command = [sys.executable, "-m", "ovdiag", model, "--device", "CPU", "--start"]
        with subprocess.Popen(command) as process:
            # The first autosave shows that it is running.
            wait_for(lambda: time.sleep(0.1) or list(home.rglob("history/*.json")))
            window, begun = psutil.Process(process.pid), time.monotonic()
            cpu_s = sum(window.cpu_times()[:2])
            time.sleep(seconds)
            cores = (sum(window.cpu_times()[:2]) - cpu_s) / (time.monotonic() - begun)
            process.terminate()
        (saved,) = home.rglob("history/*.json")
        return json.loads(saved.read_bytes())["runs"][0]["summary"] | {"window_cores": cores}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["tiny", "squeezenet"])
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=5)
    given = parser.parse_args()
    for name in given.models:
        work = (f"builtin:{name}", given.seconds)
        pairs = list(in_turn(partial(charting, *work), partial(headless, *work), given.rounds))
        fps = spread(shown["fps"] / plain["fps"] for shown, plain in pairs)
        p99 = spread(a["latency_ms"]["p99"] / b["latency_ms"]["p99"] for a, b in pairs)
        cpu = spread((100 * shown["window_cores"] for shown, _ in pairs), 1)
        print(f"{name:11}fps {fps}  p99 {p99}  window's CPU {cpu} % of a core", flush=True)


if __name__ == "__main__":
    main()
