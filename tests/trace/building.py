"""Builds the programs that are traced, against the OpenVINO wheel's own headers and libraries."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import cv2

PROGRAMS = Path(__file__).parent / "programs"
HABITS = [sys.executable, PROGRAMS / "habits.py"]
PIPELINES = (
    "crops", "crops_in_a_queue", "crops_on_a_thread", "batch", "tiles", "threads", "processes",
    "in_flight",
)  # fmt: skip


def own_count(output):
    """Returns what one of the pipelines has printed: its fps, and its crops in a frame."""
    return tuple(map(float, output.partition("own count:")[2].split()[:2]))


def native(source, folder, *flags):
    wheel = Path(importlib.util.find_spec("openvino").origin).parent
    is_c, made = source.endswith(".c"), Path(folder) / Path(source).stem
    library = next((wheel / "libs").glob("libopenvino_c.so*" if is_c else "libopenvino.so*"))
    compiler = ["gcc"] if is_c else ["g++", "-std=c++17"]
    linking = [library, f"-Wl,--disable-new-dtags,-rpath,{wheel / 'libs'}", "-pthread"]
    words = [*flags, "-isystem", wheel / "include", PROGRAMS / source, *linking, "-o", made]
    subprocess.run([*compiler, *words], check=True)
    return made


def line_of(code):
    lines = [line.strip() for line in (PROGRAMS / "habits.py").read_text().splitlines()]
    return lines.index(code) + 1


def recorder(model, folder, clean_up_s=0.2):
    return [sys.executable, *map(str, (PROGRAMS / "records.py", model, folder, clean_up_s))]


def assert_files_are_whole(folder):
    *rows, last = (folder / "counts.csv").read_text().splitlines()
    frames = cv2.VideoCapture(str(folder / "out.mp4")).get(cv2.CAP_PROP_FRAME_COUNT)
    assert last == "end"
    assert 10 < len(rows) <= frames <= len(rows) + 1
