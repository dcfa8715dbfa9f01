"""The Watch tab: someone else's running program."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from ovdiag.gui import theme
from ovdiag.gui.charts.explorer import Explorer
from ovdiag.gui.charts.run_charts import ProgramCharts
from ovdiag.gui.state.state import WATCHING, State
from ovdiag.gui.widgets.basics import Button, Scroller, column, empty, label, panel, row
from ovdiag.gui.widgets.finding_cards import FindingCard
from ovdiag.gui.widgets.tiles import ProgramTiles
from ovdiag.records.finding import Finding
from ovdiag.records.program import Program
from ovdiag.wording.program import (
    listing_caption,
    program_name,
    program_title,
    runtime_caption,
    watch_caption,
)

_INVITATION = "Does your own program leak, and does it use the GPU?"


class WatchTab(QWidget):
    listing_asked = Signal()
    # What was chosen or typed, which begins with the process's number.
    watch_asked = Signal(str)
    stop_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.title, self.caption = label(_INVITATION, "headline", True), label("", "muted", True)
        self.picker = QComboBox(editable=True)
        self.picker.setAccessibleName("Program to watch")
        self.picker.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.picker.setMinimumContentsLength(10)
        self.picker.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.watch_button = Button("Watch", "primary", self._watch_or_stop)
        if typed := self.picker.lineEdit():
            typed.setPlaceholderText("Choose a program, or type its PID")
            typed.returnPressed.connect(self.watch_button.click)
        choosing = row(self.picker, Button("Look again", action=self.listing_asked.emit))
        choosing.setStretch(0, 1)
        self._choosing = panel("plain", choosing)
        self.tiles, self.charts, self._findings = ProgramTiles(), ProgramCharts(), column()
        self.explorer = Explorer(self.charts)
        self.cards: list[FindingCard] = []
        # Every one that was listed: the picker may still show one that has ended.
        self.programs: set[Program] = set()
        self._listing, self._watching = "Looking for programs…", False
        self._lay_out()

    def _lay_out(self) -> None:
        self.charts.hint = "It is only read, never changed or stopped."
        heading = row(column(self.title, self.caption, gap=2), self.watch_button)
        heading.setStretch(0, 1)
        banner = panel("card", column(heading, self._choosing), (16, 12))
        self._side = Scroller(column(self._findings, None))
        below = row(self.explorer, self._side)
        below.setStretch(0, 3)
        below.setStretch(1, 2)
        layout = column(banner, self.tiles, below)
        layout.setStretch(2, 1)
        self.setLayout(layout)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._watching:
            self.listing_asked.emit()

    def show_programs(self, found: Sequence[Program], unreadable: int) -> None:
        self.programs.update(found)
        before = self.picker.currentText()
        was_listed = self.picker.findText(before) >= 0
        self.picker.clear()
        self.picker.addItems(
            [f"{p.pid}  {program_title(p)}  ·  {runtime_caption(p)}" for p in found]
        )
        if before and (not was_listed or self.picker.findText(before) >= 0):
            self.picker.setCurrentText(before)
        self._listing = listing_caption(len(found), unreadable)
        if not self.cards:
            self.caption.setText(self._listing)

    def show_state(self, state: State) -> None:
        run, self._watching = state.report.watched, state.busy == WATCHING
        self._choosing.setVisible(state.is_here and not self._watching)
        self.watch_button.setVisible(state.is_here)
        self.watch_button.setEnabled(self._watching or not state.busy)
        self.watch_button.setText("Stop" if self._watching else "Watch")
        self.title.setText(program_name(run.program) if run and run.program else _INVITATION)
        self.caption.setText(
            f"{runtime_caption(run.program)}. {watch_caption(run)}."
            if run and run.program
            else self._listing
        )
        self.tiles.show_run(run)
        self.charts.show_runs([run] if run else [], theme.current(), growing=self._watching)
        self.explorer.refresh()
        self._show_findings(state.report.program_findings)

    def _show_findings(self, findings: Sequence[Finding]) -> None:
        """Their figures change with every sample, so a card is kept while its status is."""
        if [card.finding.status for card in self.cards] != [each.status for each in findings]:
            empty(self._findings)
            self.cards = [FindingCard(finding) for finding in findings]
            for card in self.cards:
                self._findings.addWidget(card)
        for card, finding in zip(self.cards, findings, strict=True):
            card.show_texts(finding)
        self._side.setVisible(bool(findings))

    def _watch_or_stop(self) -> None:
        if self._watching:
            self.stop_asked.emit()
        else:
            self.watch_asked.emit(self.picker.currentText())
