"""The video: a preview, where a frame's time goes, and the two ways to change that."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QFrame

from ovdiag.qt.charts.stage_bars import StageBars
from ovdiag.qt.widgets.basics import Segmented, column, dress, label, panel, row, set_tip
from ovdiag.qt.widgets.frame_view import FrameView
from ovdiag.records.run import Run
from ovdiag.records.video import Picture, Pipeline
from ovdiag.settings import Settings
from ovdiag.settings.sources import DEVICE, HOST, OVERLAPPED, SERIAL
from ovdiag.views import tips
from ovdiag.views.pipeline import drops_caption, footage_caption, further_captions, limit_sentence

_PREPARE = {"On CPU": HOST, "In model": DEVICE}
_DECODE = {"In loop": SERIAL, "Threads": OVERLAPPED}
_INVITATION = "Each stage of a frame is timed here, once the run is steady."


class PipelinePanel(QFrame):
    # An option and its value, as they would be typed.
    chosen = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.preview, self.bars = FrameView(), StageBars()
        self.footage, self.caption = label("", "caption", True), label("", "caption", True)
        self.prepare = _choice("Resize", _PREPARE, tips.RESIZE)
        self.decode = _choice("Decode", _DECODE, tips.DECODE)
        form = QFormLayout(horizontalSpacing=4, verticalSpacing=3)
        form.addRow(label("Resize", "caption"), self.prepare)
        form.addRow(label("Decode", "caption"), self.decode)
        self.prepare.chosen.connect(lambda word: self.chosen.emit("prepare", _PREPARE[word]))
        self.decode.chosen.connect(lambda word: self.chosen.emit("decode", _DECODE[word]))
        self._toggles = panel("plain", form)
        self._toggles.hide()
        top = row(self.preview, self.footage)
        top.setStretch(1, 1)
        self.extras = panel("plain", column(top, self.caption, gap=4))
        dress(self, "card", column(self._toggles, self.bars, self.extras, gap=4), (10, 6))

    def show_run(self, run: Run | None, picture: Picture | None) -> None:
        pipeline = run.pipeline if run and run.pipeline else Pipeline()
        self.preview.show_picture(picture)
        self.bars.show_pipeline(pipeline)
        facts = [footage_caption(pipeline.footage)] if pipeline.footage else []
        facts += [drops_caption(run), *further_captions(run)] if run else []
        self.footage.setText("\n".join(filter(None, facts)))
        self.caption.setText(limit_sentence(run) if run and run.pipeline else _INVITATION)

    def show_choices(self, settings: Settings, enabled: bool, on_surfaces: bool) -> None:
        """Surfaces can be resized only in the model."""
        self.prepare.setEnabled(not on_surfaces)
        for toggle, words, value in (
            (self.prepare, _PREPARE, DEVICE if on_surfaces else settings.prepare),
            (self.decode, _DECODE, settings.decode),
        ):
            toggle.select(next(word for word, each in words.items() if each == value))
        self._toggles.setEnabled(enabled)
        self._toggles.setVisible(bool(settings.source))


def _choice(name: str, words: dict[str, str], tip: str) -> Segmented:
    made = Segmented(name, list(words))
    set_tip(made, tip)
    return made
