"""One engine with one model, from start to close, recorded as a Run."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ovdiag.records.codec import decode, encode
from ovdiag.records.errors import OvdiagError
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.run import STEADY, WARM_UP, Run
from ovdiag.records.settings import Settings
from ovdiag.runner import model_cache
from ovdiag.runner.catalog import model_path
from ovdiag.runner.link import Link, open_link
from ovdiag.runner.recorder import Recorder
from ovdiag.system import memory
from ovdiag.system.folders import why_unwritable

# A frame may take this long, or this many times the slowest so far, before it counts as a hang.
HANG_S = 30.0
_HANG_FACTOR = 20
# Feed, infer and read-out of each call, in nanoseconds, and the frames in each.
OnRows = Callable[[list[list[int]], int], None]


class Session:
    """A failure is recorded in the Run, ends the engine and is raised."""

    def __init__(
        self,
        settings: Settings,
        cancel: threading.Event,
        label: str = "",
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.settings = settings
        self.on_change: Callable[[], None] = lambda: None
        self.on_rows: OnRows | None = None
        self._cancel, self._environment = cancel, environment
        self._recorder = Recorder(settings, label)
        self._link: Link | None = None
        self._entries_before: set[Path] | None = None

    @property
    def phase(self) -> str:
        return self._recorder.phase

    def snapshot(self) -> Run:
        return self._recorder.snapshot()

    def load(self) -> None:
        with self._recording_failure():
            path = model_path(self.settings, self._cancel)
            settings = self._with_cache_folder()
            self._link = open_link(settings.in_process, self._cancel, self._environment)
        arguments = {"path": str(path), "free_bytes": memory.free_bytes()}
        self._recorder.note(**self.call("load", settings=encode(settings), **arguments))

    def warm_up(self) -> None:
        result = self.call("warm_up")
        self._recorder.note(settled=result["settled"], early_ms=tuple(result["early_ms"]))
        self._claim_cache_entries()

    def run(self, seconds: float | None = None, iterations: int | None = None) -> None:
        """With neither limit, it runs until cancelled."""
        self.call("run", seconds=seconds, iterations=iterations, rows=self.on_rows is not None)

    def outputs(self, frames: int) -> list[FrameOutputs]:
        return [decode(FrameOutputs, frame) for frame in self.call("outputs", frames=frames)]

    def call(self, command: str, **arguments: Any) -> Any:
        assert self._link, "the engine is not running"
        with self._recording_failure():
            return self._link.call(command, arguments, self._on_event, self._patience_s)

    def close(self) -> None:
        if self._link:
            self._note_peak()
            self._link.close()
            self._link = None
        self._claim_cache_entries()

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except OvdiagError as error:
            texts = (error.detail, self._link.log if self._link else None)
            error.detail = "\n".join(text for text in texts if text)
            self._recorder.fail(str(error), error.detail)
            self.close()
            raise

    def _with_cache_folder(self) -> Settings:
        if not self.settings.cache:
            return self.settings
        folder = model_cache.folder_for(self.settings)
        self._entries_before = model_cache.entries(folder)
        if reason := why_unwritable(folder):
            self._recorder.cache_fault = f"The cache folder cannot be written: {reason}."
        # OpenVINO may still find entries in a read-only folder, but raises on a missing one.
        return replace(self.settings, cache_dir=str(folder) if folder.is_dir() else None)

    def _claim_cache_entries(self) -> None:
        """Only up to the end of warm-up: later entries are as likely another program's."""
        if self._entries_before is not None:
            now = model_cache.entries(model_cache.folder_for(self.settings))
            model_cache.claim(now - self._entries_before)
            self._entries_before = None

    def _on_event(self, event: dict[str, Any]) -> None:
        assert self._link
        if event["event"] == "tick" and self.phase in (WARM_UP, STEADY):
            return
        self._recorder.on_event(event, memory.rss_bytes(self._link.pid))
        self._note_peak()
        if self.on_rows and event.get("rows_ns"):
            self.on_rows(event["rows_ns"], event["frames"] // event["calls"])
        self.on_change()

    def _note_peak(self) -> None:
        # Our own process's mark may date from an earlier run.
        if self._link and not self.settings.in_process:
            self._recorder.note_peak(memory.peak_rss_bytes(self._link.pid))

    def _patience_s(self) -> float | None:
        """Until the first inference ends, a GPU may still be building kernels."""
        if self.phase not in (WARM_UP, STEADY):
            return None
        effective = self._recorder.effective
        frames_per_round = (effective.batch or 1) * (effective.requests or 1)
        pacing_s = 2 * frames_per_round / self.settings.rate if self.settings.rate else 0.0
        return max(HANG_S, _HANG_FACTOR * self._recorder.slowest_ms / 1000) + pacing_s
