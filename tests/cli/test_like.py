"""What takes effect in ovdiag, against what the real benchmark_app prints."""

import random
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

import ovdiag as api
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.snippets import make_fix
from tests import models
from tests.support import measured

pytestmark = pytest.mark.engine
BENCHMARK_APP = "from openvino.tools.benchmark.main import main; main()"
TUNINGS = (
    "", "-hint latency", "-hint tput", "-hint none", "-hint none -nstreams 2",
    "-hint none -nstreams CPU:1 -nthreads 1", "-hint none -nthreads 0",
)  # fmt: skip
SIZES = (
    "-shape [1,3,16,24]", "-shape image[2,3,16,16]", "-shape [1,3,16,16] -b 4",
    "-data_shape [1,3,24,24]", "-data_shape [2,3,16,16] -b 3",
)  # fmt: skip
OTHERS = (
    ("", "-d CPU", "--target_device=CPU"),
    ("", "", "-api sync", "-api async"),
    ("", "", "-nireq 3"),
    ("", "-infer_precision f32", "-infer_precision CPU:f32"),
    ("-ip f32", "-ip u8", "-iop image:f16"),
    ("", "-inference_only f", "-max_irate 0.0"),
)
WRAPPINGS = ("{}", "$ {} # again", "```\nsource env.sh && {} 2>&1 | tee log\n```")


def dynamic_model(folder):
    image = ops.parameter([-1, 3, -1, -1], np.float32, name="image")
    image.output(0).get_tensor().set_names({"image"})
    weights = np.ones((4, 3, 3, 3), np.float32)
    result = ops.convolution(image, weights, [1, 1], [1, 1], [1, 1], [1, 1])
    return models.save(folder, "free", [result], [image])


def theirs(words, folder):
    command = [sys.executable, "-c", BENCHMARK_APP, *words, "-t", "1"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    assert "Throughput:" in done.stdout, done.stdout + done.stderr

    def last(pattern):
        return next(reversed(re.findall(pattern, done.stdout)), None)

    inputs = done.stdout.rpartition("Model inputs:")[2].partition("Model outputs:")[0]
    precision = last(r"INFERENCE_PRECISION_HINT: (?:<Type: ')?(\w+)")
    return {
        "device": last(r"Execution Devices:\s*\[?\s*'?(\w+)"),
        "precision": precision.replace("float", "f"),
        "inputs": re.findall(r" : (\w+) / \S+ / (\S+)", inputs),
        "batch": int(last(r"Model batch size: (\d+)")),
        "requests": int(last(r"asynchronously, (\d+) inference requests") or 1),
        "streams": int(last(r"NUM_STREAMS: (\d+)")),
    }


def ours(run):
    effective, inputs = run.effective, run.model.inputs
    return {
        "device": effective.devices[0].removesuffix(".0"),
        "precision": effective.precision,
        "inputs": [(port.type, port.shape) for port in inputs],
        # It prints 1 for a dynamic batch.
        "batch": 1 if inputs[0].shape.startswith("[?") else effective.batch,
        "requests": effective.requests,
        "streams": effective.streams,
    }


def generated(run, folder):
    """Runs the lines before the command, and returns the command's flags."""
    *before, command = make_fix("speed", run.settings, run.settings, run).benchmark_app.splitlines()
    for line in before:
        subprocess.run(
            line.replace("python", sys.executable, 1), shell=True, cwd=folder, check=True
        )
    return shlex.split(command)[1:-2]


@pytest.mark.filterwarnings("ignore:Without -ip")
@pytest.mark.parametrize("seed", range(10))
def test_a_mix_of_flags_and_our_command_for_it_take_the_same_effect(tmp_path, seed):
    pick = random.Random(seed).choice
    parts = [TUNINGS[seed % len(TUNINGS)], SIZES[seed % len(SIZES)], *map(pick, OTHERS)]
    flags = f"-m {dynamic_model(tmp_path)} {' '.join(filter(None, parts))}"
    pasted = pick(WRAPPINGS).format(f"benchmark_app {flags}")
    (run,) = api.run(None, like=pasted, iterations=2).runs
    assert ours(run) == theirs(shlex.split(flags), tmp_path), flags
    assert ours(run) == theirs(generated(run, tmp_path), tmp_path), flags


def test_several_shapes_a_rate_threads_and_a_property_are_all_in_our_command(tmp_path):
    asked = {"data_shape": "[1,3,16,16][1,3,24,24]", "rate": 50.0, "threads": 1}
    run = measured(dynamic_model(tmp_path), properties={"PERF_COUNT": "YES"}, **asked)
    words = generated(run, tmp_path)
    assert ours(run) == theirs(words, tmp_path)
    again = dict(parse_benchmark_app(f"cd {tmp_path}; benchmark_app {shlex.join(words)}").options)
    assert [again[key] for key in ("rate", "threads", "property")] == ["50", "1", "PERF_COUNT=YES"]

    odd = replace(run.settings, properties={"CONFIG_FILE": "/a.xml"})
    said = make_fix("speed", odd, odd, run).benchmark_app
    assert said.startswith("# It runs without the property CONFIG_FILE.\n")


def test_a_picture_beside_other_types_is_not_turned_into_u8(tmp_path):
    image, ids = (
        ops.parameter([1, 3, 16, 16], np.float32, name="image"),
        ops.parameter([1], np.int64, name="ids"),
    )
    run = measured(models.save(tmp_path, "two", [ops.relu(image), ops.abs(ids)], [image, ids]))
    assert ov.Type.u8.get_type_name() not in str(theirs(generated(run, tmp_path), tmp_path))
