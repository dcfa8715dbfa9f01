"""Infers, and hands its rows to a helper, which it closes in good order when asked to end.

Arguments: the model, the folder for its files, and "pipe" or "queue".
"""

import gzip
import multiprocessing
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openvino as ov

folder, stops = Path(sys.argv[2]), []
with (folder / "starts").open("a") as starts:
    starts.write("started\n")


def write_slowly():
    with gzip.open(folder / "rows.gz", "wb") as rows:
        for row in iter(queue.get, None):
            time.sleep(0.02)
            rows.write(row)


if is_piped := sys.argv[3] == "pipe":
    packer = subprocess.Popen(["sh", "-c", f"exec gzip > {folder}/rows.gz"], stdin=subprocess.PIPE)
else:
    queue = multiprocessing.Queue()
    (writer := multiprocessing.get_context("fork").Process(target=write_slowly)).start()
signal.signal(signal.SIGTERM, lambda *_: stops.append(True))
model, frames = ov.compile_model(sys.argv[1], "CPU"), 0
while not stops:
    model(np.zeros(model.input().shape, np.float32))
    (packer.stdin.write if is_piped else queue.put)(b"row\n")
    frames += 1
    time.sleep(0.01)
    if frames == 10:
        (folder / "running").touch()
(folder / "frames").write_text(str(frames))
if is_piped:
    packer.communicate()
else:
    queue.put(None)
    writer.join()
