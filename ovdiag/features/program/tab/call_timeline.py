"""A program's latest calls of OpenVINO, as bars on a time axis that zooms."""

from itertools import chain, repeat
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import QFrame

from ovdiag.features.program import frame
from ovdiag.features.program.words import INFERENCE, STEP_NAMES, name_of
from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import Button, ElidedLabel, column, dress, label, row
from ovdiag.records.trace import ASYNC_CALL, CALL, Trace
from ovdiag.views.figures import DASH, duration, printable

_HINT = "Wheel zooms · drag moves"
# The models take these in turn. Loading and requests, and the program's own code, have their own.
_MODEL_HUES, _STEP_HUE, _OWN_HUE = ("latency", "memory", "fps"), "muted", "device"
OWN_CODE = "own"
# A line that takes much longer than a gap belongs to another gap.
_FITS_GAP = 1.5
_MOST_LABELS = 40
_FRAMES_IN_VIEW, _FEWEST_LANES, _MOST_LANES = 4, 2, 8
_NARROWEST_MS, _LONGEST_S = 0.05, 1e7
_KEY_ZOOMS = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Equal: 0.5, Qt.Key.Key_Minus: 2.0}
_KEY_MOVES = {
    Qt.Key.Key_Left: -0.1, Qt.Key.Key_Right: 0.1, Qt.Key.Key_PageUp: -0.5, Qt.Key.Key_PageDown: 0.5,
}  # fmt: skip


class Bar(NamedTuple):
    kind: str
    # From the end of the last call.
    begin_ms: float
    end_ms: float
    lane: str
    name: str
    hue: str


def bars_of(trace: Trace) -> list[Bar]:
    """Returns a bar for each call, and for the program's own code before it.

    Async calls overlap, so each takes the first free lane.
    """
    spans = trace.spans
    # An older report has neither.
    models, busy = chain(spans.models, repeat(-1)), chain(spans.busy_before_s, repeat(0.0))
    rows = zip(spans.begins_s, spans.ends_s, spans.kinds, spans.threads, models, busy, strict=False)
    sound = sorted(row for row in rows if 0 <= row[0] <= row[1] < _LONGEST_S)
    last_s, free_at_s, bars = max((row[1] for row in sound), default=0), list[float](), []
    names = dict(enumerate(map(name_of, trace.models)))
    for begin_s, end_s, kind, thread, model, busy_s in sound:
        lane, begin_ms = f"thread {thread}", 1000 * (begin_s - last_s)
        if 0 < busy_s <= begin_s:
            line = _own_line(trace, model, 1000 * busy_s)
            bars.append(Bar(OWN_CODE, begin_ms - 1000 * busy_s, begin_ms, lane, line, _OWN_HUE))
        if kind == ASYNC_CALL:
            place = next((i for i, at_s in enumerate(free_at_s) if at_s <= begin_s), len(free_at_s))
            free_at_s[place : place + 1] = [end_s]
            lane = f"async {place + 1}"
        name, hue = STEP_NAMES.get(kind), _STEP_HUE
        if name is None:
            name, hue = names.get(model, INFERENCE), _MODEL_HUES[max(0, model) % len(_MODEL_HUES)]
        bars.append(Bar(kind, begin_ms, 1000 * (end_s - last_s), lane, name, hue))
    return bars


def _own_line(trace: Trace, model: int, busy_ms: float) -> str:
    """Returns the hottest line that runs before this model's call, and fits into the gap."""
    calls = trace.models[model].fps if 0 <= model < len(trace.models) else None
    for spot in trace.hot_spots if calls else ():
        each_ms = 1000 * spot.share / (calls or 1)
        is_main = spot.share * trace.frame_ms >= busy_ms / 4
        if spot.before == model and each_ms <= _FITS_GAP * busy_ms and is_main:
            return printable(spot.where)
    return frame.OWN_CODE


class _Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, timeline: "CallTimeline") -> None:
        super().__init__(background=None, enableMenu=False)
        self._timeline = timeline

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        """Writes each bar's name on it, where there is room."""
        own, view = self._timeline, self.getViewBox()
        painter.setFont(theme.font(11))
        painter.setPen(QColor(theme.current().page))
        (from_ms, to_ms), metrics = view.viewRange()[0], painter.fontMetrics()
        least_ms = (to_ms - from_ms) / _MOST_LABELS
        for bar in own.bars:
            begin_ms, end_ms = max(from_ms, bar.begin_ms), min(to_ms, bar.end_ms)
            if end_ms - begin_ms >= least_ms:
                lane = own.lanes.index(bar.lane)
                corners = (QPointF(begin_ms, lane - 0.35), QPointF(end_ms, lane + 0.35))
                area = QRectF(*map(view.mapViewToScene, corners)).adjusted(3, 0, -2, 0)
                text = metrics.elidedText(bar.name, Qt.TextElideMode.ElideRight, int(area.width()))
                if len(text) > 2 and area.height() >= metrics.ascent():
                    painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


class CallTimeline(QFrame):
    """It follows the newest calls, and holds still once it is zoomed or moved."""

    def __init__(self) -> None:
        super().__init__()
        self.bars: list[Bar] = []
        self.lanes: list[str] = []
        self._trace, self.is_held = Trace(), False
        self.plot = _Plot(self)
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setAcceptDrops(False)
        self.plot.setMinimumHeight(56)
        self.plot.hideButtons()
        self.view = self.plot.getViewBox()
        self.view.setMouseEnabled(x=True, y=False)
        self.view.invertY()
        self.view.sigRangeChangedManually.connect(self._hold)
        self.plot.scene().sigMouseMoved.connect(self._on_pointer)
        self.plot.getAxis("bottom").tickStrings = lambda ms, *_: [f"{at:,.6g} ms" for at in ms]
        hues = (*_MODEL_HUES, _STEP_HUE, _OWN_HUE)
        self._items = {hue: pg.BarGraphItem(x0=[], x1=[], y=[], height=0.7) for hue in hues}
        for item in self._items.values():
            self.plot.addItem(item)
        self.status = ElidedLabel("caption")
        self.live_button = Button("Back to the latest", "link", self.follow)
        head = row(label("Timeline", "strong"), self.status, self.live_button)
        head.setStretch(1, 1)
        dress(self, "card", column(head, self.plot, gap=2), (14, 6))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline of calls")
        self.follow()

    def show_trace(self, trace: Trace) -> None:
        before, self._trace = self._trace, trace
        is_renamed = trace.spans == before.spans and trace != before
        if is_renamed or (trace != before and not self.is_held):
            self.follow()
        elif self.is_held:
            # Its bars are older than the trace, but their names must be the trace's own.
            names = {bar.name for bar in bars_of(trace)}
            self.bars = [bar if bar.name in names else bar._replace(name="") for bar in self.bars]
            self.status.show_text(_HINT)
        self._recolour()

    def follow(self) -> None:
        self.is_held = False
        self.live_button.hide()
        self.status.show_text(_HINT)
        bars = bars_of(self._trace)
        self.lanes = sorted([*dict.fromkeys(bar.lane for bar in reversed(bars))][:_MOST_LANES])
        self.bars = [bar for bar in bars if bar.lane in self.lanes]
        for hue, item in self._items.items():
            own = [bar for bar in self.bars if bar.hue == hue]
            lanes = [self.lanes.index(bar.lane) for bar in own]
            item.setOpts(x0=[bar.begin_ms for bar in own], x1=[bar.end_ms for bar in own], y=lanes)
        self.plot.getAxis("left").setTicks([list(enumerate(self.lanes))])
        first_ms = min([-1.0, *(bar.begin_ms for bar in self.bars)])
        calls = [bar.begin_ms for bar in self.bars if bar.kind in (CALL, ASYNC_CALL)]
        in_a_frame = round(
            sum(model.calls_per_frame or 1 for model in self._trace.models if model.fps)
        )
        shown = _FRAMES_IN_VIEW * max(1, in_a_frame) * max(1, len(self.lanes) // 2)
        from_ms = min(calls[-shown:], default=first_ms)
        self.view.setLimits(xMin=first_ms, xMax=0, minXRange=_NARROWEST_MS)
        lanes_range = (-0.6, max(_FEWEST_LANES, len(self.lanes)) - 0.4)
        self.view.setRange(xRange=(from_ms, 0), yRange=lanes_range, padding=0)

    def _recolour(self) -> None:
        colours = theme.current()
        for hue, item in self._items.items():
            # The outline parts calls that touch, and keeps a very short step visible.
            outline = getattr(colours, hue) if hue == _STEP_HUE else colours.card
            item.setOpts(brush=getattr(colours, hue), pen=pg.mkPen(outline))
        for side in ("left", "bottom"):
            axis = self.plot.getAxis(side)
            axis.setPen(colours.line)
            axis.setTextPen(colours.muted)
            axis.setTickFont(theme.font(11))

    def _hold(self, *axes: object) -> None:
        self.is_held = True
        self.live_button.show()

    def _on_pointer(self, place: Any) -> None:
        point = self.view.mapSceneToView(place)
        lane = dict(enumerate(self.lanes)).get(round(point.y()))
        own = [bar for bar in self.bars if bar.lane == lane]
        before = max((bar.end_ms for bar in own if bar.end_ms < point.x()), default=None)
        text = _HINT
        if bar := next((bar for bar in own if bar.end_ms >= point.x()), None):
            if bar.begin_ms <= point.x():
                text = f"{bar.name or DASH}: {duration(bar.end_ms - bar.begin_ms)}"
            elif before is not None:
                text = f"Waiting: {duration(bar.begin_ms - before)}"
        self.status.show_text(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (start_ms, end_ms) = Qt.Key(event.key()), self.view.viewRange()[0]
        if key in _KEY_ZOOMS or key in _KEY_MOVES:
            self.view.scaleBy(x=_KEY_ZOOMS.get(key, 1))
            self.view.translateBy(x=_KEY_MOVES.get(key, 0) * (end_ms - start_ms))
            self._hold()
        elif key == Qt.Key.Key_End:
            self.follow()
        else:
            super().keyPressEvent(event)
