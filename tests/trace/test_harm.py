"""The program goes on as it would have, whatever happens to ovdiag."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import numpy as np
import psutil
import pytest

from ovdiag.runner.trace import launch
from ovdiag.runner.trace.kept_output import KeptOutput
from ovdiag.runner.trace.orders import Orders
from ovdiag.runner.trace.ring import Ring
from tests import models
from tests.support import OVDIAG, ROOT, is_gone, ovdiag, wait_for
from tests.trace.building import HABITS

pytestmark = pytest.mark.engine
_CATCHES = """
import os, signal, sys, time
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"usr1\\n"))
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


@pytest.mark.parametrize("device", ["CPU", "NO_SUCH_DEVICE"])
def test_a_cache_folder_and_a_model_that_failed_are_hidden_too(traced, tiny, tmp_path, device):
    environment = os.environ | {"FOLDER": str(tmp_path / "acme")}
    habit = "set_on_the_core" if device == "CPU" else "plain"
    seen = traced(*HABITS, habit, tiny, 5, device, flags=["--hide-names"], env=environment)
    assert seen.trace["failed_loads"] or seen.model["cache_name"]
    assert not re.search("acme|tiny|habits", seen.done.stdout)


def test_the_copy_of_the_model_is_private_and_removed(tmp_path, squeezenet):
    (scratch := tmp_path / "tmp").mkdir()
    words = [*OVDIAG, "trace", "--diagnose", "--", *HABITS, "counter", squeezenet, "20"]
    with subprocess.Popen(words, cwd=ROOT, env=os.environ | {"TMPDIR": str(scratch)}) as tracer:
        (copy,) = wait_for(lambda: list(scratch.rglob("*.bin")))
        assert copy.parent.stat().st_mode & 0o077 == 0
        wait_for(lambda: any(path.is_symlink() for path in scratch.rglob("*.bin")))
        wait_for(lambda: tracer.terminate() or tracer.poll() is not None)
    assert not list(scratch.rglob("*.bin"))


def test_a_model_that_every_worker_compiles_is_copied_once(tmp_path, tiny):
    code = "import openvino as ov, sys; ov.compile_model(ov.Core().read_model(sys.argv[1]), 'CPU')"
    (copies := tmp_path / "copies").mkdir()
    with closing(Ring()) as ring:
        environment = launch.probe_environment(
            launch.usable_probe(tmp_path), ring.path, Orders(copies=copies)
        )
        for model in (tiny, tiny, models.convolution(tmp_path)):
            subprocess.run([sys.executable, "-c", code, model], env=environment, check=True)
    assert len(list(copies.rglob("*.bin"))) == 2


def test_endless_output_takes_no_room_and_its_reader_ends_with_the_program():
    output = KeptOutput()
    subprocess.run("yes | head -c 50000000; echo last", shell=True, stdout=output.pipe, check=True)
    output.close()
    assert output.latest().endswith("y\nlast\n")
    assert os.fstat(output._file.fileno()).st_size <= 16_000


@pytest.mark.parametrize("flag", ["--json", "--timeline"])
def test_a_file_that_ovdiag_did_not_write_is_never_replaced(tmp_path, flag):
    (config := tmp_path / "config.json").write_text('{"mine": 1}')
    done = ovdiag("trace", flag, config, "--", "true", f"--config={config}")
    assert (done.returncode, config.read_text()) == (2, '{"mine": 1}')
    assert "would overwrite a file that ovdiag did not write" in done.stderr

    result = tmp_path / "result.txt"
    done = ovdiag("trace", flag, result, "--", "sh", "-c", f"echo mine > {result}; sleep 0.6")
    assert (done.returncode, result.read_text()) == (1, "mine\n")
    assert (tmp_path / "result-ovdiag.txt").read_text().startswith("{")
    assert not list(tmp_path.glob("*partial*"))


@pytest.mark.parametrize("flag", ["--json", "--timeline"])
def test_a_file_that_the_program_opens_late_and_holds_is_its_own(tmp_path, flag):
    result = tmp_path / "result.json"
    line = f"sleep 1; exec >> {result}; sleep 2.6; echo mine"
    ovdiag("trace", flag, result, "--", "sh", "-c", line)
    assert result.read_text() == "mine\n"
    assert json.loads((tmp_path / "result-ovdiag.json").read_text())


def test_its_own_results_are_replaced(tmp_path):
    flags = [f"--{kind}={tmp_path / kind}" for kind in ("json", "timeline", "csv", "markdown")]
    assert [ovdiag("trace", *flags, "--", "true").returncode for _ in "ab"] == [0, 0]


def test_a_timeline_is_whole_at_any_moment_and_may_go_to_standard_output(tmp_path, tiny):
    calls, program = tmp_path / "calls.partial.json", [*HABITS, "plain", tiny]
    words = [*OVDIAG, "trace", "--timeline", tmp_path / "calls.json", "--", *program, "0"]
    with subprocess.Popen(words, cwd=ROOT, start_new_session=True) as tracer:
        wait_for(lambda: calls.exists() and b"Inference" in calls.read_bytes())
        time.sleep(0.1)
        os.killpg(tracer.pid, signal.SIGKILL)
    assert json.loads(calls.read_text())["traceEvents"]
    assert (
        len(
            json.loads(ovdiag("trace", "--timeline", "-", "--", *program, 20).stdout)["traceEvents"]
        )
        > 20
    )
    assert not (ROOT / "-").exists()


def test_a_command_starts_as_it_would_in_a_shell(tmp_path):
    (script := tmp_path / "plain").write_text('echo "$FOO $1"\n')
    script.chmod(0o755)
    assert ovdiag("trace", "--", "FOO=a=b", script, "c").stdout.startswith("a=b c\n")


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
