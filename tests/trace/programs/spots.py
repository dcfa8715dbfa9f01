"""A detector's program: `spots.py MODEL FOLDER [FRAMES]`. OpenVINO scales its 8-bit pictures.

It notes each start and each end in FOLDER, and fails if another copy of it runs.
"""

import fcntl
import itertools
import os
import sys
from pathlib import Path

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import numpy as np
import openvino as ov


def picture(number):
    random = np.random.default_rng(number)
    made = random.integers(0, 90, (12, 12, 3), np.uint8)
    made[random.integers(0, 12, 3), random.integers(0, 12, 3)] = (250, 20, 20)
    return made.repeat(8, 0).repeat(8, 1)[None]


def load(path):
    steps = ov.preprocess.PrePostProcessor(ov.Core().read_model(path))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
    return ov.Core().compile_model(steps.build(), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


if __name__ == "__main__":
    model, folder, *frames = sys.argv[1:]
    with Path(folder, "log").open("a", buffering=1) as log:
        log.write("start\n")
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.environ["OWN_SETTING"] = "mine"
        try:
            detect = load(model)
            Path(folder, "threads").write_text(str(detect.get_property("INFERENCE_NUM_THREADS")))
            for number in range(int(frames[0])) if frames else itertools.count():
                detect(picture(number))
            log.write("done\n")
        except KeyboardInterrupt:
            log.write("closed\n")
