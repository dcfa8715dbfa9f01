"""The Live tab: tiles, charts, a card for each stretch, and the latest comparison."""

from PySide6.QtWidgets import QWidget

from ovdiag.gui import theme
from ovdiag.gui.charts.run_charts import LiveCharts
from ovdiag.gui.state.state import COMPARING, State
from ovdiag.gui.widgets.basics import column, label, panel
from ovdiag.gui.widgets.pipeline_panel import PipelinePanel
from ovdiag.gui.widgets.stretch_cards import StretchCards
from ovdiag.gui.widgets.tiles import Tiles
from ovdiag.wording.comparisons import conclusion, particulars


class LiveTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tiles, self.charts, self.stretches = Tiles(), LiveCharts(), StretchCards()
        self.charts.hint = "Press Start, then flip a toggle to see before and after."
        self.conclusion, self.particulars = label("", "strong", True), label("", "caption", True)
        self._comparison = panel("card", column(self.conclusion, self.particulars, gap=2), (12, 8))
        charts = panel("card", column(self.charts), (4, 8))
        self.pipeline = PipelinePanel()
        layout = column(self.tiles, self.pipeline, charts, self._comparison, self.stretches)
        layout.setStretch(2, 1)
        self.setLayout(layout)

    def show_state(self, state: State) -> None:
        runs, comparisons = state.report.stretches, state.report.own_comparisons
        last = runs[-1] if runs else None
        self.tiles.show_run(last, state.phase)
        sides = (state.settings, last.settings if last else None)
        self.pipeline.setVisible(any(side and side.has_pipeline for side in sides))
        self.pipeline.show_run(last, state.preview)
        if state.settings:
            self.pipeline.show_choices(state.settings, not state.busy)
        self.charts.show_runs(runs, theme.current(), growing=state.phase is not None)
        self.stretches.show_runs(runs, comparisons, state.can_begin)
        if state.busy == COMPARING:
            self.conclusion.setText(f"{state.stage}…")
            self.particulars.setText("Both take turns in short slices, so that drift cancels out.")
        elif comparisons:
            self.conclusion.setText(conclusion(comparisons[-1]))
            self.particulars.setText(particulars(comparisons[-1]))
        self._comparison.setVisible(state.busy == COMPARING or bool(comparisons))
