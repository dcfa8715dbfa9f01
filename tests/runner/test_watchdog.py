import subprocess
import sys

import pytest

from ovdiag.errors import MeasureError
from ovdiag.records.protocol import Beat
from ovdiag.runner.deaths import explain_exit
from ovdiag.runner.watchdog import Watchdog
from tests.support import posix_only


@pytest.fixture
def sleeper():
    code = "print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.readline()
        yield process.pid
        process.stdin.write(b"\n")


def watch(pid, seconds, event, patience_s, step_s=1):
    now = [0]
    watchdog = Watchdog(lambda: now[0])
    for now[0] in range(0, seconds, step_s):
        watchdog.heard(event(now[0]))
        watchdog.check(pid, patience_s)
    return "alive"


def working(at_s):
    return Beat(0, 0, at_s)


def idle(at_s):
    return Beat(0, 0, at_s / 1000)


def silent(at_s):
    return None


def test_slow_calls_are_no_hang_however_many_a_command_asks_for(sleeper):
    assert watch(sleeper, 600, lambda at_s: Beat(0, at_s // 25, 0), 30) == "alive"


def test_a_compile_that_has_stopped_working_is_a_hang(sleeper):
    with pytest.raises(MeasureError, match="nothing finished for 600 s"):
        watch(sleeper, 3600, idle, None)


def test_an_hour_of_compiling_is_no_hang(sleeper):
    assert watch(sleeper, 3600, working, None) == "alive"


def test_beats_without_frames_are_a_hang(sleeper):
    with pytest.raises(MeasureError, match="nothing finished for 30 s"):
        watch(sleeper, 40, working, 30)


def test_no_beat_and_no_work_is_a_hang_even_while_compiling(sleeper):
    with pytest.raises(MeasureError, match="stopped answering for 15 s"):
        watch(sleeper, 3600, silent, None)


def test_waking_from_suspend_is_no_hang(sleeper):
    assert watch(sleeper, 7200, silent, 30, step_s=3600) == "alive"


@posix_only
def test_a_kill_is_blamed_on_memory_only_when_the_kernel_counted_one():
    assert "out of memory" in explain_exit(-9, True, "")[0]
    assert "killed by another" in explain_exit(-9, False, "")[0]
    assert "0xC0000005" in explain_exit(0xC0000005, False, "")[0]
