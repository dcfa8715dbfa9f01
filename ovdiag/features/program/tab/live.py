"""The Live tab of a program."""

from PySide6.QtWidgets import QWidget

from ovdiag.features.program.process_words import watch_caption
from ovdiag.features.program.tab.views import ProgramViews
from ovdiag.features.program.view import view
from ovdiag.features.program.words import ending, program_failure
from ovdiag.qt.state import PROGRAM, State
from ovdiag.qt.widgets.basics import column, label, panel
from ovdiag.qt.widgets.tiles import ProgramTiles
from ovdiag.records.report import Report
from ovdiag.views.figures import sentences
from ovdiag.views.view import View

INVITATION = View(
    "Program",
    "Why is your own program slower than its model?",
    "Launch it, or attach to it while it runs, to see where its time and its memory go.",
)


class ProgramLive(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.caption = label("", "headline", True), label("", "muted", True)
        self.alert, self.tiles, self.views = (
            label("", "alert", True),
            ProgramTiles(),
            ProgramViews(),
        )
        banner = panel("card", column(self.title, self.caption, gap=2), (16, 8))
        layout = column(banner, self.alert, self.tiles, self.views)
        layout.setStretch(3, 1)
        self.setLayout(layout)

    def show_state(self, state: State) -> None:
        report, is_busy = state.results.get(PROGRAM, Report()), state.busy == PROGRAM
        shown, run, trace = view(report) or INVITATION, report.watched, report.trace
        if run and (not trace or trace.is_attached) and not state.is_diagnosing_program:
            now = f"{watch_caption(run)}."
        elif is_busy:
            now = f"{state.stage}…"
        else:
            now = ending(trace) if trace and not program_failure(trace) else ""
        self.title.setText(shown.headline)
        self.caption.setText(sentences(shown.subheading, now))
        self.alert.setText(" ".join(shown.alerts))
        self.alert.setVisible(bool(shown.alerts))
        self.tiles.show_run(run, trace)
        self.views.show_report(report, state.program_output, is_busy)
