"""One engine with one model, from start to close, recorded as a Run."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ovdiag.records.codec import decode, encode
from ovdiag.records.errors import CancelledError, OvdiagError
from ovdiag.records.histogram import Histogram
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.run import STEADY, WARM_UP, Run
from ovdiag.records.settings import Settings, device_kind, further_settings
from ovdiag.records.video import Picture
from ovdiag.runner import model_cache
from ovdiag.runner.catalog import model_path, source_address
from ovdiag.runner.link import Link, open_link
from ovdiag.runner.recorder import Recorder
from ovdiag.system import memory
from ovdiag.system.counters import CounterMeter
from ovdiag.system.folders import why_unwritable

DEFAULT_RUN_S = 10.0
# A frame may take this long, or this many times the slowest so far, before it counts as a hang.
HANG_S = 30.0
_HANG_FACTOR = 20
# Commands that report frames as they go. The others may compile, which has no limit.
_FRAME_COMMANDS = ("warm_up", "run", "slice", "outputs")
# Feed, infer and read-out of each call, in nanoseconds, and the frames in each.
OnRows = Callable[[list[list[int]], int], None]


_guest_slots = itertools.count(1)


@dataclass(frozen=True)
class Slice:
    fps: float
    latency_ms: float


class Session:
    """A failure is recorded in the Run, ends the engine and is raised.

    A session with a `host` is a guest in the host's engine. That saves a process, and a compile
    too when only the feed or the rate differs, but RSS is then no longer any one model's.
    """

    def __init__(
        self,
        settings: Settings,
        cancel: threading.Event,
        label: str = "",
        environment: Mapping[str, str] | None = None,
        host: "Session | None" = None,
    ) -> None:
        self.settings = settings
        self.on_change: Callable[[], None] = lambda: None
        self.on_rows: OnRows | None = None
        # A file that stands in for a live source.
        self.recording: str | None = None
        self.failure: OvdiagError | None = None
        self.is_guest = host is not None
        self._cancel, self._environment, self._host = cancel, environment, host
        self._slot = next(_guest_slots) if host else 0
        self._recorder = Recorder(settings, label)
        self._link: Link | None = None
        self._owns_memory = False
        self._meter: CounterMeter | None = None
        self._entries_before: set[Path] | None = None

    @property
    def phase(self) -> str:
        return self._recorder.phase

    @property
    def pid(self) -> int | None:
        """None unless an engine is running."""
        host_is_there = self._host is None or self._host._link is self._link
        return self._link.pid if self._link and host_is_there else None

    @property
    def preview(self) -> Picture | None:
        return self._recorder.preview

    def snapshot(self) -> Run:
        return self._recorder.snapshot()

    def load(self) -> None:
        with self._recording_failure():
            models = (self.settings, *further_settings(self.settings))
            paths = [str(model_path(each, self._cancel)) for each in models]
            source = self.recording or source_address(self.settings, self._cancel)
            settings = self._with_cache_folder()
            if self._host:
                self._host.make_ready()
                self._link, self._host._owns_memory = self._host._link, False
            elif not self._link:
                self._link = open_link(settings, self._cancel, self._environment)
                self._owns_memory = True
        arguments = {"paths": paths, "source": source, "free_bytes": memory.free_bytes()}
        self._recorder.note(**self.call("load", settings=encode(settings), **arguments))

    def warm_up(self) -> None:
        result = self.call("warm_up")
        self._recorder.note(**result | {"early_ms": tuple(result["early_ms"])})
        self._claim_cache_entries()

    def make_ready(self) -> None:
        if self.pid is None:
            self.load()
            self.warm_up()

    def run(self, seconds: float | None = None, iterations: int | None = None) -> float | None:
        """With neither limit, it runs until cancelled. Returns these calls' median, in ms."""
        self._recorder.latest = Histogram()
        # Only here: between slices the device idles, which would read as starving.
        self._meter = self._counter_meter()
        try:
            self.call("run", seconds=seconds, iterations=iterations, rows=self.on_rows is not None)
        finally:
            self._meter = None
        return self._recorder.latest.percentile_ms(50)

    def _counter_meter(self) -> CounterMeter | None:
        effective = self._recorder.effective
        kind = next((k for k in map(device_kind, effective.devices) if k in ("GPU", "NPU")), None)
        return CounterMeter(kind, effective.pci_address, [self.pid]) if kind and self.pid else None

    def slice(self, least_s: float, rounds: int) -> Slice:
        """At least `least_s`, and `rounds` completions for each request."""
        return Slice(**self.call("slice", least_s=least_s, rounds=rounds))

    def outputs(self, frames: int) -> list[FrameOutputs]:
        return [decode(FrameOutputs, frame) for frame in self.call("outputs", frames=frames)]

    def call(self, command: str, **arguments: Any) -> Any:
        assert self._link, "the engine is not running"
        patience_s = self._patience_s if command in _FRAME_COMMANDS else lambda: None
        with self._recording_failure():
            return self._link.call(
                command, arguments | {"slot": self._slot}, self._on_event, patience_s
            )

    def close(self) -> None:
        if self._host and self.pid:
            with suppress(OvdiagError, CancelledError):
                self.call("unload")
        elif self._link and not self._host:
            self._note_peak()
            self._link.close()
        self._link = None
        self._claim_cache_entries()

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except (OvdiagError, CancelledError) as error:
            if isinstance(error, OvdiagError):
                texts = (error.detail, self._link.log if self._link else None)
                error.detail = "\n".join(text for text in texts if text)
                self.failure = error
                self._recorder.fail(str(error), error.detail)
            # The engine is damaged, or still busy with the command.
            (self._host or self).close()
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
        rss_bytes = memory.rss_bytes(self._link.pid) if self._owns_memory else None
        counters = self._meter.latest() if self._meter and event["event"] == "bucket" else None
        self._recorder.on_event(event, rss_bytes, counters)
        if self._meter:
            has_busy = counters is not None and counters.busy_share is not None
            self._recorder.note(
                no_counters_reason=None if has_busy else self._meter.why_no_busy_share
            )
        self._note_peak()
        if self.on_rows and event.get("rows_ns"):
            self.on_rows(event["rows_ns"], event["frames"] // event["calls"])
        self.on_change()

    def _note_peak(self) -> None:
        # Our own process's mark may date from an earlier run.
        if self._link and self._owns_memory and not self.settings.in_process:
            self._recorder.note_peak(memory.peak_rss_bytes(self._link.pid))

    def _patience_s(self) -> float | None:
        """Until the first inference ends, a GPU may still be building kernels."""
        if self.phase not in (WARM_UP, STEADY):
            return None
        effective = self._recorder.effective
        frames_per_round = (effective.batch or 1) * (effective.requests or 1)
        pacing_s = 6 * frames_per_round / self.settings.rate if self.settings.rate else 0.0
        return max(HANG_S, _HANG_FACTOR * self._recorder.slowest_ms / 1000) + pacing_s
