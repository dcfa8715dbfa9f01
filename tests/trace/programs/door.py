"""A customer's program with its own stopwatch: `door.py MODEL DEVICE HINT [SECONDS]`.

A dynamic model gets pictures of one size. With LIBRARY set, an OpenMP step follows each call.
"""

import ctypes
import itertools
import os
import sys
import time

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import numpy as np
import openvino as ov

path, device, hint, *seconds = sys.argv[1:]
core = ov.Core()
model = core.read_model(path)
compiled = core.compile_model(model, device, {"PERFORMANCE_HINT": hint})
request, port = compiled.create_infer_request(), compiled.input()
shape = list(port.shape) if port.partial_shape.is_static else [1, 3, 160, 160]
pictures = np.random.default_rng(0).random((8, *shape), np.float32)
library = ctypes.CDLL(os.environ["LIBRARY"]) if "LIBRARY" in os.environ else None
request.infer(pictures[0])
print("first result", flush=True)
request.infer(pictures[0])
begun = time.monotonic()
for frames in itertools.count(1):
    scores = request.infer(pictures[frames % 8])[0]
    if library:
        library.largest(ctypes.c_void_p(scores.ctypes.data), scores.size)
    if seconds and time.monotonic() - begun > float(seconds[0]):
        break
print(frames / (time.monotonic() - begun))
