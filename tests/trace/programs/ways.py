"""Each way in which a program compiles: `ways.py WAY MODEL [OTHER_MODEL]`. It makes a few calls."""

import io
import os
import sys
from pathlib import Path

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import numpy as np
import openvino as ov

WAY, MODEL, *OTHERS = sys.argv[1:]
core = ov.Core()


def from_a_graph():
    model = core.read_model(MODEL)
    compiled = core.compile_model(model, "CPU")
    print("its own graph:", model.input().partial_shape)
    return compiled


def from_memory():
    weights = np.fromfile(Path(MODEL).with_suffix(".bin"), np.uint8)
    return core.compile_model(Path(MODEL).read_bytes(), "CPU", weights=weights.tobytes())


def imported():
    exported = core.compile_model(OTHERS[0], "CPU").export_model()
    blob = exported if isinstance(exported, io.BytesIO) else io.BytesIO(exported)
    return core.import_model(blob, "CPU")


def with_own_cache():
    core.set_property({"CACHE_DIR": str(Path(MODEL).with_name("own-cache"))})
    return core.compile_model(MODEL, "CPU")


def tuned_on_the_core():
    core.set_property("CPU", {"INFERENCE_NUM_THREADS": 1})
    return core.compile_model(MODEL, "CPU")


WAYS = {
    "core": tuned_on_the_core,
    "path": lambda: core.compile_model(MODEL, "CPU"),
    "path object": lambda: core.compile_model(Path(MODEL), "CPU"),
    "no device": lambda: core.compile_model(MODEL),
    "graph": from_a_graph,
    "clone": lambda: core.compile_model(core.read_model(MODEL).clone(), "CPU"),
    "memory": from_memory,
    "import": imported,
    "context": lambda: core.compile_model(core.read_model(MODEL), core.get_default_context("GPU")),
    "nested": lambda: core.compile_model(
        MODEL,
        "CPU",
        {"DEVICE_PROPERTIES": {"CPU": {"INFERENCE_NUM_THREADS": 2, "PERF_COUNT": "YES"}}},
    ),
    "own cache": with_own_cache,
}
others = [core.compile_model(other, "CPU") for other in OTHERS if WAY != "import"]
requests = [compiled.create_infer_request() for compiled in (WAYS[WAY](), *others)]
for _ in range(6):
    for request in requests:
        request.infer(np.ones((1, 3, 16, 16), np.float32))
