"""The causes that a diagnosis found, and the controls for it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from ovdiag.features.diagnose.job import can_go_on, usual_goal
from ovdiag.features.diagnose.view import view
from ovdiag.qt.state import DIAGNOSE, State
from ovdiag.qt.view_pane import ViewPane
from ovdiag.qt.widgets.basics import Button, row
from ovdiag.records.comparison import GOALS, LANGUAGE_GOALS, THROUGHPUT
from ovdiag.views.comparisons import AIMS
from ovdiag.views.view import View

_BUDGETS_S = (60, 240, 900)
_INVITATION = View(
    "Diagnosis",
    "Why is it slow?",
    "Press Diagnose to name the cause, see the proof and test the fix.",
)


class CausesPane(ViewPane):
    # The goal and the time limit in seconds. Either may be None.
    plan_chosen = Signal(object, object)

    def __init__(self) -> None:
        # Until the user chooses one, the goal follows the settings.
        self._chosen_goal: str | None = None
        self.goal, self.budget = QComboBox(), QComboBox()
        self.goal.setAccessibleName("Goal")
        self.goal.setMinimumWidth(150)
        for goal in GOALS:
            self.goal.addItem(f"Aim for: {AIMS[goal]}", goal)
        self.budget.setAccessibleName("Time to spend")
        self.budget.addItem("No time limit", None)
        for seconds in _BUDGETS_S:
            self.budget.addItem(f"Within {seconds // 60} min", seconds)
        self.go_on_button = Button("Continue", "secondary")
        self.apply_button = Button("Apply and run", "primary")
        super().__init__(
            row(self.goal, self.budget, None, self.go_on_button, self.apply_button, gap=4)
        )
        self.goal.activated.connect(self._choose_goal)
        self.budget.activated.connect(self._choose)

    def show_state(self, state: State) -> None:
        report, diagnosis = state.report, state.report.diagnosis
        is_language = bool(state.model and state.model.language)
        for place, goal in enumerate(LANGUAGE_GOALS if is_language else GOALS):
            self.goal.setItemText(place, f"Aim for: {AIMS[goal]}")
        if state.settings and self._chosen_goal is None:
            usual = THROUGHPUT if is_language else usual_goal(state.settings)
            self.goal.setCurrentIndex(self.goal.findData(usual))
        self.apply_button.setVisible(bool(diagnosis and diagnosis.advice))
        self.go_on_button.setVisible(bool(diagnosis and can_go_on(report)))
        self.show_view(view(report) or _INVITATION, state, state.busy == DIAGNOSE)

    def _choose_goal(self) -> None:
        self._chosen_goal = self.goal.currentData()
        self._choose()

    def _choose(self) -> None:
        self.plan_chosen.emit(self._chosen_goal, self.budget.currentData())
