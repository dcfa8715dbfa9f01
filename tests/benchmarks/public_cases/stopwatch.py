"""What the cases share: their options, their models' folder, and their own timing.

Each case is `python FILE [--fixed] [--seconds N]`, and ends with one line of JSON.
Write the models first, with `python -m tests.benchmarks.public_cases.write_models`.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import numpy as np

MODELS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ovdiag-public-cases"


def options():
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--fixed", action="store_true", help="apply the report's fix")
    parser.add_argument("--seconds", type=float, default=20)
    return parser.parse_args()


def noise(*shape, count=8):
    return list(np.random.default_rng(1).random((count, *shape), np.float32))


def repeat(step, seconds):
    """Calls step(number) until the time is up, or Ctrl+C. The first call is not timed."""
    step(0)
    done, start, cpu = 0, time.perf_counter(), time.process_time()
    try:
        while time.perf_counter() - start < seconds:
            step(done + 1)
            done += 1
    except KeyboardInterrupt:
        pass
    return {
        "fps": done / (time.perf_counter() - start),
        "cpu_ms": 1000 * (time.process_time() - cpu) / max(done, 1),
    }


def report(**figures):
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    for name, key in (("rss_mib", "VmRSS"), ("peak_mib", "VmHWM")):
        figures[name] = int(status[key].split()[0]) / 1024
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}), flush=True)
