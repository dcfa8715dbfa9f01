"""The Live tab: tiles, charts and a card for each stretch."""

from PySide6.QtWidgets import QWidget

from ovdiag.gui import theme
from ovdiag.gui.charts import LiveCharts
from ovdiag.gui.monitor import Monitor
from ovdiag.gui.stretch_cards import StretchCards
from ovdiag.gui.tiles import Tiles
from ovdiag.gui.widgets import column, panel


class LiveTab(QWidget):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor
        self.tiles, self.charts, self.stretches = Tiles(), LiveCharts(), StretchCards()
        self.charts.hint = "Press Start, then flip a toggle to see before and after."
        layout = column(self.tiles, panel("card", column(self.charts), (4, 8)), self.stretches)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        monitor = self._monitor
        self.tiles.show_run(monitor.runs[-1] if monitor.runs else None, monitor.phase)
        self.charts.show_runs(monitor.runs, theme.current())
        self.stretches.show_runs(monitor.runs)
