"""Saved reports, in a window of their own, so that they never mix with this box's results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from ovdiag.features import views_of
from ovdiag.features.compare.view import sides_to_compare
from ovdiag.features.diagnose.tab.layers import LayersTab
from ovdiag.features.doctor.tab import BoxTab
from ovdiag.features.program.tab.live import ProgramLive
from ovdiag.features.run.tab.live import LiveTab
from ovdiag.gui.report_frame import ReportFrame
from ovdiag.gui.sidebar import WIDTH_PX
from ovdiag.gui.tabs import SavedView
from ovdiag.qt.state import PROGRAM, State
from ovdiag.qt.widgets.basics import Button, Scroller, column, label, panel
from ovdiag.records.report import Report, side_by_side
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.views.captions import date
from ovdiag.views.figures import printable
from ovdiag.views.view import FIGURES

REPORT_FILES = "Reports (*.png *.json);;All files (*)"


class ReportWindow(ReportFrame):
    # The settings, and the folder in which the report lay.
    repeat_asked = Signal(object, object)
    # The settings of both sides, their names, and that folder.
    compare_asked = Signal(object, object, object)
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
        self._sides = sides_to_compare(self.report)
        self.compare_button = Button("Time both sides here", "secondary", self._compare)
        self.add_frame.setChecked(self.report.picture is not None)
        self.lay_out(self._sidebar(), self._tabs_of_report())
        # Without its video or its inputs, the comparison would be of other work.
        is_whole = not any(safe_to_repeat(side)[1] for side in self._sides or ())
        self.compare_button.setVisible(self._sides is not None and is_whole)
        self.resize(parent.size())
        self.refresh()

    def state(self) -> State:
        return State(self.report, {PROGRAM: self.report}, preview=self.report.picture)

    def show_state(self, state: State) -> None:
        super().show_state(state)
        report = state.report
        first = f"Run this here repeats {report.runs[0].label}" if report.is_side_by_side else ""
        self._when.setText(printable(first) or date(report))
        self._subject.setText(printable(views_of(report)[0].subject).replace(" · ", "\n"))

    def open_files(self, paths: list[Path]) -> None:
        self.open_asked.emit([*self._paths, *paths])

    def _tabs_of_report(self) -> dict[str, Callable[[], QWidget]]:
        tabs: dict[str, Callable[[], QWidget]] = {}
        for place, view in enumerate(views_of(self.report)):
            if view.rank == FIGURES and self.report.stretches:
                tabs["Live"] = LiveTab
            tabs[view.title] = BoxTab if view.title == "This box" else partial(SavedView, place)
        if self.report.watched and not self.report.is_side_by_side:
            tabs["Program live"] = ProgramLive
        if self.report.profiles:
            tabs["Layers"] = LayersTab
        return tabs

    def _sidebar(self) -> QWidget:
        self._when, self._subject = label("", "muted", True), label(wrap=True)
        layout = column(
            label("Saved report", "brand"),
            self._when,
            Scroller(column(self._subject, None)),
            self.repeat_button,
            self.compare_button,
            Button("Set beside another…", "secondary", self._choose_another),
        )
        sidebar = panel("sidebar", layout, (14, 12))
        sidebar.setFixedWidth(WIDTH_PX)
        return sidebar

    def _repeat(self) -> None:
        self.repeat_asked.emit(self.report.main_settings, self._paths[0].parent)

    def _compare(self) -> None:
        names = tuple(f"Like {printable(self.report.runs[i].label)}" for i in (0, -1))
        self.compare_asked.emit(self._sides, names, self._paths[0].parent)

    def _choose_another(self) -> None:
        folder = str(self._paths[0].parent)
        names, _ = QFileDialog.getOpenFileNames(self, "Set beside", folder, REPORT_FILES)
        if names:
            self.open_files([Path(name) for name in names])
