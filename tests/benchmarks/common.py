"""Shared by the benchmarks. Run each as `python -m tests.benchmarks.NAME` on a quiet machine."""

import json
import os
import subprocess
import sys

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"


def report_of(*words, wrapper=(), **options):
    command = [*map(str, wrapper), sys.executable, "-m", "ovdiag", *map(str, words), "--json", "-"]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if not done.stdout:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def in_turn(first, second, rounds):
    """Pairs of results. The order swaps each round, so that drift favours neither."""
    for index in range(rounds):
        if index % 2:
            later, earlier = second(), first()
        else:
            earlier, later = first(), second()
        yield earlier, later
