"""The This box tab: the chain from the hardware to OpenVINO, its findings and the inventory."""

from collections.abc import Sequence

from PySide6.QtWidgets import QGridLayout, QWidget

from ovdiag.qt.state import State
from ovdiag.qt.widgets.basics import Button, Scroller, column, empty, label, panel, restyle, row
from ovdiag.qt.widgets.finding_cards import StatusMark, finding_cards
from ovdiag.qt.widgets.tables import text_grid
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.records.box import ChainLink
from ovdiag.records.finding import PROBLEM, SKIPPED
from ovdiag.records.report import Report
from ovdiag.views.inventory import box_verdict, device_properties, inventory

_LINKS_IN_A_ROW = 4


def chain_view(chain: Sequence[ChainLink]) -> QWidget:
    """Links after the first broken one may fail only because of it, so only that one is marked."""
    grid = QGridLayout()
    grid.setSpacing(6)
    first_broken = next((i for i, link in enumerate(chain) if link.status == PROBLEM), None)
    for index, link in enumerate(chain[: 4 * _LINKS_IN_A_ROW]):
        name = label(f"{index + 1}  {link.name}", "strong", True)
        text = label(link.text + " · fix this first" * (index == first_broken), "caption", True)
        restyle(text, "status", PROBLEM if index == first_broken else "")
        top = row(StatusMark(link.status), name, label("›" * (index < len(chain) - 1), "muted"))
        top.setStretch(1, 1)
        cell = panel("card", column(top, text, None, gap=2), (10, 8))
        restyle(cell, "status", PROBLEM if index == first_broken else SKIPPED)
        grid.addWidget(cell, *divmod(index, _LINKS_IN_A_ROW))
        grid.setColumnStretch(index % _LINKS_IN_A_ROW, 1)
    return panel("plain", grid)


class BoxTab(Scroller):
    def __init__(self) -> None:
        self.verdict = label("Looking at this box…", "headline", True)
        self.properties_button = Button("Device properties", "link", self._show_properties)
        self.again_button = Button("Look again", "link")
        self._body, self._report = column(), Report()
        top = row(self.verdict, self.properties_button, self.again_button)
        top.setStretch(0, 1)
        super().__init__(column(panel("card", top, (16, 12)), self._body, None))

    def show_state(self, state: State) -> None:
        report, before = state.report, self._report
        self._report = report
        self.again_button.setVisible(state.is_here and not state.busy and not state.phase)
        self.properties_button.setVisible(bool(report.machine.devices))
        if report.box is None or (
            report.box is before.box and report.box_findings == before.box_findings
        ):
            return
        self.verdict.setText(box_verdict(report))
        empty(self._body)
        facts = panel("card", text_grid(inventory(report)), (14, 10))
        for widget in (chain_view(report.chain), *finding_cards(report.box_findings), facts):
            self._body.addWidget(widget)

    def _show_properties(self) -> None:
        text = "\n".join(device_properties(self._report))
        TextDialog(self.window(), "Device properties", "As OpenVINO reports them.", text).open()
