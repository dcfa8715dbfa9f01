"""Advice fits the way in which a program calls OpenVINO."""

from dataclasses import replace

import pytest

from ovdiag.features.program.rules import advice
from ovdiag.features.program.rules.fallback import judge_fallback
from ovdiag.features.program.rules.traced import Traced
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.trace.places import api_of
from ovdiag.settings import Settings

MODEL = TracedModel("m.onnx", "CPU", calls=100, fps=20)
HABITS = [ways for name, ways in vars(advice).items() if name.isupper() and name != "FRAMEWORKS"]


@pytest.mark.parametrize(
    ("library", "python_file", "api"),
    [
        ("_pyopenvino.cpython-311.so", "/app.py", "python"),
        ("_pyopenvino.cpython-311.so", "/site-packages/ultralytics/nn/backend.py", "ultralytics"),
        ("libonnxruntime_providers_openvino.so", "/app.py", "onnxruntime"),
        ("libopencv_dnn.so.410", "", "opencv"),
        ("cv2.abi3.so", "/app.py", "opencv"),
        ("detector", "", "native"),
    ],
)
def test_the_caller_is_told_by_its_stack(library, python_file, api):
    assert api_of([library, "libc.so.6"], [python_file]) == api


@pytest.mark.parametrize("api", advice.FRAMEWORKS)
def test_a_framework_never_gets_code_for_openvinos_own_api(api):
    for ways in (each for each in HABITS if isinstance(each, dict) and "python" in each):
        action, example = advice.advice(ways, replace(MODEL, api=api), "CPU", "bf16")
        assert not any(word in example for word in ("core.", "compiled.", "ov.", "$")), example
        assert action


@pytest.mark.parametrize(("share", "status"), [(0.02, "ok"), (0.5, "problem")])
def test_layers_that_a_framework_runs_itself_are_named(share, status):
    model = replace(MODEL, api="onnxruntime")
    trace = Trace(models=(model,), fps=20, inside_share=0.4, work_share=0.6, fallback_share=share)
    case = Traced(trace, Program(1, "app"), Machine())
    assert [each.status for each in judge_fallback(case, Run(Settings("")))] == [status]
