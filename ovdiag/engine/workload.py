"""A compiled model with its frames, feed and loop: what an engine measures."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import openvino as ov

from ovdiag.engine import compiling, properties, readback
from ovdiag.engine.collecting_loop import CollectingLoop
from ovdiag.engine.failures import explain, failing_as
from ovdiag.engine.feeds import Feed, Feeds
from ovdiag.engine.inputs import frames
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.inputs.planning import batch_axis
from ovdiag.engine.language.graph import is_language_model
from ovdiag.engine.loops import AsyncLoop, Loop, SyncLoop, now
from ovdiag.engine.model import describe, import_blob, is_blob, largest_tensor_bytes, read_model
from ovdiag.engine.properties import as_count
from ovdiag.engine.surfaces import Sharing
from ovdiag.engine.video.preparing import Decoded, OnDevice, OnHost, OnSurfaces, Preparer
from ovdiag.errors import NO_MEMORY, NOT_COMPILED, BadInputError, DecoderError, MeasureError
from ovdiag.records.protocol import ModelRead, OnEvent, PhaseBegan
from ovdiag.records.run import COMPILE, READ, Effective
from ovdiag.records.video import Footage
from ovdiag.settings import OPTIMAL_REQUESTS, Settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.shapes import spell_shapes
from ovdiag.settings.sources import DEVICE

_BLOB_NOTE = (
    "A blob is already compiled, so hint, streams, threads, precision, batch, shape, input type "
    "and cache no longer apply."
)
_STATE_NOTE = "This model keeps state. It is reset before each call, outside the timed latency."


def timed_read(core: Any, path: str, settings: Settings, emit: OnEvent) -> tuple[Any, float]:
    """Returns the model, and how long reading it took, in ms."""
    emit(PhaseBegan(READ))
    begun = now()
    return read_model(core, path, settings), (now() - begun) * 1000


class Workload:
    def __init__(
        self,
        core: Any,
        settings: Settings,
        path: str,
        free_bytes: int,
        emit: OnEvent,
        footage: Footage | None = None,
        pictures: Sequence[Array] = (),
        sharing: Sharing | None = None,
        read: tuple[Any, float] | None = None,
    ) -> None:
        """`pictures` from the user's video take the place of random values.

        `read` is what `timed_read` gave, if the caller has read the model already.
        """
        self._sharing = sharing
        self.settings, self.device = settings, settings.device or "CPU"
        self.core, self.path = core, path
        self._notes: list[str] = []
        # Where the model ran when the requests were made. AUTO moves it.
        self.bound_devices: tuple[str, ...] | None = None
        self.auto_batch: tuple[int, int] | None = None
        self._before_frame: Callable[[int], None] | None = None
        self._preparer: Preparer | None = None

        model, self.read_ms = read or timed_read(core, path, settings, emit)
        if is_language_model(model):
            raise BadInputError(f"{Path(path).name} is a language model, and takes no frames.")
        if settings.prompt_tokens or settings.new_tokens:
            self._notes.append("The numbers of tokens apply only to a language model.")
        self.info = replace(describe(model, path, settings), has_own_frames=len(pictures) > 0)
        emit(ModelRead(self.info))
        self._refuse_if_too_large(largest_tensor_bytes(model), free_bytes)
        self.batch = self._frames_per_call(model)

        # What the compiled model is fed, which is NV12 where it prepares frames itself.
        self._fed = self.info
        if footage:
            kind = OnSurfaces if sharing else OnDevice if settings.prepare == DEVICE else OnHost
            if kind is not OnHost and is_blob(path):
                refusal = DecoderError if sharing else BadInputError
                raise refusal("A blob is already compiled, so it cannot prepare frames.")
            self._preparer = kind(self.info, footage)
            model, self._fed = self._preparer.adapt(model, self.info)
            self._notes += filter(None, [self._preparer.note])
        # Before the compile, so that a bad input file is named at once.
        if len(pictures):
            self.ring = frames.make_ring(frames.with_usual_range(self._fed), pictures=pictures)
        else:
            self.ring = frames.make_ring(self._fed, most=2 if footage else frames.MOST_FRAMES)

        emit(PhaseBegan(COMPILE))
        with failing_as(f"The model does not compile for {self.device}", failure=NOT_COMPILED):
            self.make_compilable(model)
            begun = now()
            self.compiled = self.compile(model)
        self.compile_ms = (now() - begun) * 1000
        self._auto_model = model if device_kind(self.device) == "AUTO" else None
        self.bind()
        if self.loop.resets_state and not self.info.stateful:
            # Only a request tells of a blob's state.
            self.info = replace(self.info, stateful=True)
            emit(ModelRead(self.info))

    def fed_differently(self, settings: Settings) -> "Workload":
        """The same compiled model and frames, with requests of its own."""
        twin = copy.copy(self)
        twin.settings, twin._before_frame = settings, None
        twin.bind()
        return twin

    def call_before_each_frame(self, produce: Callable[[int], None]) -> None:
        self._before_frame = self.loop.before_frame = produce

    def prepare(self, frame: Decoded, slot: int, place: int) -> None:
        """Writes a decoded frame into the ring's `slot`, at its `place` in the batch."""
        assert self._preparer
        buffers = self.feed.buffers or self.ring
        self._preparer.write(frame, buffers[slot][self._preparer.index], place)

    def make_compilable(self, model: Any) -> None:
        # A plugin takes free sizes, but not a free number of dimensions.
        unranked = {
            index: ov.PartialShape([-1] * len(self.info.inputs[index].data_shapes[0]))
            for index, port in enumerate(model.inputs)
            if port.get_partial_shape().rank.is_dynamic
        }
        if unranked:
            model.reshape(unranked)
        self._notes += compiling.widen_where_needed(self.core, model, self.settings)

    def compile(self, model: Any) -> Any:
        if is_blob(self.path):
            self._notes.append(_BLOB_NOTE)
            return import_blob(self.core, self.path, self.settings)
        try:
            context = self._sharing.context if self._sharing else None
            return compiling.compile_model(self.core, model, self.settings, context)
        except RuntimeError as error:
            if "dynamic rank" in str(error) and self.info.dynamic:
                shapes = spell_shapes({p.name: p.data_shapes[:1] for p in self.info.inputs})
                raise MeasureError(
                    f"The model does not compile for {self.device}: {explain(error)} "
                    f'Fix the size of its input, such as with --shape "{shapes}".',
                    str(error),
                    NOT_COMPILED,
                ) from error
            raise

    def bind(self) -> None:
        """New requests for the current settings."""
        if (devices := readback.execution_devices(self.compiled)) != self.bound_devices:
            self.bound_devices = devices
            self.auto_batch = readback.auto_batch(self.compiled, self._runtime_model)
        # A frame must not be written over while a request still reads it.
        is_read_in_place = self._preparer and self.settings.feed != "copy"
        while is_read_in_place and len(self.ring) <= self.wanted_requests():
            self.ring = [*self.ring, *([array.copy() for array in frame] for frame in self.ring)]
        with failing_as(
            f"The {self.settings.feed} way of passing frames cannot be set up on {self.device}"
        ):
            self.loop = self._new_loop()
            self.feed = self.feed_for(self.loop.requests, self.ring)
        self.loop.put, self.loop.before_frame = self.feed.put, self._before_frame
        self.loop.resets_state = self._has_state(self.loop.requests[0])
        self.loop.period_s = self.period_s

    def feed_for(self, requests: list[Any], ring: list[frames.Frame]) -> Feed:
        if self._sharing and self._preparer:
            return self._sharing.feed(self.compiled, requests, ring, self._preparer.index)
        feeds = Feeds(self.core, self.device, self.compiled, ring, bool(self.auto_batch))
        return feeds.bind(self.settings.feed, requests)

    def add_note(self, note: str) -> None:
        self._notes = [*self._notes, note]

    @property
    def period_s(self) -> float:
        return self.batch / self.settings.rate if self.settings.rate else 0.0

    def new_preparer(self, footage: Footage) -> Preparer:
        """For a camera of its own, on a thread of its own."""
        assert self._preparer
        return self._preparer.twin(footage)

    def wanted_requests(self) -> int:
        if self.settings.mode == "sync":
            return 1
        optimal = as_count(properties.read(self.compiled, "OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        least = 1 if self.settings.requests == OPTIMAL_REQUESTS else 2
        return self.settings.requests or max(least, optimal or 2)

    def effective(self) -> Effective:
        effective = readback.read_effective(self.core, self.compiled, self.settings, self.feed)
        notes = [*self._notes, self.feed.note, *readback.substitutions(self.settings, effective)]
        return replace(
            effective,
            requests=len(self.loop.requests),
            batch=self.batch,
            auto_batch=self.auto_batch[0] if self.auto_batch else None,
            auto_batch_timeout_ms=self.auto_batch[1] if self.auto_batch else None,
            notes=tuple(dict.fromkeys(note for note in notes if note)),
        )

    def _runtime_model(self) -> Any:
        """AUTO goes on showing its stand-in's graph, so the real one is compiled again."""
        if self._auto_model is None or is_blob(self.path):
            return self.compiled.get_runtime_model()
        no_stand_in = {"ENABLE_STARTUP_FALLBACK": "NO"}
        waiting = replace(self.settings, properties=self.settings.properties | no_stand_in)
        return compiling.compile_model(self.core, self._auto_model, waiting).get_runtime_model()

    def _new_loop(self) -> Loop:
        frames_held, requests = len(self.ring), self.wanted_requests()
        if self.settings.mode == "sync":
            return SyncLoop(self.compiled, frames_held, frames.shape_cycle(self._fed))
        if self.auto_batch or self.settings.rate:
            batch, timeout_ms = self.auto_batch or (1, 0)
            return CollectingLoop(self.compiled, frames_held, requests, batch, timeout_ms / 1000)
        return AsyncLoop(self.compiled, frames_held, requests)

    def _has_state(self, request: Any) -> bool:
        try:
            has_state = bool(request.query_state())
        except RuntimeError:
            # AUTO and MULTI cannot be asked while they use several devices.
            if self.info.stateful:
                self._notes.append(f"This model keeps state, and {self.device} cannot reset it.")
            return False
        if has_state:
            self._notes.append(_STATE_NOTE)
        return has_state

    def _frames_per_call(self, model: Any) -> int:
        for port, described in zip(model.inputs, self.info.inputs, strict=True):
            axis = batch_axis(port, assume=bool(self.settings.batch))
            if axis is not None:
                sizes = {shape[axis] for shape in described.data_shapes}
                if len(sizes) > 1:
                    self._notes.append("The batch varies, so fps counts calls, not frames.")
                return sizes.pop() if len(sizes) == 1 else 1
        return 1

    def _refuse_if_too_large(self, largest_bytes: int, free_bytes: int) -> None:
        requests = (self.settings.requests or 2) if self.settings.mode == "async" else 1
        needed = frames.frame_bytes(self.info) * (frames.ring_length(self.info) + requests)
        needed += largest_bytes
        if needed > free_bytes:
            raise BadInputError(
                f"This would need at least {needed / 2**30:,.1f} GiB, and "
                f"{free_bytes / 2**30:,.1f} GiB are free. Use a smaller batch or shape.",
                failure=NO_MEMORY,
            )
