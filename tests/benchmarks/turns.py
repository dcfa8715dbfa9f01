"""Whole programs, suspended in turn: a box's speed swings too fast to time one after another."""

import time
from contextlib import suppress

import psutil


class Turns:
    """A running program with its children. It begins suspended, and is killed at the end."""

    def __init__(self, stack, program):
        self._family = [program, *program.children()]
        self.suspended_s = self.taken_s = 0.0
        stack.callback(self._kill)
        self._suspend()

    def take(self, seconds):
        self.resume()
        time.sleep(seconds)
        self._suspend()
        self.taken_s += seconds

    def resume(self):
        for process in reversed(self._family):
            process.resume()
        self.suspended_s += time.monotonic() - self._suspended_at

    def _suspend(self):
        self._suspended_at = time.monotonic()
        for process in self._family:
            process.suspend()

    def _kill(self):
        with suppress(psutil.Error):
            self._family[0].kill()
