"""Uses a public application as its own manual shows, again and again.

Usage: applications.py NAME FOLDER PIPE [EDIT [PROFILE]]

It runs in the application's own Python, and writes a line to PIPE for each frame or answer.
EDIT holds a proven fix as JSON, which is made here without ovdiag.
"""

import cProfile
import itertools
import json
import pstats
import signal
import sys
import wave
from pathlib import Path

import numpy as np

NAME, FOLDER, PIPE, *REST = sys.argv[1:]
FOLDER, EDIT = Path(FOLDER), json.loads(REST[0]) if REST else {}
PROPERTIES = EDIT.get("properties", {})


def with_the_edit(openvino):
    """Changes the application's own compile, as editing that line would."""
    plain = openvino.Core.compile_model

    def compile_model(core, model, device_name=None, config=None):
        own = EDIT.get("only") in (None, model.inputs[0].partial_shape.to_string())
        return plain(core, model, device_name, (config or {}) | (PROPERTIES if own else {}))

    if PROPERTIES:
        openvino.Core.compile_model = compile_model


def frames():
    import cv2

    while True:
        video = cv2.VideoCapture(str(FOLDER / "clip.mp4"))
        while (frame := video.read()[1]) is not None:
            yield frame


def ultralytics():
    import openvino
    from ultralytics import YOLO

    with_the_edit(openvino)
    model = YOLO(FOLDER / "yolov8n_openvino_model", task="detect")
    while True:
        for _ in model.predict(FOLDER / "clip.mp4", stream=True, imgsz=320, verbose=False):
            yield


def rapidocr():
    import openvino.runtime
    from rapidocr_openvino import RapidOCR

    with_the_edit(openvino.runtime)
    reader = RapidOCR()
    for page in itertools.cycle(sorted(FOLDER.glob("page*.png"))):
        reader(page)
        yield


def server():
    import openvino.runtime

    with_the_edit(openvino.runtime)
    from rapidocr_api.main import main

    sys.argv[1:] = ["--ip", "127.0.0.1", "--port", EDIT["port"]]
    main()


def nudenet():
    import onnxruntime
    from nudenet import NudeDetector

    detector = NudeDetector()
    options = {"device_type": "CPU"}
    options |= {"load_config": json.dumps({"CPU": PROPERTIES})} if PROPERTIES else {}
    assert "OpenVINOExecutionProvider" in onnxruntime.get_available_providers()
    detector.onnx_session.set_providers([("OpenVINOExecutionProvider", options)])
    for frame in frames():
        detector.detect(frame)
        yield


def camera():
    """A loop with two public models, set up for throughput although it makes one call at a time."""
    import cv2
    import openvino

    with_the_edit(openvino)
    core, hint = openvino.Core(), {"PERFORMANCE_HINT": "THROUGHPUT"}
    files = {"320n.onnx": [1, 3, 320, 320], "ch_ppocr_mobile_v2.0_cls_infer.onnx": [1, 3, 48, 192]}
    models = [core.read_model(next(FOLDER.rglob(name))) for name in files]
    for model, shape in zip(models, files.values(), strict=True):
        model.reshape(shape)
    detector, classifier = (core.compile_model(model, "CPU", hint) for model in models)
    for frame in frames():
        detector(cv2.dnn.blobFromImage(frame, 1 / 255, (320, 320), swapRB=True))
        for top in (0, 200, 400):
            classifier(cv2.dnn.blobFromImage(frame[top : top + 100], 1 / 127.5, (192, 48), 127.5))
        yield


def own_figures(metrics):
    inferring_ms = metrics.get_inference_duration().mean
    return [metrics.get_tpot().mean, inferring_ms / metrics.get_generate_duration().mean]


def chat():
    import openvino_genai

    model = FOLDER / f"smol-{EDIT.get('weights', 'f16')}"
    pipe = openvino_genai.LLMPipeline(model, "CPU", **PROPERTIES)
    for turn in itertools.count():
        if turn % 4 == 0:
            history = openvino_genai.ChatHistory()
        history.append({"role": "user", "content": f"Tell me about the number {turn}."})
        answer = pipe.generate(history, max_new_tokens=40, ignore_eos=True)
        history.append({"role": "assistant", "content": answer.texts[0]})
        yield own_figures(answer.perf_metrics)


def whisper():
    """Its user has held it to one thread."""
    import openvino_genai

    config = {"INFERENCE_NUM_THREADS": "1"} | PROPERTIES
    pipe = openvino_genai.WhisperPipeline(FOLDER / "whisper", "CPU", **config)
    with wave.open(str(FOLDER / "speech.wav")) as file:
        speech = (np.frombuffer(file.readframes(10**6), np.int16) / 2**15).tolist()
    while True:
        yield own_figures(pipe.generate(speech).perf_metrics)


def share_of_inference(profile):
    stats = pstats.Stats(profile)
    callers = ("_ov_api.py", "ie_api.py", "onnxruntime_inference_collection.py")
    inside_s = sum(
        figures[3]
        for (file, _, function), figures in stats.stats.items()
        if file.endswith(callers) and function in ("infer", "run")
    )
    return inside_s / stats.total_tt


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    work, profile = globals()[NAME](), cProfile.Profile()
    with Path(PIPE).open("w") as pipe:
        try:
            for number, figures in enumerate(work):
                print(json.dumps(figures), file=pipe, flush=True)
                if number == 3 and REST[1:]:
                    profile.enable()
        finally:
            if REST[1:]:
                Path(REST[1]).write_text(str(share_of_inference(profile)))


main()
