"""The tabs that join several features' panes."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QWidget

from ovdiag.features import views_of
from ovdiag.features.diagnose.tab.causes import CausesPane
from ovdiag.features.diagnose.tab.layers import LayersTab
from ovdiag.features.optimize.tab import ChangesPane
from ovdiag.features.program import try_words
from ovdiag.features.program.tab.live import INVITATION
from ovdiag.features.program.words import name_of
from ovdiag.qt.state import PROGRAM, State
from ovdiag.qt.view_pane import ViewPane
from ovdiag.qt.widgets.basics import Item, Segmented, column, row
from ovdiag.views.view import CAUSES, Block, OverTime, Panel, Table


class Stack(QWidget):
    """Shows one of its panes. The hidden ones take no room, and are not drawn."""

    def __init__(self, panes: Sequence[QWidget], *above: Item) -> None:
        super().__init__()
        self._panes = panes
        self.setLayout(column(*above, *panes, gap=6))
        self.choose(panes[0])

    def choose(self, pane: QWidget) -> None:
        self.pane = pane
        for each in self._panes:
            each.setHidden(each is not pane)

    def show_state(self, state: State) -> None:
        self.pane.show_state(state)  # type: ignore[attr-defined]


class ModelDiagnosis(Stack):
    """The Diagnose tab of a model."""

    def __init__(self) -> None:
        self.causes, self.changes, self.layers = CausesPane(), ChangesPane(), LayersTab()
        self._named = {"Causes": self.causes, "Changes": self.changes, "Layers": self.layers}
        self.switch = Segmented("Show", list(self._named))
        self.switch.setFixedWidth(270)
        super().__init__(list(self._named.values()), row(self.switch, None))
        self.switch.chosen.connect(lambda name: self.choose(self._named[name]))

    def choose(self, pane: QWidget) -> None:
        super().choose(pane)
        self.switch.select(next(name for name, each in self._named.items() if each is pane))


class ProgramDiagnosis(ViewPane):
    """The Diagnose tab of a program: its habits, and then the diagnosis of its model."""

    def show_state(self, state: State) -> None:
        report = state.results.get(PROGRAM)
        lead, *rest = views_of(report) if report and report.watched else [INVITATION]
        of_model = [block for view in rest if view.rank == CAUSES for block in view.blocks]
        tried = try_words.tables(report.trace) if report and report.trace else []
        # The Live tab has the charts over time, and the other tables.
        blocks: list[Block] = [
            block
            for block in lead.blocks
            if not (isinstance(block, OverTime | Table) and block not in tried)
        ]
        if of_model and report and report.trace:
            name = name_of(report.trace.models[report.trace.diagnosed_model])
            blocks += [
                Panel(f"{name} alone", "These checks ran on the model by itself."),
                *of_model,
            ]
        is_diagnosing = state.busy == PROGRAM and state.is_diagnosing_program
        self.show_view(replace(lead, blocks=blocks), state, is_diagnosing)


class SavedView(ViewPane):
    """One view of a saved report."""

    def __init__(self, place: int) -> None:
        super().__init__()
        self._place = place

    def show_state(self, state: State) -> None:
        self.show_view(views_of(state.report)[self._place], state)
        for tick in self.findChildren(QCheckBox):
            tick.setEnabled(False)
