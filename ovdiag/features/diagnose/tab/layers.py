"""The layers in the Diagnose tab: where the time goes inside the model."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ovdiag.features.diagnose.profiling import for_profile
from ovdiag.features.diagnose.tab.layer_table import PEAK, SHARE, LayerTable
from ovdiag.qt.private import holds_names
from ovdiag.qt.state import State
from ovdiag.qt.widgets.basics import (
    Button,
    Segmented,
    button_text,
    column,
    empty,
    label,
    panel,
    row,
)
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.views.captions import changes, model_name
from ovdiag.views.figures import duration, number, percent, printable, sentences
from ovdiag.views.layers import layer_rows, layers_sentence, matching, total_ms

_BY_TYPE = "Types"
# In a narrower tab, the kernels would leave no room for the names.
_ROOMY_PX = 900
_MOST_DEVICES = 3


class LayersTab(QWidget):
    # The name of a device.
    profile_asked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._state = State(Report())
        self._profiles: list[Run] = []
        self.heading, self.table = label("", wrap=True), LayerTable()
        self.profile_buttons: dict[str, Button] = {}
        self._buttons = row(gap=4)
        self.search = QLineEdit(placeholderText="Search (Ctrl+F)", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the layers")
        holds_names(self.search)
        self.grouping = Segmented("Show", ["Layers", _BY_TYPE])
        self.grouping.select("Layers")
        self.grouping.setFixedWidth(140)
        self.run, self.other = QComboBox(), QComboBox()
        for chooser, name in ((self.run, "Run"), (self.other, "Run to compare with")):
            chooser.setAccessibleName(name)
            chooser.setMinimumContentsLength(14)
            chooser.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            chooser.activated.connect(self._fill)
        self.search.textChanged.connect(self._fill)
        self.grouping.chosen.connect(self._fill)
        top, tools = (
            row(self.heading, self._buttons),
            row(self.search, self.grouping, self.run, self.other),
        )
        top.setStretch(0, 1)
        tools.setStretch(0, 1)
        self._tools = panel("plain", tools)
        self.setLayout(column(top, self._tools, self.table))

    def show_state(self, state: State) -> None:
        self._state, model = state, state.settings.model if state.settings else None
        self._offer_devices(state)
        profiles = [run for run in state.report.profiles if model in (None, run.settings.model)]
        before, self._profiles = self._profiles, profiles
        if [run.layers for run in profiles] != [run.layers for run in before]:
            self._offer_runs(keeps_choice=len(profiles) == len(before))
            self._fill()
        self._tools.setVisible(bool(profiles))
        self._show_heading()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (event.oldSize().width() < _ROOMY_PX) != (self.width() < _ROOMY_PX):
            self._fill()

    def _offer_devices(self, state: State) -> None:
        names = [device.name for device in state.report.machine.devices][:_MOST_DEVICES]
        if names != list(self.profile_buttons):
            empty(self._buttons)
            self.profile_buttons = {
                name: Button(
                    button_text(f"Time on {name}"), action=partial(self.profile_asked.emit, name)
                )
                for name in names
            }
            for button in self.profile_buttons.values():
                self._buttons.addWidget(button)
        for button in self.profile_buttons.values():
            button.setVisible(state.can_begin)

    def _offer_runs(self, keeps_choice: bool) -> None:
        """Lists the runs. At first, the newest is set against the one before it."""
        chosen = (self.run.currentIndex(), self.other.currentIndex())
        names = [self._name(run) for run in self._profiles]
        for chooser, texts in (
            (self.run, names),
            (self.other, ["alone", *(f"against {n}" for n in names)]),
        ):
            chooser.clear()
            chooser.addItems(texts)
            chooser.setVisible(len(names) > 1)
        usual = (max(0, len(names) - 2), len(names) if len(names) > 1 else 0)
        for chooser, place in zip(
            (self.run, self.other), chosen if keeps_choice else usual, strict=True
        ):
            chooser.setCurrentIndex(place)

    def _name(self, run: Run) -> str:
        first = for_profile(self._profiles[0].settings)
        further = changes(replace(first, device=run.settings.device), for_profile(run.settings))
        is_diagnosed = (
            self._state.report.diagnosis and run.layers == self._state.report.diagnosis.layers
        )
        return ", ".join(
            [
                printable(str(run.settings.device)),
                *further,
                *(["as diagnosed"] if is_diagnosed else []),
            ]
        )

    def _chosen(self) -> tuple[Run, Run | None]:
        run, place = self._profiles[self.run.currentIndex()], self.other.currentIndex() - 1
        return run, self._profiles[place] if place not in (-1, self.run.currentIndex()) else None

    def _fill(self, change: object = None) -> None:
        self._show_heading()
        if not self._profiles:
            self.table.show_rows([], {"name": "Layer", SHARE: "Share"}, 0)
            return
        run, other = self._chosen()
        by_type, words = self.grouping.buttons[_BY_TYPE].isChecked(), self.search.text()
        rows = layer_rows(
            matching(run.layers, words),
            matching(other.layers if other else (), words),
            by_type,
            run.peak_gflops,
        )
        self.table.show_rows(rows, self._columns(by_type), total_ms(run.layers))

    def _columns(self, by_type: bool) -> dict[str, str]:
        (run, other), is_roomy = self._chosen(), self.width() >= _ROOMY_PX
        columns = (
            {"name": "Type", "layers": "Layers"} if by_type else {"name": "Layer", "type": "Type"}
        )
        if not by_type and (is_roomy or not other):
            columns |= {"shape": "Output"} | (
                {"kernel": "Kernel"} if is_roomy and not other else {}
            )
            columns["precision"] = "Precision"
        if other is None:
            columns |= {PEAK: "Of the peak"} if run.peak_gflops else {}
            return {**columns, "time_ms": "Time, ms", SHARE: "Share"}
        first, second = _side_names(run, other)
        times = {"time_ms": f"{first}, ms", "other_ms": f"{second}, ms", "change_ms": "Change"}
        return {**columns, **times, SHARE: f"Share, {first}"}

    def _show_heading(self) -> None:
        state, diagnosis = self._state, self._state.report.diagnosis
        if state.busy or not self._profiles:
            evidence = diagnosis.evidence if diagnosis else ()
            why_none = next((each.skipped for each in evidence if each.check == "layers"), None)
            invitation = (
                "Time the layers on a device. Do it twice to compare, such as CPU with GPU."
            )
            self.heading.setText(f"{state.stage}…" if state.busy else why_none or invitation)
            return
        run, other = self._chosen()
        text = (
            f"{model_name(run.settings)} on {self._name(run)}: "
            f"{layers_sentence(run.layers)} Fused layers count as one."
        )
        if run.peak_gflops:
            text += (
                f" The peak of {run.settings.device} is {number(run.peak_gflops, 2)} GFLOP a "
                "second."
            )
        if other:
            changed = changes(for_profile(run.settings), for_profile(other.settings))
            sides = zip(_side_names(run, other), (run, other), strict=True)
            text = sentences(
                f"{model_name(run.settings)}.",
                *(f"{name}: {layers_sentence(each.layers)}" for name, each in sides),
                f"What changed: {', '.join(changed) or 'nothing that bears on the layers'}.",
                "A dash marks a layer that only one of them has.",
            )
        if self.search.text().strip():
            found = matching(run.layers, self.search.text())
            share = percent(total_ms(found) / (total_ms(run.layers) or 1))
            text += f" Found: {len(found)}, with {duration(total_ms(found))} ({share})."
        self.heading.setText(text)


def _side_names(run: Run, other: Run) -> list[str]:
    devices = [printable(str(each.settings.device)) for each in (run, other)]
    return devices if devices[0] != devices[1] else ["First", "Second"]
