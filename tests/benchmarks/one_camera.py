"""A camera in a process of its own, with nothing of ovdiag's. It prints the share that it dropped.

Usage: one_camera.py MODEL VIDEO CAMERA_FPS FPS SECONDS. It decodes CAMERA_FPS frames a second, and
infers FPS of them. It says "ready", and begins on a line of input.
"""

import itertools
import random
import sys
import time

import av
import openvino as ov

SIDE = 320


def frames(path):
    while True:
        with av.open(path) as video:
            video.streams.video[0].thread_type = "NONE"
            yield from video.decode(video=0)


def main(path, video, camera_fps, fps, seconds):
    core, scalers = ov.Core(), [av.video.reformatter.VideoReformatter() for _ in range(2)]
    model = core.read_model(path)
    model.reshape([1, 3, SIDE, SIDE])
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    config = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    requests = ov.AsyncInferQueue(core.compile_model(steps.build(), "CPU", config), 2)
    source, dropped = frames(video), 0
    for _ in range(random.randrange(1, 30)):
        next(source)
    print("ready", flush=True)
    input()
    begun, count = time.monotonic() + random.random() / fps, int(fps * seconds)
    for number, frame in enumerate(itertools.islice(source, int(camera_fps * (seconds + 1)))):
        due = begun + number / camera_fps
        time.sleep(max(0, due - time.monotonic()))
        if number % round(camera_fps / fps):
            continue
        if time.monotonic() < due + 2 / fps and requests.is_ready():
            # As OpenCV's users do: to BGR at full size, and then smaller.
            large = scalers[0].reformat(frame, format="bgr24", threads=1)
            small = scalers[1].reformat(large, SIDE, SIDE, interpolation="FAST_BILINEAR", threads=1)
            requests.start_async(small.to_ndarray()[None])
        else:
            dropped += number >= camera_fps
    requests.wait_all()
    print(dropped / count)


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(float, sys.argv[3:]))
