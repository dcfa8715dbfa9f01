"""On the GPU, the first picture of each size takes seconds, and later ones milliseconds.

Report: https://github.com/opencv/opencv/issues/18723
Cause:  Kernels are built for each input size, and nothing keeps them from one run to the next.
Fix:    Keep them on disk. It pays from the second run on.

Without a GPU, and with the driver's own cache off, as it was for the reporter:
NEO_CACHE_PERSISTENT=0 NULLGPU_KERNEL_US=150 tests/nullgpu/nullgpu --chip mtl python FILE
"""

import time

import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report

given = options()
core = ov.Core()
if given.fixed:
    core.set_property({"CACHE_DIR": str(MODELS / "kernels")})
albums = [noise(1, 3, height, width) for height, width in ((224, 224), (240, 320), (320, 256))]
requests, stalls = {}, []


def classify(number):
    picture = albums[number // 200 % len(albums)][number % 8]
    if picture.shape not in requests:
        start = time.perf_counter()
        model = core.read_model(MODELS / "squeezenet.xml")
        model.reshape(list(picture.shape))
        requests[picture.shape] = core.compile_model(model, "GPU").create_infer_request()
        stalls.append(time.perf_counter() - start)
    requests[picture.shape].infer(picture)


figures = repeat(classify, given.seconds)
report(**figures, sizes=len(stalls), stalls_s=sum(stalls))
