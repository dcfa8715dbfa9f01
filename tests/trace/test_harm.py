"""The program goes on as it would have, whatever happens to ovdiag."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from tests import models
from tests.support import OVDIAG, ROOT, is_gone, ovdiag, wait_for
from tests.trace.building import HABITS

_CATCHES = """
import signal, sys, time
signal.signal(signal.SIGUSR1, lambda *_: print("usr1", flush=True))
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
signal.signal(signal.SIGINT, lambda *_: sys.exit(8))
print("ready", flush=True)
time.sleep(100)
"""


@contextmanager
def tracing(report, *command):
    words = [*OVDIAG, "trace", "--json", report, "--", *command]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*map(str, words)], cwd=ROOT, start_new_session=True, **pipes) as tracer:
        assert tracer.stdout.readline() == "ready\n"
        yield tracer


def test_input_output_and_errors_pass_through():
    done = ovdiag("trace", "--", "sh", "-c", "tr a-z A-Z; echo oops >&2; exit 5", input="abc\n")
    assert done.stdout.startswith("ABC\n")
    assert "oops\n" in done.stderr
    assert "It ended with status 5." in done.stdout


def test_results_are_the_same(tiny):
    code = (
        "import openvino as ov, numpy as np, sys; m = ov.compile_model(sys.argv[1], 'CPU');"
        "print(m(np.ones(m.input().shape, 'f'))[0].tobytes().hex())"
    )
    alone = subprocess.check_output([sys.executable, "-c", code, tiny], text=True)
    assert ovdiag("trace", "--", sys.executable, "-c", code, tiny).stdout.startswith(alone)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 7), (signal.SIGINT, 8)])
def test_signals_pass_through_and_the_report_stands(tmp_path, number, status):
    with tracing(tmp_path / "r.json", sys.executable, "-c", _CATCHES) as tracer:
        tracer.send_signal(signal.SIGUSR1)
        assert tracer.stdout.readline() == "usr1\n"
        tracer.send_signal(number)
        tracer.communicate()
    assert tracer.returncode == 0
    assert json.loads((tmp_path / "r.json").read_text())["trace"]["exit_status"] == status


def test_a_program_is_asked_to_end_before_it_is_forced(traced):
    polite = traced(sys.executable, "-c", _CATCHES, flags=["--seconds", 2]).trace
    assert (polite["stopped"], polite["exit_status"]) == ("asked", 7)
    deaf = traced("sh", "-c", "trap '' TERM; sleep 100 & wait", flags=["--seconds", 1]).trace
    assert (deaf["stopped"], deaf["exit_status"]) == ("forced", -signal.SIGKILL)


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["slow", "dead"])
def test_a_slow_or_dead_ovdiag_holds_nothing_up(tmp_path, cpp, fate):
    calls, model = 100_000, models.identity(tmp_path, np.float32, [1])
    script = 'echo ready; read go; "$@" >/dev/null && "$@"'
    with tracing(
        tmp_path / "r.json", "sh", "-c", script, "sh", cpp, "stopwatch", model, calls
    ) as tracer:
        (program,) = psutil.Process(tracer.pid).children()
        tracer.send_signal(fate)
        print(file=tracer.stdin, flush=True)
        assert float(tracer.stdout.readline().split()[0]) > 0
        wait_for(lambda: is_gone(program))
        tracer.send_signal(signal.SIGCONT)
        tracer.communicate()
    if fate == signal.SIGSTOP:
        trace = json.loads((tmp_path / "r.json").read_text())["trace"]
        assert trace["dropped_calls"] > calls
        assert trace["models"][0]["calls"] + trace["dropped_calls"] == 2 * (calls + 2)


def test_secrets_and_names_stay_out_of_reports(tiny, tmp_path):
    files = {name: tmp_path / f"report.{name}" for name in ("json", "markdown", "timeline")}
    flags = [word for name, path in files.items() for word in (f"--{name}", path)]
    command = ["env", "TOKEN=hunter2", *HABITS, "plain", tiny, 3000, "CPU", "--password", "hunter2"]
    for hides in (False, True):
        done = ovdiag("trace", *flags, *["--hide-names"] * hides, "--", *command)
        assert "hunter2" not in done.stdout + done.stderr
        for path in files.values():
            assert "hunter2" not in path.read_text()
            assert ("tiny" in path.read_text()) != hides
            assert not (hides and "habits" in path.read_text())


def test_the_copy_of_the_model_is_private_and_removed(tmp_path, squeezenet):
    (scratch := tmp_path / "tmp").mkdir()
    words = [*OVDIAG, "trace", "--diagnose", "--", *HABITS, "counter", squeezenet, "20"]
    with subprocess.Popen(words, cwd=ROOT, env=os.environ | {"TMPDIR": str(scratch)}) as tracer:
        (copy,) = wait_for(lambda: list(scratch.rglob("*.bin")))
        assert copy.parent.stat().st_mode & 0o077 == 0
        wait_for(lambda: any(path.is_symlink() for path in scratch.rglob("*.bin")))
        wait_for(lambda: tracer.terminate() or tracer.poll() is not None)
    assert not list(scratch.rglob("*.bin"))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "Give the program's command after --"),
        (["--", "/no/such/app", "hunter2"], "app cannot be started: No such file or directory."),
        (["--timeline", "README.md", "--", "cat", "README.md"], "would overwrite"),
        (["--timeline", "/no/such/calls.json", "--", "true"], "/no/such"),
    ],
)
def test_bad_input_is_refused(words, said):
    done = ovdiag("trace", *words)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
