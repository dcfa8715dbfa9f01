"""The main window's dealings with saved reports: opening, repeating, history and autosave."""

import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMenu

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.gui.report_frame import ReportFrame
from ovdiag.gui.report_window import REPORT_FILES, ReportWindow
from ovdiag.gui.state.subjects import Subject
from ovdiag.gui.state.worker import Worker
from ovdiag.qt.state import DIAGNOSE
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_model
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.storage import history
from ovdiag.storage.reading import load_report
from ovdiag.views.captions import model_name
from ovdiag.views.figures import printable

_READER_MS = 2000


class Archive(QObject):
    # Settings that are safe to run, and a remark on them.
    repeat_asked = Signal(object, str)
    # The safe settings of two sides, and their names.
    compare_asked = Signal(object, object)
    _save_failed = Signal(object)

    def __init__(self, window: ReportFrame) -> None:
        super().__init__(window)
        self._window, self._reader = window, Worker()
        self._reader.failed.connect(self._show_error)
        self._save_failed.connect(window.notice.show_error)
        self._unsaved = False
        # Each subject has an entry of its own in the history, with what was last saved there.
        self._open: dict[Subject, tuple[history.Autosave, Report]] = {}
        self._closed: list[history.Autosave] = []
        self._timer = QTimer(self, interval=int(history.SAVE_EVERY_S * 1000))
        self._timer.timeout.connect(self._save_if_changed)
        self._timer.start()
        window.menu.addAction("Open reports…", self._browse)
        self.history_menu: QMenu = window.menu.addMenu("History")
        self.history_menu.aboutToShow.connect(self._fill_history)

    def mark_changed(self) -> None:
        self._unsaved = True

    def begin_afresh(self, kind: str | None = None) -> None:
        """Closes the history's entries, before the results of a kind of job, or all, are gone."""
        self._save()
        for subject, (autosave, report) in list(self._open.items()):
            has_them = bool(report.diagnosis) if kind == DIAGNOSE else subject.kind == kind
            if kind is None or has_them:
                autosave.end(report)
                self._closed.append(self._open.pop(subject)[0])

    def close(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self._reader.close()
            self.begin_afresh()
            deadline = time.monotonic() + history.LAST_SAVE_S
            if not all(each.wait(deadline - time.monotonic()) for each in self._closed):
                print(history.UNFINISHED, file=sys.stderr)
            self._reader.wait(_READER_MS)

    @property
    def is_reading(self) -> bool:
        return self._reader.isRunning()

    def offer_interrupted(self) -> None:
        if lost := [entry for entry in history.entries() if entry.interrupted]:
            newest = [history.mark_seen(entry) for entry in lost][0]  # noqa: RUF015
            when = f"{lost[0].when:%d %b at %H:%M}"
            text = f"The measurement of {when} did not end properly. Its results were kept."
            self._window.notice.show_offer(text, "Open them", lambda: self.open([newest]))

    def open(self, paths: list[Path]) -> None:
        def read(cancel: threading.Event) -> None:
            self._reader.post(partial(self._show, [(path, load_report(path)) for path in paths]))

        self._reader.submit(read)

    def _show(self, opened: list[tuple[Path, Report]]) -> None:
        viewer = ReportWindow(opened, self._window)
        viewer.open_asked.connect(self.open)
        viewer.repeat_asked.connect(partial(self._repeat, viewer))
        viewer.compare_asked.connect(partial(self._compare, viewer))
        # In a turn of its own, so that the window answers in between.
        QTimer.singleShot(1, viewer, viewer.show)

    def _show_error(self, error: BadInputError) -> None:
        viewers = self._window.findChildren(ReportWindow)
        next((v for v in viewers if v.isActiveWindow()), self._window).notice.show_error(error)

    def _repeat(self, viewer: ReportWindow, theirs: Settings, folder: Path) -> None:
        safe, left_out = safe_to_repeat(theirs)
        if model := _ask_for_model(viewer, theirs, folder):
            remark = printable(f"Left out, to be safe: {', '.join(left_out)}.") if left_out else ""
            self._close_viewers()
            self.repeat_asked.emit(replace(safe, model=model), remark)

    def _compare(
        self, viewer: ReportWindow, sides: Sequence[Settings], names: object, folder: Path
    ) -> None:
        if model := _ask_for_model(viewer, sides[0], folder):
            self._close_viewers()
            safe = [replace(safe_to_repeat(side)[0], model=model) for side in sides]
            self.compare_asked.emit(safe, names)

    def _close_viewers(self) -> None:
        """They would hide the run that is about to begin."""
        for viewer in self._window.findChildren(ReportWindow):
            viewer.close()

    def _new_autosave(self) -> history.Autosave:
        return history.Autosave(lambda text: self._save_failed.emit(MeasureError(text)))

    def _save_if_changed(self) -> None:
        if self._unsaved:
            self._unsaved = False
            self._save()

    def _save(self) -> None:
        for subject, report in self._window.subjects().items():
            autosave, last = self._open.get(subject) or (self._new_autosave(), Report())
            self._open[subject] = (autosave, report)
            if replace(report, created=last.created) != last:
                autosave.save(report)

    def _browse(self) -> None:
        title = "Open a report, or several side by side"
        if names := QFileDialog.getOpenFileNames(self._window, title, "", REPORT_FILES)[0]:
            self.open([Path(name) for name in names])

    def _fill_history(self) -> None:
        menu = self.history_menu
        menu.clear()
        for entry in history.entries():
            action = menu.addAction(f"{entry.when:%Y-%m-%d %H:%M}   {entry.model}")
            action.triggered.connect(lambda _=False, path=entry.path: self.open([path]))
        limit = f"Keeps the last {history.MOST_REPORTS}, within {history.MOST_BYTES // 2**20} MiB"
        menu.addAction(limit).setEnabled(False)


def _ask_for_model(viewer: ReportWindow, settings: Settings, folder: Path) -> str:
    question = f"Where is {model_name(settings)}?"
    return _find_model(settings, folder) or QFileDialog.getOpenFileName(viewer, question)[0]


def _find_model(settings: Settings, folder: Path) -> str | None:
    """Looks where the report says, and beside it. A network share is never contacted."""
    places = [] if settings.model.replace("\\", "/").startswith("//") else [settings.model]
    for place in [*places, str(folder / model_name(settings))]:
        try:
            found = parse_model(place)
            if Settings(found).is_builtin or (
                not found.startswith("\\\\") and Path(found).exists()
            ):
                return found
        except (BadInputError, OSError, ValueError):
            continue
    return None
