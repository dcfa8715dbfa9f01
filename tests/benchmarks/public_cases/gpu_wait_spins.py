"""A detector runs on the GPU, and still keeps a CPU core busy.

Report: https://github.com/blakeblackshear/frigate/pull/24088
Cause:  The driver polls while it waits for the GPU.
Fix:    Set GPU_QUEUE_THROTTLE to LOW.

Without a GPU: NULLGPU_THREAD_US=0.05 tests/nullgpu/nullgpu --chip adln python FILE
"""

import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report

given = options()
config = {"GPU_QUEUE_THROTTLE": "LOW"} if given.fixed else {}
request = ov.Core().compile_model(MODELS / "resnet50.xml", "GPU", config).create_infer_request()
pictures = noise(1, 3, 224, 224)
report(**repeat(lambda number: request.infer(pictures[number % 8]), given.seconds))
