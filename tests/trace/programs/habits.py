"""Stand-ins for a customer's Python program: `habits.py NAME MODEL [CALLS [DEVICE]]`.

Each needs only numpy and OpenVINO, from 2024.6 on. Without CALLS it goes on until it is ended.
"""

import contextlib
import ctypes
import io
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import numpy as np
import openvino as ov

NAME, MODEL = sys.argv[1:3]
CALLS = int(sys.argv[3]) if len(sys.argv) > 3 else 0
DEVICE = sys.argv[4] if len(sys.argv) > 4 else "CPU"


def frames():
    return range(CALLS) if CALLS else itertools.count()


def new_request(config=None):
    return ov.Core().compile_model(MODEL, DEVICE, config or {}).create_infer_request()


def plain(config=None):
    request = new_request(config)
    for _ in frames():
        request.infer()


def queue():
    compiled = ov.Core().compile_model(MODEL, DEVICE, {"PERFORMANCE_HINT": "THROUGHPUT"})
    requests, results = ov.AsyncInferQueue(compiled, 4), itertools.count()
    requests.set_callback(lambda request, _: next(results))
    for _ in frames():
        requests.start_async()
    requests.wait_all()
    print(next(results), "callbacks")


def camera():
    request = new_request()
    for _ in frames():
        time.sleep(1 / 15 - time.monotonic() % (1 / 15))
        request.infer()


def several_models():
    core = ov.Core()
    requests = [core.compile_model(MODEL, DEVICE).create_infer_request() for _ in range(5)]
    for _ in frames():
        for request in requests:
            request.infer()


def threads():
    compiled = ov.Core().compile_model(MODEL, DEVICE, {"PERFORMANCE_HINT": "THROUGHPUT"})

    # OpenVINO's Python binding can deadlock when two threads are the first to make an array.
    ov.Tensor(np.zeros(1)).data.copy()

    def work():
        request = compiled.create_infer_request()
        for _ in frames():
            request.infer()

    workers = [threading.Thread(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def workers(config=None):
    forking = multiprocessing.get_context("fork")
    children = [forking.Process(target=plain, args=[config]) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()


def pinned_workers():
    workers({"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": True})


def confined():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    plain()


def throughput_hint():
    plain({"PERFORMANCE_HINT": "THROUGHPUT", "DEVICE_PROPERTIES": {"CPU": {"NUM_STREAMS": 2}}})


def until_on_the_gpu():
    compiled = ov.Core().compile_model(MODEL, DEVICE)
    request, calls_left = compiled.create_infer_request(), 25
    while calls_left:
        request.infer()
        time.sleep(0.1)
        calls_left -= "GPU" in str(compiled.get_property("EXECUTION_DEVICES"))


def remote():
    core = ov.Core()
    compiled = core.compile_model(MODEL, DEVICE)
    request, port = compiled.create_infer_request(), compiled.input()
    request.set_tensor(
        port.any_name,
        core.get_default_context(DEVICE).create_tensor(port.element_type, port.shape, {}),
    )
    for _ in frames():
        request.infer()


def takes_bytes():
    steps = ov.preprocess.PrePostProcessor(ov.Core().read_model(MODEL))
    steps.input().tensor().set_element_type(ov.Type.u8)
    compiled = ov.Core().compile_model(steps.build(), DEVICE, {"INFERENCE_NUM_THREADS": 1})
    request = compiled.create_infer_request()
    for _ in frames():
        request.infer()


def crashes():
    plain()
    os.kill(os.getpid(), signal.SIGSEGV)


def throws():
    request = new_request()
    for _ in frames():
        try:
            request.infer()
        except RuntimeError:
            print("caught")
    ov.Core().compile_model(MODEL, "NO_SUCH_DEVICE")


def compiles_every_frame():
    core = ov.Core()
    for _ in frames():
        core.compile_model(MODEL, DEVICE).create_infer_request().infer()


def request_every_frame():
    compiled = ov.Core().compile_model(MODEL, DEVICE)
    for _ in frames():
        compiled.create_infer_request().infer()


def keeps_every_model():
    core, kept = ov.Core(), []
    for _ in frames():
        kept.append(core.compile_model(MODEL, DEVICE).create_infer_request())
        kept[-1].infer()
        time.sleep(0.3)


def a_copy_for_each_worker():
    requests = [new_request() for _ in range(4)]
    for number in frames():
        requests[number % 4].infer()


def bound_by_openmp():
    ctypes.CDLL("libgomp.so.1")
    plain()


def leaks():
    request, kept = new_request(), []
    for _ in frames():
        request.infer()
        kept.append(b"x" * 50_000)


def queue_every_batch():
    compiled = ov.Core().compile_model(MODEL, DEVICE, {"PERFORMANCE_HINT": "THROUGHPUT"})
    for _ in frames():
        requests = ov.AsyncInferQueue(compiled, 2)
        for _ in range(2):
            requests.start_async()
        requests.wait_all()


def one_size():
    core = ov.Core()
    model = core.read_model(MODEL)
    model.reshape([-1, 3, -1, -1])
    request = core.compile_model(model, DEVICE).create_infer_request()
    for _ in frames():
        request.infer(np.ones((1, 3, 224, 224), np.float32))


def one_large_page(gives_back=False):
    compiled = ov.Core().compile_model(MODEL, DEVICE)
    request = compiled.create_infer_request()
    for page in frames():
        side = 1200 if page == 37 else 64
        request.infer(np.ones((1, 3, side, side), np.float32))
        if page == 37 and gives_back:
            request = compiled.create_infer_request()
            compiled.release_memory()
        time.sleep(0.04)


def one_large_page_given_back():
    one_large_page(gives_back=True)


def openmp_between_calls():
    library, request = ctypes.CDLL(os.environ["LIBRARY"]), new_request()
    for _ in frames():
        scores = request.infer()[0]
        library.largest(ctypes.c_void_p(scores.ctypes.data), scores.size)


def many_models():
    from openvino import opset13

    core = ov.Core()
    for number in range(80):
        value = opset13.parameter([1, 4], np.float32)
        core.compile_model(ov.Model([opset13.relu(value)], [value], f"net{number}"), DEVICE)(
            np.ones((1, 4), np.float32)
        )
    plain()


def set_on_the_core():
    core = ov.Core()
    core.set_property(DEVICE, {"INFERENCE_NUM_THREADS": 1, "CACHE_DIR": os.environ["FOLDER"]})
    request = core.compile_model(core.read_model(MODEL), DEVICE).create_infer_request()
    for _ in frames():
        request.infer()


def imports():
    core = ov.Core()
    exported = core.compile_model(MODEL, DEVICE).export_model()
    exported = exported if isinstance(exported, io.BytesIO) else io.BytesIO(exported)
    request = core.import_model(exported, DEVICE, {"PERF_COUNT": "NO"}).create_infer_request()
    for _ in frames():
        request.infer()


def slow_decoder():
    request, ready = new_request(), threading.Semaphore(0)

    def decode():
        noise = np.random.default_rng(0).random(4_000_000)
        while True:
            np.sort(noise)
            ready.release()

    threading.Thread(target=decode, daemon=True).start()
    for _ in frames():
        ready.acquire()
        request.infer()


def decoder_in_a_process():
    def decode():
        ov.Core()
        noise = np.random.default_rng(0).random(4_000_000)
        while True:
            np.sort(noise)
            ready.release()

    forking = multiprocessing.get_context("fork")
    ready = forking.Semaphore(0)
    forking.Process(target=decode, daemon=True).start()
    request = new_request()
    for _ in frames():
        ready.acquire()
        request.infer()


def works_and_throws():
    request, failing = new_request(), new_request()
    for _ in frames():
        request.infer(np.ones((1, 7), np.float32))
        decode_boxes([0.0])
        with contextlib.suppress(RuntimeError):
            failing.infer(np.ones((1, 8), np.float32))
        decode_boxes([0.0])


def normalise(picture):
    scaled = (picture.astype(np.float64) / 255 - 0.45) / 0.22
    return scaled[:896:4, :896:4].transpose(2, 0, 1)[None].astype(np.float32)


def decode_boxes(scores):
    boxes = []
    for anchor in range(60_000):
        if scores[anchor % len(scores)] > 1e9:
            boxes.append(anchor)
    return boxes


def slow_callback():
    compiled = ov.Core().compile_model(MODEL, DEVICE)
    requests = ov.AsyncInferQueue(compiled, 2)
    requests.set_callback(lambda request, _: [decode_boxes([0.0]) for _ in range(10)])
    for _ in frames():
        requests.start_async()


def counter():
    """Prepares in float64, loops over anchors, and runs a dynamic model with new requests."""
    core, picture = ov.Core(), np.full((1080, 1920, 3), 7, np.uint8)
    model = core.read_model(MODEL)
    model.reshape([-1, 3, -1, -1])
    compiled = core.compile_model(model, DEVICE, {"INFERENCE_PRECISION_HINT": "f32"})
    for _ in frames():
        tensor = normalise(picture)
        outputs = compiled.create_infer_request().infer(tensor)
        decode_boxes(outputs[0].ravel())


globals()[NAME]()
