"""The changes in the Diagnose tab, with ticks that choose among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog

from ovdiag.errors import BadInputError
from ovdiag.features.diagnose.changes import timed_in
from ovdiag.features.optimize import words
from ovdiag.features.optimize.request import OptimizeRequest
from ovdiag.features.optimize.rules import are_alternatives
from ovdiag.features.optimize.saving import suggested_name
from ovdiag.features.optimize.view import view
from ovdiag.qt.state import OPTIMIZE, State
from ovdiag.qt.view_pane import ViewPane
from ovdiag.qt.widgets.basics import Button, panel, restyle, row
from ovdiag.qt.widgets.fields import field, labelled, texts_of
from ovdiag.records.language import named_part
from ovdiag.records.optimization import MODEL_CHANGES, Option
from ovdiag.records.report import Report
from ovdiag.snippets.genai import folder_name
from ovdiag.views.changes import option_tables
from ovdiag.views.view import Table, View

_INVITATION = View(
    "Changes",
    "What else would make it faster?",
    "INT8 and a smaller input are judged by what they find in your video or pictures.",
)
_TICKED = View(
    "Changes",
    "Your ticks are not the plan that was tested.",
    "Each row gives the speed and the answers of that change alone.",
)


class ChangesPane(ViewPane):
    asked = Signal(object)
    # The places of the ticked options.
    timing_asked = Signal(object)
    # A file, and the places of the ticked options if those are not the plan.
    save_asked = Signal(str, object)
    refused = Signal(object)

    def __init__(self) -> None:
        self._state, self._chosen = State(Report()), list[int]()
        self._options: tuple[Option, ...] = ()
        self.target = field(
            "Target fps", "any", 52, "The plan is the least harmful one that reaches it."
        )
        self.pixels_button = Button("", "link")
        self.start_button = Button("Try every change", "primary", self._start)
        self.control_button = Button("Try accuracy control", "secondary")
        self.timing_button = Button(
            "Time my ticks", "secondary", lambda: self.timing_asked.emit(self._chosen)
        )
        self.save_button = Button("Save the model…", "primary", self._save)
        choosing = row(self.control_button, None, self.timing_button, self.save_button)
        self._choosing = panel("plain", choosing)
        # A tick makes a button appear here, which must not move the rows under the mouse.
        self._choosing.setMinimumHeight(38)
        starting = row(*labelled(self.target), self.pixels_button, None, self.start_button, gap=6)
        super().__init__(starting, self._choosing)
        # By each option's place in the report.
        self.ticks: dict[int, QCheckBox] = {}

    def show_state(self, state: State) -> None:
        self._state, report = state, state.results.get(OPTIMIZE)
        options = report.options if report else ()
        if _planned(options) != _planned(self._options) or len(options) != len(self._options):
            self._chosen = _planned(options)
        self._options = options
        shown = (report and view(report)) or _before_trying(state.report)
        is_changed = self._chosen != _planned(options)
        # Fewer lines must not move the rows under the mouse.
        self.banner.setMinimumHeight(self.banner.height() if is_changed else 0)
        if is_changed:
            # The plan's speed, answers and code are not those of the ticks.
            tables = [block for block in shown.blocks if isinstance(block, Table)]
            shown = replace(_TICKED, subject=shown.subject, blocks=tables)
        self.show_view(shown, state, state.busy == OPTIMIZE)
        boxes = (box for box in self.findChildren(QCheckBox) if box.isVisibleTo(self))
        known, self.ticks = self.ticks, {box.property("place"): box for box in boxes}
        for place, box in self.ticks.items():
            box.setEnabled(state.can_begin and bool(report and report.plan))
            if box is not known.get(place):
                box.clicked.connect(partial(self._tick, place))
        self._show_choice()

    def _tick(self, place: int, *_: object) -> None:
        own, was_on = self._options[place], place in self._chosen
        others = [i for i in self._chosen if not are_alternatives(own, self._options[i])]
        self._chosen = others if was_on else sorted([*others, place])
        self.show_state(self._state)

    @property
    def _own_choice(self) -> list[int]:
        """Returns the ticked places, or none if they are the plan."""
        return [] if self._chosen == _planned(self._options) else self._chosen

    def _show_choice(self) -> None:
        model, report = self._state.model, self._state.results.get(OPTIMIZE)
        for place, box in self.ticks.items():
            box.setChecked(place in self._chosen)
        self.pixels_button.setVisible(bool(model and model.picture))
        self.pixels_button.setText(
            "Pixels…" if model and model.pixels.is_known else "Pixels: not known…"
        )
        self._choosing.setVisible(bool(report and report.plan))
        restyle(self.start_button, "role", "secondary" if report else "primary")
        if report and report.plan:
            changes_model = any(self._options[place].id in MODEL_CHANGES for place in self._chosen)
            self.save_button.setVisible(
                changes_model and bool(self._own_choice or not words.why_not_saved(report))
            )
            self.timing_button.setVisible(
                bool(self._own_choice or (self._chosen and not report.plan.is_confirmed))
            )
            self.control_button.setVisible(words.offers_accuracy_control(report))

    def _start(self) -> None:
        texts, settings = texts_of({"target_fps": self.target}), self._state.settings
        try:
            self.asked.emit(OptimizeRequest.read(texts, lambda _: "Target fps", settings=settings))
        except BadInputError as error:
            self.refused.emit(error)

    def _save(self) -> None:
        own = self._state.settings
        assert own
        folder = Path.home() if own.is_builtin else Path(own.model).parent
        kind, suggested = "OpenVINO IR (*.xml)", folder / suggested_name(own)
        if weights := next(
            filter(None, (self._options[i].settings.weights for i in self._chosen)), ""
        ):
            beside = Path(named_part(own.model)).parent
            kind, suggested = (
                "A new folder (*)",
                beside / folder_name(replace(own, weights=weights)),
            )
        name, _ = QFileDialog.getSaveFileName(self, "Save the model", str(suggested), kind)
        if name:
            self.save_asked.emit(name, self._own_choice)


def _planned(options: Sequence[Option]) -> list[int]:
    return [place for place, option in enumerate(options) if option.in_plan]


def _before_trying(report: Report) -> View:
    """Lists the changes that the diagnosis has timed. There is no plan to tick them for yet."""
    if not report.diagnosis:
        return _INVITATION
    tables = option_tables(timed_in(report), report.diagnosis.settings)
    return replace(
        _INVITATION, blocks=[Table([cells[:-1] for cells in t.rows], t.head[:-1]) for t in tables]
    )
