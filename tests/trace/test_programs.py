"""Every kind of program is seen, and its calls are counted exactly."""

import json
import signal
import sys
from pathlib import Path

import pytest

import ovdiag
from tests import models
from tests.support import oldest_openvino
from tests.trace.building import HABITS, PROGRAMS, line_of, native

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("is_oldest", [False, True], ids=["current", "2024.6"])
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("plain", [1, 1, 300, 0]),
        ("queue", [1, 4, 300, 300]),
        ("threads", [1, 3, 900, 0]),
        ("workers", [2, 2, 600, 0]),
    ],
)
def test_a_python_programs_calls_are_counted(traced, tiny, name, counts, is_oldest):
    python = oldest_openvino() / "bin/python" if is_oldest else sys.executable
    seen = traced(python, PROGRAMS / "habits.py", name, tiny, 300)
    assert seen.counts() == counts
    assert (seen.trace["exit_status"], seen.trace["dropped_events"]) == (0, 0)
    assert (seen.model["device"], seen.model["properties"]["PERFORMANCE_HINT"]) in (
        ("CPU", "LATENCY"),
        ("CPU", "THROUGHPUT"),
    )
    assert [(port["type"], port["is_remote"]) for port in seen.model["inputs"]] == [("f32", False)]
    assert ("300 callbacks" in seen.done.stderr) == (name == "queue")


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="it no longer exports its stack printer")
def test_a_python_line_is_named_in_any_alphabet(traced, tiny, tmp_path):
    script = tmp_path / "Zähler 計.py"
    script.write_text((PROGRAMS / "habits.py").read_text())
    seen = traced(sys.executable, script, "queue", tiny, 20)
    assert seen.model["called_at"] == f"Zähler 計.py:{line_of('requests.start_async()')} queue"


def test_a_cpp_programs_callbacks_run_and_are_counted(traced, cpp, tiny):
    seen = traced(cpp, "callbacks", tiny, 500)
    assert seen.counts() == [1, 3, 1500, 1500]
    assert "1000 callbacks" in seen.done.stderr
    assert (seen.model["threads"], seen.model["compiled_at"]) == (3, "callbacks() in habits")


def test_a_c_program_is_seen_through_a_shell(traced, tiny, tmp_path):
    seen = traced("sh", "-c", '"$@"; true', "sh", native("plain.c", tmp_path), tiny, 200)
    assert (seen.counts(), seen.model["called_at"]) == ([1, 1, 200, 0], "main() in plain")


def test_benchmark_app_is_seen(traced, tiny):
    app = Path(sys.executable).with_name("benchmark_app")
    seen = traced(app, "-m", tiny, "-niter", 200, "-nireq", 4, "-hint", "throughput")
    # Its first inference comes before its iterations.
    assert seen.counts() == [1, 4, 201, 201]


def test_a_crash_keeps_every_call_before_it(traced, tiny):
    seen = traced(*HABITS, "crashes", tiny, 200)
    assert (seen.model["calls"], seen.trace["exit_status"]) == (200, -signal.SIGSEGV)
    assert "It was ended by SIGSEGV." in seen.done.stderr


@pytest.mark.parametrize("is_python", [True, False], ids=["python", "c++"])
def test_exceptions_reach_the_program(traced, cpp, tmp_path, is_python):
    failing = models.fails_when_inferring(tmp_path)
    seen = traced(*(HABITS if is_python else [cpp]), "throws", failing, 5)
    assert seen.done.stderr.count("caught\n") == 5
    assert (seen.model["calls"], seen.model["failed_calls"]) == (0, 5)
    assert seen.trace["exit_status"] == int(is_python)
    assert ("NO_SUCH_DEVICE" in seen.done.stderr) == is_python


def test_a_program_without_openvino_gets_that_said(traced):
    seen = traced("sleep", 1)
    assert "It loaded no OpenVINO library" in seen.said("app-outside", "skipped")
    assert (seen.trace["models"], seen.trace["inside_share"]) == ([], None)
    assert seen.report["runs"][0]["samples"]


def test_remote_tensors_are_told_from_host_ones(traced, tiny, gpu):
    seen = traced(*HABITS, "remote", tiny, 3, "GPU")
    assert (seen.model["device"], seen.model["inputs"][0]["is_remote"]) == ("GPU.0", True)


def test_the_timeline_holds_every_call(traced, tiny, tmp_path):
    traced(*HABITS, "queue", tiny, 50, flags=["--timeline", tmp_path / "calls.json"])
    events = json.loads((tmp_path / "calls.json").read_text())["traceEvents"]
    begins, ends = ({e["id"]: e["ts"] for e in events if e["ph"] == phase} for phase in "be")
    assert len(begins) == 50
    assert all(begins[key] < ends[key] for key in begins)
    assert "Compiling: tiny.xml" in {event["name"] for event in events if event["ph"] == "X"}


def test_python_has_the_same_function(tiny):
    report = ovdiag.trace([*HABITS, "plain", tiny, "50"])
    assert (report.trace.models[0].calls, report.trace.exit_status) == (50, 0)
    with pytest.raises(ovdiag.OvdiagError, match="list of words"):
        ovdiag.trace("python app.py")
