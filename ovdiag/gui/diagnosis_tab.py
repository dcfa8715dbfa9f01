"""The Diagnosis tab: the verdict, the findings and their evidence."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QProgressBar, QWidget

from ovdiag.experiments.diagnose import budget_for_rest
from ovdiag.gui.evidence_chart import chart_card
from ovdiag.gui.examiner import DIAGNOSING, Examiner
from ovdiag.gui.finding_cards import code_links, finding_cards
from ovdiag.gui.widgets import Button, Scroller, column, empty, label, panel, row
from ovdiag.records.comparison import GOALS
from ovdiag.records.report import Report
from ovdiag.wording.captions import model_name, settings_caption
from ovdiag.wording.figures import elapsed

_BUDGETS_S = (60, 240, 900)
_INVITATION = (
    "Diagnose starts from the settings on the left, tries the alternatives against them, and "
    "names the cause with its proof and its fix."
)


class DiagnosisTab(QWidget):
    apply_asked = Signal()

    def __init__(self, examiner: Examiner) -> None:
        super().__init__()
        self._examiner = examiner
        self._shown: Report | None = None
        self.verdict, self.detail = label("", "headline", True), label("", "muted", True)
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.apply_button = Button("Apply and run", "primary", self.apply_asked.emit)
        self.go_on_button = Button("", "secondary", examiner.go_on)
        self._links, self._findings, self._charts = row(), column(), column()
        self._choices = self._make_choices()
        actions = row(self._choices, None, self._links, self.go_on_button, self.apply_button)
        banner = panel(
            "card", column(self.verdict, self.detail, self.progress, actions, gap=6), (16, 12)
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
        self.goal.addItem("Goal: by mode", None)
        for goal in GOALS:
            self.goal.addItem(f"Goal: {goal}", goal)
        self.budget.setAccessibleName("Time to spend")
        for seconds in _BUDGETS_S:
            self.budget.addItem(f"Within {seconds // 60} min", seconds)
        self.goal.activated.connect(self._choose)
        self.budget.activated.connect(self._choose)
        return panel("plain", row(self.goal, self.budget))

    def _choose(self) -> None:
        self._examiner.goal, self._examiner.budget_s = (
            self.goal.currentData(),
            self.budget.currentData(),
        )

    def refresh(self) -> None:
        examiner, report = self._examiner, self._examiner.diagnosed
        diagnosis, working = report.diagnosis if report else None, examiner.busy == DIAGNOSING
        self.progress.setVisible(working)
        self.progress.setValue(round(100 * examiner.done))
        self._choices.setVisible(not working)
        idle = diagnosis if not examiner.busy else None
        self.apply_button.setVisible(bool(idle and idle.advice))
        self.go_on_button.setVisible(bool(idle and idle.pending and examiner.can_go_on))
        if diagnosis is None:
            self.verdict.setText("Why is it slow?")
            self.detail.setText(_INVITATION)
        else:
            subject = f"{model_name(diagnosis.settings)} on {settings_caption(diagnosis.settings)}."
            self.verdict.setText(f"{examiner.stage}…" if working else diagnosis.verdict)
            self.detail.setText(subject if working else f"{subject} {diagnosis.detail}")
            self.go_on_button.setText(f"Go on (up to {elapsed(budget_for_rest(diagnosis))})")
        if report is not self._shown:
            self._shown = report
            self._rebuild(report)

    def _rebuild(self, report: Report | None) -> None:
        for layout in (self._findings, self._charts, self._links):
            empty(layout)
        if report is None or report.diagnosis is None:
            return
        for card in finding_cards(report.findings):
            self._findings.addWidget(card)
        for chart in report.charts():
            self._charts.addWidget(chart_card(chart))
        if report.diagnosis.advice and report.diagnosis.finished:
            self._links.addWidget(panel("plain", code_links(report.diagnosis.advice, self)))
