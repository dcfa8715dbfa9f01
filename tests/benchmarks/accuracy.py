"""ovdiag's latency and RSS, as ratios to readings that share no code with it."""

import re
import statistics
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

from ovdiag.records.settings import Settings
from ovdiag.runner.catalog import model_path
from ovdiag.runner.session import Session
from tests.benchmarks.common import in_turn, spread

ENGINES, PAIRS, TURN_S = 5, 40, 0.05
# For each line of input, the median time of a plain infer() over one turn.
STOPWATCH = f"""
import statistics, sys, time, numpy as np, openvino as ov
compiled = ov.Core().compile_model(sys.argv[1], "CPU", {{"PERFORMANCE_HINT": "LATENCY"}})
request = compiled.create_infer_request()
frames = np.random.default_rng(0).random((8, *request.get_input_tensor().shape), np.float32)
for line in sys.stdin:
    times, end = [], time.perf_counter() + {TURN_S}
    while len(times) < 5 or time.perf_counter() < end:
        begun = time.perf_counter()
        request.infer(frames[len(times) % 8], share_outputs=True)
        times.append(time.perf_counter() - begun)
    print(1000 * statistics.median(times[1:]), flush=True)
"""


def stopwatch_ms(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def walked_rss_bytes(pid):
    """The kernel walks the page tables for this; ovdiag reads its running counters."""
    return 1024 * int(re.search(r"Rss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])


def ratios(model):
    settings, cancel = Settings(model, "CPU"), threading.Event()
    command = [sys.executable, "-c", STOPWATCH, model_path(settings, cancel)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with closing(Session(settings, cancel)) as session, subprocess.Popen(command, **pipes) as plain:
        session.make_ready()
        pairs = in_turn(partial(session.run, TURN_S), partial(stopwatch_ms, plain), PAIRS)
        latency = statistics.median(ours / theirs for ours, theirs in pairs)
        return latency, session.snapshot().summary.rss_bytes / walked_rss_bytes(session.pid)


if __name__ == "__main__":
    for name in ("tiny", "squeezenet", "resnet50"):
        latency, rss = zip(*(ratios(f"builtin:{name}") for _ in range(ENGINES)), strict=True)
        print(f"{name:11}latency {spread(latency, 3)}  RSS {spread(rss, 3)}", flush=True)
