"""The Cameras tab."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog

from ovdiag.errors import BadInputError
from ovdiag.features.capacity.request import CapacityRequest
from ovdiag.features.capacity.view import view
from ovdiag.qt.state import CAPACITY, State
from ovdiag.qt.view_pane import ViewPane
from ovdiag.qt.widgets.basics import Button, row
from ovdiag.qt.widgets.fields import field, labelled, texts_of
from ovdiag.settings import Settings
from ovdiag.views.figures import count
from ovdiag.views.view import View

_USUAL_FPS = 15.0
_INVITATION = View(
    "Cameras",
    "How many cameras can this box take?",
    "Each camera decodes the video on the left, and all share the model on the left.",
)


class CamerasTab(ViewPane):
    asked = Signal(object)
    refused = Signal(object)

    def __init__(self) -> None:
        self._settings, self._more_sources = Settings(), list[str]()
        self.fields = {
            "fps": field(
                "Infer at, fps",
                f"{_USUAL_FPS:g}",
                48,
                "The frames of each camera that are inferred.",
            ),
            "camera_fps": field(
                "Camera fps", "video's", 64, "The frames that each camera sends. All are decoded."
            ),
            "cameras": field("Cameras", "most", 52, "With a number, the answer is yes or no."),
            "max_latency": field(
                "Latency, ms", "any", 52, "The limit for every camera's p95 latency."
            ),
        }
        self.sources_button = Button("More videos…", "link", self._choose_sources)
        self.start_button = Button("Count", "primary", self._start)
        typed = (part for each in self.fields.values() for part in labelled(each))
        super().__init__(
            row(*typed, None, gap=6), row(self.sources_button, None, self.start_button)
        )

    def show_state(self, state: State) -> None:
        self._settings, report = state.settings or self._settings, state.results.get(CAPACITY)
        self.show_view((report and view(report)) or _INVITATION, state, state.busy == CAPACITY)

    def _start(self) -> None:
        sources = filter(None, [self._settings.source, *self._more_sources])
        try:
            request = CapacityRequest.read(
                texts_of(self.fields),
                lambda name: self.fields[name].accessibleName(),
                settings=replace(self._settings, rate=None),
                options=[("source", source) for source in sources],
                fps=_USUAL_FPS,
            )
        except BadInputError as error:
            self.refused.emit(error)
        else:
            self.asked.emit(request)

    def _choose_sources(self) -> None:
        """Asks for more videos. Choosing none goes back to the one on the left."""
        self._more_sources = QFileDialog.getOpenFileNames(self, "Videos for the other cameras")[0]
        more = len(self._more_sources)
        self.sources_button.setText(f"{count(more, 'more video')}…" if more else "More videos…")
