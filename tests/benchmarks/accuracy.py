"""ovdiag's latency and RSS, as ratios to readings that share no code with it."""

import re
import statistics
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

from ovdiag.runner.catalog import model_path
from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from tests.benchmarks.common import in_turn, spread

ENGINES, PAIRS, TURN_S = 5, 40, 0.05
# For each line of input, the median time of a call over one turn. "same" copies the frame in and
# calls the runtime, as ovdiag does; "plain" is infer(array), with OpenVINO's Python wrapper.
STOPWATCH = f"""
import statistics, sys, time, numpy as np, openvino as ov
compiled = ov.Core().compile_model(sys.argv[1], "CPU", {{"PERFORMANCE_HINT": "LATENCY"}})
request = compiled.create_infer_request()
frames = np.random.default_rng(0).random((8, *request.get_input_tensor().shape), np.float32)
view, runtime = request.get_input_tensor().data, super(ov.InferRequest, request).infer
def same(frame):
    view[...] = frame
    runtime({{}}, True, False)
def plain(frame):
    request.infer(frame, share_outputs=True)
for line in sys.stdin:
    call = globals()[line.strip()]
    times, end = [], time.perf_counter() + {TURN_S}
    while len(times) < 5 or time.perf_counter() < end:
        frame = frames[len(times) % 8]
        begun = time.perf_counter()
        call(frame)
        times.append(time.perf_counter() - begun)
    print(1000 * statistics.median(times[1:]), flush=True)
"""


def stopwatch_ms(process, way):
    print(way, file=process.stdin, flush=True)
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
        latencies = []
        for way in ("same", "plain"):
            pairs = in_turn(partial(session.run, TURN_S), partial(stopwatch_ms, plain, way), PAIRS)
            latencies.append(statistics.median(ours / theirs for ours, theirs in pairs))
        return *latencies, session.snapshot().summary.rss_bytes / walked_rss_bytes(session.pid)


if __name__ == "__main__":
    for name in ("tiny", "squeezenet", "resnet50"):
        found = zip(*(ratios(f"builtin:{name}") for _ in range(ENGINES)), strict=True)
        same, plain, rss = (spread(values, 3) for values in found)
        print(f"{name:11}latency {same}  to plain infer() {plain}  RSS {rss}", flush=True)
