"""The This box tab."""

from ovdiag.features.doctor.view import view
from ovdiag.qt.state import State
from ovdiag.qt.view_pane import ViewPane
from ovdiag.qt.widgets.basics import Button, row
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.records.report import Report
from ovdiag.views.inventory import device_properties
from ovdiag.views.view import View


class BoxTab(ViewPane):
    def __init__(self) -> None:
        self._report = Report()
        self.properties_button = Button("Device properties", "link", self._show_properties)
        self.again_button = Button("Look again", "link")
        super().__init__(row(self.properties_button, self.again_button, None))

    def show_state(self, state: State) -> None:
        whole = state.report
        findings = tuple(whole.box_findings)
        self._report = Report(
            machine=whole.machine, box=whole.box, chain=whole.chain, findings=findings
        )
        self.show_view(view(self._report) or View("This box", "Looking at this box…"), state)
        self.controls.show()
        self.again_button.setVisible(state.is_here and not state.busy and not state.phase)
        self.properties_button.setVisible(bool(whole.machine.devices))

    def _show_properties(self) -> None:
        text = "\n".join(device_properties(self._report))
        TextDialog(self.window(), "Device properties", "As OpenVINO reports them.", text).open()
