"""Saves files without holding the window up."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from ovdiag.errors import OvdiagError
from ovdiag.gui.saving import card, files
from ovdiag.records.report import Report
from ovdiag.storage import history

_BREATH_S = 0.03


class Saver(QObject):
    saved = Signal(str)
    failed = Signal(object)
    text_made = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._last: threading.Thread | None = None
        self._drawings: list[Iterator[None]] = []
        self._timer = QTimer(self, interval=1)
        self._timer.timeout.connect(self._draw_a_step)

    def write(
        self, path: Callable[[], Path], content: Callable[[], bytes], remark: str = ""
    ) -> None:
        """Writes a file on another thread, in the order asked. It calls both functions there."""
        self._in_turn(partial(self._write, path, content, remark))

    def make_text(self, text: Callable[[], str]) -> None:
        self._in_turn(lambda: self.text_made.emit(text()))

    def _in_turn(self, task: Callable[[], None]) -> None:
        earlier = self._last

        def run() -> None:
            # Encoding holds Python's lock, so the window first gets to answer what has waited.
            time.sleep(_BREATH_S)
            if earlier:
                earlier.join()
            try:
                task()
            except OvdiagError as error:
                self.failed.emit(error)
            except Exception:
                sys.excepthook(*sys.exc_info())

        # Python would wait for a pool's thread at exit, however long the disk is stuck.
        self._last = threading.Thread(target=run, name="saver", daemon=True)
        self._last.start()

    def draw(self, report: Report, form: card.Form, then: Callable[[QImage], None]) -> None:
        drawing = card.Drawing(report, form)

        def steps() -> Iterator[None]:
            while drawing.step():
                yield
            then(drawing.image)

        self.draw_in_steps(steps())

    def draw_in_steps(self, steps: Iterator[None]) -> None:
        """Lets the window answer between them, since widgets can be drawn only on its thread."""
        self._drawings.append(steps)
        self._timer.start()

    def write_card(self, path: Path, report: Report, form: card.Form) -> None:
        def write(image: QImage) -> None:
            self.write(lambda: path, partial(files.png_with_report, image, report))

        self.draw(report, form, write)

    def finish(self) -> None:
        while self._drawings:
            self._draw_a_step()
        if self._last:
            self._last.join(history.LAST_SAVE_S)
            if self._last.is_alive():
                print(history.UNFINISHED, file=sys.stderr)

    def _draw_a_step(self) -> None:
        self._timer.stop()
        steps = self._drawings.pop(0)
        with suppress(StopIteration):
            next(steps)
            self._drawings.insert(0, steps)
        if self._drawings:
            self._timer.start()

    def _write(self, place: Callable[[], Path], content: Callable[[], bytes], remark: str) -> None:
        files.save(path := place(), content())
        self.saved.emit(f"Saved {path}.{remark}")
