"""The views of a program: where its time goes, its charts, its models and what it printed."""

from collections.abc import Sequence

from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QWidget

from ovdiag.features.program.frame import frame_chart
from ovdiag.features.program.process_words import program_lines
from ovdiag.features.program.tab.call_timeline import CallTimeline
from ovdiag.features.program.words import model_tables
from ovdiag.qt import theme
from ovdiag.qt.charts.explorer import Explorer
from ovdiag.qt.charts.run_charts import ProgramCharts
from ovdiag.qt.private import holds_secrets
from ovdiag.qt.view_pane import Blocks
from ovdiag.qt.widgets.basics import Scroller, Segmented, column, panel
from ovdiag.records.run import Run
from ovdiag.views.view import Table, Text

FRAME, OVER_TIME, MODELS, OUTPUT = "One frame", "Over time", "Models", "Output"
_MOST_BARS, _NO_FRAME = 5, "No frame has been timed yet."


class ProgramViews(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.frame, self.timeline, self.charts = Blocks(), CallTimeline(), ProgramCharts()
        self.explorer, self.output = Explorer(self.charts), QPlainTextEdit(readOnly=True)
        self.output.setPlaceholderText("It has printed nothing yet.")
        self.output.setAccessibleName("What the program printed")
        holds_secrets(self.output)
        self._models = Blocks()
        frame = column(self.frame, self.timeline)
        frame.setStretch(1, 1)
        self._views = {
            FRAME: panel("plain", frame),
            OVER_TIME: self.explorer,
            MODELS: Scroller(column(self._models, None)),
            OUTPUT: self.output,
        }
        self.switch, self._pages = Segmented("View", list(self._views)), QStackedWidget()
        for view in self._views.values():
            self._pages.addWidget(view)
        self.switch.chosen.connect(self._choose)
        self.setLayout(column(self.switch, self._pages, gap=6))
        self._chosen: str | None = None
        self._shown: tuple[Sequence[Run], Run | None, str | None, bool] = ((), None, None, False)

    def show_runs(
        self, runs: Sequence[Run], run: Run | None, output: str | None, is_growing: bool
    ) -> None:
        """Charts all the runs, and draws the chosen one. `output` is None for a saved report."""
        self._shown, trace = (runs, run, output, is_growing), run.trace if run else None
        offered = [name for name in self._views if name != OUTPUT or output is not None]
        self.switch.offer(offered)
        self.switch.setVisible(trace is not None)
        view = self._chosen if trace and self._chosen else self._first_view()
        self.switch.select(view)
        self._pages.setCurrentWidget(self._views[view])
        if view == OVER_TIME:
            self.charts.trace = runs[-1].trace if runs else None
            self.charts.marked_letter = run.letter if run else ""
            self.charts.show_runs(runs, theme.current(), growing=is_growing)
            self.explorer.refresh()
        elif view == OUTPUT:
            self._show_output(output or "")
        elif trace and view == FRAME:
            self.frame.show_blocks([frame_chart(trace, _MOST_BARS) or Text(_NO_FRAME)])
            self.timeline.show_trace(trace)
        elif trace and run:
            self._models.show_blocks([*model_tables(trace), Table(program_lines(run)[2:])])

    def _first_view(self) -> str:
        """Returns the view to open. A program that never inferred has most likely printed why."""
        runs, run, output, _ = self._shown
        trace = run.trace if run else None
        if trace and output and not trace.main_model and (len(runs) == 1 or trace.has_failed):
            return OUTPUT
        return FRAME if trace and trace.inside_share is not None and len(runs) == 1 else OVER_TIME

    def _choose(self, view: str) -> None:
        self._chosen = view
        self.show_runs(*self._shown)

    def begin_afresh(self) -> None:
        self._chosen = None
        self.timeline.follow()

    def _show_output(self, text: str) -> None:
        bar = self.output.verticalScrollBar()
        # Someone who has scrolled up, or selected text, is reading.
        is_reading = bar.value() < bar.maximum() or self.output.textCursor().hasSelection()
        if text != self.output.toPlainText() and not (is_reading and self._shown[3] and text):
            self.output.setPlainText(text)
            bar.setValue(bar.maximum())
