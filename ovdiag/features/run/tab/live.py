"""The Live tab: the selected run's figures, the charts, and a card for each run."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QWidget

from ovdiag.features.run.tab.histogram import LatencyHistogram
from ovdiag.features.run.tab.pipeline_panel import PipelinePanel
from ovdiag.features.run.tab.run_cards import RunCards
from ovdiag.qt import theme
from ovdiag.qt.charts.explorer import Explorer
from ovdiag.qt.charts.run_charts import LiveCharts
from ovdiag.qt.state import COMPARE, State
from ovdiag.qt.widgets.basics import (
    Button,
    ElidedLabel,
    Scroller,
    column,
    label,
    panel,
    restyle,
    row,
    set_tip,
)
from ovdiag.qt.widgets.tiles import Tile, Tiles
from ovdiag.records.report import Report
from ovdiag.records.run import Run, Summary
from ovdiag.settings import SURFACE
from ovdiag.views import tips
from ovdiag.views.alerts import alerts, guess_alert
from ovdiag.views.captions import AS_DIAGNOSED, model_name, settings_caption
from ovdiag.views.comparisons import conclusion, particulars
from ovdiag.views.run_changes import against_baseline, since_diagnosis

_SIDE_PX = 224
# In a lower tab, the charts and the histogram get the room.
_ROOMY_PX = 560


class LiveTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._state, self.selected = State(Report()), ""
        # The run that the user chose, and the latest at that time. A newer one takes over.
        self._chosen = self._latest = ""
        self.subject, self.afresh_button = ElidedLabel("strong"), Button("Start afresh", "link")
        set_tip(self.afresh_button, "Clear the window. The results go to the history (Ctrl+N)")
        self.alerts = label("", "alert", True)
        self.tiles, self.charts, self.runs = Tiles(), LiveCharts(), RunCards()
        self.charts.hint = (
            "Drop a model or a video here, or choose Program. Start runs the model on the left."
        )
        self.explorer, self.histogram = Explorer(self.charts), LatencyHistogram()
        self.pipeline, self.conclusion = PipelinePanel(), label("", "result", True)
        self.runs.chosen.connect(self.select)
        self.explorer.run_chosen.connect(self.select)
        self._lay_out()

    def _lay_out(self) -> None:
        heading = row(self.subject, self.afresh_button)
        heading.setStretch(0, 1)
        spread = column(label("Calls by latency", "muted"), self.histogram, None, gap=2)
        spread.setStretch(1, 99)
        self.histogram.setMaximumHeight(190)
        histogram = panel("card", spread, (10, 6))
        set_tip(histogram, tips.HISTOGRAM)
        side = column(self.pipeline, histogram, gap=6)
        side.setStretch(1, 1)
        self._side = Scroller(side)
        self._side.setFixedWidth(_SIDE_PX)
        middle = row(self.explorer, self._side, gap=6)
        layout = column(heading, self.tiles, self.alerts, middle, self.conclusion, self.runs, gap=6)
        layout.setStretch(3, 1)
        self.setLayout(layout)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_low = self.height() < _ROOMY_PX
        self.pipeline.extras.setVisible(not is_low)
        self.pipeline.bars.shows_slivers = not is_low
        self.show_state(self._state)
        for tile in self.tiles.findChildren(Tile):
            restyle(tile.figure, "role", "headline" if is_low else "figure")

    def select(self, letter: str) -> None:
        self._chosen = letter
        self.show_state(self._state)
        self.charts.scene().update()

    def show_state(self, state: State) -> None:
        self._state, report = state, state.report
        self.selected = letter = self._letter_to_show(state)
        run = report.lettered_runs.get(letter)
        phase = state.phase if letter == self._latest else None
        settings = run.settings if run else state.settings
        about = [model_name(settings), settings_caption(settings)] if settings else []
        if settings and not run and report.stretches:
            about[1] = f"not run yet. The charts show {model_name(report.stretches[-1].settings)}"
        self.subject.show_text("  ·  ".join(([f"Run {letter}"] if run else []) + about))
        self.afresh_button.setVisible(state.can_begin and bool(report.runs))
        is_language = bool(state.model and state.model.language)
        self.tiles.show_run(run, phase, is_language)
        self.charts.expects_tokens = is_language
        warnings = alerts(run, bool(phase)) if run else [guess_alert(state.model)]
        _show_if_any(self.alerts, " ".join(warnings))
        self.histogram.show_summary(run.summary if run else Summary())
        self._show_video(state, run, is_latest=letter == self._latest)
        self.charts.marked_letter = letter
        self.charts.show_runs(report.stretches, theme.current(), growing=state.phase is not None)
        self.explorer.refresh()
        self.runs.show_runs(report, letter, state.can_begin, settings.model if settings else "")
        _show_if_any(self.conclusion, _conclusion(state, letter))

    def _letter_to_show(self, state: State) -> str:
        """Returns no letter while the open model has no run."""
        runs = state.report.lettered_runs
        if (latest := next(reversed(runs), "")) != self._latest:
            self._chosen, self._latest = "", latest
        if self._chosen in runs:
            return self._chosen
        model = state.settings.model if state.settings else None
        return next((x for x in reversed(runs) if model in (None, runs[x].settings.model)), "")

    def _show_video(self, state: State, run: Run | None, is_latest: bool) -> None:
        sides = (state.settings, run.settings if run else None)
        self.pipeline.setVisible(any(side and side.has_pipeline for side in sides))
        self.pipeline.show_run(run, state.preview if is_latest else None)
        if state.settings:
            is_as_set = run is not None and run.settings == state.settings
            on_surfaces = bool(run and is_as_set and run.effective.feed == SURFACE)
            self.pipeline.show_choices(state.settings, not state.busy, on_surfaces)


def _show_if_any(line: QLabel, text: str) -> None:
    line.setText(text)
    line.setVisible(bool(text))


def _conclusion(state: State, letter: str) -> str:
    """Sets the selected run against the run that it was compared with, or the baseline."""
    report = state.report
    if state.busy == COMPARE:
        return f"{state.stage}… The two run alternately, so that drift cancels out."
    # The sides of a comparison that was asked for from two reports are no runs here.
    compared = [
        each
        for each in report.own_comparisons
        if letter in (each.a_name, each.b_name) or each.a_name not in report.lettered_runs
    ]
    if compared:
        return f"{conclusion(compared[-1])} {particulars(compared[-1])}"
    pair = against_baseline(report, letter) if letter else None
    if pair and pair.after is report.fixed_run and pair.before.label == AS_DIAGNOSED:
        return since_diagnosis(report)
    return pair.sentence if pair else ""
