"""Reports saved as they grow, so that a crash or a power cut loses only seconds."""

import contextlib
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil

from ovdiag.errors import MeasureError
from ovdiag.records.report import Report
from ovdiag.storage.json_format import GrowingJson, to_json
from ovdiag.storage.privacy import Redactor, safe_to_post
from ovdiag.storage.targets import Target
from ovdiag.system.folders import history_folder, write_atomically
from ovdiag.views.captions import model_name

SAVE_EVERY_S = 2.5
# A disk that is stuck must not keep ovdiag from ending.
LAST_SAVE_S = 10.0
UNFINISHED = "The last save did not finish: the disk does not answer."
MOST_REPORTS = 50
MOST_BYTES = 100 * 2**20
# The time, the model, and while it is being written, the process that writes it.
_NAME = re.compile(r"(\d{8}-\d{6})-[0-9a-f]{4}-([\w-]*)(?:\.open-(\d+)-(\d+))?\.json")


@dataclass(frozen=True)
class Entry:
    path: Path
    when: datetime
    model: str
    in_use: bool
    # Its writer is gone and never closed it.
    interrupted: bool


def entries() -> list[Entry]:
    """Newest first."""
    found = []
    for path in sorted(history_folder().glob("*.json"), reverse=True):
        if named := _NAME.fullmatch(path.name):
            with contextlib.suppress(ValueError):
                when = datetime.strptime(named[1], "%Y%m%d-%H%M%S")
                in_use = bool(named[3]) and _started_at(int(named[3])) == int(named[4])
                found.append(Entry(path, when, named[2], in_use, bool(named[3]) and not in_use))
    return found


def mark_seen(entry: Entry) -> Path:
    """Closes an interrupted report, so that it is offered only once."""
    closed = _closed(entry.path)
    try:
        return entry.path.replace(closed)
    except OSError:
        return entry.path


class Autosave:
    """Writes on a thread of its own: a slow disk must hold up neither the window nor a run."""

    def __init__(self, on_failure: Callable[[str], None], also_to: Target | None = None) -> None:
        self.hide_names = False
        self._on_failure, self._also_to = on_failure, also_to
        self._path: Path | None = None
        self._json = GrowingJson(Redactor(keeps_folders=True).growing_report)
        self._waiting: Report | None = None
        self._changed = threading.Condition()
        self._closing = self._failing = False
        self._next_at = 0.0
        self._thread = threading.Thread(target=self._write_in_turn, name="autosave", daemon=True)
        self._thread.start()

    def offer(self, report: Callable[[], Report]) -> None:
        """Saves the report if the last save is some seconds old."""
        if time.monotonic() >= self._next_at:
            self.save(report())

    def save(self, report: Report) -> None:
        if any(run.summary.first_inference_ms or run.error or run.program for run in report.runs):
            self._next_at = time.monotonic() + SAVE_EVERY_S
            with self._changed:
                self._waiting = report
                self._changed.notify()

    def close(self, report: Report) -> None:
        self.end(report)
        if not self.wait(LAST_SAVE_S):
            self._on_failure(UNFINISHED)

    def end(self, report: Report) -> None:
        """Begins the last save, without waiting for it."""
        self.save(report)
        with self._changed:
            self._closing = True
            self._changed.notify()

    def wait(self, seconds: float) -> bool:
        """Returns whether all is saved."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _write_in_turn(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                report, self._waiting = self._waiting, None
            if report is None:
                break
            try:
                self._write(report)
                self._failing = False
            except Exception as error:
                if not self._failing:
                    why = error.strerror if isinstance(error, OSError) else repr(error)
                    self._on_failure(
                        f"The history cannot be saved: {why}. The results are still here; "
                        "save the report somewhere else."
                    )
                self._failing = True
        if self._path:
            with contextlib.suppress(OSError):
                self._path.replace(_closed(self._path))

    def _write(self, report: Report) -> None:
        content = self._json.text(report).encode()
        if self._also_to and not self._also_to.is_taken:
            # A failure there is reported by the last write, which is the caller's.
            with contextlib.suppress(OSError, MeasureError):
                self._also_to.write(to_json(safe_to_post(report, self.hide_names)).encode())
        self._path = self._path or _new_path(report)
        write_atomically(self._path, content)
        _prune()


def _new_path(report: Report) -> Path:
    settings = report.main_settings
    model = _as_file_name(model_name(settings)) if settings else "watch"
    owner = f"{os.getpid()}-{_started_at(os.getpid())}"
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}-{model}"
    return history_folder() / f"{stem}.open-{owner}.json"


def _as_file_name(name: str) -> str:
    """Keeps the letters that this system can put in a file's name."""
    encoding = sys.getfilesystemencoding()
    return re.sub(r"[^\w-]+", "-", name.encode(encoding, "replace").decode(encoding))[:40]


def _closed(path: Path) -> Path:
    return path.with_name(f"{path.name.partition('.')[0]}.json")


def _started_at(pid: int) -> int | None:
    """Process ids are used again, above all after a power cut."""
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else int(process.create_time())
    except psutil.Error:
        return None


def _prune() -> None:
    total_bytes = 0
    for index, entry in enumerate(entries()):
        with contextlib.suppress(OSError):
            total_bytes += entry.path.stat().st_size
            if (index >= MOST_REPORTS or total_bytes > MOST_BYTES) and not entry.in_use:
                entry.path.unlink()
