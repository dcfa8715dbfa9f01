"""The Live tab: tiles, charts, a card for each stretch, and the latest comparison."""

from PySide6.QtWidgets import QWidget

from ovdiag.gui import theme
from ovdiag.gui.charts import LiveCharts
from ovdiag.gui.examiner import COMPARING, Examiner
from ovdiag.gui.monitor import Monitor
from ovdiag.gui.stretch_cards import StretchCards
from ovdiag.gui.tiles import Tiles
from ovdiag.gui.widgets import column, label, panel
from ovdiag.wording.comparisons import conclusion, particulars


class LiveTab(QWidget):
    def __init__(self, monitor: Monitor, examiner: Examiner) -> None:
        super().__init__()
        self._monitor, self._examiner = monitor, examiner
        self.tiles, self.charts, self.stretches = Tiles(), LiveCharts(), StretchCards()
        self.charts.hint = "Press Start, then flip a toggle to see before and after."
        self.stretches.compare_asked.connect(examiner.compare)
        self.conclusion, self.particulars = label("", "strong", True), label("", "caption", True)
        self._comparison = panel("card", column(self.conclusion, self.particulars, gap=2), (12, 8))
        charts = panel("card", column(self.charts), (4, 8))
        layout = column(self.tiles, charts, self._comparison, self.stretches)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        monitor, examiner = self._monitor, self._examiner
        comparisons = [each for contest in examiner.contests for each in contest.comparisons]
        self.tiles.show_run(monitor.runs[-1] if monitor.runs else None, monitor.phase)
        self.charts.show_runs(monitor.runs, theme.current())
        self.stretches.show_runs(monitor.runs, comparisons)
        self.stretches.setEnabled(examiner.can_begin)
        if examiner.busy == COMPARING:
            self.conclusion.setText(f"{examiner.stage}…")
            self.particulars.setText(
                f"Both take turns in short slices for {examiner.compare_s:g} s, so that the box's "
                "drift cancels out."
            )
        elif comparisons:
            self.conclusion.setText(conclusion(comparisons[-1]))
            self.particulars.setText(particulars(comparisons[-1]))
        self._comparison.setVisible(examiner.busy == COMPARING or bool(comparisons))
