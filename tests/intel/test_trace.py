"""C++ programs on Intel's own driver."""

import json

from ovdiag.engine import builtin_models
from tests.support import OVDIAG
from tests.trace.building import HABITS, native


def test_a_program_that_waits_for_a_batch_is_named(intel, tmp_path):
    builtin_models.write("squeezenet", model := tmp_path / "detector.xml")
    program = [native("habits.cpp", tmp_path), "detect_frames", model, 6, "GPU"]
    done = intel.run(*OVDIAG, "trace", "--json", "-", "--", *program, NULLGPU_THREAD_US=0.1)
    report = json.loads(done.stdout)
    assert report["findings"][0]["title"] == (
        "Each call of detector.xml waits for a batch that never fills."
    )
    assert [(m["device"], m["calls"]) for m in report["trace"]["models"]] == [("GPU.0", 6)]


def test_autos_stand_in_is_no_fault(intel, tmp_path):
    builtin_models.write("squeezenet", model := tmp_path / "detector.xml")
    program = [*HABITS, "until_on_the_gpu", model, 0, "AUTO:GPU,CPU"]
    done = intel.run(*OVDIAG, "trace", "--json", "-", "--", *program, NEO_CACHE_PERSISTENT=0)
    report = json.loads(done.stdout)
    (device,) = (finding for finding in report["findings"] if finding["id"] == "app-device")
    assert (device["status"], device["title"]) == (
        "note",
        "It infers on GPU.0, once AUTO has compiled for it.",
    )
