"""A summary of each stretch, against the baseline."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from ovdiag.gui.widgets import (
    ElidedLabel,
    column,
    dress,
    label,
    panel,
    restyle,
    row,
    set_tip,
)
from ovdiag.records.run import Run
from ovdiag.wording import figures
from ovdiag.wording.captions import stretch_letter
from ovdiag.wording.run_summary import effective_line

_NARROWEST_PX = 260


class StretchCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.change = label(role="strong"), label(role="caption")
        self.details = ElidedLabel("caption")
        self.top = row(self.title, None)
        bottom = row(self.details, self.change, gap=4)
        bottom.setStretch(0, 1)
        dress(self, "card", column(self.top, bottom, gap=2), (10, 6))
        self.setMinimumWidth(_NARROWEST_PX)
        self._shown: tuple[Run, Run] | None = None

    def show_run(self, index: int, run: Run, baseline: Run) -> None:
        if self._shown and self._shown[0] is run and self._shown[1] is baseline:
            return
        self._shown = (run, baseline)
        summary, base_fps = run.summary, baseline.summary.fps
        figure = "failed" if run.error and not summary.fps else figures.fps(summary.fps)
        self.title.setText(f"{stretch_letter(index)}  {figure}")
        self.details.show_text(
            f"{figures.duration(summary.latency_ms.p50)} · {figures.size(summary.rss_bytes)}"
        )
        change = ""
        if run is baseline:
            change = "baseline"
        elif summary.fps and base_fps:
            # Stretches run one after the other, so the box's own drift is in this figure.
            change = f"{figures.change(summary.fps / base_fps)}, unconfirmed"
        self.change.setText(change)
        restyle(self, "status", "problem" if run.error else "")
        set_tip(self, f"{run.label}. {run.error or effective_line(run)}")


class StretchCards(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.cards: list[StretchCard] = []
        self._row = row()
        self.setWidget(panel("plain", self._row))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(68)
        bar = self.horizontalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end))

    def show_runs(self, runs: Sequence[Run]) -> None:
        while len(self.cards) > len(runs):
            card = self.cards.pop()
            card.hide()
            card.deleteLater()
        while len(self.cards) < len(runs):
            self._add_card(len(self.cards))
        baseline = next((run for run in runs if run.summary.fps), None)
        for index, (card, run) in enumerate(zip(self.cards, runs, strict=True)):
            card.show_run(index, run, baseline or run)
        self.setVisible(bool(runs))

    def _add_card(self, index: int) -> None:
        card = StretchCard()
        self.cards.append(card)
        self._row.addWidget(card, 1)
