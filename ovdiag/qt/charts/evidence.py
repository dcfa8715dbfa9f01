"""A finding's evidence, as sorted bars with intervals or as lines."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QWidget

from ovdiag.qt import theme
from ovdiag.qt.charts.series import round_up
from ovdiag.qt.charts.stage_bars import STAGE_HUES
from ovdiag.qt.widgets.basics import column, label, panel
from ovdiag.records.comparison import INCONCLUSIVE, SAME, SLOWER
from ovdiag.records.finding import PANELS, Chart, Point
from ovdiag.views.figures import duration, number

_LEFT, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)
_REMARKS = {SAME: "  same", INCONCLUSIVE: "  unclear"}
_MOST_BARS, _MOST_PANELS = 16, 3
# With less room than this beside the names, each bar goes under its name.
_LEAST_BARS_PX = 110


class _Drawing(QWidget):
    def __init__(self, chart: Chart, text_px: int) -> None:
        super().__init__()
        self.chart, self.line_px = chart, text_px + 6
        self.setFont(theme.font(text_px))
        self.setAccessibleName(chart.title)

    def hue(self) -> QColor:
        colours = theme.current()
        hues = {"fps": colours.fps, "tokens/s": colours.fps, "MiB": colours.memory}
        return QColor(hues.get(self.chart.unit, colours.latency))

    def begin(self) -> QPainter:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        return painter


class _Bars(_Drawing):
    def __init__(self, chart: Chart, text_px: int) -> None:
        super().__init__(chart, text_px)
        self._row_px = self.line_px + 8
        self._points = chart.points[:_MOST_BARS]
        self.setFixedHeight(self._row_px * len(self._points))

    def _value(self, point: Point) -> str:
        figure = duration(point.y) if self.chart.unit == "ms" else number(point.y)
        return figure + _REMARKS.get(point.tone, "")

    def _colour(self, point: Point) -> QColor:
        muted = point.tone in ("base", SAME, INCONCLUSIVE)
        colour = QColor(theme.current().muted) if muted else self.hue()
        if point.tone == "outside":
            return QColor(theme.current().device)
        if point.label.lower() in STAGE_HUES:
            return QColor(getattr(theme.current(), STAGE_HUES[point.label.lower()]))
        if point.tone in (SLOWER, SAME, INCONCLUSIVE):
            colour.setAlpha(120)
        return colour

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, metrics = self.begin(), self.fontMetrics()
        names_px = max(metrics.horizontalAdvance(point.label) for point in self._points) + 2
        values_px = max(metrics.horizontalAdvance(self._value(point)) for point in self._points)
        bars_px = self.width() - names_px - values_px - 16
        for index, point in enumerate(self._points):
            row = QRectF(0, index * self._row_px, self.width(), self._row_px)
            if bars_px >= _LEAST_BARS_PX:
                end = self._draw_bar(
                    painter, point, QRectF(names_px + 8, row.top() + 4, bars_px, row.height() - 8)
                )
                painter.drawText(row.adjusted(0, 0, names_px - row.width(), 0), _RIGHT, point.label)
                painter.drawText(row.adjusted(end + 6, 0, 0, 0), _LEFT, self._value(point))
            else:
                self._draw_under_its_name(painter, point, row)

    def _draw_under_its_name(self, painter: QPainter, point: Point, row: QRectF) -> None:
        self._draw_bar(painter, point, row.adjusted(0, row.height() - 9, 0, -3))
        line, metrics = row.adjusted(0, 0, 0, -9), self.fontMetrics()
        room_px = self.width() - metrics.horizontalAdvance(self._value(point)) - 8
        name = metrics.elidedText(point.label, Qt.TextElideMode.ElideRight, room_px)
        painter.drawText(line, _LEFT, name)
        painter.drawText(line, _RIGHT, self._value(point))

    def _draw_bar(self, painter: QPainter, point: Point, area: QRectF) -> float:
        """With its interval. Returns where they end, and leaves the pen set for text."""
        # One wild interval must not shrink every bar.
        longest = max(each.y for each in self._points) * 1.1 or 1.0
        scale, middle = area.width() / longest, area.center().y()
        bar = QRectF(area.left(), area.top(), max(2.0, point.y * scale), area.height())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._colour(point))
        painter.drawRoundedRect(bar, 3, 3)
        painter.setPen(QColor(theme.current().text))
        if point.low is None or point.high is None:
            return bar.right()
        end = max(bar.right(), area.left() + min(point.high, longest) * scale)
        painter.drawLine(QPointF(area.left() + point.low * scale, middle), QPointF(end, middle))
        return end


class _Lines(_Drawing):
    def __init__(self, chart: Chart, text_px: int) -> None:
        super().__init__(chart, text_px)
        self._names = list(dict.fromkeys(point.label for point in chart.points))
        # Evenly spaced, which is a log scale for batches that double.
        self._xs = sorted({*(point.x for point in chart.points), *filter(None, [chart.target_x])})
        self.setFixedHeight(8 * self.line_px)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours = self.begin(), theme.current()
        top = round_up(max(*(point.y for point in self.chart.points), self.chart.limit or 0) * 1.05)
        left = self.fontMetrics().horizontalAdvance(f"{top / 2:,g}00") + 4
        head = self.line_px * (1.5 if len(self._names) > 1 else 0.5)
        area = QRectF(left, head, self.width() - left - 14, self.height() - head - self.line_px - 4)
        places = {x: index / max(1, len(self._xs) - 1) for index, x in enumerate(self._xs)}
        self._draw_axes(painter, area, top, places)
        self._draw_targets(painter, area, top, places)
        hues = [self.hue(), QColor(colours.muted), QColor(colours.fps), QColor(colours.device)]
        legend_x = area.left()
        for name, hue in zip(self._names, hues, strict=False):
            painter.setPen(QPen(hue, 2))
            painter.drawPolyline(
                [
                    QPointF(
                        area.left() + places[p.x] * area.width(),
                        area.bottom() - p.y / top * area.height(),
                    )
                    for p in self.chart.points
                    if p.label == name
                ]
            )
            if len(self._names) > 1:
                painter.drawText(QRectF(legend_x, 0, 200, self.line_px), _LEFT, name)
                legend_x += self.fontMetrics().horizontalAdvance(name) + 14
        painter.setPen(Qt.PenStyle.NoPen)
        for point in self.chart.points:
            if hue_name := {"holds": colours.ok, "fails": colours.problem}.get(point.tone):
                painter.setBrush(QColor(hue_name))
                x = area.left() + places[point.x] * area.width()
                painter.drawEllipse(QPointF(x, area.bottom() - point.y / top * area.height()), 4, 4)

    def _draw_targets(
        self, painter: QPainter, area: QRectF, top: float, places: dict[float, float]
    ) -> None:
        painter.setPen(QPen(QColor(theme.current().warning), 1, Qt.PenStyle.DashLine))
        if self.chart.limit:
            y = area.bottom() - self.chart.limit / top * area.height()
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            below = 0 if y - area.top() < self.line_px else -self.line_px
            text = f"limit: {self.chart.limit:g} {self.chart.unit}".replace(" %", "%")
            painter.drawText(QRectF(area.left() + 6, y + below, 160, self.line_px), _LEFT, text)
        if self.chart.target_x:
            x = area.left() + places[self.chart.target_x] * area.width()
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))

    def _draw_axes(
        self, painter: QPainter, area: QRectF, top: float, places: dict[float, float]
    ) -> None:
        colours = theme.current()
        for share in (0, 0.5, 1):
            y = area.bottom() - share * area.height()
            painter.setPen(QColor(colours.line))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(QColor(colours.muted))
            painter.drawText(QRectF(0, y - 20, area.left() - 6, 40), _RIGHT, f"{share * top:,g}")
        for x in self._xs[:: 1 + len(self._xs) // 10]:
            box = QRectF(
                area.left() + places[x] * area.width() - 40, area.bottom() + 4, 80, self.line_px
            )
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{x:g}")


def _panels(chart: Chart, text_px: int) -> list[QWidget]:
    parts: list[QWidget] = []
    for name in list(dict.fromkeys(point.label for point in chart.points))[:_MOST_PANELS]:
        points = tuple(point for point in chart.points if point.label == name)
        drawing = _Lines(replace(chart, unit=name.rpartition(" ")[2], points=points), text_px)
        drawing.setFixedHeight(4 * drawing.line_px)
        parts += [label(name, "muted"), drawing]
    return parts


def chart_card(chart: Chart, text_px: int = 12) -> QFrame:
    title = chart.title
    if chart.kind == PANELS:
        parts = column(label(title, "strong", wrap=True), *_panels(chart, text_px), None, gap=2)
        return panel("card", parts, (14, 10))
    if chart.kind == "lines" or chart.unit != "ms":
        title += f", {chart.unit}"
    drawing = (_Lines if chart.kind == "lines" else _Bars)(chart, text_px) if chart.points else 0
    return panel("card", column(label(title, "strong", wrap=True), drawing, None), (14, 10))
