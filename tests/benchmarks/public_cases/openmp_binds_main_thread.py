"""Inference uses one core, but only when another library is imported first.

Report: https://github.com/openvinotoolkit/openvino/issues/15597
Cause:  The environment tells OpenMP to bind its threads. Once the library loads OpenMP, the main
        thread is held to one core, and OpenVINO takes that for the whole machine.
Fix:    Do not ask OpenMP to bind threads.

GNU OpenMP stands in for PyTorch with Intel's.
"""

import ctypes
import importlib
import os

from stopwatch import MODELS, noise, options, repeat, report

given = options()
if not given.fixed:
    os.environ.setdefault("OMP_PROC_BIND", "true")
ctypes.CDLL("libgomp.so.1")
ov = importlib.import_module("openvino")

request = ov.Core().compile_model(MODELS / "resnet50.xml", "CPU").create_infer_request()
pictures = noise(1, 3, 224, 224)
report(**repeat(lambda number: request.infer(pictures[number % 8]), given.seconds))
