"""Closed streams, full disks, odd locales and a killed ovdiag."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import ovdiag as api
from ovdiag.system.scratch import scratch_folder
from tests import models
from tests.support import OVDIAG, ROOT, ovdiag, posix_only

pytestmark = [pytest.mark.engine, posix_only]
HOLDING = (
    "from ovdiag.system.scratch import *\nwith scratch_folder() as f: print(f, flush=True); input()"
)


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("> /dev/full", 1, "could not be written: No space left"),
        ("--json - > /dev/full", 1, "could not be written: No space left"),
        (">&-", 0, ""),
        ("2>&-", 0, ""),
        ("--json - <&- >&- 2>&-", 0, ""),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(ending, status, said):
    command = f"{shlex.join(OVDIAG)} run builtin:tiny --iterations 1 {ending}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (
        status,
        True,
        False,
    )


def test_a_file_address_and_a_chinese_name_work_in_an_ascii_locale(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    model = models.convolution(tmp_path, "模型 a")
    for given in (model, model.as_uri()):
        done = ovdiag("run", given, "--iterations", 1, env=os.environ | ascii_only)
        assert (done.returncode, "模型 a.xml" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"model": None}, "Name a model"),
        ({"input": np.zeros(4)}, "input: give a file's path, not ndarray"),
        ({"seconds": 1e30}, "too large"),
        ({"shape": "1x99999999999"}, "too large for a size"),
    ],
)
def test_a_bad_value_is_named_for_what_it_is(keywords, cause):
    with pytest.raises(api.OvdiagError, match=cause):
        api.run(**{"model": "builtin:tiny"} | keywords)


def test_a_killed_ovdiags_folder_goes_and_a_living_ones_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with (
        subprocess.Popen([sys.executable, "-c", HOLDING], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", HOLDING], **pipes) as living,
    ):
        folders = [Path(each.stdout.readline().strip()) for each in (killed, living)]
        killed.kill()
        killed.wait()
        for mark in tmp_path.glob("*/in-use"):
            os.utime(mark, (0, 0))
        with scratch_folder():
            assert [folder.exists() for folder in folders] == [False, True]
        living.communicate("\n")
    assert not list(tmp_path.iterdir())
