"""Judges answers on the user's own frames, in a helper engine."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ovdiag.errors import CancelledError, OvdiagError
from ovdiag.records.optimization import Variant
from ovdiag.records.protocol import Command, Contender, Data, GatherFrames, Judge, Judgement
from ovdiag.runner import child
from ovdiag.runner.catalog import model_path
from ovdiag.runner.link import Link
from ovdiag.settings import FEED, TUNING, VIDEO, Settings, unbatched, without
from ovdiag.settings.devices import device_kind
from ovdiag.system import memory

R = TypeVar("R")
# The temporary folder may lie in memory.
_MOST_BYTES, _SHARE_OF_FREE_MEMORY = 256 * 2**20, 0.15


def exact(settings: Settings) -> Settings:
    """Returns the settings whose outputs count as right: the CPU's, at f32."""
    return replace(without(settings, TUNING, FEED), device="CPU", precision="f32")


class Referee:
    """Its engine starts when it is needed, so it may be closed at any time to free memory."""

    data: Data

    def __init__(
        self, settings: Settings, folder: Path, stop: threading.Event, seconds: float
    ) -> None:
        """`seconds` is about how long one model may take to answer."""
        self.stop, self.folder = stop, folder
        self._settings, self._seconds = settings, seconds
        self._link: Link | None = None
        self._judged_frames = 0

    def gather(self, video: str | None, count: int) -> Data:
        """Takes the source as a file, or None for the settings' inputs."""
        most_bytes = min(_MOST_BYTES, int(_SHARE_OF_FREE_MEMORY * memory.free_bytes()))
        path = str(model_path(self._settings, self.stop))
        self.data = self.call(
            GatherFrames(self._settings, path, video, count, most_bytes, str(self.folder))
        )
        return self.data

    def contender(
        self, settings: Settings, path: str | None = None, variant: Variant | None = None
    ) -> Contender:
        """Returns the model as it is run for its answers: one call at a time, and uncached."""
        alone = replace(
            without(settings, FEED, VIDEO), hint=None, requests=None, streams=None, cache=False
        )
        alone = alone if device_kind(alone.device) == "CPU" else unbatched(alone)
        return Contender(alone, path or self.data.path, variant or Variant())

    def compare(self, original: Contender, changed: Contender, stops_when_same: bool) -> Judgement:
        limits = (stops_when_same, memory.free_bytes(), self._judged_frames)
        judged = self.call(Judge(self.data, original, changed, self._seconds, *limits))
        self._judged_frames = judged.agreement.frames if judged.agreement else self._judged_frames
        return judged

    def call(self, command: Command[R]) -> R:
        self._link = self._link or child.open_link(self._settings, self.stop)
        try:
            return self._link.call(command)
        except (OvdiagError, CancelledError):
            self.close()
            raise

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None
