"""A real main window in this process, for benchmarks that must look inside it."""

import time
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from ovdiag.gui.app import make_window
from tests.benchmarks.common import own_home


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_until(condition, every_s=0.02, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        wait(every_s)


@contextmanager
def main_window(model):
    with own_home():
        application = QApplication.instance() or QApplication(["ovdiag"])
        application.setQuitOnLastWindowClosed(False)
        window = make_window([("model", model), ("device", "CPU")])
        window.resize(1366, 740)
        window.show()
        wait_until(lambda: window.monitor.model)
        try:
            yield window
        finally:
            window.close()


def current_run(monitor):
    """Returns the last run, if it has the settings that the toggles show."""
    return next((run for run in monitor.runs[-1:] if run.settings == monitor.full_settings), None)
