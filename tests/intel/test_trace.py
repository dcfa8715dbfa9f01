"""C++ programs on Intel's own driver."""

import json
import sys

from ovdiag.engine import builtin_models
from tests import models
from tests.support import OVDIAG
from tests.trace.building import HABITS, PROGRAMS, native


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


def test_a_program_that_waits_for_a_batch_is_cured_in_the_program(intel, tmp_path):
    program = [
        sys.executable,
        PROGRAMS / "door.py",
        models.pointwise(tmp_path),
        "GPU",
        "THROUGHPUT",
    ]
    # With the driver's cache filled, there is no slow start to cure as well.
    intel.run(*program, 0)
    flags = ["--prove", "--only", "gpu-driver", "--seconds", 9, "--json", "-"]
    report = json.loads(intel.run(*OVDIAG, "trace", *flags, "--", *program).stdout)
    fix = report["findings"][0]
    assert (fix["id"], fix["status"], fix["changes"]["hint"]) == ("app-fix", "problem", "latency")
    assert fix["example"].startswith('# door.py:19\ncore.compile_model(model, "GPU", {')


def test_a_compile_with_a_context_takes_properties_and_keeps_its_device(intel, tmp_path):
    program = [sys.executable, PROGRAMS / "ways.py", "context", models.convolution(tmp_path)]
    flags = ["--try", "device=CPU", "--try", "precision=f32", "--json", "-"]
    done = intel.run(*OVDIAG, "trace", *flags, "--", *program)
    (tried,) = json.loads(done.stdout)["trace"]["tries"]
    assert tried["models"][0]["properties"]["INFERENCE_PRECISION_HINT"] == "f32"
    assert (tried["took_effect"], tried["pairs"]) == (False, 0)
    assert "OpenVINO reports device GPU.0 for conv.xml." in done.stderr
