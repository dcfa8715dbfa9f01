"""Helpers that several test files use."""

import io
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import chdir, closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import psutil
import pytest

from ovdiag.cli.main import main
from ovdiag.runner.session import Session
from ovdiag.settings import Settings

ROOT = Path(__file__).parent.parent
OVDIAG = [sys.executable, "-m", "ovdiag"]
# These share their streams with a program, start Qt, or load OpenVINO for good.
_NEED_A_PROCESS = {"trace", "--png", "--in-process"}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or permissions")


def require(condition, reason):
    """In CI on Linux nothing may be skipped for a missing tool."""
    if not condition:
        (pytest.fail if os.environ.get("CI") and sys.platform == "linux" else pytest.skip)(reason)


def customers_environment(name):
    folder = ROOT / ".venv" / name
    require(folder.exists(), "packaging/setup --tests makes it, under Python 3.11 or 3.12")
    return folder


def oldest_openvino():
    """An environment with only OpenVINO 2024.6 and what it needs."""
    return customers_environment("oldest-openvino")


def ovdiag(*words, folder=ROOT, **options):
    """Runs a command. It gets a process of its own only where it needs one, which saves time."""
    words = [*map(str, words)]
    if options or _NEED_A_PROCESS.intersection(words):
        return subprocess.run(
            [*OVDIAG, *words], capture_output=True, encoding="utf-8", cwd=folder, **options
        )
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with (
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        chdir(folder),
        _keeping_signals(),
    ):
        try:
            status = main(words)
        except SystemExit as refusal:
            status = refusal.code
    return subprocess.CompletedProcess(
        words, status, *(s.buffer.getvalue().decode() for s in streams)
    )


@contextmanager
def _keeping_signals():
    numbers = (getattr(signal, name, signal.SIGINT) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def report_of(*words):
    done = ovdiag(*words, "--json", "-")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def loaded(model="builtin:tiny", device="CPU", **settings):
    with closing(Session(Settings(str(model), device, **settings), threading.Event())) as session:
        session.load()
        yield session


def measured(*where, seconds=0.3, **settings):
    with loaded(*where, **settings) as session:
        session.warm_up()
        session.run(seconds)
    return session.snapshot()


@contextmanager
def running(name, *words, python=sys.executable):
    """One of tests/programs.py, once it is ready."""
    command = [python, ROOT / "tests/programs.py", name, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline().strip() == b"ready"
            yield program
        finally:
            with suppress(psutil.Error):
                for child in psutil.Process(program.pid).children(recursive=True):
                    child.kill()
            program.kill()


def engines(parent_pid=None):
    return psutil.Process(parent_pid).children()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result
