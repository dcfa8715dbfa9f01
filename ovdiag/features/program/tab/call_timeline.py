"""A program's latest calls of OpenVINO, as bars on a time axis that zooms."""

from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from ovdiag.features.program.words import INFERENCE, STEP_NAMES
from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import Button, ElidedLabel, column, dress, label, row
from ovdiag.records.trace import ASYNC_CALL, CALL, Spans, Trace
from ovdiag.views.figures import duration

_HINT = "Purple: inference · blue: loading and requests · wheel zooms · drag moves"
# Of inferences, and of the other calls.
_HUES = ("latency", "fps")
_FRAMES_IN_VIEW, _FEWEST_LANES, _MOST_LANES = 8, 3, 8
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


def bars_of(spans: Spans) -> list[Bar]:
    """Returns a bar for each call. Async calls overlap, so each takes the first free lane."""
    rows = zip(spans.begins_s, spans.ends_s, spans.kinds, spans.threads, strict=False)
    sound = sorted(row for row in rows if 0 <= row[0] <= row[1] < _LONGEST_S)
    last_s, free_at_s, bars = max((row[1] for row in sound), default=0), list[float](), []
    for begin_s, end_s, kind, thread in sound:
        lane = f"thread {thread}"
        if kind == ASYNC_CALL:
            place = next((i for i, at_s in enumerate(free_at_s) if at_s <= begin_s), len(free_at_s))
            free_at_s[place : place + 1] = [end_s]
            lane = f"async {place + 1}"
        bars.append(Bar(kind, 1000 * (begin_s - last_s), 1000 * (end_s - last_s), lane))
    return bars


class CallTimeline(QFrame):
    """It follows the newest calls, and holds still once it is zoomed or moved."""

    def __init__(self) -> None:
        super().__init__()
        self.bars: list[Bar] = []
        self.lanes: list[str] = []
        self._trace, self.is_held = Trace(), False
        self.plot = pg.PlotWidget(background=None, enableMenu=False)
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
        self._items = {hue: pg.BarGraphItem(x0=[], x1=[], y=[], height=0.7) for hue in _HUES}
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
        is_new, self._trace = trace.spans != self._trace.spans, trace
        if is_new and not self.is_held:
            self.follow()
        self._recolour()

    def follow(self) -> None:
        self.is_held = False
        self.live_button.hide()
        self.status.show_text(_HINT)
        bars = bars_of(self._trace.spans)
        self.lanes = sorted([*dict.fromkeys(bar.lane for bar in reversed(bars))][:_MOST_LANES])
        self.bars = [bar for bar in bars if bar.lane in self.lanes]
        for hue, item in self._items.items():
            own = [bar for bar in self.bars if _HUES[bar.kind not in (CALL, ASYNC_CALL)] == hue]
            lanes = [self.lanes.index(bar.lane) for bar in own]
            item.setOpts(x0=[bar.begin_ms for bar in own], x1=[bar.end_ms for bar in own], y=lanes)
        self.plot.getAxis("left").setTicks([list(enumerate(self.lanes))])
        first_ms = min([-1.0, *(bar.begin_ms for bar in self.bars)])
        calls = [bar.begin_ms for bar in self.bars if bar.kind in (CALL, ASYNC_CALL)]
        from_ms = min(calls[-_FRAMES_IN_VIEW * max(1, len(self.lanes) // 2) :], default=first_ms)
        self.view.setLimits(xMin=first_ms, xMax=0, minXRange=_NARROWEST_MS)
        lanes_range = (-0.6, max(_FEWEST_LANES, len(self.lanes)) - 0.4)
        self.view.setRange(xRange=(from_ms, 0), yRange=lanes_range, padding=0)

    def _recolour(self) -> None:
        colours = theme.current()
        for hue, item in self._items.items():
            # The outline parts calls that touch, and keeps a very short step visible.
            outline = colours.card if hue == _HUES[0] else getattr(colours, hue)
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
                name = STEP_NAMES.get(bar.kind, INFERENCE)
                text = f"{name}: {duration(bar.end_ms - bar.begin_ms)}"
            elif before is not None:
                text = f"Between calls: {duration(bar.begin_ms - before)}"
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
