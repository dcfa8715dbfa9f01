"""A speech model is slower after quantization to 8 bits than it was in floats.

Report: https://github.com/openvinotoolkit/openvino/issues/12964
Cause:  It was quantized with ONNX Runtime's dynamic scheme, which finds each layer's range on
        every call. OpenVINO has no 8-bit kernels for that form.
Fix:    Go back to the float model, or quantize that with OpenVINO's own tools.
"""

import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report

given = options()
file = "vocoder-b.onnx" if given.fixed else "vocoder-a.onnx"
request = ov.Core().compile_model(MODELS / file, "CPU").create_infer_request()
spectra = noise(1, 80, 2000)
report(**repeat(lambda number: request.infer(spectra[number % 8]), given.seconds))
