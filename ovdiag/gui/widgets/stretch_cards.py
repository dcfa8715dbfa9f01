"""A summary of each stretch, against the baseline."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QMenu, QScrollArea

from ovdiag.gui.widgets.basics import (
    Button,
    ElidedLabel,
    button_text,
    column,
    dress,
    label,
    panel,
    restyle,
    row,
    set_tip,
)
from ovdiag.records.comparison import FASTER, SAME, SLOWER, Comparison
from ovdiag.records.run import Run
from ovdiag.wording import figures
from ovdiag.wording.captions import stretch_letter
from ovdiag.wording.run_summary import effective_line

_NARROWEST_PX = 320
# The baseline and the latest. The others stay in the charts, the Compare menu and the report.
_MOST_CARDS = 10


class StretchCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.change = label(role="strong"), label(role="caption")
        self.details = ElidedLabel("caption")
        self.compare_button = Button("Compare", "link")
        top = row(self.title, self.change, None, self.compare_button)
        dress(self, "card", column(top, self.details, gap=2), (10, 6))
        self.setMinimumWidth(_NARROWEST_PX)
        self._shown: tuple[object, ...] = (None,) * 3

    def show_run(self, index: int, run: Run, baseline: Run, compared: Comparison | None) -> None:
        if all(a is b for a, b in zip(self._shown, (run, baseline, compared), strict=True)):
            return
        self._shown = (run, baseline, compared)
        summary, base_fps = run.summary, baseline.summary.fps
        figure = "failed" if run.error and not summary.fps else figures.fps(summary.fps)
        self.title.setText(f"{stretch_letter(index)}  {figure}")
        details = [figures.duration(summary.latency_ms.p50), figures.size(summary.rss_bytes)]
        cores = [f"{summary.cpu_cores:.1f} cores"] if summary.cpu_cores is not None else []
        self.details.show_text(" · ".join(details + cores))
        change = ""
        if run is baseline:
            change = "baseline"
        elif compared and compared.throughput.verdict in (FASTER, SLOWER):
            change = f"{figures.change(compared.throughput.speedup or 1)}, confirmed"
        elif compared:
            change = "the same" if compared.throughput.verdict == SAME else "no clear change"
        elif summary.fps and base_fps:
            # Stretches run one after the other, so the box's own drift is in this figure.
            change = f"{figures.change(summary.fps / base_fps)}, unconfirmed"
        self.change.setText(change)
        restyle(self, "status", "problem" if run.error else "")
        set_tip(self, f"{run.label}. {run.error or effective_line(run)}")


class StretchCards(QScrollArea):
    compare_asked = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.cards: list[StretchCard] = []
        self._runs: Sequence[Run] = ()
        # The run that each card shows.
        self._shown: list[int] = []
        self._row = row()
        self.setWidget(panel("plain", self._row))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(68)
        bar = self.horizontalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end))

    def show_runs(
        self, runs: Sequence[Run], comparisons: Sequence[Comparison], can_compare: bool
    ) -> None:
        self._runs = runs
        measured = self._measured()
        baseline = measured[0] if measured else 0
        latest = range(max(0, len(runs) - _MOST_CARDS + 1), len(runs))
        self._shown = sorted({*latest, *range(len(runs))[baseline : baseline + 1]})
        while len(self.cards) > len(self._shown):
            card = self.cards.pop()
            card.hide()
            card.deleteLater()
        while len(self.cards) < len(self._shown):
            self._add_card(len(self.cards))
        compared = {c.b_name: c for c in comparisons if c.a_name == stretch_letter(baseline)}
        for index, card in zip(self._shown, self.cards, strict=True):
            run = runs[index]
            card.show_run(index, run, runs[baseline], compared.get(stretch_letter(index)))
            card.compare_button.setVisible(
                can_compare and len(measured) > 1 and bool(run.summary.fps)
            )
        self.setVisible(bool(runs))

    def _add_card(self, place: int) -> None:
        card = StretchCard()
        card.compare_button.clicked.connect(lambda: self._choose_other(self._shown[place], card))
        self.cards.append(card)
        self._row.addWidget(card, 1)

    def _measured(self) -> list[int]:
        return [index for index, run in enumerate(self._runs) if run.summary.fps]

    def _choose_other(self, index: int, card: StretchCard) -> None:
        """The earlier of the two is always side A."""
        pairs = {other: sorted((other, index)) for other in self._measured() if other != index}
        if len(pairs) == 1:
            self.compare_asked.emit(*pairs.popitem()[1])
            return
        menu, button = QMenu(self), card.compare_button
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for other, pair in pairs.items():
            text = button_text(f"with {stretch_letter(other)}  {self._runs[other].label}")
            menu.addAction(text).triggered.connect(
                lambda _=False, p=pair: self.compare_asked.emit(*p)
            )
        menu.popup(button.mapToGlobal(button.rect().bottomLeft()))
