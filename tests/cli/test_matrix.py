import csv
import json
import signal
import subprocess
from collections import Counter

import pytest

import ovdiag as package
from ovdiag.features.matrix.view import best_of
from ovdiag.records.matrix import Cell
from tests import models
from tests.support import OVDIAG, ROOT, ovdiag, posix_only, wait_for

pytestmark = pytest.mark.engine


def test_case_4_every_model_on_every_device_and_a_failure_costs_one_cell(gpu, tmp_path):
    zoo = tmp_path / "zoo"
    for folder in ("FP16", "FP32"):
        (zoo / folder).mkdir(parents=True)
    models.convolution(zoo, "=1+1")
    models.fails_when_inferring(zoo / "FP16")
    (zoo / "FP32" / "failing.xml").write_text("")
    files = (
        "--json",
        tmp_path / "r.json",
        "--csv",
        tmp_path / "r.csv",
        "--png",
        tmp_path / "r.png",
    )
    done = ovdiag(
        "matrix", zoo, "--devices", "cpu,gpu,myriad", "--rounds", 2, "--iterations", 4, *files
    )
    assert done.returncode == 0, done.stderr
    cells = {
        (c.model.replace("\\", "/"), c.device): c
        for c in package.load_report(tmp_path / "r.png").matrix
    }
    assert len(cells) == 9
    for device in ("CPU", "GPU"):
        cell = cells["=1+1.xml", device]
        assert (cell.rounds, cell.error, cell.feed_cost_ms is None) == (2, None, False)
        assert 0 < cell.low_ms <= cell.median_ms <= cell.high_ms
        assert min(cell.first_inference_ms, cell.compile_ms, cell.rss_peak_bytes) > 0
    assert "not in today's OpenVINO. This box has CPU, GPU" in cells["=1+1.xml", "MYRIAD"].error
    assert cells["FP16/failing.xml", "CPU"].error.startswith("Inference failed")
    assert "is empty" in cells["FP32/failing.xml", "CPU"].error
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert Counter((row["model"], row["device"], row["round"]) for row in rows) == {
        ("'=1+1.xml", device, number): 4 for device in ("CPU", "GPU") for number in "12"
    }


@posix_only
def test_the_order_rotates_and_a_kill_keeps_what_was_done(tmp_path):
    paths = [models.convolution(tmp_path, name) for name in "ab"]
    target = tmp_path / "r.json"
    command = [*OVDIAG, "matrix", *paths, "--rounds", "50", "--json", target]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        order = [process.stderr.readline().split()[4] for _ in range(4)]
        wait_for(
            lambda: target.exists() and json.loads(target.read_text())["matrix"][1]["rounds"] > 1
        )
        process.send_signal(signal.SIGKILL)
    assert order == ["a.xml", "b.xml", "b.xml", "a.xml"]
    assert all(cell.median_ms for cell in package.load_report(target).matrix)


def test_the_best_device_needs_a_rival_and_a_lead_in_every_round():
    def cell(device, low_ms, high_ms):
        return Cell("m", device, 3, (low_ms + high_ms) / 2, low_ms, high_ms)

    fast = cell("CPU", 8, 10)
    assert best_of([fast, cell("GPU", 11, 12)]) is fast
    assert best_of([fast, cell("AUTO", 9, 12)]) is None
    assert best_of([fast, Cell("m", "GPU", error="It crashed.")]) is None
