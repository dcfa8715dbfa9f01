import gc
import os
import re
from pathlib import Path
from unittest import mock

import pytest
from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QFileDialog

from ovdiag.gui.app import collect_on_this_thread, starting_preferences
from ovdiag.gui.dialogs.preview import PreviewDialog
from ovdiag.gui.window import MainWindow
from ovdiag.qt import theme
from tests.support import require


class User:
    """Drives a window with real clicks."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.monitor, self.sidebar = window.monitor, window.sidebar

    def click(self, widget):
        assert widget.isVisible()
        # A new widget has no size until it is laid out.
        self.wait(lambda: not widget.size().isEmpty())
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)

    def flip(self, toggle, choice):
        self.click(getattr(self.sidebar, toggle).choices.buttons[choice])

    def open_tab(self, name):
        bar = self.window.tab_bar
        (index,) = (index for index in range(bar.count()) if bar.tabText(index) == name)
        self.qtbot.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
        assert bar.currentIndex() == index

    def open_pane(self, name):
        self.open_tab("Diagnose")
        self.click(self.window.diagnosis.switch.buttons[name])
        return self.window.diagnosis.pane

    def drop(self, *paths, onto=None):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        keys = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPointF(600, 300), Qt.DropAction.CopyAction, data, *keys)
            QApplication.sendEvent(onto or self.window, event)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=200_000)

    def wait_until_measuring(self):
        monitor = self.monitor
        self.wait(
            lambda: (
                monitor.phase
                and monitor.runs[-1].settings == monitor.full_settings
                and monitor.runs[-1].speed
            )
        )
        self.window.refresh()
        return monitor.runs[-1]

    def start(self):
        self.click(self.sidebar.start_button)
        return self.wait_until_measuring()

    def saved(self, button):
        """Presses it, and returns the file that the window says it wrote."""
        notice = self.window.notice
        notice.message.setText("")
        self.click(button)
        self.wait(lambda: notice.message.text().startswith("Saved "))
        return Path(re.match(r"Saved (.+?\.\w+)\.( |$)", notice.message.text())[1])

    def preview(self):
        self.click(self.window.save_button)
        (dialog,) = (d for d in self.window.findChildren(PreviewDialog) if d.isVisible())
        self.wait(lambda: not dialog.image.isNull())
        return dialog

    def tick(self, dialog, text):
        (box,) = (box for box in dialog.findChildren(QCheckBox) if box.text() == text)
        self.qtbot.mouseClick(box, Qt.MouseButton.LeftButton, pos=QPoint(6, box.height() // 2))
        self.wait(lambda: not dialog.image.isNull())

    def save(self, path, *ticked):
        dialog = self.preview()
        for text in ticked:
            self.tick(dialog, text)
        with mock.patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
            return self.saved(dialog.save_button)

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifier)

    def given(self, *runs):
        """Puts finished runs on the charts."""
        for run in runs:
            self.monitor.live_runs.add(run)
        self.monitor.changed.emit()
        self.qtbot.wait(20)

    def error(self):
        self.wait(lambda: self.window.notice.isVisible() and self.window.notice.is_error)
        return self.window.notice.message.text()


@pytest.fixture(autouse=True)
def collect_as_the_app_does(qtbot):
    """A worker that collects the Qt objects of an earlier test can deadlock with the UI thread."""
    owner = QObject()
    timer = collect_on_this_thread(owner)
    yield
    timer.stop()
    # With no event loop running, Qt would keep every closed window.
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()


@pytest.fixture
def open_window(qtbot, home):
    require(os.name != "posix" or os.environ.get("DISPLAY"), "needs a display, such as Xvfb")
    windows = []

    def open_one(model="builtin:tiny", **options):
        theme.apply("dark")
        pairs = [*([("model", str(model))] if model else []), *options.items()]
        window = MainWindow(starting_preferences(pairs))
        windows.append(window)
        window.resize(1366, 720)
        window.show()
        window.activateWindow()
        user = User(qtbot, window)
        user.wait(lambda: not window.monitor.listing)
        return user

    yield open_one
    for window in windows:
        window.close()
        window.deleteLater()
