"""The Faster tab: the changes that would speed the model up, and a plan made of them."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QProgressBar

from ovdiag.errors import BadInputError
from ovdiag.gui.state.state import OPTIMIZING, State
from ovdiag.gui.widgets.basics import (
    Button,
    Scroller,
    column,
    empty,
    label,
    panel,
    restyle,
    row,
    set_tip,
)
from ovdiag.gui.widgets.fields import field, labelled, value_of
from ovdiag.gui.widgets.finding_cards import code_menu
from ovdiag.gui.widgets.tables import text_grid
from ovdiag.jobs.optimize.saving import suggested_name
from ovdiag.records.optimization import Optimization, Pixels
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_channel_values, parse_rate, parse_scale
from ovdiag.wording import faster
from ovdiag.wording.captions import model_name, settings_caption
from ovdiag.wording.figures import sentences

_INVITATION = (
    "It tries INT8, a smaller input and other settings against those on the left, in about two "
    "minutes. Choose your video or inputs first: INT8 is calibrated on them."
)
_PIXELS = (
    "How your program turns BGR pixels from 0 to 255 into the model's input. It swaps to RGB, "
    "subtracts the mean, and divides by the scale. Most YOLO models take RGB and a scale of 255."
)


class FasterTab(Scroller):
    optimize_asked = Signal(object)
    save_asked = Signal(str)
    refused = Signal(object)

    def __init__(self) -> None:
        self._shown: Report | None = None
        self._settings = Settings()
        self.verdict, self.detail = label("", "headline", True), label("", "muted", True)
        self.alerts, self.saved = label("", "strong", True), label("", "strong", True)
        restyle(self.alerts, "status", "warning")
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.target = field(
            "Target fps", "any", 60, "The plan is the least harmful one that reaches it."
        )
        self.mean, self.scale = field("Mean", "0", 90, _PIXELS), field("Scale", "1", 70, _PIXELS)
        self.rgb = QCheckBox("RGB")
        set_tip(self.rgb, _PIXELS)
        self.start_button = Button("Make it faster", "primary", self._start)
        self.save_button = Button("Save the model…", "secondary", self._save)
        self._pixels = panel(
            "plain", row(self.rgb, *labelled(self.mean), *labelled(self.scale), gap=6)
        )
        self._controls = panel(
            "plain", row(*labelled(self.target), self._pixels, None, self.start_button, gap=6)
        )
        self._links, self._tables = row(), column()
        saving = row(self.saved, self._links, self.save_button)
        saving.setStretch(0, 1)
        banner = column(
            self.verdict, self.detail, self.alerts, saving, self.progress, self._controls, gap=6
        )
        super().__init__(column(panel("card", banner, (16, 12)), self._tables, None))

    def show_state(self, state: State) -> None:
        report, working = state.faster, state.busy == OPTIMIZING
        self._settings = state.settings or self._settings
        self._controls.setVisible(state.can_begin)
        self._pixels.setVisible(bool(state.model and state.model.picture))
        self.progress.setVisible(working)
        self.progress.setValue(round(100 * state.done))
        done = report if report and not working else None
        self.save_button.setVisible(
            bool(done and state.can_begin and not faster.why_not_saved(done))
        )
        self.verdict.setText(
            f"{state.stage}…"
            if working
            else faster.verdict(done)
            if done
            else "What would make it faster?"
        )
        texts = {self.detail: _INVITATION, self.alerts: "", self.saved: ""}
        if report and report.optimization:
            asked = report.optimization.settings
            subject = f"{model_name(asked)} on {settings_caption(asked)}."
            texts[self.detail] = sentences(subject, faster.plan_detail(report))
        if done and done.optimization:
            texts[self.alerts] = " ".join(faster.alerts(done))
            has_plan = done.plan and done.plan.options
            why_not = faster.why_not_saved(done) if has_plan else ""
            texts[self.saved] = (
                faster.saving_sentence(done) if done.optimization.saved_model else why_not
            )
        for line, text in texts.items():
            line.setText(text)
            line.setVisible(
                bool(text) or (line is self.saved and bool(done and done.plan and done.plan.fix))
            )
        if report is not self._shown:
            self._shown = report
            self._rebuild(report, working)

    def _rebuild(self, report: Report | None, working: bool) -> None:
        empty(self._tables)
        empty(self._links)
        if not (report and report.optimization and report.options):
            return
        for table in faster.option_tables(report):
            is_figures = len(table.head) > 2
            if is_figures or report.plan or not working:
                grid = text_grid(table.rows, table.head, (14, 5, 7, 4) if is_figures else ())
                grid.setColumnMinimumWidth(0, 230)
                self._tables.addWidget(panel("card", grid, (14, 10)))
        self._tables.addWidget(label(faster.data_sentence(report), "muted", True))
        if report.plan and report.plan.fix and not faster.why_not_saved(report):
            self._links.addWidget(code_menu(report.plan.fix, self))

    def _start(self) -> None:
        try:
            target_fps, pixels = value_of(self.target, parse_rate), Pixels()
            if self._pixels.isVisible():
                pixels = Pixels(
                    value_of(self.mean, parse_channel_values) or (),
                    value_of(self.scale, parse_scale) or (),
                    self.rgb.isChecked(),
                )
        except BadInputError as error:
            self.refused.emit(error)
        else:
            self.optimize_asked.emit(Optimization(self._settings, target_fps, pixels=pixels))

    def _save(self) -> None:
        own = self._settings
        suggested = (Path.home() if own.is_builtin else Path(own.model).parent) / suggested_name(
            own
        )
        name, _ = QFileDialog.getSaveFileName(
            self, "Save the model", str(suggested), "OpenVINO IR (*.xml)"
        )
        if name:
            self.save_asked.emit(name)
