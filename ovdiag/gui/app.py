"""Starting and ending the Qt application."""

import gc
import itertools
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, QSize, Qt, QTimer, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from ovdiag.gui.state import preferences
from ovdiag.gui.window import MainWindow
from ovdiag.qt import theme
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.settings import BUILTIN_PREFIX, Settings
from ovdiag.settings.options import apply_options, for_other_model
from ovdiag.settings.parsing import parse_model
from ovdiag.storage.privacy import Redactor
from ovdiag.system.folders import resource
from ovdiag.views.captions import machine_facts

_PREFERRED_SIZE = QSize(1366, 740)
_COLLECT_MS, _FULL_COLLECTION_EVERY = 1000, 15


class BugReporter(QObject):
    """Shows an unexpected error from any thread, one dialog at a time."""

    _raised = Signal(str)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._showing = window, False
        self._raised.connect(self._show)

    def install(self) -> None:
        sys.excepthook = self.report
        threading.excepthook = lambda raised: self.report(
            raised.exc_type, raised.exc_value or raised.exc_type(), raised.exc_traceback
        )

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        sys.__excepthook__(kind, error, trace)
        self._raised.emit("".join(traceback.format_exception(kind, error, trace)))

    def _show(self, trace: str) -> None:
        if self._showing:
            return
        self._showing = True
        text = "\n".join([*machine_facts(self._window.monitor.machine), "", Redactor().log(trace)])
        lead = "ovdiag met an error of its own. Your results are kept. Please send us this text."
        dialog = TextDialog(self._window, "Unexpected error", lead, text)
        dialog.finished.connect(lambda: setattr(self, "_showing", False))
        dialog.open()


def starting_preferences(options: list[tuple[str, str]]) -> preferences.Preferences:
    """What was remembered, overruled by the command line."""
    remembered = preferences.load()
    settings = remembered.settings
    if given := dict(options).get("model"):
        settings = for_other_model(settings, parse_model(given), keeps_video=False)
        if not settings.is_builtin and Path(settings.model).exists():
            remembered = remembered.having_opened(settings.model)
    elif not settings.model.startswith(BUILTIN_PREFIX) and not Path(settings.model).exists():
        settings = for_other_model(settings, Settings().model, keeps_video=False)
    # These add up, so the given ones must not be added to the remembered ones.
    given_keys = {key.lstrip("-") for key, _ in options}
    settings = replace(
        settings,
        also=() if "also" in given_keys else settings.also,
        inputs=() if "input" in given_keys else settings.inputs,
        python=None if "in-process" in given_keys else settings.python,
    )
    return replace(remembered, settings=apply_options(settings, options))


def make_window(options: list[tuple[str, str]]) -> MainWindow:
    remembered = starting_preferences(options)
    theme.apply(remembered.theme)
    window = MainWindow(remembered)
    # Or each full collection would walk all of Qt's and numpy's objects, and stall the window.
    gc.freeze()
    return window


def collect_on_this_thread(owner: QObject) -> QTimer:
    """Collects garbage on a timer, since Qt's objects must be destroyed on their own thread."""
    gc.disable()
    generations = itertools.cycle([1] * (_FULL_COLLECTION_EVERY - 1) + [2])
    timer = QTimer(owner, interval=_COLLECT_MS)
    timer.timeout.connect(lambda: gc.collect(next(generations)))
    timer.start()
    return timer


def _start_qt(on_giving_up: Callable[[str], object]) -> QApplication:
    """Starts Qt, and catches its last message. Without a display, Qt would abort."""
    messages = []

    def listen(kind: QtMsgType, context: object, text: str) -> None:
        messages.append(text)
        if kind == QtMsgType.QtFatalMsg:
            on_giving_up("\n".join(messages))

    qInstallMessageHandler(listen)
    application = QApplication(["ovdiag"])
    qInstallMessageHandler(None)
    return application


def run_window(
    options: list[tuple[str, str]],
    reports: list[Path],
    start: bool,
    on_qt_giving_up: Callable[[str], object],
) -> int:
    application = _start_qt(on_qt_giving_up)
    application.setDesktopFileName("ovdiag")
    application.setWindowIcon(QIcon(str(resource("ovdiag.svg"))))
    collect_on_this_thread(application)
    window = make_window(options)
    BugReporter(window).install()
    # Python sees a signal whenever it next runs, which may be in the middle of a paint.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    room = window.screen().availableSize()
    window.resize(_PREFERRED_SIZE.boundedTo(room))
    # Only the window manager knows how much of a small screen its frame takes.
    if room.width() <= _PREFERRED_SIZE.width() or room.height() <= _PREFERRED_SIZE.height():
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    if reports:
        window.open_files(reports)
    if start:
        window.monitor.start()
    status = application.exec()
    if not window.closed_cleanly or window.archive.is_reading:
        # Qt aborts when a running thread is destroyed.
        os._exit(status)
    return status
