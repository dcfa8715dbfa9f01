"""A second opinion for a diagnosis: plain OpenVINO calls, with none of ovdiag's loops."""

import argparse
import statistics
import threading
import time

import numpy as np

from ovdiag.runner.catalog import model_path
from ovdiag.settings import Settings
from tests.benchmarks import common  # noqa: F401  (turns the analytics off)


def median_ms(request, frames, share):
    times, deadline = [], time.perf_counter() + 1.5
    while time.perf_counter() < deadline:
        begun = time.perf_counter()
        request.infer(frames[len(times) % len(frames)], share_inputs=share)
        times.append(1000 * (time.perf_counter() - begun))
    return statistics.median(times)


def main():
    import openvino as ov

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    core = ov.Core()
    for model in parser.parse_args().models:
        path = model_path(Settings(model), threading.Event())
        for device in core.available_devices:
            compiled = core.compile_model(path, device, {"PERFORMANCE_HINT": "LATENCY"})
            frames = [np.random.rand(*compiled.input().shape).astype(np.float32) for _ in range(2)]
            copy, shared = (
                median_ms(compiled.create_infer_request(), frames, share) for share in (False, True)
            )
            print(f"{model:20}{device:6}copy {copy:7.3f} ms   shared {shared:7.3f} ms", flush=True)


if __name__ == "__main__":
    main()
