"""Small tables of wrapping text."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from ovdiag.qt.widgets.basics import label


def text_grid(
    rows: Sequence[Sequence[str]], head: Sequence[str] = (), widths: Sequence[int] = ()
) -> QGridLayout:
    """The first column holds labels. The others share the width, equally or by `widths`."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(4)
    for y, cells in enumerate([head, *rows]):
        for x, text in enumerate(cells):
            cell = label(text, "strong" if y == 0 else "muted" if x == 0 else "", wrap=x > 0)
            cell.setAlignment(Qt.AlignmentFlag.AlignTop)
            grid.addWidget(cell, y, x)
            grid.setColumnStretch(x, 0 if x == 0 else widths[x - 1] if widths else 1)
    return grid
