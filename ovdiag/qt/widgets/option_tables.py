"""The changes that `optimize` measured, each with a tick that puts it in the plan."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from ovdiag.features.optimize.rules import are_alternatives
from ovdiag.qt.widgets.basics import column, empty, panel
from ovdiag.qt.widgets.tables import text_grid
from ovdiag.records.optimization import Option
from ovdiag.records.report import Report
from ovdiag.views.changes import measured_options, option_table, unmeasured_table


class OptionTables(QWidget):
    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._options: tuple[Option, ...] = ()
        # By each option's place in the report.
        self.ticks: dict[int, QCheckBox] = {}
        self._cards = column()
        self.setLayout(self._cards)

    @property
    def chosen(self) -> list[int]:
        return sorted(place for place, tick in self.ticks.items() if tick.isChecked())

    @property
    def differs_from_plan(self) -> bool:
        planned = [place for place, option in enumerate(self._options) if option.in_plan]
        return bool(self.chosen) and self.chosen != planned

    def show_report(self, report: Report | None, is_working: bool) -> None:
        empty(self._cards)
        self._options, self.ticks = report.options if report else (), {}
        if not (report and report.optimization):
            return
        for trades_accuracy in (False, True):
            table = option_table(report, trades_accuracy)
            if table.rows:
                grid = text_grid([cells[:-1] for cells in table.rows], table.head, (12, 4, 14, 3))
                for y, option in enumerate(measured_options(report, trades_accuracy), 1):
                    name = table.rows[y - 1][0]
                    grid.addWidget(self._tick(option, name), y, len(table.head) - 1)
                self._add(grid)
        others = unmeasured_table(report)
        if others.rows and (report.plan or not is_working):
            self._add(text_grid(others.rows, others.head))

    def allow_ticking(self, is_allowed: bool) -> None:
        for tick in self.ticks.values():
            tick.setEnabled(is_allowed)

    def _add(self, grid: QGridLayout) -> None:
        grid.setColumnMinimumWidth(0, 250)
        self._cards.addWidget(panel("card", grid, (14, 10)))

    def _tick(self, option: Option, name: str) -> QCheckBox:
        place = self._options.index(option)
        self.ticks[place] = tick = QCheckBox()
        tick.setAccessibleName(f"In plan: {name}")
        tick.setChecked(option.in_plan)
        tick.clicked.connect(lambda: self._on_clicked(place))
        return tick

    def _on_clicked(self, place: int) -> None:
        own, is_on = self._options[place], self.ticks[place].isChecked()
        for other, tick in self.ticks.items():
            if is_on and other != place and are_alternatives(own, self._options[other]):
                tick.setChecked(False)
        self.ticked.emit()
