"""A thread that does one task at a time, where the task asked for last wins."""

import sys
import threading
from collections.abc import Callable

from PySide6.QtCore import QThread, Signal

from ovdiag.errors import CancelledError, OvdiagError

Task = Callable[[threading.Event], None]


class Worker(QThread):
    failed = Signal(object)
    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._changed = threading.Condition()
        self._next: Task | None = None
        self._cancel = threading.Event()
        self._closing = False
        self._posted.connect(self._call)
        self.start()

    def submit(self, task: Task | None) -> None:
        """Cancels the task in hand. None leaves the thread idle."""
        with self._changed:
            self._next = task
            self._cancel.set()
            self._changed.notify()

    def post(self, action: Callable[[], None]) -> None:
        """Lets a task have something done on the UI thread."""
        self._posted.emit(action)

    def close(self) -> None:
        self._closing = True
        self.submit(None)

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._next or self._closing)
                task, self._next = self._next, None
                self._cancel = cancel = threading.Event()
            if self._closing or task is None:
                return
            try:
                task(cancel)
            except CancelledError:
                continue
            except OvdiagError as error:
                self.failed.emit(error)
            except Exception:
                sys.excepthook(*sys.exc_info())

    def _call(self, action: Callable[[], None]) -> None:
        action()
