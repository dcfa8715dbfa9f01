"""The probe makes a change in each way of compiling, and what took effect is read back."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from ovdiag.features.program.changing import orders_for, resolved
from ovdiag.features.program.rules.effects import took_effect
from ovdiag.records.machine import Device, Machine
from ovdiag.records.recording import frames_in, tensors_in
from ovdiag.runner.trace.ending import Stops
from ovdiag.runner.trace.launch import Command, usable_probe
from ovdiag.runner.trace.launched_tracer import LaunchedTracer
from ovdiag.runner.trace.orders import Orders
from ovdiag.settings.change_parsing import parse_change
from tests import models
from tests.support import customers_environment, oldest_openvino
from tests.trace.building import PROGRAMS

pytestmark = pytest.mark.engine
MACHINE = Machine(devices=(Device("CPU", properties={"INFERENCE_NUM_THREADS": "0"}),))
FREE = (1, 3, -1, -1)


class Program:
    def __init__(self, folder, *words):
        self.folder, self.words = folder, [*map(str, words)]
        self.first = self.start(Orders())

    def start(self, orders):
        with (self.folder / "output").open("wb") as output:
            command = Command(self.words, output=output, is_detached=True)
            tracer = LaunchedTracer(command, usable_probe(self.folder), orders, only_times=True)
            tracer.run_to_end(None, Stops(), lambda: None, lambda stage: None)
        self.output = (self.folder / "output").read_text()
        assert tracer.trace().exit_status == 0, self.output
        return tracer.trace()

    def changed(self, *texts):
        self.changes = resolved(dict(map(parse_change, texts)), self.first, None)
        return self.start(orders_for(self.changes, self.first, MACHINE, self.folder / "cache", {}))


def ways(folder, way, *others, python=sys.executable):
    model = models.convolution(folder, shape=FREE)
    return Program(folder, python, PROGRAMS / "ways.py", way, model, *others)


@pytest.mark.parametrize("is_oldest", [False, True], ids=["current", "2024.6"])
@pytest.mark.parametrize("way", ["path", "path object", "no device", "graph", "clone", "memory"])
def test_every_way_of_compiling_takes_the_changes(way, is_oldest, tmp_path):
    python = oldest_openvino() / "bin/python" if is_oldest else sys.executable
    program, other = (
        ways(tmp_path, way, python=python),
        models.convolution(tmp_path, "b", FREE, seed=2),
    )
    trace = program.changed("threads=1", "shape=1x3x16x16", f"model={other}", "precision=f32")
    (model,) = trace.models
    assert not trace.failed_changes
    assert (model.properties["INFERENCE_NUM_THREADS"], model.inputs[0].shape) == (
        "1",
        "[1,3,16,16]",
    )
    assert (model.calls, took_effect(program.changes, trace.models)) == (6, True)
    assert took_effect(program.changes, program.first.models) is False
    if way == "graph":
        assert "its own graph: [1,3,?,?]" in program.output


@pytest.mark.parametrize("way", ["path", "graph", "memory", "import"])
def test_a_changed_compile_that_fails_gives_the_program_its_own(way, tmp_path):
    program = ways(tmp_path, way, *[models.convolution(tmp_path, "b")] * (way == "import"))
    trace = program.changed("property=NO_SUCH_PROPERTY=1")
    assert "NO_SUCH_PROPERTY" in trace.failed_changes[0].error
    assert (trace.failed_loads, trace.models[0].calls, trace.models[0].asked) == ((), 6, {})


@pytest.mark.parametrize("way", ["path", "memory"])
def test_a_change_for_one_model_leaves_the_other_alone(way, tmp_path):
    program = ways(tmp_path, way, models.convolution(tmp_path, "b"))
    trace = program.changed("conv:hint=throughput", "b.xml:PERF_COUNT=YES")
    assert sorted(sorted(model.asked.items()) for model in trace.models) == [
        [("PERFORMANCE_HINT", "THROUGHPUT")],
        [("PERF_COUNT", "YES")],
    ]


def test_a_programs_own_properties_for_a_device_give_way(tmp_path):
    (model,) = ways(tmp_path, "nested").changed("threads=1").models
    assert [model.properties[key] for key in ("INFERENCE_NUM_THREADS", "PERF_COUNT")] == [
        "1",
        "YES",
    ]


def test_default_undoes_a_setting_on_the_core(tmp_path):
    usual, program = ways(tmp_path, "path").first, ways(tmp_path, "core")
    threads = [
        trace.models[0].properties["INFERENCE_NUM_THREADS"]
        for trace in (program.first, program.changed("threads=default"), usual)
    ]
    assert threads == ["1", threads[2], threads[2]]


def test_a_cache_is_turned_on_and_the_programs_own_off(tmp_path):
    def loaded(program, change):
        return program.changed(change).models[0].properties["LOADED_FROM_CACHE"]

    plain = ways(tmp_path, "path")
    assert [loaded(plain, "cache=on") for _ in range(2)] == ["NO", "YES"]
    cached = ways(tmp_path, "own cache")
    assert [loaded(cached, change) for change in ("env.A=1", "cache=off")] == ["YES", "NO"]


def test_onnx_runtime_takes_a_change_and_its_model_is_copied(tmp_path):
    python = customers_environment("onnxruntime") / "bin/python"
    words = [python, PROGRAMS / "sessions.py", models.onnx_reader(tmp_path), 0.3, "CPU"]
    program = Program(tmp_path, *words)
    trace = program.changed("threads=1", "shape=1x16x48x320")
    assert (took_effect(program.changes, trace.models), trace.failed_changes) == (True, ())
    (copies := tmp_path / "copies").mkdir()
    program.start(Orders(copies=copies))
    assert len([*copies.glob("*/model.xml")]) == 1


@pytest.mark.parametrize("is_oldest", [False, True], ids=["current", "2024.6"])
def test_a_bounded_sample_is_recorded_and_answered(is_oldest, tmp_path):
    python = oldest_openvino() / "bin/python" if is_oldest else sys.executable
    program = Program(
        tmp_path, python, PROGRAMS / "spots.py", models.finds_red(tmp_path), tmp_path, 200
    )
    inputs, answers = tmp_path / "inputs", tmp_path / "answers"
    inputs.mkdir(), answers.mkdir()
    orders = Orders(most_bytes=40 * 96 * 96 * 3)
    program.start(replace(orders, inputs=inputs))
    (folder,) = inputs.iterdir()
    from tests.trace.programs.spots import picture

    sent = {picture(number).tobytes(): number for number in range(200)}
    files = [file for frame in frames_in(folder) for file in tensors_in(frame)]
    numbers = [sent[file.path.read_bytes()] for file in files]
    assert {(file.type, file.shape) for file in files} == {("u8", (1, 96, 96, 3))}
    assert (len(numbers), min(numbers) < 40, max(numbers) > 160) == (40, True, True)

    trace = program.start(replace(orders, recorded=inputs, answers=answers))
    (scores,) = tensors_in(answers / folder.name / frames_in(folder)[0].name)
    found = np.fromfile(scores.path, np.float32).reshape(scores.shape)[0, 4] > 0.5
    assert (found == (picture(numbers[0])[0, ::8, ::8, 0] == 250).ravel()).all()
    assert trace.models[0].calls == 200


@pytest.mark.parametrize("is_oldest", [False, True], ids=["current", "2024.6"])
def test_answering_leaves_a_dynamic_model_no_freed_memory(is_oldest, tmp_path, monkeypatch):
    # Freed memory is then unmapped, so that a write to it ends the program.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")
    python = oldest_openvino() / "bin/python" if is_oldest else sys.executable
    model = models.convolution(tmp_path, shape=FREE)
    program = Program(tmp_path, python, PROGRAMS / "door.py", model, "CPU", "LATENCY", 0.1)
    inputs, answers = tmp_path / "inputs", tmp_path / "answers"
    inputs.mkdir(), answers.mkdir()
    program.start(Orders(inputs=inputs, most_bytes=2**21))
    program.start(Orders(recorded=inputs, answers=answers, most_bytes=2**21))
    assert frames_in(next(answers.iterdir()))
