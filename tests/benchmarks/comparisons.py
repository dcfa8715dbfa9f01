"""How often `ovdiag compare` is wrong, with every run counted."""

import argparse
import statistics
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from tests.benchmarks.common import in_turn, report_of, spread


def tally(title, runs, *words):
    found = [report_of("compare", *words, "--seconds", 3)["comparisons"][0] for _ in range(runs)]
    for metric in ("latency", "throughput"):
        estimates = [comparison[metric] for comparison in found]
        verdicts = dict(Counter(each["verdict"] for each in estimates))
        holding = sum(each["low"] <= 1 <= each["high"] for each in estimates)
        print(
            f"{title}, by {metric}: {verdicts}; {holding} of {runs} intervals hold 1.0; "
            f"speed-up {spread([each['speedup'] for each in estimates], 3)}; "
            f"width {spread([each['high'] / each['low'] - 1 for each in estimates], 3)}",
            flush=True,
        )


def identical():
    tally("identical settings", 100, "builtin:squeezenet", "--device", "CPU")


def identical_on_gpu():
    tally("identical settings on the GPU", 30, "builtin:squeezenet", "--device", "GPU")


def tenth():
    # Imported here: the other parts run where onnx is not installed.
    from tests import models

    with tempfile.TemporaryDirectory() as folder:
        a, b = (models.stack(Path(folder), layers) for layers in (20, 22))
        tally("10% more layers", 50, a, "--b", f"model={b}")


def against_long_runs():
    def long_fps(model, mode):
        return report_of("run", model, "--mode", mode, "--seconds", 5)["runs"][0]["summary"]["fps"]

    for model in ("builtin:squeezenet", "builtin:resnet50"):
        (sliced,) = report_of("compare", model, "--b", "mode=async", "--seconds", 30)["comparisons"]
        pairs = in_turn(partial(long_fps, model, "sync"), partial(long_fps, model, "async"), 6)
        long = statistics.median(overlapped / single for single, overlapped in pairs)
        print(f"async on {model}: slices {sliced['speedup']:.3f}, long runs {long:.3f}", flush=True)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (identical, tenth, against_long_runs, identical_on_gpu)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:-1])
    for name in parser.parse_args().only:
        parts[name]()
