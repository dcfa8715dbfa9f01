"""Installs the public applications of the field trial, and makes their models and inputs."""

import os
import subprocess

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as ops

from tests import videos
from tests.benchmarks import language
from tests.benchmarks.real_models import environment
from tests.support import ROOT

PACKAGES = {
    "vision": ("ultralytics", "openvino"),
    "ocr": ("rapidocr-openvino==1.4.4", "rapidocr_api==0.1.5"),
    "nude": ("nudenet==3.4.2", "onnxruntime-openvino"),
    "genai": ("openvino-genai",),
}
# Ultralytics would otherwise look for updates, and send usage data.
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}


def _run(*command, **options):
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL, **options)


def _pages(folder):
    lines = (ROOT / "resources/sample-text.txt").read_text().replace("\n", " ").split()
    for number in range(4):
        page = np.full((360, 640, 3), 255, np.uint8)
        for row in range(3 + 2 * number):
            words = " ".join(lines[40 * number + 5 * row :][: 3 + row % 3])
            cv2.putText(page, words, (20, 36 * (1 + row)), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 0, 2)
        cv2.imwrite(str(folder / f"page{number}.png"), page)


def _denoiser(path):
    """FFmpeg's filter needs a model that gives a picture of the same size."""
    x = picture = ops.parameter([1, 3, 180, 320], np.float32, name="x")
    for before, after in ((3, 32), (32, 32), (32, 32), (32, 3)):
        weights = np.random.default_rng(0).normal(0, 0.05, (after, before, 3, 3)).astype("f")
        x = ops.relu(ops.convolution(x, weights, [1, 1], [1, 1], [1, 1], [1, 1]))
    x.output(0).set_names({"y"})
    ov.save_model(ov.Model([x], [picture]), path)


def prepare(folder):
    if (folder / "prepared").exists():
        return
    for name, packages in PACKAGES.items():
        environment(folder / name, *packages)
    # NudeNet brings the plain ONNX Runtime, which writes the same files. The last one wins.
    again = ("--force-reinstall", "--no-deps", "onnxruntime-openvino")
    _run(folder / "nude/bin/pip", "install", *again)
    if not (folder / "ff").exists():
        _run("micromamba", "create", "-qy", "-p", folder / "ff", "-c", "conda-forge", "ffmpeg")
    language.compressed(language.exported(folder, "smol"), "int8")
    if not (folder / "whisper").exists():
        export = ("export", "openvino", "-m", "openai/whisper-tiny", folder / "whisper")
        _run(folder / "export/bin/optimum-cli", *export)
    # Its weights are random, since the trained ones are in no package.
    yolo = "import ultralytics as u; u.YOLO('yolov8n.yaml').export(format='openvino', imgsz=320)"
    _run(folder / "vision/bin/python", "-c", yolo, cwd=folder, env=os.environ | OFFLINE)
    videos.write_clip(folder / "clip.mp4", (1280, 720), 150)
    _pages(folder)
    _denoiser(folder / "denoiser.xml")
    _run(ROOT / "packaging/install-packages", "espeak-ng")
    said = (ROOT / "resources/sample-text.txt").read_text()[:200]
    _run("espeak-ng", "-w", folder / "spoken.wav", said)
    resampling = ("-y", "-v", "error", "-i", folder / "spoken.wav", "-ar", 16000)
    _run(folder / "ff/bin/ffmpeg", *resampling, folder / "speech.wav")
    (folder / "prepared").touch()
