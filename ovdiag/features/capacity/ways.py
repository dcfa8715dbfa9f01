"""The ways of serving cameras that are worth trying, each in an engine of its own."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from ovdiag.errors import NO_MEMORY, BadInputError, MeasureError
from ovdiag.features.capacity.decoders import DecoderMeter, VideoEngineMeter
from ovdiag.records.capacity import Step, Way
from ovdiag.records.protocol import CamerasRunning, RunCameras
from ovdiag.records.run import Run
from ovdiag.runner.file_guard import FileGuard
from ovdiag.runner.session import Session
from ovdiag.settings import SURFACE, ZERO_COPY, Settings, read_in_place, unbatched
from ovdiag.settings.devices import traits
from ovdiag.settings.sources import VAAPI
from ovdiag.system import memory
from ovdiag.system.load import CompetitionMeter

# Frames of a few cameras fill this soon. OpenVINO's own choice would make them wait.
_BATCH = 4
_WARM_UP_PATIENCE_S = 0.5
# Of the free memory, the cameras must leave this much to the rest of the box.
_RESERVE_SHARE, _MOST_RESERVE_BYTES = 0.1, 512 * 2**20


def ways_for(own: Settings, fps: float, keeps_mode: bool) -> list[Settings]:
    """`keeps_mode` says that the user named the mode, even if it is the default."""
    is_batching_set = any("BATCH" in key for key in own.properties) or "BATCH" in (own.device or "")
    if keeps_mode or own.mode == "async":
        return [own]
    pooled = replace(own, mode="async")
    if own.hint or own.requests or own.streams or is_batching_set:
        return [pooled]
    ways = [replace(pooled, hint="latency", requests=2)]
    if not traits(own.device).queue:
        return [*ways, pooled]
    batching = {
        "PERFORMANCE_HINT_NUM_REQUESTS": str(_BATCH),
        "AUTO_BATCH_TIMEOUT": str(max(1, int(500 / fps))),
    }
    batched = replace(pooled, requests=2 * _BATCH, properties=own.properties | batching)
    return [*ways, unbatched(replace(pooled, requests=_BATCH)), batched]


def with_gpu_decoding(ways: list[Settings], can_copy: bool, can_share: bool) -> list[Settings]:
    """Takes the ways that decode as the user has asked. Adds those that the box can do too."""
    own = ways[0]
    # Surfaces cannot be batched.
    single = [way for way in ways if "AUTO_BATCH_TIMEOUT" not in way.properties] or ways
    if own.feed == SURFACE or (own.feed == ZERO_COPY and can_share):
        return single
    if own.feed == ZERO_COPY:
        # With videos of several sizes, the first alone would get surfaces.
        ways, single = ([*map(read_in_place, each)] for each in (ways, single))
    surfaces = [replace(way, feed=SURFACE) for way in single if can_share]
    copied = [replace(way, decoder=VAAPI) for way in single[-1 if surfaces else 0 :] if can_copy]
    return [*ways, *surfaces, *copied]


class Server:
    def __init__(
        self, settings: Settings, recording: str | None, cancel: threading.Event, guard: FileGuard
    ) -> None:
        def new_session() -> Session:
            session = Session(settings, cancel, "serving", guard=guard)
            session.recording, session.warm_up_patience_s = recording, _WARM_UP_PATIENCE_S
            return session

        self._new_session, self.session = new_session, new_session()
        self.loaded: Run | None = None

    def close(self) -> None:
        self.session.close()

    def load(self) -> Run:
        self.session.make_ready()
        self.loaded = run = replace(self.session.snapshot(), trial=True, samples=())
        if (run.effective.batch or 1) > 1:
            raise BadInputError(
                f"The model takes {run.effective.batch} frames in a call, and a camera gives "
                "one at a time. Set the batch to 1."
            )
        return run

    def way(self, own_decoder: str | None) -> Way:
        """`own_decoder` is the hardware that the user's own settings decode with."""
        run, session = self.load(), self.session
        effective, idle_bytes = run.effective, session.rss_bytes() + run.hidden_bytes
        uses_vaapi = effective.feed == SURFACE or session.settings.decoder == VAAPI
        return Way(
            session.settings,
            effective.requests,
            effective.streams,
            effective.auto_batch,
            idle_bytes=idle_bytes,
            decoder=VAAPI if uses_vaapi else own_decoder,
            feed=effective.feed,
        )

    def serve(
        self,
        sources: Sequence[str | None],
        strides: Sequence[float],
        fps: float | None,
        seconds: float,
    ) -> Step:
        """Runs the cameras. A run that would use up the memory is ended, and has no figures."""
        self.load()
        session, sizes = self.session, []
        pid = session.pid or 0
        competition, decoders = CompetitionMeter(pid), DecoderMeter(pid, seconds)
        reserve_bytes = min(_MOST_RESERVE_BYTES, _RESERVE_SHARE * memory.free_bytes())

        video_engine = VideoEngineMeter(pid)

        def sample(news: CamerasRunning) -> None:
            if any(sources):
                decoders.sample(news.thread_ids)
                video_engine.sample()
            sizes.append(memory.rss_bytes(pid) or 0)

        def guard_memory() -> None:
            if memory.free_bytes() < reserve_bytes:
                raise MeasureError("Memory ran short.", failure=NO_MEMORY)

        session.on_cameras, session.on_change = sample, guard_memory
        try:
            step = session.call(RunCameras(tuple(sources), fps, seconds, tuple(strides)))
        except MeasureError as error:
            if error.failure != NO_MEMORY:
                raise
            self.session = self._new_session()
            return Step(len(sources), lacks_memory=True)
        finally:
            session.on_cameras, session.on_change = None, lambda: None
        rss_bytes = max(sizes, default=0)
        return replace(
            decoders.added_to(step, has_one_source=len(set(sources)) == 1),
            rss_bytes=rss_bytes + session.snapshot().hidden_bytes if rss_bytes else None,
            video_share=video_engine.share,
            other_cores=competition.read().other_cores,
        )
