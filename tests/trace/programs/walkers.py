"""Looks at a video with YOLOv8: `walkers.py MODEL VIDEO [SECONDS]`. It prints its own fps."""

import os
import sys
import time

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import cv2
import numpy as np
import openvino as ov

model, video, *seconds = sys.argv[1:]
detect = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
capture, frames, begun = cv2.VideoCapture(video), 0, time.monotonic()
while not seconds or time.monotonic() - begun < float(seconds[0]):
    is_read, frame = capture.read()
    if not is_read:
        capture = cv2.VideoCapture(video)
        continue
    small = cv2.resize(frame, None, fx=320 / frame.shape[1], fy=320 / frame.shape[1])
    bars = (320 - len(small)) // 2
    boxed = cv2.copyMakeBorder(
        small, bars, 320 - len(small) - bars, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3
    )
    detect(np.float32(boxed[..., ::-1].transpose(2, 0, 1)[None]) / 255)
    frames += 1
print(frames / (time.monotonic() - begun))
