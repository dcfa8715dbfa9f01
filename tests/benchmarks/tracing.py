"""What a trace and an attach cost a program, how true its times are, and whether anything grows."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from ovdiag.engine import builtin_models
from tests import models
from tests.benchmarks.common import in_turn, spread
from tests.support import OVDIAG
from tests.trace.attaching import contained, service
from tests.trace.building import PROGRAMS, native

PROCESS_PAIRS, BURSTS, BURST_CALLS, MANY_CALLS = 7, 40, 100, 10_000_000
START_S, FLAT_OUT_S = 5, 12
MIB = 2**20


def stopwatch(command, wrapper=()):
    """Returns the program's own calls a second and its median call in milliseconds."""
    done = subprocess.run([*wrapper, *map(str, command)], capture_output=True, text=True)
    return [float(word) for word in done.stdout.partition("\n")[0].split()]


def model_of_one_ms(program, folder):
    def call_ms(layers):
        return stopwatch([program, "stopwatch", models.stack(folder, layers), 300])[1]

    each_ms = min(call_ms(8) for _ in range(3)) / 8
    return models.stack(folder, round(1 / each_ms))


def speed_kept(command, attaches):
    """Returns the speed that the probes leave, and the share of the time that ovdiag leaves.

    The probes are timed in short turns against a plain copy. ovdiag's own work would fall into the
    turns of both, so it is measured apart. It counts as if it stopped the whole program.
    """

    def start(*words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return stack.enter_context(psutil.Popen([*map(str, words)], **pipes, bufsize=0))

    def burst(running):
        running.stdin.write(b"\n")
        return float(running.stdout.readline())

    def ovdiags_cores(seconds):
        begun_s, spent_s = time.monotonic(), sum(ovdiag.cpu_times()[:4])
        while time.monotonic() - begun_s < seconds:
            burst(traced)
        return (sum(ovdiag.cpu_times()[:4]) - spent_s) / (time.monotonic() - begun_s)

    with ExitStack() as stack:
        plain = start(*command)
        ovdiag = traced = start(*([] if attaches else [*OVDIAG, "trace", "--"]), *command)
        burst(plain), burst(traced)
        if attaches:
            ovdiag = start(*OVDIAG, "watch", traced.pid, "--seconds", 600)
        ovdiags_cores(START_S)
        left = 1 - ovdiags_cores(FLAT_OUT_S)
        pairs = in_turn(lambda: burst(plain), lambda: burst(traced), BURSTS)
        ratio = statistics.median(b / a for a, b in pairs)
        plain.communicate()
        said = traced.communicate()[0]
        said += ovdiag.communicate()[0] if attaches else b""
    assert b" fps" in said, "ovdiag did not see the calls"
    return ratio, left


def print_speed_kept(name, program, model, attaches=False):
    command = [program, "bursts", model, BURST_CALLS]
    pairs = [speed_kept(command, attaches) for _ in range(PROCESS_PAIRS)]
    probes, left = (spread(each, 3) for each in zip(*pairs, strict=True))
    print(f"{name}, it keeps {spread([a * b for a, b in pairs], 3)} of its speed")
    print(f"  The probes leave {probes}, and ovdiag's own work {left}", flush=True)


def cost(program, folder):
    model, report, seen = model_of_one_ms(program, folder), folder / "report.json", []
    for _ in range(5):
        command = [program, "stopwatch", model, 2000]
        fps, median_ms = stopwatch(command, [*OVDIAG, "trace", "--json", report, "--"])
        traced = json.loads(report.read_text())["trace"]["models"][0]
        seen.append((traced["fps"] / fps, traced["latency_ms"] / median_ms, median_ms))
    speeds, latencies, medians_ms = zip(*seen, strict=True)
    print(f"A call takes {spread(medians_ms)} ms")
    print_speed_kept("Traced", program, model)
    print(f"The trace's fps over the program's own: {spread(speeds, 3)}")
    print(f"The trace's median over the program's own: {spread(latencies, 3)}", flush=True)


def attached_cost(program, folder):
    """It needs root."""
    print_speed_kept("Attached", program, model_of_one_ms(program, folder), attaches=True)
    builtin_models.write("resnet50", model := folder / "resnet50.xml")
    for name, command in {
        "Python": [sys.executable, PROGRAMS / "service.py", model],
        "C++, in namespaces": [*contained(model), program, "service", "/mnt/resnet50.xml", 0],
    }.items():
        with service(folder, *command) as running:
            trace, own_fps, own_ms = running.attached(10)
        rate, latency = trace.fps / own_fps, trace.models[0].latency_ms / own_ms
        print(f"{name}: {rate:.3f} of its own rate, {latency:.3f} of its own {own_ms:.1f} ms")


def growth(program, folder):
    report, sizes = folder / "many.json", []
    command = [program, "stopwatch", models.identity(folder, np.float32, [1]), str(MANY_CALLS)]
    words = [*OVDIAG, "trace", "--json", report, "--", *command]
    with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as tracer:
        while tracer.poll() is None:
            time.sleep(1)
            if children := [each for each in tracer.children() if each.name() == "habits"]:
                sizes.append([each.memory_info().rss / MIB for each in (children[0], tracer)])
    trace = json.loads(report.read_text())["trace"]
    print(f"{trace['models'][0]['calls']:,} calls counted, {trace['dropped_calls']:,} dropped")
    early, late = sizes[len(sizes) // 5], sizes[-2]
    for name, before, after in zip(("The program", "ovdiag"), early, late, strict=True):
        print(f"{name}: RSS {before:.1f} MiB after a fifth of them, {after:.1f} MiB at the end")


def main():
    with tempfile.TemporaryDirectory() as name:
        program = native("habits.cpp", name, "-O2")
        cost(program, Path(name))
        attached_cost(program, Path(name))
        growth(program, Path(name))


if __name__ == "__main__":
    main()
