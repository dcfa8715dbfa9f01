"""Real faults, for the tests and the scoreboard. Each yields a Plant while it is in place."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from tests import models
from tests.support import ovdiag


@dataclass
class Plant:
    # The model and its settings, as on the command line.
    words: list
    environment: dict = field(default_factory=dict)


def simply(*words):
    return contextmanager(lambda folder: (yield Plant(list(words))))


def _in_every_engine(folder, code):
    """Stands for a faulty library: Python imports `sitecustomize` before anything else."""
    indented = "".join(f"    {line}\n" for line in code.splitlines())
    guard = "import sys\nif sys.orig_argv[-1].endswith('__main__.py'):\n"
    (folder / "sitecustomize.py").write_text(guard + indented)
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


@contextmanager
def unwritable_cache(folder):
    # Not even root can write below /proc.
    yield Plant(["builtin:tiny", "--cache-dir", "/proc/model-cache"])


def _cached_entry(folder):
    words = ["builtin:squeezenet", "--cache-dir", folder / "cache"]
    assert ovdiag("run", *words, "--iterations", 1).returncode == 0
    (entry,) = (folder / "cache").glob("*.blob")
    entry.chmod(0o644)
    return Plant(words), entry


@contextmanager
def damaged_cache_entry(folder):
    plant, entry = _cached_entry(folder)
    with entry.open("r+b") as file:
        file.seek(entry.stat().st_size // 2)
        file.write(bytes(400_000))
    yield plant


@contextmanager
def truncated_cache_entry(folder):
    plant, entry = _cached_entry(folder)
    os.truncate(entry, entry.stat().st_size // 2)
    yield plant


@contextmanager
def changing_shapes(folder):
    model = models.stack(folder, layers=24, shape=(1, 16, -1, -1))
    yield Plant([model, "--data-shape", "".join(f"[1,16,{side},8]" for side in range(5, 13))])


@contextmanager
def cpu_hog(folder):
    command = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(command) for _ in range(os.cpu_count())]
    try:
        yield Plant(["builtin:squeezenet"])
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


@contextmanager
def request_kept_on_every_reload(folder):
    code = (
        "import openvino as ov\n"
        "kept, create = [], ov.CompiledModel.create_infer_request\n"
        "ov.CompiledModel.create_infer_request = lambda m: kept.append(create(m)) or kept[-1]"
    )
    yield Plant(["builtin:squeezenet"], _in_every_engine(folder, code))


@contextmanager
def leak_while_running(folder):
    code = (
        "import threading, time\n"
        "def leak(kept=[]):\n"
        "    while not time.sleep(0.1): kept.append(b'x' * 500_000)\n"
        "threading.Thread(target=leak, daemon=True).start()"
    )
    yield Plant(["builtin:tiny"], _in_every_engine(folder, code))


@contextmanager
def crash_when_profiling(folder):
    code = (
        "import os, openvino as ov\nov.InferRequest.profiling_info = property(lambda _: os.abort())"
    )
    yield Plant(["builtin:tiny"], _in_every_engine(folder, code))


@contextmanager
def not_a_number(folder):
    value = ops.parameter(ov.PartialShape([1, 64]), np.float32, name="value")
    yield Plant([models.save(folder, "nan", [ops.sqrt(ops.negative(value))], [value])])
