"""Shared by the benchmarks, which `tests/benchmarks/run` starts."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"


def report_of(*words, wrapper=(), **options):
    name, *rest = map(str, words)
    command = [*map(str, wrapper), sys.executable, "-m", "ovdiag", name, "--json", "-", *rest]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if not done.stdout:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


@contextmanager
def own_home():
    """So that a benchmark neither reads nor fills the user's settings and history."""
    with tempfile.TemporaryDirectory() as folder:
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        os.environ.update(
            HOME=folder, XDG_CONFIG_HOME=folder, XDG_DATA_HOME=folder, XDG_CACHE_HOME=cache
        )
        yield Path(folder)


def spread(values, digits=2):
    values = sorted(values)
    median, low, high = (
        f"{v:.{digits}f}" for v in (statistics.median(values), values[0], values[-1])
    )
    return f"{median} ({low} to {high})"


def in_turn(first, second, rounds):
    """Pairs of results. The order swaps each round, so that drift favours neither."""
    for index in range(rounds):
        if index % 2:
            later, earlier = second(), first()
        else:
            earlier, later = first(), second()
        yield earlier, later
