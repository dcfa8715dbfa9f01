"""The Diagnosis tab: the verdict, the findings and their evidence."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QProgressBar, QWidget

from ovdiag.features.diagnose.job import can_go_on, usual_goal
from ovdiag.qt.charts.evidence import chart_card
from ovdiag.qt.state import DIAGNOSING, State
from ovdiag.qt.widgets.basics import Button, Scroller, column, empty, label, panel, row
from ovdiag.qt.widgets.finding_cards import code_menu, finding_cards
from ovdiag.records.comparison import GOALS
from ovdiag.records.report import Report
from ovdiag.views.captions import model_name, settings_caption
from ovdiag.views.comparisons import AIMS
from ovdiag.views.run_changes import since_diagnosis

_BUDGETS_S = (60, 240, 900)
_INVITATION = (
    "Diagnose tries other settings against those on the left. "
    "It names the cause, shows the proof and tests the fix."
)


class DiagnosisTab(QWidget):
    # The goal and the time limit in seconds. Either may be None.
    plan_chosen = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[object, ...] = ()
        # Until the user chooses one, the goal follows the settings.
        self._chosen_goal: str | None = None
        self.verdict, self.detail = label("", "headline", True), label("", "muted", True)
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.apply_button = Button("Apply and run", "primary")
        self.go_on_button, self.start_button = (
            Button("Continue", "secondary"),
            Button("Diagnose", "primary"),
        )
        self.applied = label("", "strong", True)
        self._links, self._findings, self._charts = row(), column(), column()
        self._choices = self._make_choices()
        buttons = (self.go_on_button, self.apply_button, self.start_button)
        actions = row(self._choices, None, self._links, *buttons, gap=4)
        banner = panel(
            "card",
            column(self.verdict, self.applied, self.detail, self.progress, actions, gap=6),
            (16, 12),
        )
        below = row(Scroller(column(self._findings, None)), Scroller(column(self._charts, None)))
        below.setStretch(0, 3)
        below.setStretch(1, 2)
        layout = column(banner, below)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _make_choices(self) -> QWidget:
        self.goal, self.budget = QComboBox(), QComboBox()
        self.goal.setAccessibleName("Goal")
        self.goal.setMinimumWidth(150)
        for goal in GOALS:
            self.goal.addItem(f"Aim for: {AIMS[goal]}", goal)
        self.budget.setAccessibleName("Time to spend")
        self.budget.addItem("No time limit", None)
        for seconds in _BUDGETS_S:
            self.budget.addItem(f"Within {seconds // 60} min", seconds)
        self.goal.activated.connect(self._choose_goal)
        self.budget.activated.connect(self._choose)
        return panel("plain", row(self.goal, self.budget, gap=4))

    def _choose_goal(self) -> None:
        self._chosen_goal = self.goal.currentData()
        self._choose()

    def _choose(self) -> None:
        self.plan_chosen.emit(self._chosen_goal, self.budget.currentData())

    def show_state(self, state: State) -> None:
        report, diagnosis, working = state.report, state.report.diagnosis, state.busy == DIAGNOSING
        if state.settings and self._chosen_goal is None:
            self.goal.setCurrentIndex(self.goal.findData(usual_goal(state.settings)))
        self.progress.setVisible(working)
        self.progress.setValue(round(100 * state.done))
        self._choices.setVisible(state.can_begin)
        idle = diagnosis if state.can_begin else None
        self.apply_button.setVisible(bool(idle and idle.advice))
        self.go_on_button.setVisible(bool(idle and can_go_on(report)))
        self.start_button.setVisible(state.can_begin and diagnosis is None)
        self.applied.setText(since_diagnosis(report))
        self.applied.setVisible(bool(self.applied.text()))
        if diagnosis is None:
            self.verdict.setText(f"{state.stage}…" if working else "Why is it slow?")
            self.detail.setText(_INVITATION)
        else:
            subject = f"{model_name(diagnosis.settings)} on {settings_caption(diagnosis.settings)}."
            self.verdict.setText(f"{state.stage}…" if working else diagnosis.verdict)
            self.detail.setText(subject if working else f"{subject} {diagnosis.detail}")
            if report.fixed_run and report.findings and not working:
                self.verdict.setText(since_diagnosis(report))
                self.applied.setText(f"Before the fix: {report.findings[0].title}")
        # A watched program has a tab of its own.
        report = replace(report, findings=tuple(report.model_findings))
        if (report.findings, diagnosis) != self._shown:
            self._shown = (report.findings, diagnosis)
            self._rebuild(report)

    def _rebuild(self, report: Report) -> None:
        for layout in (self._findings, self._charts, self._links):
            empty(layout)
        # The box's findings have a tab of their own until there is a diagnosis.
        for card in finding_cards(report.findings if report.diagnosis or not report.box else ()):
            self._findings.addWidget(card)
        for chart in report.charts():
            self._charts.addWidget(chart_card(chart))
        if report.diagnosis and report.diagnosis.advice and report.diagnosis.finished:
            self._links.addWidget(code_menu(report.diagnosis.advice, self))
