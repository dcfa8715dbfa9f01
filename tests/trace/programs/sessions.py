"""A customer's program on ONNX Runtime: `sessions.py MODEL SECONDS DEVICE [widths]`."""

import sys
import time

import numpy as np
import onnxruntime

MODEL, SECONDS, DEVICE, *HAS_NEW_WIDTHS = sys.argv[1:]
onnxruntime.set_default_logger_severity(4)
providers = [("OpenVINOExecutionProvider", {"device_type": DEVICE}), "CPUExecutionProvider"]
session = onnxruntime.InferenceSession(MODEL, providers=providers)
random, end_s = np.random.default_rng(0), time.monotonic() + float(SECONDS)
while time.monotonic() < end_s:
    width = int(random.integers(100, 2000)) if HAS_NEW_WIDTHS else 320
    session.run(None, {"line": np.ones((1, 16, 48, width), np.float32)})
