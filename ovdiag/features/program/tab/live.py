"""The Live tab of a program."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from ovdiag.features.program.card_words import card_text
from ovdiag.features.program.compared import labelled
from ovdiag.features.program.process_words import watch_caption
from ovdiag.features.program.tab.views import ProgramViews
from ovdiag.features.program.view import view
from ovdiag.features.program.words import ending, program_failure
from ovdiag.features.run.tab.run_cards import RunCards
from ovdiag.qt.state import PROGRAM, State
from ovdiag.qt.widgets.basics import column, label, panel
from ovdiag.qt.widgets.tiles import ProgramTiles
from ovdiag.records.report import Report, with_figures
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
        self.runs, self._state = RunCards(card_text), State(Report())
        # The run that the user chose, and the latest at that time. A newer one takes over.
        self._chosen = self._latest = ""
        self.runs.chosen.connect(self.select)
        self.views.explorer.run_chosen.connect(self.select)
        layout = column(banner, self.alert, self.tiles, self.views, self.runs)
        layout.setStretch(3, 1)
        self.setLayout(layout)

    def select(self, letter: str) -> None:
        self._chosen = letter
        self.show_state(self._state)

    def show_state(self, state: State) -> None:
        self._state = state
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
        runs = labelled(report.program_runs)
        if (latest := runs[-1].letter if runs else "") != self._latest:
            self._chosen, self._latest = "", latest
        chosen = next((each for each in runs if each.letter == (self._chosen or latest)), None)
        self.tiles.show_run(chosen, chosen.trace if chosen else None)
        self.views.show_runs(runs, chosen, state.program_output, is_busy)
        cards = (replace(with_figures(each), program=None) for each in runs if each.letter)
        self.runs.show_runs(
            Report(machine=report.machine, runs=tuple(cards)),
            chosen.letter if chosen else "",
            False,
            "",
        )
