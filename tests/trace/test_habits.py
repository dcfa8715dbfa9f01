"""Real programs with planted habits. The scoreboard has more of them."""

import os
import re
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from ovdiag.features.program.rules.outside import judge_outside
from ovdiag.features.program.rules.traced import Traced
from ovdiag.storage.json_format import from_json
from tests.reports import stored_bytes
from tests.support import ovdiag, report_of, require
from tests.trace.building import HABITS

pytestmark = pytest.mark.engine


@pytest.mark.alone
def test_the_slow_counter_gets_its_causes_and_no_fix_that_would_slow_it(traced, squeezenet):
    seen = traced(*HABITS, "counter", squeezenet, flags=["--seconds", 7])
    outside = seen.said("app-outside", "problem")
    assert re.search(r"habits.py:\d+ normalise takes", outside)
    assert re.search(r"habits.py:\d+ decode_boxes takes", outside)
    assert "new request for every frame" in seen.said("app-requests", "note", "warning")
    assert "reshape" not in seen.done.stdout
    assert seen.trace["inside_share"] < 0.5


def test_a_dynamic_model_that_gets_one_size_is_noted(traced, squeezenet):
    said = traced(*HABITS, "one_size", squeezenet, 40).said("app-config", "note")
    assert "All 40 calls had [1,3,224,224]" in said


def test_a_slow_callback_is_not_taken_for_inference(traced, squeezenet):
    seen = traced(*HABITS, "slow_callback", squeezenet, flags=["--seconds", 6])
    said = seen.said("app-outside", "problem")
    assert said.startswith("Its callbacks take")
    assert re.search(r"habits.py:\d+ decode_boxes takes", said)


def test_a_program_that_fails_never_passes_fail_on():
    done = ovdiag("trace", "--fail-on", "problem", "--", sys.executable, "-c", "import nothing")
    assert (done.returncode, "Make it run by itself first" in done.stdout) == (1, True)


def test_a_compile_for_every_frame_is_named_with_its_place(traced, cpp, squeezenet):
    said = traced(cpp, "reopen_detector", squeezenet, 12).said("app-compile", "problem")
    assert "compiles a model 12 times in reopen_detector() of habits" in said


def test_memory_kept_once_is_told_from_memory_lost_each_time(traced, cpp, squeezenet):
    assert "No leak" in traced(cpp, "reopen_detector", squeezenet, 12).said("app-memory", "ok")
    lost = traced(*HABITS, "keeps_every_model", squeezenet, 10).said("app-memory", "problem")
    assert "Every load of a model loses" in lost
    assert "It held up to 10 compiled models." in lost


@pytest.mark.parametrize(
    "name", [pytest.param("camera", marks=pytest.mark.alone), "several_models"]
)
def test_a_healthy_program_has_no_fault(traced, squeezenet, name):
    seen = traced(*HABITS, name, squeezenet, 40)
    assert [f["title"] for f in seen.findings if f["status"] in ("problem", "warning")] == []
    assert ("speed to spare" in seen.said("app-outside", "note")) == (name == "camera")


@pytest.mark.alone
def test_workers_on_one_core_are_named_by_trace_and_by_watch(traced, squeezenet):
    require(len(os.sched_getaffinity(0)) > 1, "needs two cores")
    command = [*HABITS, "pinned_workers", squeezenet]
    said = traced(*command, flags=["--seconds", 6]).said("app-affinity", "problem")
    assert "2 processes may run only on core" in said
    assert "ENABLE_CPU_PINNING" in said
    with subprocess.Popen(command, start_new_session=True) as program:
        try:
            findings = report_of("watch", program.pid, "--seconds", 4)["findings"]
        finally:
            os.killpg(program.pid, signal.SIGKILL)
    assert (findings[0]["id"], findings[0]["status"]) == ("app-affinity", "problem")


def test_the_model_is_diagnosed_as_the_program_compiled_it(traced, tiny):
    seen = traced(*HABITS, "takes_bytes", tiny, 2000, flags=["--diagnose", "--only", "outputs"])
    settings, first = seen.report["diagnosis"]["settings"], seen.report["runs"][0]
    assert (settings["device"], settings["threads"], settings["mode"]) == ("CPU", 1, "sync")
    assert first["model"]["inputs"][0]["type"] == "u8"
    labels = [point["label"] for point in seen.trace["reach"]["points"]]
    assert labels[:2] == ["Your program", "The model alone"]


@pytest.mark.parametrize(
    ("work_share", "is_disturbed", "status"),
    [(0.45, False, "note"), (0.45, True, "problem"), (0.1, True, "note")],
)
def test_a_short_sleep_on_a_crowded_box_is_no_speed_to_spare(work_share, is_disturbed, status):
    report = from_json(stored_bytes("trace"))
    trace = replace(report.trace, inside_share=0.4, work_share=work_share)
    program = replace(report.watched.program, threads=())
    assert judge_outside(Traced(trace, program, report.machine, is_disturbed)).status == status
