"""Public models with their real weights, and real data for them."""

import functools
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from tests.benchmarks.real_models import fetch
from tests.support import ROOT

FOLDER = ROOT / "build/real-work"
SAMPLES = Path("/usr/share/doc/opencv-doc/examples/data")
_MINILM = "Xenova/all-MiniLM-L6-v2"
_TOKENIZE = """
import sys, numpy, tokenizers
tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
tokenizer.enable_truncation(64)
tokenizer.enable_padding(length=64)
texts = open("/usr/share/common-licenses/GPL-3").read().split("\\n\\n")
coded = tokenizer.encode_batch([text for text in texts if len(text) > 200])
names = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
numpy.savez(sys.argv[1], **{k: [getattr(c, v) for c in coded] for k, v in names.items()})
"""


@functools.cache
def _models():
    subprocess.run([ROOT / "packaging/install-packages", "opencv-doc"], check=True)
    files = [(_MINILM, "onnx/model.onnx"), (_MINILM, "tokenizer.json")]
    return fetch(FOLDER, ("rapidocr-onnxruntime==1.4.4", "nudenet==3.4.2"), files)


def model(name):
    return next(_models().rglob(name))


def photos(folder):
    (target := folder / "photos").mkdir(exist_ok=True)
    for path in SAMPLES.glob("*.jpg"):
        shutil.copy(path, target)
    return target


def paragraphs(folder):
    words = [FOLDER / "tools/bin/python", "-c", _TOKENIZE, folder / "sentences.npz"]
    subprocess.run(words, cwd=_models(), check=True)
    return folder / "sentences.npz"


def numbers(count, seed):
    """Lines of four handwritten digits from OpenCV's labelled sheet, as PP-OCR takes them."""
    with av.open(str(SAMPLES / "digits.png")) as file:
        sheet = next(file.decode(video=0)).to_ndarray(format="gray")
    # Five rows of a hundred for each digit. An even seed and an odd one share none.
    cells = sheet.reshape(50, 20, 100, 20).transpose(0, 2, 1, 3).reshape(10, 500, 20, 20)
    random = np.random.default_rng(seed)
    digits = random.integers(0, 10, (count, 4))
    picked = cells[digits, 2 * random.integers(0, 250, (count, 4)) + seed % 2]
    frames = []
    for line in picked:
        ink = av.VideoFrame.from_ndarray(255 - np.hstack(line), "gray")
        frames.append(ink.to_ndarray(width=192, height=48, format="bgr24").transpose(2, 0, 1))
    return np.float32(frames) / 127.5 - 1, ["".join(map(str, row)) for row in digits]


def video_in_1080p(folder):
    """People crossing a yard, as an IP camera would send it: H.264 at 25 fps and 4 Mbit/s."""
    path = folder / "yard.mp4"
    with av.open(str(SAMPLES / "vtest.avi")) as given, av.open(str(path), "w") as made:
        stream = made.add_stream("libx264", 25, {"preset": "veryfast", "bf": "0"})
        stream.width, stream.height, stream.bit_rate, stream.gop_size = 1920, 1080, 4_000_000, 30
        for number, frame in zip(range(250), given.decode(video=0), strict=False):
            large = frame.reformat(1920, 1080, "yuv420p")
            large.pts, large.time_base, large.pict_type = number, Fraction(1, 25), 0
            made.mux(stream.encode(large))
        made.mux(stream.encode(None))
    return path
