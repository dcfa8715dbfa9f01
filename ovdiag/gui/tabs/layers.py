"""The Layers tab: where the time goes inside the model."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from ovdiag.gui.saving.censor import shown
from ovdiag.gui.state.state import State
from ovdiag.gui.widgets.basics import Button, column, label, row
from ovdiag.records.finding import Layer
from ovdiag.wording.captions import model_name
from ovdiag.wording.figures import count, duration, number, printable

_COLUMNS = {"name": "Layer", "type": "Type", "kernel": "Kernel", "precision": "Precision",
            "time_ms": "Time, ms", "share": "Share"}  # fmt: skip
_FIELDS = list(_COLUMNS)
_NO_PARENT = QModelIndex()
Index = QModelIndex | QPersistentModelIndex


class LayerTable(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.layers: list[Layer] = []

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.layers)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        return (
            _COLUMNS[_FIELDS[section]]
            if role == Qt.ItemDataRole.DisplayRole
            else _align(section, role)
        )

    def data(self, index: Index, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return _align(index.column(), role)
        field = _FIELDS[index.column()]
        value = getattr(self.layers[index.row()], field)
        if field == "share":
            return f"{value:.1%}"
        return number(value) if field == "time_ms" else printable(shown(value))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        descending = order == Qt.SortOrder.DescendingOrder
        self.layers.sort(key=lambda layer: getattr(layer, _FIELDS[column]), reverse=descending)
        self.endResetModel()


def _align(column: int, role: int) -> Qt.AlignmentFlag | None:
    if role != Qt.ItemDataRole.TextAlignmentRole:
        return None
    is_figure = _FIELDS[column] in ("time_ms", "share")
    side = Qt.AlignmentFlag.AlignRight if is_figure else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class LayersTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Layer, ...] = ()
        self.heading = label("", "muted", True)
        self.profile_button = Button("Time the layers")
        self.model, self.table = LayerTable(), QTableView()
        self.table.setModel(self.model)
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.setTabKeyNavigation(False)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.verticalHeader().hide()
        header = self.table.horizontalHeader()
        header.setResizeContentsPrecision(100)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSortIndicator(_FIELDS.index("share"), Qt.SortOrder.DescendingOrder)
        self.table.setSortingEnabled(True)
        top = row(self.heading, self.profile_button)
        top.setStretch(0, 1)
        self.setLayout(column(top, self.table))

    def show_state(self, state: State) -> None:
        diagnosis = state.report.diagnosis
        layers = diagnosis.layers if diagnosis else ()
        self.profile_button.setVisible(state.can_begin)
        if state.busy:
            self.heading.setText(f"{state.stage}…")
        elif diagnosis and layers:
            total = duration(sum(layer.time_ms for layer in layers))
            self.heading.setText(
                f"{model_name(diagnosis.settings)} on {diagnosis.settings.device}: "
                f"{count(len(layers), 'layer')}, {total} in all. Fused layers count as one."
            )
        else:
            reasons = (
                e.skipped for e in (diagnosis.evidence if diagnosis else ()) if e.check == "layers"
            )
            self.heading.setText(next(reasons, None) or "Diagnose fills this table too.")
        if layers != self._shown:
            self._shown, self.model.layers = layers, list(layers)
            header = self.table.horizontalHeader()
            self.model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
