"""Camera programs of several shapes: `pipelines.py NAME DETECTOR CLASSIFIER SECONDS [VIDEO]`.

Each prints its own count: its frames a second, and its calls of the classifier in a frame.
The detector takes 320×320 pictures and the classifier 224×224. Without a video, frames are noise.
"""

import itertools
import multiprocessing
import os
import queue
import sys
import threading
import time

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import cv2
import numpy as np
import openvino as ov

NAME, DETECTOR, CLASSIFIER, SECONDS, *VIDEO = sys.argv[1:]
WARM_UP_FRAMES, MOST_CROPS, END_S = 3, 6, time.monotonic() + float(SECONDS)
forking = multiprocessing.get_context("fork")
counts = forking.SimpleQueue()
crops_seen = itertools.count()
cv2.setNumThreads(1)


def compiled(path, shape, hint="LATENCY"):
    core = ov.Core()
    model = core.read_model(path)
    model.reshape(shape)
    threads = {"INFERENCE_NUM_THREADS": os.environ["THREADS"]} if "THREADS" in os.environ else {}
    return core.compile_model(model, "CPU", {"PERFORMANCE_HINT": hint, **threads})


def detector(batch=1, hint="LATENCY"):
    return compiled(DETECTOR, [batch, 3, 320, 320], hint)


def classifier(hint="LATENCY"):
    return compiled(CLASSIFIER, [1, 3, 224, 224], hint)


def decoded():
    while VIDEO:
        capture = cv2.VideoCapture(VIDEO[0])
        while (read := capture.read())[0]:
            yield read[1]
    noise = np.random.default_rng(0).integers(0, 255, (1080, 1920, 3), np.uint8)
    while True:
        yield cv2.GaussianBlur(noise, (9, 9), 0)


def camera(fps=None):
    """Yields frames until the time is up, and then tells how many came in a second."""
    times_s = []
    for frame in decoded():
        time.sleep(1 / fps - time.monotonic() % (1 / fps) if fps else 0)
        times_s.append(time.monotonic())
        if times_s[-1] > END_S:
            break
        yield frame
    steady_s = times_s[WARM_UP_FRAMES:]
    counts.put(((len(steady_s) - 1) / (steady_s[-1] - steady_s[0]), len(times_s) - 1))


def prepare(picture, side):
    return cv2.dnn.blobFromImage(picture, 1 / 255, (side, side), swapRB=True)


def crops_of(frame, found, numbers=itertools.count()):  # noqa: B008
    """Cuts out a YOLOv8's best boxes. For any other output, it takes a changing number."""
    boxes = [(0, 0, 100, 200)] * (2, 5, 3, 0, 4, 6, 1)[next(numbers) % 7]
    if found.ndim == 3:
        corners = np.vstack([found[0, :2] - found[0, 2:4] / 2, found[0, 2:4]]).T.clip(1, 300)
        kept = cv2.dnn.NMSBoxes(corners.tolist(), found[0, 4:].max(0).tolist(), 0.002, 0.3)
        boxes = [(corners[index] * 3).astype(int) for index in kept[:MOST_CROPS]]
    for x, y, width, height in boxes:
        next(crops_seen)
        yield prepare(frame[y : y + height, x : x + width], 224)


def crops():
    detect, classify = detector(), classifier()
    for frame in camera():
        found = detect(prepare(frame, 320))[0]
        for crop in crops_of(frame, found):
            classify(crop)


def crops_in_a_queue():
    detect, classifying = detector(), ov.AsyncInferQueue(classifier("THROUGHPUT"))
    for frame in camera():
        for crop in crops_of(frame, detect(prepare(frame, 320))[0]):
            classifying.start_async(crop)
        classifying.wait_all()


def crops_on_a_thread():
    detect, classify, waiting = detector(), classifier(), queue.Queue(8)
    worker = threading.Thread(target=lambda: [classify(c[0]) for c in iter(waiting.get, None)])
    worker.start()
    for frame in camera(8):
        for crop in crops_of(frame, detect(prepare(frame, 320))[0]):
            waiting.put([crop])
    waiting.put(None)
    worker.join()


def batch():
    detect = detector(batch=3)
    for frames in itertools.zip_longest(camera(), camera(), camera()):
        if all(frame is not None for frame in frames):
            detect(np.vstack([prepare(frame, 320) for frame in frames]))


def tiles():
    detect = detector()
    for frame in camera(8):
        for x, y in itertools.product((0, 960), (0, 540)):
            detect(prepare(frame[y : y + 540, x : x + 960], 320))


def cut_from_one_file():
    core = ov.Core()
    whole, cut = core.read_model(DETECTOR), core.read_model(DETECTOR)
    cut.add_outputs(
        next(op for op in cut.get_ordered_ops() if op.type_info.name == "Relu").output(0)
    )
    models = [core.compile_model(model, "CPU") for model in (whole, cut)]
    for frame in camera():
        picture = prepare(frame, 224)
        for model in models:
            model(picture)


def one_camera(model, fps):
    request = (model or detector()).create_infer_request()
    for frame in camera(fps):
        request.infer(prepare(frame, 320))


def side_by_side(kind, model):
    workers = [kind(target=one_camera, args=(model, fps)) for fps in (5, 8, 12)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def threads():
    # OpenVINO's Python binding can deadlock when two threads are the first to make an array.
    ov.Tensor(np.zeros(1)).data.copy()
    side_by_side(threading.Thread, detector(hint="THROUGHPUT"))


def processes():
    side_by_side(forking.Process, None)


def in_flight():
    requests = ov.AsyncInferQueue(detector(hint="THROUGHPUT"))
    for frame in camera():
        requests.start_async(prepare(frame, 320))
    requests.wait_all()


globals()[NAME]()
own = [counts.get() for _ in iter(counts.empty, True)]
print("own count:", sum(fps for fps, _ in own), next(crops_seen) / sum(n for _, n in own))
