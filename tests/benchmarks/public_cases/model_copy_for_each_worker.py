"""A server's memory is many times its model's size, and rises with the number of workers.

Report: https://github.com/triton-inference-server/openvino_backend/pull/5
Cause:  Each worker reads and compiles the model for itself, so each holds the weights.
Fix:    Compile once, and give each worker only a request.
"""

import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report

WORKERS = 8
given = options()
core = ov.Core()


def load():
    return core.compile_model(core.read_model(MODELS / "resnet50.xml"), "CPU")


shared = load() if given.fixed else None
workers = [(shared or load()).create_infer_request() for _ in range(WORKERS)]
pictures = noise(1, 3, 224, 224)
report(**repeat(lambda n: workers[n % WORKERS].infer(pictures[n % 8]), given.seconds))
