"""Layers or their types as a table, with a bar for each time."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import as_tip
from ovdiag.views.figures import DASH, number, printable
from ovdiag.views.layers import LayerRow

Index = QModelIndex | QPersistentModelIndex
_NO_PARENT = QModelIndex()
# Columns are fields of a row, and this one.
SHARE = "share"
PEAK = "peak_share"
_FIGURES = ("layers", "time_ms", "other_ms", "change_ms", PEAK, SHARE)
_WIDTHS_PX = {"type": 110, "shape": 136, "kernel": 196, "precision": 100, "layers": 70, SHARE: 150}
_FIGURE_PX, _PERCENT_PX = 98, 52


class LayerModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[LayerRow] = []
        # Each field with its heading.
        self.columns: list[tuple[str, str]] = []
        self.whole_ms = self.longest_ms = 1.0

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= len(self.columns):
            return None
        field, heading = self.columns[section]
        return heading if role == Qt.ItemDataRole.DisplayRole else _align(field, role)

    def data(self, index: Index, role: int = 0) -> Any:
        field = self.columns[index.column()][0]
        if role == Qt.ItemDataRole.ToolTipRole and field not in _FIGURES:
            return as_tip(self.data(index))
        row = self.rows[index.row()]
        is_marked = field == PEAK and row.is_far_below_peak
        if role == Qt.ItemDataRole.ForegroundRole and is_marked:
            return QColor(theme.current().warning)
        if role != Qt.ItemDataRole.DisplayRole:
            return _align(field, role)
        value = _value(row, field)
        if value is None or value == "":
            return DASH
        if field == SHARE:
            return f"{value / self.whole_ms:.1%}"
        if field == PEAK:
            return f"{'slow: ' if is_marked else ''}{value:.0%}"
        if field == "change_ms":
            return f"{'+' if value > 0 else ''}{number(value, 2)}"
        return number(value) if field.endswith("_ms") else printable(str(value))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if not 0 <= column < len(self.columns):
            return
        field = self.columns[column][0]
        self.beginResetModel()
        self.rows.sort(
            key=lambda row: (_value(row, field) is not None, _value(row, field)),
            reverse=order == Qt.SortOrder.DescendingOrder,
        )
        self.endResetModel()


def _value(row: LayerRow, field: str) -> Any:
    return getattr(row, "time_ms" if field == SHARE else field)


def _align(field: str, role: int) -> Qt.AlignmentFlag | None:
    if role != Qt.ItemDataRole.TextAlignmentRole:
        return None
    side = Qt.AlignmentFlag.AlignRight if field in _FIGURES else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class _Bars(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        model = index.model()
        if not isinstance(model, LayerModel) or model.columns[index.column()][0] != SHARE:
            return
        row, colours = model.rows[index.row()], theme.current()
        area = QRectF(option.rect).adjusted(6, 6, -_PERCENT_PX - 6, -6)
        bars = [(row.time_ms, colours.latency)]
        if "other_ms" in dict(model.columns):
            bars.append((row.other_ms, colours.device))
        height = area.height() / len(bars)
        for place, (ms, colour) in enumerate(bars):
            width = max(1.0, area.width() * ms / model.longest_ms) if ms else 0.0
            bar = QRectF(area.left(), area.top() + place * height, width, height - 1)
            painter.fillRect(bar, QColor(colour))


class LayerTable(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.layers = LayerModel()
        self.setModel(self.layers)
        self.setItemDelegate(_Bars(self))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(26)
        self.setSortingEnabled(True)

    def show_rows(self, rows: list[LayerRow], columns: dict[str, str], whole_ms: float) -> None:
        model, header = self.layers, self.horizontalHeader()
        has_new_columns = list(columns) != [field for field, _ in model.columns]
        model.beginResetModel()
        model.rows, model.columns, model.whole_ms = rows, list(columns.items()), whole_ms or 1.0
        times_ms = (ms or 0 for row in rows for ms in (row.time_ms, row.other_ms))
        model.longest_ms = max(times_ms, default=0) or 1.0
        model.endResetModel()
        if has_new_columns:
            for place, field in enumerate(columns):
                header.resizeSection(place, _WIDTHS_PX.get(field, _FIGURE_PX))
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.setSortIndicator(list(columns).index(SHARE), Qt.SortOrder.DescendingOrder)
        model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
