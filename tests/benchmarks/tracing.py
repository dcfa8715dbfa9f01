"""What `ovdiag trace` costs a program, how true its times are, and whether anything grows."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests import models
from tests.benchmarks.common import in_turn, spread
from tests.support import OVDIAG
from tests.trace.building import native

ROUNDS, SECONDS, MANY_CALLS = 15, 3, 10_000_000
MIB = 2**20


def stopwatch(command, wrapper=()):
    """Returns the program's own calls a second and its median call in milliseconds."""
    done = subprocess.run([*wrapper, *map(str, command)], capture_output=True, text=True)
    return [float(word) for word in done.stdout.partition("\n")[0].split()]


def cost(program, folder):
    def layers_to_ms(layers):
        return stopwatch([program, "stopwatch", models.stack(folder, layers), 500])[1]

    layers = min(range(1, 9), key=lambda layers: abs(layers_to_ms(layers) - 1))
    command = [program, "stopwatch", models.stack(folder, layers), 1000 * SECONDS]
    report, seen = folder / "report.json", []

    def traced():
        fps, median_ms = stopwatch(command, [*OVDIAG, "trace", "--json", report, "--"])
        model = json.loads(report.read_text())["trace"]["models"][0]
        seen.append((model["fps"] / fps, model["latency_ms"] / median_ms, median_ms))
        return fps

    pairs = list(in_turn(lambda: stopwatch(command)[0], traced, ROUNDS))
    speeds, latencies, medians_ms = zip(*seen, strict=True)
    print(f"A call takes {spread(medians_ms)} ms")
    print(f"Traced speed over untraced: {spread([b / a for a, b in pairs], 3)}")
    print(f"The trace's fps over the program's own: {spread(speeds, 3)}")
    print(f"The trace's median over the program's own: {spread(latencies, 3)}", flush=True)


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
        growth(program, Path(name))


if __name__ == "__main__":
    main()
