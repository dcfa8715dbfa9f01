"""The Program tab: someone else's program, traced from its start or watched while it runs."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ovdiag.features.program.process_words import (
    program_name,
    runtime_caption,
    trace_verdict,
    watch_caption,
)
from ovdiag.features.program.tab.chooser import ProgramChooser
from ovdiag.features.program.tab.views import ProgramViews
from ovdiag.features.program.words import ending, program_failure, speed_sentence, trace_alerts
from ovdiag.qt.charts.evidence import chart_card
from ovdiag.qt.state import WATCHING, State
from ovdiag.qt.widgets.basics import Button, Scroller, column, empty, label, panel, row, set_tip
from ovdiag.qt.widgets.finding_cards import FindingCard, FoldedFindings, code_menu, finding_cards
from ovdiag.qt.widgets.tiles import ProgramTiles
from ovdiag.records.finding import OK, Finding
from ovdiag.records.report import Report
from ovdiag.views import tips
from ovdiag.views.checks import folded

_INVITATION = "Why is your own program slower than its model?"
_HOW = "Start it here to see where its time goes. Attach to it to see its memory and its cores."


class ProgramTab(QWidget):
    stop_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.title, self.caption = label(_INVITATION, "headline", True), label("", "muted", True)
        self.alert, self.chooser = label("", "alert", True), ProgramChooser()
        self.diagnose_button = Button("Diagnose this model", "primary")
        self.stop_button = Button("Stop", "secondary", self.stop_asked.emit)
        set_tip(self.diagnose_button, tips.DIAGNOSE_TRACED)
        self.tiles, self.views = ProgramTiles(), ProgramViews()
        self._findings, self._diagnosis = column(), column()
        self.cards: list[FindingCard] = []
        self._shown: tuple[object, ...] = ()
        self._shown_diagnosis: tuple[object, ...] = ()
        heading = row(
            column(self.title, self.caption, gap=2), self.diagnose_button, self.stop_button
        )
        heading.setStretch(0, 1)
        banner = panel("card", column(heading, self.chooser), (16, 8))
        self._side = Scroller(column(self._diagnosis, self._findings, None))
        below = row(self.views, self._side)
        below.setStretch(0, 3)
        below.setStretch(1, 2)
        layout = column(banner, self.alert, self.tiles, below)
        layout.setStretch(3, 1)
        self.setLayout(layout)

    def showEvent(self, event: QShowEvent) -> None:
        self.chooser.look_if_attaching()

    def show_state(self, state: State) -> None:
        report, is_busy = state.program or state.report, state.busy == WATCHING
        run, trace = report.watched, report.trace
        self.chooser.setVisible(state.is_here and not is_busy)
        self.chooser.setEnabled(not state.busy)
        self.stop_button.setVisible(is_busy)
        self.diagnose_button.setVisible(state.can_diagnose_program)
        self.diagnose_button.setEnabled(is_busy or not state.busy)
        self._show_heading(report, state.stage if is_busy else "")
        self.tiles.show_run(run, trace)
        self.views.show_report(report, state.program_output, is_busy)
        self._show_findings(report.program_findings)
        self._show_diagnosis(report)

    def _show_heading(self, report: Report, stage: str) -> None:
        run, trace = report.watched, report.trace
        alerts = trace_alerts(report)
        self.alert.setText(" ".join(alerts))
        self.alert.setVisible(bool(alerts))
        if not (run and run.program):
            self.title.setText(_INVITATION)
            self.caption.setText(f"{stage}…" if stage else _HOW)
        elif trace is None:
            self.title.setText(program_name(run.program))
            self.caption.setText(f"{runtime_caption(run.program)}. {watch_caption(run)}.")
        else:
            now = f"{stage}…" if stage else "" if program_failure(trace) else ending(trace)
            facts = (program_name(run.program), runtime_caption(run.program), now)
            self.title.setText(trace_verdict(report.program_findings, trace))
            lines = (speed_sentence(trace), " · ".join(filter(None, facts)))
            self.caption.setText("\n".join(filter(None, lines)))

    def _show_findings(self, findings: Sequence[Finding]) -> None:
        """Their figures change with every sample, so a card is kept while its status is."""
        is_long = len(findings) > 3
        passed = [each for each in findings if is_long and each.status == OK]
        raised = [each for each in findings if each not in passed]
        shape = tuple((f.id, f.status, f.example, bool(f.detail)) for f in findings)
        if shape != self._shown:
            empty(self._findings)
            self._shown, self.cards = shape, [FindingCard(finding) for finding in raised]
            self._folded = [FoldedFindings(*group) for group in folded(passed)]
            for card in (*self.cards, *self._folded):
                self._findings.addWidget(card)
        for card, finding in zip(self.cards, raised, strict=True):
            card.show_texts(finding)
        for group in self._folded if passed else ():
            group.show_texts(passed)
        self._side.setVisible(bool(findings))

    def _show_diagnosis(self, report: Report) -> None:
        trace = report.trace
        diagnosis = report.diagnosis if trace and trace.is_diagnosed else None
        reach = trace.reach if trace else None
        if self._shown_diagnosis == (shown := (reach, diagnosis and diagnosis.verdict)):
            return
        self._shown_diagnosis = shown
        empty(self._diagnosis)
        parts: list[QWidget] = [chart_card(reach)] if reach else []
        if diagnosis:
            said = (label("The model alone", "strong"), label(diagnosis.verdict, wrap=True))
            every = panel("plain", column(*finding_cards(report.model_findings)))
            every.hide()
            more = Button("Its findings", "link", lambda: every.setVisible(every.isHidden()))
            code = [code_menu(diagnosis.advice, self)] if diagnosis.advice else []
            parts += [panel("card", column(*said, row(more, *code, None), gap=4), (14, 10)), every]
        for part in parts:
            self._diagnosis.addWidget(part)
