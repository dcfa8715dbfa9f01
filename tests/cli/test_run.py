import csv
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests import models
from tests.support import OVDIAG, ROOT, engines, is_gone, ovdiag, posix_only, report_of, wait_for

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("extra", [[], ["--mode", "async"], ["--in-process"]])
def test_the_report_has_the_fixed_keys(extra):
    report = report_of("run", "builtin:tiny", "--iterations", 701, *extra)
    (run,) = report["runs"]
    assert (report["format"], report["comparisons"], report["findings"]) == (1, [], [])
    assert (run["error"], run["effective"]["devices"]) == (None, ["CPU"])
    assert run["effective"]["loaded_from_cache"] is False
    summary = run["summary"]
    latency = summary["latency_ms"]
    assert summary["iterations"] == 701
    assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"] <= latency["max"]
    assert all(
        summary[k] > 0 for k in ("fps", "compile_ms", "first_inference_ms", "rss_peak_bytes")
    )
    assert sum(sample["frames"] for sample in run["samples"] if sample["phase"] == "steady") == 701
    assert {"t_s", "p50_ms", "max_ms", "rss_bytes"} <= set(run["samples"][0])


def test_the_default_device_is_the_gpu_and_its_driver_is_named(gpu):
    report = report_of("run", "builtin:tiny", "--iterations", 3)
    assert report["runs"][0]["effective"]["devices"] == ["GPU.0"]
    assert report["machine"]["devices"][1]["driver"][0].isdigit()


def test_csv_has_a_row_for_each_inference_and_keeps_names_as_text(tmp_path):
    done = ovdiag("run", models.convolution(tmp_path, "=1+1 [b]"), "--iterations", 25, "--csv", "-")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [int(row["iteration"]) for row in rows] == list(range(1, 26))
    assert rows[0]["model"] == "'=1+1 [b].xml"
    parts = sum(float(rows[0][key]) for key in ("feed_ms", "infer_ms", "readout_ms"))
    assert float(rows[0]["latency_ms"]) == pytest.approx(parts)
    assert "=1+1 [b].xml" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["run", "missing.xml"], 2, "There is no file"),
        (["run", "builtin:tiny", "--seconds", "-1"], 2, "not a number above 0"),
        (["run", "builtin:tiny", "--device", "myriad"], 2, "not in today's OpenVINO. This box has"),
        (["run", "builtin:tiny", "--device", "gpu"], 1, "OpenVINO sees no GPU"),
        (["run", "builtin:tiny", "--json", "no/folder/x.json"], 2, "there is no folder"),
        (["run", "builtin:tiny", "--json", "-", "--csv", "-"], 2, "would overwrite --json"),
        (["rnu"], 2, "Did you mean run?"),
    ],
)
def test_exit_status_and_message(words, status, complaint):
    done = ovdiag(*words)
    assert (done.returncode, done.stdout) == (status, "")
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_failed_inference_still_writes_the_report(tmp_path, mode):
    done = ovdiag("run", models.fails_when_inferring(tmp_path), "--mode", mode, "--json", "-")
    (run,) = json.loads(done.stdout)["runs"]
    assert done.returncode == 1
    assert run["error"].startswith("Inference failed")
    assert (run["summary"]["fps"], run["summary"]["compile_ms"] > 0) == (None, True)


@pytest.fixture
def running(tmp_path):
    rows = tmp_path / "rows.csv"
    words = ["run", "builtin:tiny", "--seconds", "200", "--json", "-", "--csv", rows]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*OVDIAG, *words], cwd=ROOT, **pipes) as process:
        wait_for(lambda: rows.exists() and rows.stat().st_size > 200)
        yield process
        process.kill()


@posix_only
def test_an_interrupt_keeps_what_was_measured(running):
    running.send_signal(signal.SIGINT)
    (run,) = json.loads(running.communicate()[0])["runs"]
    assert (running.returncode, run["error"], run["summary"]["fps"] > 0) == (130, None, True)


@posix_only
@pytest.mark.parametrize(
    ("name", "complaint"),
    [("SIGKILL", "was killed"), ("SIGSEGV", "crashed"), ("SIGSTOP", "stopped answering")],
)
def test_losing_the_engine_keeps_what_was_measured(running, name, complaint):
    (engine,) = engines(running.pid)
    engine.send_signal(getattr(signal, name))
    (run,) = json.loads(running.communicate()[0])["runs"]
    assert (running.returncode, run["summary"]["fps"] > 0) == (1, True)
    assert complaint in run["error"]
    assert is_gone(engine)


def test_the_engine_never_outlives_its_parent(running):
    family = psutil.Process(running.pid).children(recursive=True)
    running.kill()
    assert wait_for(lambda: family and all(map(is_gone, family)))


@posix_only
def test_nothing_is_contacted_and_qt_is_not_needed(tmp_path, home):
    """A hook in every Python process records sockets and forbidden imports."""
    seen = tmp_path / "seen"
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        f"log = open({str(seen)!r}, 'a', buffering=1)\n"
        "log.write('started\\n')\n"
        "def hook(event, arguments):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo', 'socket.sendto') or (\n"
        "            event == 'import' and arguments[0].startswith(('PySide6', 'pyqtgraph'))):\n"
        "        log.write(event + '\\n')\n"
        "        raise OSError('blocked by the test')\n"
        "sys.addaudithook(hook)\n"
    )
    unset = ("OPENVINO_TELEMETRY_OPTOUT", "CI")
    env = {k: v for k, v in os.environ.items() if k not in unset} | {"PYTHONPATH": str(tmp_path)}
    for extra in ([], ["--in-process"]):
        assert ovdiag("run", "builtin:tiny", "--iterations", 1, *extra, env=env).returncode == 0
    assert set(seen.read_text().split()) == {"started"}
    assert not (home / "intel").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_and_the_summary_still_shown():
    done = ovdiag("run", "builtin:tiny", "--iterations", 5, "--json", "/dev/full")
    assert (done.returncode, "Throughput" in done.stdout) == (1, True)
    assert "No space left" in done.stderr
