"""Infers, and writes a CSV and a video that are whole only once it has closed them.

Arguments: the model, the folder for its files, and the seconds that its clean-up takes.
"""

import sys
import time
import tty
from pathlib import Path

import cv2
import numpy as np
import openvino as ov

model, folder = ov.compile_model(sys.argv[1], "CPU"), Path(sys.argv[2])
video = cv2.VideoWriter(str(folder / "out.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 25, (64, 48))
if sys.stdin.isatty():
    tty.setcbreak(sys.stdin)
with (folder / "counts.csv").open("w") as counts:
    try:
        for frame in range(10**6):
            model(np.zeros(model.input().shape, np.float32))
            video.write(np.full((48, 64, 3), frame % 256, np.uint8))
            counts.write(f"{frame}\n")
            time.sleep(0.01)
            if frame == 10:
                (folder / "running").touch()
    finally:
        time.sleep(float(sys.argv[3]))
        video.release()
        counts.write("end\n")
