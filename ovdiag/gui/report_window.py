"""Saved reports, in a window of their own, so that they never mix with this box's results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from ovdiag.errors import OvdiagError
from ovdiag.features.capacity.tab import CamerasTab
from ovdiag.features.diagnose.tab.causes import DiagnosisTab
from ovdiag.features.diagnose.tab.layers import LayersTab
from ovdiag.features.doctor.tab import BoxTab
from ovdiag.features.matrix.tab import MatrixTab
from ovdiag.features.optimize.tab import FasterTab
from ovdiag.features.program.tab.live import ProgramTab
from ovdiag.features.run.tab.live import LiveTab
from ovdiag.gui.report_frame import ReportFrame
from ovdiag.gui.sidebar import WIDTH_PX
from ovdiag.qt.charts.before_after import before_after_card
from ovdiag.qt.state import State
from ovdiag.qt.widgets.basics import Button, Scroller, column, label, panel
from ovdiag.qt.widgets.section_view import section_view
from ovdiag.records.report import Report, side_by_side
from ovdiag.storage.brief import brief
from ovdiag.storage.brief.parts import BeforeAfter
from ovdiag.views import captions
from ovdiag.views.blocks import Section
from ovdiag.views.captions import date
from ovdiag.views.run_summary import run_lines
from ovdiag.views.sections import (
    BOX,
    CAMERAS,
    DIAGNOSIS,
    FASTER,
    MATRIX,
    PROGRAM,
    RUNS,
    sections,
    untold_failure,
)

REPORT_FILES = "Reports (*.png *.json);;All files (*)"
_TABS: dict[str, Callable[[], QWidget]] = {
    DIAGNOSIS: DiagnosisTab, PROGRAM: ProgramTab, MATRIX: MatrixTab, BOX: BoxTab,
    FASTER: FasterTab, CAMERAS: CamerasTab,
}  # fmt: skip


class ReportWindow(ReportFrame):
    # The settings, and the folder in which the report lay.
    repeat_asked = Signal(object, object)
    open_asked = Signal(list)

    def __init__(self, opened: list[tuple[Path, Report]], parent: QWidget) -> None:
        super().__init__()
        self.setParent(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._paths = [path for path, _ in opened]
        named = [(path.name, report) for path, report in opened]
        self.report = side_by_side(named) if len(named) > 1 else named[0][1]
        self.setWindowTitle(f"{', '.join(name for name, _ in named)} – ovdiag")
        self.repeat_button = Button("Run this here", "primary", self._repeat)
        self.repeat_button.setEnabled(self.report.main_settings is not None)
        self.add_frame.setChecked(self.report.picture is not None)
        self.lay_out(self._sidebar(), self._tabs_of_report())
        self.resize(parent.size())
        if failure := untold_failure(self.report):
            self.notice.show_error(OvdiagError(failure))
        self.refresh()

    def state(self) -> State:
        report = self.report
        return State(
            report,
            preview=report.picture,
            faster=report if report.optimization else None,
            cameras=report if report.capacity else None,
        )

    def open_files(self, paths: list[Path]) -> None:
        self.open_asked.emit([*self._paths, *paths])

    def _tabs_of_report(self) -> dict[str, Callable[[], QWidget]]:
        tabs: dict[str, Callable[[], QWidget]] = {}
        for section in sections(self.report):
            if section.title == RUNS and self.report.stretches:
                tabs["Live"] = LiveTab
            tabs[section.title] = _TABS.get(section.title) or partial(self._page, section)
        if self.report.profiles:
            tabs["Layers"] = LayersTab
        return tabs

    def _page(self, section: Section) -> QWidget:
        result = brief(self.report).result if self.report.is_side_by_side else None
        bars = [before_after_card(result)] if isinstance(result, BeforeAfter) else []
        heading = label(section.headline, "headline", True)
        return Scroller(column(heading, *bars, *section_view(section), None))

    def _sidebar(self) -> QWidget:
        report, facts = self.report, column(gap=3)
        lines = dict(run_lines(report.main_run)) if report.main_run else {}
        if report.main_settings:
            lines["Settings"] = captions.settings_caption(report.main_settings)
        for key in ("Program", "Runtime", "Model", "Video", "Settings", "Took effect", "Failed"):
            if key in lines:
                facts.addWidget(label(key, "muted"))
                facts.addWidget(label(lines[key].replace(" · ", "\n"), wrap=True))
                facts.addSpacing(8)
        facts.addStretch(1)
        what = (
            f"Run this here repeats {report.runs[0].label}"
            if report.is_side_by_side
            else date(report)
        )
        layout = column(
            label("Saved report", "brand"),
            label(what, "muted", True),
            Scroller(facts),
            self.repeat_button,
            Button("Set beside another…", "secondary", self._choose_another),
        )
        sidebar = panel("sidebar", layout, (14, 12))
        sidebar.setFixedWidth(WIDTH_PX)
        return sidebar

    def _repeat(self) -> None:
        self.repeat_asked.emit(self.report.main_settings, self._paths[0].parent)

    def _choose_another(self) -> None:
        folder = str(self._paths[0].parent)
        names, _ = QFileDialog.getOpenFileNames(self, "Set beside", folder, REPORT_FILES)
        if names:
            self.open_files([Path(name) for name in names])
