"""One engine with one model, from start to close, recorded as a Run."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ovdiag.errors import CancelledError, MeasureError, OvdiagError
from ovdiag.records.histogram import Histogram
from ovdiag.records.language import PROMPT_TOKENS
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.protocol import (
    Bucket,
    CamerasRunning,
    CaptureOutputs,
    Command,
    Event,
    InferOnce,
    Load,
    PhaseBegan,
    PromptRead,
    RunLoop,
    Slice,
    Tick,
    TimedAlone,
    TimeSlice,
    Unload,
    WarmUp,
)
from ovdiag.records.run import COMPRESS, STEADY, WARM_UP, Counters, Run
from ovdiag.records.video import Picture
from ovdiag.runner import child, model_cache
from ovdiag.runner.catalog import model_path, source_address
from ovdiag.runner.file_guard import FileGuard
from ovdiag.runner.input_files import data_paths
from ovdiag.runner.language_files import compressed_copy, sample_text
from ovdiag.runner.link import Link
from ovdiag.runner.model_digest import digest_of
from ovdiag.runner.recorder import Recorder
from ovdiag.settings import Settings, further_settings
from ovdiag.settings.devices import device_kind, traits
from ovdiag.system import memory
from ovdiag.system.counters import CounterMeter, open_meter
from ovdiag.system.folders import why_unwritable
from ovdiag.system.load import Competition, CompetitionMeter

R = TypeVar("R")
# A call may take this long, or this many times the slowest so far, before it counts as a hang.
HANG_S = 30.0
_HANG_FACTOR = 20
# A GPU may build kernels in the first call, as it does in a compile.
FIRST_CALL_HANG_S = 180.0
# Feed, infer and read-out of each call in turn, in nanoseconds, and the frames in each call.
OnRows = Callable[[Sequence[int], int], None]


_guest_slots = itertools.count(1)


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
        guard: FileGuard | None = None,
    ) -> None:
        self.settings = settings
        self.on_change: Callable[[], None] = lambda: None
        self.on_cameras: Callable[[CamerasRunning], None] | None = None
        self.on_rows: OnRows | None = None
        # A file that stands in for a live source.
        self.recording: str | None = None
        # A file of the user's pictures, which take the place of random values.
        self.pictures: str | None = None
        self.warm_up_patience_s = WarmUp().patience_s
        self.failure: OvdiagError | None = None
        self.is_guest = host is not None
        self._cancel, self._environment, self._host = cancel, environment, host
        self.guard = guard or FileGuard()
        self._slot = next(_guest_slots) if host else 0
        self._recorder = Recorder(settings, label, time.monotonic)
        self._link: Link | None = None
        self._owns_memory = self._is_warm = False
        self._meter: CounterMeter | None = None
        self._competition: CompetitionMeter | None = None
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
            paths = tuple(self._watched_path(each) for each in models)
            self._recorder.digest = digest_of(model_path(self.settings, self._cancel))
            for file in filter(os.path.isfile, data_paths(self.settings)):
                self.guard.watch(file, is_model=False)
            source = self.recording or source_address(self.settings, self._cancel)
            settings = self._with_cache_folder()
            if self._host:
                self._host.make_ready()
                self._link, self._host._owns_memory = self._host._link, False
            elif not self._link:
                self._link = child.open_link(settings, self._cancel, self._environment)
                self._owns_memory = True
        self._is_warm, known = False, self._recorder.effective
        times = self.call(Load(settings, paths, source, memory.free_bytes(), self.pictures))
        self._recorder.compile_ms = times.compile_ms or self._recorder.compile_ms
        self._recorder.note(**vars(times))
        told = self._recorder.effective
        self._expect(told is not known and told.devices and self.snapshot().model, "what it loaded")

    def infer_once(self) -> None:
        self._timed(InferOnce())

    def warm_up(self) -> None:
        self._recorder.note(**vars(self._timed(WarmUp(self.warm_up_patience_s))))
        self._is_warm = True
        self._claim_cache_entries()

    def make_ready(self) -> None:
        """Loads the model and warms it up, unless that is done."""
        if self.pid is None:
            self.load()
        if not self._is_warm:
            self.warm_up()

    def fill_driver_cache(self) -> None:
        """Compiles in a process that is thrown away, so that this run is not charged for it."""
        if traits(self.settings.device).driver_cache and not self.settings.in_process:
            settings = replace(self.settings, cache=False)
            # The run itself will meet the same failure, and record it.
            with (
                closing(Session(settings, self._cancel, guard=self.guard)) as first,
                suppress(OvdiagError),
            ):
                first.recording = self.recording
                first.load()
                first.infer_once()

    def run(
        self, seconds: float | None = None, iterations: int | None = None, is_last: bool = False
    ) -> float | None:
        """With neither limit, it runs until cancelled. Returns these calls' median, in ms."""
        self._recorder.latest = Histogram()
        # Only here: between slices the device idles, which would read as starving.
        self._meter = self._counter_meter()
        self._competition = CompetitionMeter(self.pid) if self.pid else None
        try:
            self._timed(RunLoop(seconds, iterations, self.on_rows is not None, is_last))
        finally:
            self._meter = self._competition = None
        return self._recorder.latest.percentile_ms(50)

    def _counter_meter(self) -> CounterMeter | None:
        effective = self._recorder.effective
        kind = next((device_kind(d) for d in effective.devices if traits(d).own_memory), None)
        decodes_there = self.settings.source and self.settings.asks_for_hardware_decoder
        if not (self.pid and (kind or decodes_there)):
            return None
        return open_meter(kind or "GPU", effective.pci_address, [self.pid])

    def _counters(self) -> Counters | None:
        assert self._meter
        counters = self._meter.latest()
        if not any(traits(name).own_memory for name in self._recorder.effective.devices):
            # The GPU only decodes, so its other figures say nothing about this model.
            return counters and Counters(video_share=counters.video_share)
        has_busy = counters is not None and counters.busy_share is not None
        self._recorder.note(no_counters_reason=None if has_busy else self._meter.why_no_busy_share)
        return counters

    def time_slice(self, least_s: float, rounds: int) -> Slice:
        return self._timed(TimeSlice(least_s, rounds))

    def outputs(self, frames: int) -> tuple[FrameOutputs, ...]:
        is_language = self.snapshot().is_language
        text = sample_text(model_path(self.settings, self._cancel)) if is_language else ()
        found = self.call(CaptureOutputs(frames, text))
        self._expect(found, "the model's outputs")
        return found

    def rss_bytes(self) -> int:
        """Reads the engine's memory now."""
        found = memory.rss_bytes(self.pid) if self.pid else None
        self._expect(found, "its memory use")
        return found or 0

    def call(self, command: Command[R]) -> R:
        if self._link is None:
            # A guest that is cut off, or fails, takes its host's engine with it.
            raise (
                CancelledError
                if self._cancel.is_set()
                else MeasureError("The inference process has ended.")
            )
        with self._recording_failure():
            timeout_s = partial(self._hang_timeout_s, command)
            answer = self._link.call(command, self._slot, self._on_event, timeout_s)
            self.guard.check()
            return answer

    def close(self) -> None:
        if self._host and self.pid:
            # A failure is in this run, and the host starts again when it is next needed.
            with suppress(OvdiagError, CancelledError):
                self.call(Unload())
        elif self._link and not self._host:
            self._note_peak()
            self._link.close()
        self._link = None
        self._claim_cache_entries()

    def _watched_path(self, settings: Settings) -> str:
        path = model_path(settings, self._cancel)
        if not settings.is_builtin:
            self.guard.watch(path)
        if settings.weights:
            self._recorder.on_event(PhaseBegan(COMPRESS), None)
            self.on_change()
            path = compressed_copy(path, settings, self._cancel)
        return str(path)

    def _timed(self, command: Command[R]) -> R:
        calls = self._recorder.calls
        answer = self.call(command)
        self._expect(self._recorder.calls > calls, "the times of its calls")
        return answer

    def _expect(self, given: object, what: str) -> None:
        if not given:
            with self._recording_failure():
                raise MeasureError(f"The inference process did not report {what}.")

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            try:
                yield
            except OvdiagError:
                # A changed file explains whatever else went wrong.
                self.guard.check()
                raise
        except (OvdiagError, CancelledError) as error:
            if isinstance(error, OvdiagError):
                texts = (error.detail, self._link.log if self._link else None)
                error.detail = "\n".join(text for text in texts if text)
                self.failure = error
                self._recorder.fail(error)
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

    def _on_event(self, event: Event) -> None:
        assert self._link
        if isinstance(event, Tick) and self.phase in (WARM_UP, STEADY):
            return
        self.guard.check()
        rss_bytes = memory.rss_bytes(self._link.pid) if self._owns_memory else None
        if self._meter and isinstance(event, TimedAlone):
            # Each stage has just run flat out by itself, which is no part of the run.
            self._meter = self._counter_meter()
        counters = self._counters() if self._meter and isinstance(event, Bucket) else None
        self._recorder.competition = (
            self._competition.latest() if self._competition else Competition()
        )
        self._recorder.on_event(event, rss_bytes, counters)
        self._note_peak()
        if self.on_rows and isinstance(event, Bucket) and event.parts_ns:
            self.on_rows(event.parts_ns, event.frames // event.calls)
        if self.on_rows and isinstance(event, PromptRead) and event.phase == STEADY:
            self.on_rows((0, round(event.took_ms * 1e6), 0), event.prompt_tokens)
        if self.on_cameras and isinstance(event, CamerasRunning):
            self.on_cameras(event)
        self.on_change()

    def _note_peak(self) -> None:
        # Our own process's mark may date from an earlier run.
        if self._link and self._owns_memory and not self.settings.in_process:
            self._recorder.note_peak(memory.peak_rss_bytes(self._link.pid))

    def _hang_timeout_s(self, command: Command[Any]) -> float | None:
        """Returns how long one call may take, or None for a compile, which may take any time."""
        if isinstance(command, Load):
            return None
        recorder = self._recorder
        frames_per_round = (recorder.effective.batch or 1) * (recorder.effective.requests or 1)
        pacing_s = 6 * frames_per_round / self.settings.rate if self.settings.rate else 0.0
        is_timed = isinstance(command, WarmUp | RunLoop | TimeSlice)
        if recorder.effective.attention:
            # A prompt is one call, and may be much longer than any so far.
            tokens = getattr(command, "prompt_tokens", self.settings.prompt_tokens) or 0
            longest_s = _HANG_FACTOR * recorder.slowest_ms / 1000 * (1 + tokens / PROMPT_TOKENS)
            return max(FIRST_CALL_HANG_S, longest_s, _HANG_FACTOR * recorder.compile_ms / 1000)
        if is_timed and self.phase in (WARM_UP, STEADY) and recorder.slowest_ms:
            return max(HANG_S, _HANG_FACTOR * recorder.slowest_ms / 1000) + pacing_s
        longest_ms = max(recorder.compile_ms, recorder.slowest_ms)
        return max(FIRST_CALL_HANG_S, _HANG_FACTOR * longest_ms / 1000) + pacing_s
