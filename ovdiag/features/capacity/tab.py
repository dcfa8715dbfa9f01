"""The Cameras tab: how many this box can take."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QProgressBar

from ovdiag.errors import BadInputError
from ovdiag.features.capacity import tables as camera_tables
from ovdiag.features.capacity import words as cameras
from ovdiag.qt.charts.evidence import chart_card
from ovdiag.qt.state import COUNTING, State
from ovdiag.qt.widgets.basics import Button, Scroller, column, empty, label, panel, restyle, row
from ovdiag.qt.widgets.fields import field, labelled, value_of
from ovdiag.qt.widgets.tables import text_grid
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.records.capacity import Capacity
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.settings.parsing import (
    parse_camera_fps,
    parse_cameras,
    parse_milliseconds,
    parse_source,
)
from ovdiag.views.captions import model_name
from ovdiag.views.figures import count, sentences

_USUAL_FPS = 15.0
_INVITATION = (
    "Each camera decodes every frame of the video on the left, and all share the model. "
    "It takes about a minute. Without a video, decoding is not counted."
)


class CamerasTab(Scroller):
    count_asked = Signal(object)
    refused = Signal(object)

    def __init__(self) -> None:
        self._shown: Report | None = None
        self._settings, self._more_sources = Settings(), list[str]()
        self.verdict, self.detail = label("", "headline", True), label("", "muted", True)
        self.limit, self.alerts = label("", "", True), label("", "strong", True)
        restyle(self.alerts, "status", "warning")
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.fps = field(
            "Infer at, fps", f"{_USUAL_FPS:g}", 48, "The frames of each camera that are inferred."
        )
        self.camera_fps = field(
            "Camera fps", "video's", 64, "The frames that each camera sends. All are decoded."
        )
        self.cameras = field("Cameras", "most", 52, "With a number, the answer is yes or no.")
        self.latency = field("Latency, ms", "any", 52, "The limit for every camera's p95 latency.")
        self.sources_button = Button("More videos…", "link", self._choose_sources)
        self.code_button = Button("Code", "link", self._show_code)
        self.start_button = Button("Count", "primary", self._start)
        typed = (self.fps, self.camera_fps, self.cameras, self.latency)
        fields = (part for each in typed for part in labelled(each))
        actions = row(self.sources_button, None, self.start_button)
        self._controls = panel("plain", column(row(*fields, None, gap=6), actions, gap=6))
        top = row(self.verdict, self.code_button)
        top.setStretch(0, 1)
        banner = column(
            top, self.limit, self.alerts, self.detail, self.progress, self._controls, gap=6
        )
        self._charts, self._tables = row(), column()
        super().__init__(column(panel("card", banner, (16, 12)), self._charts, self._tables, None))

    def show_state(self, state: State) -> None:
        report, working = state.cameras, state.busy == COUNTING
        found = report.capacity if report else None
        self._settings = state.settings or self._settings
        self._controls.setVisible(state.can_begin)
        self.progress.setVisible(working)
        self.progress.setValue(round(100 * state.done))
        self.code_button.setVisible(bool(found and found.python))
        texts = {self.verdict: "How many cameras can this box take?", self.detail: _INVITATION}
        if working:
            texts = {self.verdict: f"{state.stage}…"}
        elif report and found:
            limit = (
                cameras.limit_title(found),
                cameras.limit_evidence(found),
                cameras.what_helps(found),
            )
            subject = f"{model_name(found.settings)} on {found.settings.device}."
            texts = {
                self.verdict: cameras.verdict(report),
                self.limit: sentences(*limit) * found.finished,
                self.alerts: " ".join(cameras.alerts(report)),
                self.detail: sentences(
                    subject, cameras.answer_detail(found), cameras.decoding_sentence(found)
                ),
            }
        for line in (self.verdict, self.limit, self.alerts, self.detail):
            line.setText(texts.get(line, ""))
            line.setVisible(bool(texts.get(line)))
        if report is not self._shown:
            self._shown = report
            self._rebuild(report)

    def _rebuild(self, report: Report | None) -> None:
        empty(self._charts)
        empty(self._tables)
        if report and report.capacity:
            for chart in camera_tables.charts(report.capacity):
                self._charts.addWidget(chart_card(chart), 1)
            for table in camera_tables.tables(report):
                widths = [3 if name == "Served by" else 2 for name in table.head[1:]]
                self._tables.addWidget(
                    panel("card", text_grid(table.rows, table.head, widths), (14, 10))
                )

    def _start(self) -> None:
        own = self._settings
        try:
            asked = Capacity(
                replace(own, rate=None),
                value_of(self.fps, parse_camera_fps) or _USUAL_FPS,
                value_of(self.cameras, parse_cameras),
                max_latency_ms=value_of(self.latency, parse_milliseconds),
                sources=(*filter(None, [own.source]), *map(parse_source, self._more_sources)),
                camera_fps=value_of(self.camera_fps, parse_camera_fps),
            )
        except BadInputError as error:
            self.refused.emit(error)
        else:
            self.count_asked.emit(asked)

    def _choose_sources(self) -> None:
        """Choosing none goes back to the one on the left."""
        self._more_sources = QFileDialog.getOpenFileNames(self, "Videos for the other cameras")[0]
        more = len(self._more_sources)
        self.sources_button.setText(f"{count(more, 'more video')}…" if more else "More videos…")

    def _show_code(self) -> None:
        if self._shown and self._shown.capacity:
            lead = "Run this in the folder that holds the model."
            TextDialog(self.window(), "Python", lead, self._shown.capacity.python).open()
