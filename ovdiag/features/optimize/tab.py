"""The Faster tab: the changes that would speed the model up, and a plan made of them."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QLabel, QProgressBar

from ovdiag.errors import BadInputError
from ovdiag.features.optimize import words as faster
from ovdiag.features.optimize.alerts import alerts
from ovdiag.features.optimize.saving import suggested_name
from ovdiag.qt.state import OPTIMIZING, State
from ovdiag.qt.widgets.basics import Button, Scroller, column, empty, label, panel, restyle, row
from ovdiag.qt.widgets.fields import field, labelled, value_of
from ovdiag.qt.widgets.finding_cards import code_menu
from ovdiag.qt.widgets.option_tables import OptionTables
from ovdiag.settings.parsing import parse_rate
from ovdiag.views.captions import model_name, settings_caption
from ovdiag.views.figures import sentences

_INVITATION = (
    "It tries INT8, a smaller input and other settings against those on the left, in a few "
    "minutes. Choose your video or pictures first: each change is judged by what it finds in them."
)


class FasterTab(Scroller):
    # The target fps, or None.
    optimize_asked = Signal(object)
    # The places of the ticked options.
    choice_made = Signal(object)
    save_asked = Signal(str)
    refused = Signal(object)

    def __init__(self) -> None:
        self._state: State | None = None
        self.verdict, self.detail = label("", "headline", True), label("", "muted", True)
        self.alerts, self.saved = label("", "strong", True), label("", "strong", True)
        self.left_out, self.data = label(wrap=True), label("", "muted", True)
        restyle(self.alerts, "status", "warning")
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.target = field(
            "Target fps", "any", 60, "The plan is the least harmful one that reaches it."
        )
        self.pixels_button = Button("", "link")
        self.start_button = Button("Make it faster", "primary", self._start)
        self.save_button = Button("Save the model…", "secondary", self._save)
        self.control_button = Button("Try accuracy control", "secondary")
        self.choice_button = Button("Confirm my ticks", "secondary", self._confirm_choice)
        controls = row(*labelled(self.target), self.pixels_button, None, self.start_button, gap=6)
        self._controls = panel("plain", controls)
        self._links, self.tables = row(), OptionTables()
        saving = row(
            self.saved, self._links, self.control_button, self.choice_button, self.save_button
        )
        saving.setStretch(0, 1)
        # A tick makes a button appear here, which must not move the rows under the mouse.
        self.saved.setMinimumHeight(self.choice_button.sizeHint().height())
        texts = (self.verdict, self.detail, self.alerts, self.left_out)
        banner = column(*texts, saving, self.progress, self._controls, gap=6)
        super().__init__(column(panel("card", banner, (16, 12)), self.tables, self.data, None))
        self.tables.ticked.connect(self._show_buttons)

    def show_state(self, state: State) -> None:
        report, is_working = state.faster, state.busy == OPTIMIZING
        is_new = self._state is None or report is not self._state.faster
        self._state = state
        self.progress.setVisible(is_working)
        self.progress.setValue(round(100 * state.done))
        texts = self._texts(state)
        for line in (self.verdict, self.detail, self.alerts, self.left_out, self.saved, self.data):
            line.setText(texts.get(line, ""))
            line.setVisible(bool(texts.get(line)))
        if is_new:
            self.tables.show_report(report, is_working)
            empty(self._links)
            if report and report.plan and report.plan.fix and faster.has_usable_code(report):
                self._links.addWidget(code_menu(report.plan.fix, self))
        # It keeps the buttons beside it on the right.
        self.saved.setVisible(bool(report and report.plan and not is_working))
        self._show_buttons()

    def _texts(self, state: State) -> dict[QLabel, str]:
        report = state.faster
        texts = {self.verdict: "What would make it faster?", self.detail: _INVITATION}
        if report and report.optimization:
            asked = report.optimization.settings
            subject = f"{model_name(asked)} on {settings_caption(asked)}."
            texts[self.detail] = sentences(subject, faster.plan_detail(report))
            texts[self.data] = faster.data_sentence(report)
        if state.busy == OPTIMIZING:
            return texts | {self.verdict: f"{state.stage}…"}
        if not (report and report.optimization):
            return texts
        saved = faster.why_not_saved(report) if report.plan and report.plan.options else ""
        return texts | {
            self.verdict: faster.verdict(report),
            self.alerts: " ".join(alerts(report)),
            self.left_out: faster.left_out_sentence(report, "tick it", "try accuracy control"),
            self.saved: faster.saving_sentence(report)
            if report.optimization.saved_model
            else saved,
        }

    def _show_buttons(self) -> None:
        state = self._state
        assert state
        model, done = state.model, state.faster if state.can_begin else None
        self._controls.setVisible(state.can_begin)
        self.pixels_button.setVisible(bool(model and model.picture))
        is_known = model and model.pixels.is_known
        self.pixels_button.setText("Pixels…" if is_known else "Pixels: not known…")
        self.tables.allow_ticking(bool(done and done.plan))
        # The model that would be saved is the plan's, and no longer what the ticks show.
        has_choice = bool(done) and self.tables.differs_from_plan
        self.choice_button.setVisible(has_choice)
        self.save_button.setVisible(bool(done and not (has_choice or faster.why_not_saved(done))))
        self.control_button.setVisible(
            bool(done and done.plan and faster.offers_accuracy_control(done))
        )

    def _start(self) -> None:
        try:
            self.optimize_asked.emit(value_of(self.target, parse_rate))
        except BadInputError as error:
            self.refused.emit(error)

    def _confirm_choice(self) -> None:
        self.choice_made.emit(self.tables.chosen)

    def _save(self) -> None:
        own = self._state and self._state.settings
        assert own
        folder = Path.home() if own.is_builtin else Path(own.model).parent
        name, _ = QFileDialog.getSaveFileName(
            self, "Save the model", str(folder / suggested_name(own)), "OpenVINO IR (*.xml)"
        )
        if name:
            self.save_asked.emit(name)
