import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from ovdiag.errors import MeasureError
from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.records.machine import Device, Machine
from ovdiag.runner.catalog import model_path
from ovdiag.runner.watcher import Watcher
from ovdiag.settings import Settings
from ovdiag.system import programs
from tests import models
from tests.support import oldest_openvino, ovdiag, posix_only, running, wait_for

pytestmark = pytest.mark.engine


def watched(pid, seconds):
    watcher = Watcher(pid)
    watcher.run(seconds, threading.Event(), lambda: None)
    return watcher.snapshot()


def findings_of(run, gpus=()):
    findings = judge_program(run, None, Machine(devices=tuple(map(Device, gpus))))
    return {finding.id: finding for finding in findings}


@pytest.mark.alone
def test_leaks_plateaus_and_sawteeth_are_told_apart_within_20_s(cancel):
    model = model_path(Settings("builtin:squeezenet"), cancel)
    with ExitStack() as stack, ThreadPoolExecutor(9) as pool:
        cases = {
            name: pool.submit(watched, stack.enter_context(running(name, *more)).pid, 18)
            for name, *more in (
                ("reloads", model), ("reloads_and_keeps", model), ("leak",), ("plateau",),
                ("sawtooth",), ("leaking_sawtooth",), ("parent_of_leak",), ("forks_workers",),
                ("leak_that_dies",),
            )
        }  # fmt: skip
        runs = {name: case.result() for name, case in cases.items()}
    found = {name: findings_of(run)["app-memory"] for name, run in runs.items()}
    leaking = {name for name, finding in found.items() if finding.status == "problem"}
    assert leaking == {"leak", "leaking_sawtooth", "parent_of_leak", "reloads_and_keeps"}
    assert "stayed level" in found["plateau"].title
    assert "rises and falls" in found["sawtooth"].title
    assert "rises and falls" in found["reloads"].title
    assert found["leak_that_dies"].title.endswith("until one of its processes ends.")
    assert runs["forks_workers"].samples[-1].usage.anonymous_bytes < 130 * 2**20
    figures = found["leak"].figures
    assert figures["leak_bytes_per_hour"] == pytest.approx(7200 * 2**20, rel=0.1)
    free_bytes = runs["leak"].program.free_bytes
    assert figures["time_left_s"] == pytest.approx(free_bytes / (2 * 2**20), rel=0.1)
    assert runs["parent_of_leak"].program.processes >= 2
    device = findings_of(runs["reloads"], ["GPU"])["app-device"]
    assert (device.status, device.title) == ("warning", "It does not infer on the GPU.")


@posix_only
def test_the_version_and_plugins_are_read_from_outside(gpu, tmp_path):
    python = oldest_openvino() / "bin/python"
    with running("reloads", models.convolution(tmp_path), "GPU", python=python) as program:
        (listed,) = (each for each in programs.with_openvino()[0] if each.pid == program.pid)
        said = ovdiag("watch")
    assert (listed.openvino, listed.plugins) == ("2024.6.0", ("GPU",))
    assert said.returncode == 2
    assert f"({program.pid}): OpenVINO 2024.6.0, plugins GPU" in said.stderr


@posix_only
def test_a_program_that_ends_gets_a_plain_message_and_its_report(tmp_path):
    with running("leak") as program:
        words = ("watch", program.pid, "--seconds", 60, "--json", tmp_path / "a.json")
        with ThreadPoolExecutor() as pool:
            done = pool.submit(ovdiag, *words, "--png", tmp_path / "a.png")
            wait_for((tmp_path / "a.partial.json").exists)
            program.kill()
    report = json.loads((tmp_path / "a.json").read_text())
    assert done.result().returncode == 0
    assert "It ended after" in done.result().stdout
    assert report["runs"][0]["program"]["ended"]
    assert report["runs"][0]["summary"]["fps"] is None
    assert "It ended after" in ovdiag("report", tmp_path / "a.png").stdout
    gone = ovdiag("watch", program.pid)
    assert (gone.returncode, gone.stderr) == (2, f"ovdiag: There is no process {program.pid}.\n")


def test_fail_on_judges_a_program_whose_calls_are_not_seen():
    with running("leak") as program:
        assert ovdiag("watch", program.pid, "--seconds", 10, "--fail-on", "problem").returncode == 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_process_that_may_not_be_read_is_named():
    # Root reads everything, so it looks as another user; others look at process 1.
    with subprocess.Popen(["sleep", "60"]) as secret:
        is_root = os.geteuid() == 0
        try:
            os.seteuid(65534 if is_root else os.geteuid())
            with pytest.raises(MeasureError, match="may not be read by this user"):
                Watcher(secret.pid if is_root else 1)
        finally:
            os.seteuid(os.getuid())
            secret.kill()


@posix_only
def test_the_cpu_time_of_short_lived_children_counts():
    with running("short_busy_children") as program:
        run = watched(program.pid, 2)
    assert run.summary.cpu_cores * run.duration_s >= 0.4


def test_memory_agrees_with_psutils_reading():
    with running("plateau") as program:
        process = psutil.Process(program.pid)
        process.suspend()
        run, rss = watched(program.pid, 0.2), process.memory_info().rss
    assert run.summary.rss_bytes == pytest.approx(rss, rel=0.1)
