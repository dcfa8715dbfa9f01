"""The Qt drawer. It makes a widget of each block of a view, for a tab or for a picture."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFrame,
    QGridLayout,
    QLabel,
    QSizePolicy,
    QWidget,
)

from ovdiag.qt import theme
from ovdiag.qt.charts import run_charts
from ovdiag.qt.charts.before_after import before_after_card
from ovdiag.qt.charts.evidence import chart_card
from ovdiag.qt.widgets.basics import column, label, panel, restyle, row
from ovdiag.qt.widgets.finding_cards import FindingList, StatusMark
from ovdiag.records.finding import PROBLEM, SKIPPED, Chart
from ovdiag.views.figures import printable, shortened
from ovdiag.views.view import (
    BeforeAfter,
    Block,
    Chain,
    Code,
    Findings,
    OverTime,
    Panel,
    Table,
    Text,
)

_TEXT_PX = 13
_LINKS_IN_A_ROW = 4
# A report may come from anyone, so what is drawn of it has limits.
_MOST_ROWS, _MOST_CODE_LINES, _CELL_CHARS, _LINE_CHARS = 200, 9, 600, 160
# A longer label wraps.
_LABEL_CHARS = 40


def draw(block: Block, is_picture: bool = False) -> QWidget:
    """Returns its widget. A picture gets no buttons."""
    match block:
        case Text():
            return label(
                shortened(block.text, _CELL_CHARS), "strong" if block.is_strong else "muted", True
            )
        case Table():
            return card(column(_grid(block, has_ticks=not is_picture), None))
        case Findings():
            return FindingList(block.findings, is_picture)
        case Code():
            return _code(block.key_lines or block.text.splitlines()[-_MOST_CODE_LINES:])
        case Chain():
            return _chain(block)
        case Chart():
            return chart_card(block, _TEXT_PX if is_picture else _TEXT_PX - 1)
        case OverTime():
            return _over_time(block)
        case BeforeAfter():
            return before_after_card(block)
        case Panel():
            return _panel(block)


def has_content(block: Block) -> bool:
    match block:
        case Text():
            return bool(block.text)
        case Table():
            return bool(block.rows)
        case Findings():
            return bool(block.findings)
        case Code():
            return bool(block.key_lines or (block.text and block.language == "text"))
    return True


def arranged(blocks: Sequence[Block]) -> list[list[list[Block]]]:
    """Returns rows of columns. Charts stand beside the findings that they prove, or two abreast."""
    rows: list[list[list[Block]]] = []
    for block in filter(has_content, blocks):
        before = rows[-1][0][0] if rows and isinstance(block, Chart) else None
        if isinstance(before, Findings | Chart) and len(rows[-1]) == 1:
            rows[-1].append([block])
        elif isinstance(before, Findings):
            rows[-1][1].append(block)
        else:
            rows.append([[block]])
    return rows


def abreast(columns: Sequence[Sequence[QWidget]], is_even: bool) -> QWidget:
    """Sets columns side by side. With `is_even`, their cards are stretched to one height."""
    whole = row()
    for widgets in columns:
        side = panel("plain", column(*widgets) if is_even else column(*widgets, None))
        side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        whole.addWidget(side, 1)
    return panel("plain", whole)


def card(layout: QBoxLayout) -> QFrame:
    return panel("card", layout, (14, 10))


def _grid(table: Table, has_ticks: bool = False) -> QGridLayout:
    """Lays a table out. The first column holds labels, and the others share the width."""
    grid, rows = QGridLayout(), [table.head, *table.rows[:_MOST_ROWS]]
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(4)
    if (more := len(table.rows) - _MOST_ROWS) > 0:
        rows.append([f"{more} more are in the report."])
    for y, cells in enumerate(rows):
        for x, text in enumerate(cells):
            wraps = x > 0 or len(text) > _LABEL_CHARS
            role = "strong" if y == 0 else "muted" if x == 0 else ""
            cell: QWidget = label(printable(shortened(text, _CELL_CHARS)), role, wraps)
            cell.setProperty("status", "best" if y - 1 in table.best else "")
            if has_ticks and table.ticks and y and x == len(cells) - 1:
                cell = QCheckBox()
                # With the focus, it would scroll the page when a job disables it.
                cell.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                cell.setAccessibleName(f"{table.head[-1]}: {cells[0]}")
                cell.setProperty("place", table.ticks[y - 1].place)
                cell.setChecked(table.ticks[y - 1].is_on)
            elif isinstance(cell, QLabel):
                cell.setAlignment(Qt.AlignmentFlag.AlignTop)
                # Qt then keeps room for its longest word, so that no figure is cut.
                cell.setMinimumWidth(0)
            grid.addWidget(cell, y, x)
            share = min(_LABEL_CHARS, len(text) + 4) if wraps else 0
            grid.setColumnStretch(x, max(grid.columnStretch(x), share))
    return grid


def _code(lines: Sequence[str]) -> QWidget:
    shown = [printable(line[:_LINE_CHARS]) for line in lines[:_MOST_CODE_LINES]]
    if len(lines) > len(shown):
        shown.append("…")
    return panel("well", column(label("\n".join(shown), "snippet", True)), (8, 6))


def _panel(shown: Panel) -> QWidget:
    body = column(draw(Text(shown.title, is_strong=True)), gap=6)
    if shown.text:
        body.addWidget(label(printable(shortened(shown.text, 330)), "body", True))
    if shown.rows:
        body.addLayout(_grid(Table([(name, text[:_LINE_CHARS]) for name, text in shown.rows])))
    if shown.code:
        body.addWidget(_code(shown.code))
    if shown.remark:
        body.addWidget(draw(Text(printable(shown.remark))))
    body.addStretch(1)
    return card(body)


def _chain(chain: Chain) -> QWidget:
    grid = QGridLayout()
    grid.setSpacing(6)
    for index, link in enumerate(chain.links[: 4 * _LINKS_IN_A_ROW]):
        is_to_mend = link is chain.first_broken
        text = label(f"{link.text} · fix this first" if is_to_mend else link.text, "caption", True)
        restyle(text, "status", PROBLEM if is_to_mend else "")
        onward = label("" if link is chain.links[-1] else "›", "muted")
        top = row(
            StatusMark(link.status), label(f"{index + 1}  {link.name}", "strong", True), onward
        )
        top.setStretch(1, 1)
        cell = panel("card", column(top, text, None, gap=2), (10, 8))
        restyle(cell, "status", PROBLEM if is_to_mend else SKIPPED)
        grid.addWidget(cell, *divmod(index, _LINKS_IN_A_ROW))
        grid.setColumnStretch(index % _LINKS_IN_A_ROW, 1)
    return panel("plain", grid)


def _over_time(shown: OverTime) -> QWidget:
    kind = run_charts.ProgramCharts if shown.runs[0].program else run_charts.LiveCharts
    charts = kind(_TEXT_PX, shortest_axis_s=1)
    charts.only, charts.trace = [run_charts.PLOTS[metric] for metric in shown.only], shown.trace
    charts.show_runs(shown.runs, theme.current())
    charts.setFixedHeight(250 + 50 * (len(shown.only) - 2) if shown.only else 440)
    return panel("card", column(charts, None), (4, 8))
