"""A service with its own stopwatch: `service.py MODEL`. It prints each call's start and end."""

import os
import sys
import time

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import openvino as ov


def letterbox():
    end_s = time.thread_time() + 0.008
    while time.thread_time() < end_s:
        pass


request = ov.Core().compile_model(sys.argv[1], "CPU").create_infer_request()
while True:
    letterbox()
    begun_s = time.monotonic()
    request.infer()
    print(begun_s, time.monotonic(), flush=True)
