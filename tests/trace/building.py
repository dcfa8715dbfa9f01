"""Builds the programs that are traced, against the OpenVINO wheel's own headers and libraries."""

import importlib.util
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
HABITS = [sys.executable, PROGRAMS / "habits.py"]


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
