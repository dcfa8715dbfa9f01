"""fps and p99 with the window charting, as ratios to a headless run, and the window's own CPU.

Both programs stay running and are suspended in turn, since the box's speed swings within seconds.
The window's timers also fall due while it is suspended, which counts against it.
"""

import argparse
import json
import subprocess
import sys
import time

import psutil

from tests.benchmarks.common import in_turn, own_home, spread
from tests.support import wait_for

TURN_S = 0.85


class Side:
    def __init__(self, home, *words):
        self._folder = home
        command = [sys.executable, "-m", "ovdiag", *words, "--device", "CPU"]
        self._program = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: time.sleep(0.1) or self._summary().get("fps"))
        self._family = [self._program, *self._program.children()]
        self._suspended_s, self._cpu_s, self._turns = 0.0, self._own_cpu_s(), 0
        self._suspend()

    def take_turn(self):
        self._resume()
        time.sleep(TURN_S)
        self._suspend()
        self._turns += 1

    def finish(self):
        cores = (self._own_cpu_s() - self._cpu_s) / (self._turns * TURN_S)
        self._resume()
        # A bucket must end, or the last suspension would not be in the report.
        time.sleep(0.5)
        self._program.terminate()
        self._program.wait()
        summary = self._summary()
        fps = summary["iterations"] / (summary["seconds"] - self._suspended_s)
        return {"fps": fps, "p99": summary["latency_ms"]["p99"], "cores": cores}

    def _summary(self):
        saved = [*self._folder.rglob("history/*.json")]
        return json.loads(saved[0].read_bytes())["runs"][0]["summary"] if saved else {}

    def _own_cpu_s(self):
        return sum(self._program.cpu_times()[:2])

    def _suspend(self):
        self._suspended_at = time.monotonic()
        for process in self._family:
            process.suspend()

    def _resume(self):
        for process in reversed(self._family):
            process.resume()
        self._suspended_s += time.monotonic() - self._suspended_at


def one_pair(model, turns):
    with own_home() as first:
        shown = Side(first, model, "--start")
        with own_home() as second:
            plain = Side(second, "run", model, "--seconds", "3600")
            list(in_turn(shown.take_turn, plain.take_turn, turns))
            return shown.finish(), plain.finish()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["tiny", "squeezenet"])
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--turns", type=int, default=30)
    given = parser.parse_args()
    for name in given.models:
        pairs = [one_pair(f"builtin:{name}", given.turns) for _ in range(given.pairs)]
        fps, p99 = (
            spread(shown[key] / plain[key] for shown, plain in pairs) for key in ("fps", "p99")
        )
        cpu = spread((100 * shown["cores"] for shown, _ in pairs), 1)
        print(f"{name:11}fps {fps}  p99 {p99}  window's CPU {cpu} % of a core", flush=True)


if __name__ == "__main__":
    main()
