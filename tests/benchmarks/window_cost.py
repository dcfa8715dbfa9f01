"""fps and p99 with the window charting, as ratios to a headless run, and the window's own CPU.

The window's timers also fall due while it is suspended, which counts against it.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil

from tests.benchmarks.common import in_turn, own_home, spread
from tests.benchmarks.turns import Turns
from tests.support import wait_for

TURN_S = 0.85


class Side:
    def __init__(self, stack, *words):
        self._home = stack.enter_context(own_home())
        command = [sys.executable, "-m", "ovdiag", *words, "--device", "CPU"]
        self._program = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: time.sleep(0.1) or self._summary().get("fps"))
        self._turns, self._cpu_s = Turns(stack, self._program), self._own_cpu_s()

    def take_turn(self):
        self._turns.take(TURN_S)

    def finish(self):
        cores = (self._own_cpu_s() - self._cpu_s) / self._turns.taken_s
        self._turns.resume()
        # A bucket must end, or the last suspension would not be in the report.
        time.sleep(0.5)
        self._program.terminate()
        self._program.wait()
        summary = self._summary()
        fps = summary["iterations"] / (summary["seconds"] - self._turns.suspended_s)
        return {"fps": fps, "p99": summary["latency_ms"]["p99"], "cores": cores}

    def _summary(self):
        saved = [*self._home.rglob("history/*.json")]
        run = json.loads(saved[0].read_bytes())["runs"][0] if saved else {"summary": {}}
        assert not run.get("error"), run["error"]
        return run["summary"]

    def _own_cpu_s(self):
        return sum(self._program.cpu_times()[:2])


def one_pair(model, turns):
    with ExitStack() as stack:
        shown, plain = Side(stack, model, "--start"), Side(stack, "run", model, "--seconds", "3600")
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
