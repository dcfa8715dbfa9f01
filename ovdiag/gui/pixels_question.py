"""When the window asks how pixels are prepared."""

from collections.abc import Callable
from functools import partial
from threading import Event

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ovdiag.errors import OvdiagError
from ovdiag.features.optimize.preview import has_own_pictures, preview_answers
from ovdiag.gui.dialogs.pixels import PixelsDialog
from ovdiag.gui.state.monitor import Monitor
from ovdiag.settings import Settings


class PixelsQuestion(QObject):
    # The settings, and their preview or its error.
    _previewed = Signal(object, object)

    def __init__(self, monitor: Monitor, window: QWidget) -> None:
        super().__init__(window)
        self._monitor, self._window = monitor, window
        self._answered: set[str] = set()

    def before(self, begin: Callable[[], None], even_if_known: bool = False) -> None:
        """Asks once for each model that gets the user's pictures, and then begins."""
        settings, model = self._monitor.settings, self._monitor.model
        is_open = model and (even_if_known or not model.pixels.is_known)
        if is_open and has_own_pictures(settings, model) and settings.model not in self._answered:
            self.ask(begin)
        else:
            begin()

    def ask(self, then: Callable[[], None] = lambda: None) -> None:
        def apply(settings: Settings) -> None:
            self._answered.add(settings.model)
            monitor.change(settings)
            then()

        monitor, model = self._monitor, self._monitor.model
        if model is None:
            return
        # The preview would disturb a live run, and may need its camera.
        monitor.stop()
        has_pictures = has_own_pictures(monitor.settings, model)
        dialog = PixelsDialog(monitor.settings, model, has_pictures, self._window)
        dialog.preview_asked.connect(
            lambda settings: monitor.measurer.submit(partial(self._preview, settings))
        )
        self._previewed.connect(dialog.show_preview)
        dialog.finished.connect(lambda: monitor.measurer.submit(None))
        dialog.applied.connect(apply)
        dialog.refresh()
        dialog.open()

    def _preview(self, settings: Settings, cancel: Event) -> None:
        try:
            self._previewed.emit(settings, preview_answers(settings, cancel))
        except OvdiagError as error:
            self._previewed.emit(settings, error)
