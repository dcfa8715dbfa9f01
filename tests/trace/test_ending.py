"""However a trace ends, the program gets to close its files."""

import gzip
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import contextmanager

import psutil
import pytest

import ovdiag
from ovdiag.features.program.rules import verdict
from ovdiag.features.program.trace_job import TraceJob
from ovdiag.runner.trace import ending
from ovdiag.runner.trace.launch import Command
from ovdiag.storage.privacy import safe_to_post
from tests.support import OVDIAG, ROOT, wait_for
from tests.trace.building import HABITS, PROGRAMS, assert_files_are_whole, recorder

pytestmark = pytest.mark.engine
STARTS = {
    "plain": "exec {}",
    "in a script": "{}; true",
    "under a launcher": "exec timeout 100 {}",
    "in the background": "nohup {} >/dev/null 2>&1 &",
    "under Python": "exec python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' {}",
    "in a pipe": "{} | cat",
    "as a daemon": "(setsid {} &) &",
}


def traced_until(folder, words):
    """Presses Stop once the program has written some frames."""
    job = TraceJob(Command(words, is_detached=True))

    def stop_when_running(progress):
        if (folder / "running").exists():
            job.stops.ask()

    job.run(threading.Event(), stop_when_running)
    return job.report()


@pytest.mark.parametrize("start", STARTS)
def test_a_stop_leaves_the_files_whole(tmp_path, tiny, start):
    line = STARTS[start].format(shlex.join(recorder(tiny, tmp_path, clean_up_s=0.5)))
    trace = traced_until(tmp_path, ["sh", "-c", line]).trace
    assert_files_are_whole(tmp_path)
    assert trace.stopped == "asked"
    assert trace.models[0].calls > 10


@pytest.mark.parametrize("helper", ["pipe", "queue"])
def test_a_program_closes_its_own_helpers_and_no_loop_starts_it_again(tmp_path, tiny, helper):
    program = shlex.join(
        map(str, [sys.executable, PROGRAMS / "hands_over.py", tiny, tmp_path, helper])
    )
    line = f"trap 'cp {tmp_path}/rows.gz {tmp_path}/at-exit.gz' EXIT; while :; do {program}; done"
    report = traced_until(tmp_path, ["bash", "-c", line])
    rows = gzip.decompress((tmp_path / "at-exit.gz").read_bytes()).splitlines()
    assert len(rows) == int((tmp_path / "frames").read_text())
    assert (tmp_path / "starts").read_text() == "started\n"
    assert (report.trace.stopped, report.failure) == ("asked", None)


def test_a_program_that_handles_no_signal_is_said_to_have_ended_at_once(tmp_path):
    ready = f"open('{tmp_path}/running', 'w'); time.sleep(100)"
    code = f"import openvino, signal, time; signal.signal(2, signal.SIG_DFL); {ready}"
    report = traced_until(tmp_path, [sys.executable, "-c", code])
    assert report.trace.stopped == "unhandled"
    assert "Its files may be incomplete." in safe_to_post(report, hide_names=True).failure


def test_a_program_that_dies_is_a_failure_in_python_too():
    with pytest.warns(RuntimeWarning, match="ended by SIGKILL"):
        report = ovdiag.trace(["sh", "-c", "kill -9 $$"])
    assert report.failure == "The program failed. It was ended by SIGKILL."


def test_a_time_limit_leaves_them_whole_and_a_slow_clean_up_is_announced(tmp_path, tiny, traced):
    done = traced(*recorder(tiny, tmp_path, clean_up_s=2), flags=["--seconds", 3]).done
    assert_files_are_whole(tmp_path)
    assert "Giving the program up to 60 s to close its files." in done.stderr


@contextmanager
def in_a_terminal(folder, program):
    ours, theirs = pty.openpty()
    words = ["setsid", "--ctty", *OVDIAG, "trace", "--json", folder / "r.json", "--", *program]
    with subprocess.Popen(words, cwd=ROOT, stdin=theirs, stdout=subprocess.DEVNULL) as tracer:
        wait_for((folder / "running").exists)
        assert not termios.tcgetattr(theirs)[3] & termios.ECHO
        yield tracer, lambda: os.write(ours, b"\x03")
    assert termios.tcgetattr(theirs)[3] & termios.ECHO


def test_ctrl_c_leaves_them_whole_and_the_terminal_as_it_was(tmp_path, tiny):
    with in_a_terminal(tmp_path, recorder(tiny, tmp_path, clean_up_s=1)) as (tracer, ctrl_c):
        ctrl_c()
    assert tracer.returncode == 0
    assert_files_are_whole(tmp_path)


def test_a_second_stop_forces_it(tmp_path, tiny):
    with in_a_terminal(tmp_path, recorder(tiny, tmp_path, clean_up_s=100)) as (tracer, _):
        tracer.terminate()
        time.sleep(1.2)
        tracer.terminate()
    report = json.loads((tmp_path / "r.json").read_text())
    trace = report["trace"]
    assert "so it was killed" in report["failure"]
    assert (trace["stopped"], trace["exit_status"]) == ("forced", -signal.SIGKILL)


def test_a_program_gets_the_signal_that_it_handles_and_force_comes_last(tmp_path, monkeypatch):
    monkeypatch.setattr(ending, "PATIENCE_S", 1.0)
    monkeypatch.setattr(ending, "_LAST_S", 0.3)
    ready = f"open('{tmp_path}/running', 'w'); time.sleep(100)"
    code = f"import signal, sys, time; signal.signal(15, lambda *_: sys.exit(7)); {ready}"
    polite = traced_until(tmp_path, [sys.executable, "-c", code]).trace
    assert (polite.stopped, polite.exit_status) == ("asked", 7)
    (tmp_path / "running").unlink()
    code = f"import signal, time; [signal.signal(n, signal.SIG_IGN) for n in (2, 15)]; {ready}"
    deaf = traced_until(tmp_path, [sys.executable, "-c", code]).trace
    assert (deaf.stopped, deaf.exit_status) == ("forced", -signal.SIGKILL)


def test_an_error_in_a_rule_fails_that_check_and_the_program_goes_on(tiny, monkeypatch):
    monkeypatch.setattr(verdict, "judge_outside", lambda case: 1 / 0)
    job = TraceJob(Command([*map(str, (*HABITS, "plain", tiny, 3000))], is_detached=True))
    job.run(threading.Event(), lambda progress: job.report())
    report = job.report()
    assert (report.trace.exit_status, report.trace.stopped) == (0, None)
    assert [f.id for f in report.findings if f.reason == "failed"] == ["app-outside"]


@pytest.mark.parametrize("with_ovdiag", [True, False])
def test_time_spent_stopped_is_not_the_programs(tmp_path, tiny, with_ovdiag):
    words = [*OVDIAG, "trace", "--json", "-", "--", *recorder(tiny, tmp_path)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, cwd=ROOT, start_new_session=True, **pipes) as tracer:
        wait_for((tmp_path / "running").exists)
        time.sleep(0.5)
        ovdiag = psutil.Process(tracer.pid)
        for action, wait_s in (("suspend", 2.5), ("resume", 0.7)):
            for process in (*ovdiag.children(), ovdiag)[: None if with_ovdiag else -1]:
                getattr(process, action)()
            time.sleep(wait_s)
        tracer.terminate()
        report = json.loads(tracer.communicate()[0])
    # The run's length holds the pause, but may lack a sample at each end.
    assert report["trace"]["steady_s"] < report["runs"][0]["summary"]["seconds"] - 1.5
