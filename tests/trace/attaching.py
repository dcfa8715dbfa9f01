"""Starts a service that keeps its own stopwatch, and attaches to it."""

import os
import signal
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager

import psutil

from ovdiag.runner.attach.tracer import AttachedTracer
from tests.support import wait_for

# It has its own mounts and process numbers, and its model lies where only it can see it.
_CONTAINED = 'mount -t tmpfs none /mnt && cp "${1%.xml}".* /mnt && shift && exec "$@"'


def contained(model):
    return ["unshare", "-mpf", "--mount-proc", "sh", "-c", _CONTAINED, "sh", model]


class Service:
    def __init__(self, started, log):
        self.log = log
        wait_for(lambda: self.lines > 3)
        self.process = psutil.Process(started.pid)
        self.process = (self.process.children() or [self.process])[-1]

    @property
    def lines(self):
        return self.log.read_text().count("\n")

    def goes_on(self):
        before = self.lines
        return wait_for(lambda: self.lines > before + 10)

    def attached(self, seconds):
        """Returns the trace, with its own calls a second and median call in the same time."""
        tracer = AttachedTracer(self.process.pid)
        tracer.follow(seconds, threading.Event(), lambda: None)
        trace = tracer.trace()
        from_s = tracer.ledger.begun_ns / 1e9 + trace.steady_from_s
        time.sleep(0.1)
        calls = [[*map(float, line.split())] for line in self.log.read_text().split("\n")[:-1]]
        times_s = [end - begin for begin, end in calls if 0 < end - from_s <= trace.steady_s]
        return trace, len(times_s) / trace.steady_s, 1000 * statistics.median(times_s)


@contextmanager
def service(folder, *command):
    with (folder / "log").open("w") as log:
        started = subprocess.Popen([*map(str, command)], stdout=log, start_new_session=True)
    try:
        yield Service(started, folder / "log")
    finally:
        os.killpg(started.pid, signal.SIGKILL)
        started.wait()
