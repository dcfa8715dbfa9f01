"""Time charts with their keys, their crosshair and a way back to live."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from ovdiag.qt.charts.series import clock
from ovdiag.qt.charts.time_charts import TimeCharts
from ovdiag.qt.widgets.basics import Button, ElidedLabel, column, dress, label, row
from ovdiag.views.figures import duration

_HINT = "Wheel zooms · drag moves · Shift+drag selects · F1 for keys"
_CURSOR_STEPS = 50
_ZOOM_FACTOR = 2.0


class Explorer(QFrame):
    # The letter of the run that was clicked.
    run_chosen = Signal(str)

    def __init__(self, charts: TimeCharts) -> None:
        super().__init__()
        self.charts, self._anchor_s = charts, 0.0
        self.status, self.legend = ElidedLabel("caption"), label("", "caption")
        self.live_button = Button("Back to live", "link", self.back_to_live)
        bar = row(8, self.status, self.legend, self.live_button, 4)
        bar.setStretch(1, 1)
        self.status.setFixedHeight(20)
        dress(self, "card", column(charts, bar, gap=0), (4, 4))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Charts")
        charts.scene().sigMouseMoved.connect(self._on_pointer)
        charts.scene().sigMouseClicked.connect(self._on_click)
        charts.explored.connect(self.refresh)
        charts.viewport().installEventFilter(self)
        self.refresh()

    def refresh(self) -> None:
        charts, series = self.charts, self.charts.series
        self.live_button.setVisible(bool(charts.zoomed or charts.selection))
        parts = []
        if charts.selection:
            start_s, end_s = charts.selection
            parts.append(f"Selected {duration(1000 * (end_s - start_s))}, from {clock(start_s)}")
        if charts.cursor_s is not None:
            stretch = series.stretch_at(charts.cursor_s)
            run = f", run {stretch.letter}" if stretch and stretch.letter else ""
            parts.append(f"At {clock(charts.cursor_s)}{run}")
        self.status.show_text(" · ".join(parts) or (_HINT if series.stretches else ""))
        keys = (
            ["Grey: start and warm-up"]
            if any(s.steady_s > s.start_s for s in series.stretches)
            else []
        )
        if series.throttled_spans():
            keys.append("Amber: throttled")
        self.legend.setText(" · ".join(filter(None, [*keys, charts.legend])))

    def back_to_live(self) -> None:
        self.charts.mark(None, None)
        self.charts.show_span(0, self.charts.whole_s)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.charts.mark(None, self.charts.selection)
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selects = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        actions: dict[int, Callable[[], None]] = {
            Qt.Key.Key_Left: partial(self._step, -1, selects),
            Qt.Key.Key_Right: partial(self._step, 1, selects),
            Qt.Key.Key_Plus: partial(self._zoom, 1 / _ZOOM_FACTOR),
            Qt.Key.Key_Equal: partial(self._zoom, 1 / _ZOOM_FACTOR),
            Qt.Key.Key_Minus: partial(self._zoom, _ZOOM_FACTOR),
            Qt.Key.Key_PageUp: partial(self._move, -0.5),
            Qt.Key.Key_PageDown: partial(self._move, 0.5),
            Qt.Key.Key_Return: self._choose_run,
            Qt.Key.Key_Enter: self._choose_run,
            Qt.Key.Key_End: self.back_to_live,
        }
        if event.key() in actions and self.charts.series.stretches:
            actions[event.key()]()
        else:
            super().keyPressEvent(event)

    @property
    def _here_s(self) -> float:
        """The cursor, or else the newest moment in view."""
        charts = self.charts
        newest_s = min(charts.view[1], charts.series.end_s)
        return newest_s if charts.cursor_s is None else charts.cursor_s

    def _step(self, direction: int, selects: bool) -> None:
        charts, (start_s, end_s), from_s = self.charts, self.charts.view, self._here_s
        at_s = from_s + direction * (end_s - start_s) / _CURSOR_STEPS
        at_s = min(max(0.0, at_s), charts.series.end_s)
        if not charts.selection or from_s not in charts.selection:
            self._anchor_s = from_s
        charts.mark(at_s, None)
        if selects:
            charts.select(self._anchor_s, at_s)
        if beyond_s := max(0.0, at_s - end_s) + min(0.0, at_s - start_s):
            charts.show_span(start_s + beyond_s, end_s + beyond_s)

    def _zoom(self, factor: float) -> None:
        here_s = self._here_s
        self.charts.show_span(*(here_s + (end - here_s) * factor for end in self.charts.view))

    def _move(self, share: float) -> None:
        start_s, end_s = self.charts.view
        self.charts.mark(None, self.charts.selection)
        self.charts.show_span(*(end + share * (end_s - start_s) for end in (start_s, end_s)))

    def _choose_run(self) -> None:
        if stretch := self.charts.series.stretch_at(self._here_s):
            self.run_chosen.emit(stretch.letter)

    def _on_pointer(self, place: QPointF) -> None:
        if self.charts.series.stretches:
            self.charts.mark(self.charts.time_at(place.x()), self.charts.selection)

    def _on_click(self, event: Any) -> None:
        if event.double():
            self.back_to_live()
        elif self.charts.series.stretches:
            self.charts.mark(self.charts.time_at(event.scenePos().x()), None)
            self._choose_run()
