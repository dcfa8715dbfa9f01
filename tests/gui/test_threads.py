import errno
import gc
import sys
import threading
import weakref
from contextlib import closing

import pytest
from PySide6.QtCore import QObject

from ovdiag.engine.workload import Workload
from ovdiag.gui.app import BugReporter
from ovdiag.gui.saving import files
from ovdiag.gui.state import preferences
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from ovdiag.storage import history

pytestmark = pytest.mark.engine


def test_an_error_on_any_thread_is_shown(open_window, monkeypatch):
    user = open_window()
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    BugReporter(user.window).install()
    threading.Thread(target=lambda: {}["lost"]).start()
    user.wait(lambda: user.window.findChild(TextDialog))
    assert "KeyError: 'lost'" in user.window.findChild(TextDialog).text.toPlainText()


def test_qt_objects_are_collected_on_the_ui_thread_alone(qtbot, cancel):
    def work():
        with closing(Session(Settings("builtin:tiny", "CPU", in_process=True), cancel)) as session:
            session.load()

    died_on, garbage = [], QObject()
    garbage.cycle = garbage
    weakref.finalize(garbage, lambda: died_on.append(threading.current_thread()))
    del garbage
    worker = threading.Thread(target=work)
    worker.start()
    worker.join()
    qtbot.waitUntil(lambda: bool(died_on), timeout=60_000)
    assert died_on == [threading.main_thread()]


@pytest.mark.parametrize(
    "more", [{}, {"mode": "async"}, {"source": "builtin:clip", "also": ("builtin:tiny",)}]
)
def test_models_in_the_windows_process_are_freed_without_the_collector(cancel, more):
    gc.collect()
    settings = Settings("builtin:tiny", "CPU", in_process=True, **more)
    with closing(Session(settings, cancel)) as session:
        session.make_ready()
        loaded = [weakref.ref(each) for each in gc.get_objects() if type(each) is Workload]
        loaded += [weakref.ref(each().loop) for each in loaded]
    assert loaded
    assert [each() for each in loaded if each()] == []


def test_a_stuck_disk_does_not_keep_the_window_open(open_window, monkeypatch, capsys, tmp_path):
    user, freed = open_window(), threading.Event()
    monkeypatch.setattr(history, "LAST_SAVE_S", 0.05)
    monkeypatch.setattr(history, "write_atomically", lambda *_: freed.wait())
    monkeypatch.setattr(files, "save", lambda *_: freed.wait())
    user.start()
    user.window.save_as(tmp_path / "r.json")
    user.window.close()
    freed.set()
    assert capsys.readouterr().err.count(history.UNFINISHED) == 2


def test_preferences_that_cannot_be_saved_are_told_once(open_window, monkeypatch, qtbot):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left")

    user = open_window()
    monkeypatch.setattr(preferences, "write_atomically", full)
    user.window.hide_names.toggle()
    assert "No space left" in user.error()
    told = []
    preferences.save(preferences.Preferences(), told.append)
    assert told == []
