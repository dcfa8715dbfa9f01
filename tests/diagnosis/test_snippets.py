"""The snippets are run, and compiled against the wheel's headers."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import openvino
import openvino.opset13 as ops
import pytest

from ovdiag.records.optimization import Pixels
from ovdiag.settings import Settings
from ovdiag.snippets import make_fix
from tests import models, videos
from tests.support import loaded, require

pytestmark = pytest.mark.engine
CASES = {
    "shared, async, batch": {"feed": "zero-copy", "mode": "async", "batch": 2, "requests": 3},
    "host on a GPU, cached": {"device": "GPU", "feed": "host", "cache": True,
                              "properties": {"GPU_QUEUE_THROTTLE": "LOW"}},
    "tuned AUTO, dynamic": {"device": "AUTO:CPU", "precision": "f32", "shape": "1,3,?,?"},
    "threads, u8": {"threads": 1, "input_type": "u8"},
}  # fmt: skip


@pytest.fixture(params=CASES)
def fix(request, gpu, tmp_path):
    name = "-it's $(a) 模型" if os.name == "posix" else "m"
    path = models.convolution(tmp_path, name)
    return fix_for(path, **CASES[request.param])


def fix_for(path, **settings):
    with loaded(path.with_suffix(".bin"), **settings) as session:
        return make_fix("speed", Settings(str(path), "CPU"), session.settings, session.snapshot())


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def output_of_command(fix, folder):
    for line in f"{fix.benchmark_app} -t 1".splitlines():
        program, *flags = shlex.split(line)
        said = output_of([Path(sys.executable).with_name(program), *flags], folder)
    return said


def test_the_python_and_the_command_run(fix, tmp_path):
    printed = output_of([sys.executable, "-c", fix.python], tmp_path)
    assert f"{fix.settings.batch or 1},4," in printed.replace(" ", "")
    assert any((tmp_path / "model_cache").glob("*.blob")) == fix.settings.cache
    assert "Throughput:" in output_of_command(fix, tmp_path)


def output_of_cpp(fix, tmp_path):
    require(shutil.which("g++"), "needs g++")
    wheel = Path(openvino.__file__).parent
    (tmp_path / "fix.cpp").write_text(fix.cpp, encoding="utf-8")
    library = min((wheel / "libs").glob("libopenvino.so*"))
    flags = ["-std=c++17", "-isystem", wheel / "include", f"-Wl,-rpath,{library.parent}"]
    output_of(["g++", "-Wall", "-Werror", *flags, "fix.cpp", library, "-o", "fix"], tmp_path)
    return output_of([tmp_path / "fix"], tmp_path)


def test_the_cpp_compiles_and_runs(fix, tmp_path):
    assert f"[{fix.settings.batch or 1},4," in output_of_cpp(fix, tmp_path)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_stateful_models_programs_reset_it(tmp_path, mode):
    fix = fix_for(models.remembers(tmp_path), mode=mode, requests=1, data_shape="tokens[1,128]")
    assert output_of([sys.executable, "-c", fix.python], tmp_path).count("128") == 2
    assert "[1,128]" in output_of_cpp(fix, tmp_path)
    assert not fix.benchmark_app


@pytest.mark.parametrize("name", ["x", "feat[0]", "inputs (a, b)"])
def test_the_command_keeps_the_layout_and_so_the_batch(tmp_path, name):
    x = ops.parameter([3, 1, -1], np.float32, name=name)
    fix = fix_for(models.save(tmp_path, "m", [ops.relu(x)], [x]), layout="[CNW]", batch=4)
    assert "Model batch size: 4" in output_of_command(fix, tmp_path)


def test_a_video_program_scales_pixels_as_it_was_told(tmp_path):
    path, clip = models.passes_picture_on(tmp_path), videos.write_clip(tmp_path / "a.mp4", frames=1)
    with loaded(path, source=str(clip), decode="overlapped") as session:
        run, before = session.snapshot(), replace(session.settings, decode="serial")

    def first_pixel(pixels):
        shown_by = replace(run, model=replace(run.model, pixels=pixels))
        program = make_fix("speed", before, run.settings, shown_by).python
        words = [sys.executable, "-c", f"{program}print(outputs[0][0, :, 0, 0].tolist())", clip]
        return json.loads(output_of(words, tmp_path).splitlines()[-1])

    meant = [(value - 10) / 255 for value in reversed(first_pixel(Pixels()))]
    assert first_pixel(Pixels((10.0,), (255.0,), True)) == pytest.approx(meant, abs=0.01)
