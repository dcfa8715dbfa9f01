"""How many cameras a box can take, and the steps that showed it."""

from dataclasses import dataclass

from ovdiag.records.finding import Gap
from ovdiag.records.video import Footage
from ovdiag.settings import Settings

# A count holds only if every camera drops less than this share of its frames.
MOST_DROPPED = 0.01
DEFAULT_CONFIRM_S = 20.0
# Other programs disturb a run if they use this many cores.
DISTURBING_CORES = 0.3
# What gives out first.
DECODING, PREPARING, DEVICE, CPU, MEMORY = "decoding", "preparing", "device", "cpu", "memory"
LATENCY, OWN_LOOP, VIDEO_ENGINE = "latency", "ovdiag", "video-engine"
# A camera's own troubles. The box is not to blame for them.
STALLED, ENDED, SLOW = "stalled", "ended", "slow"


@dataclass(frozen=True)
class CameraFigures:
    # Indexes the sources. None for tensors.
    source: int | None
    fps: float
    dropped_share: float | None
    # From the moment that a frame was due to its last result: the median, and the p95.
    median_ms: float | None
    latency_ms: float | None
    # For decoding and preparing. None if the decoders' threads cannot be shared out.
    cpu_cores: float | None
    trouble: str | None = None
    failure: Gap | None = None
    # It played a recording of its live source.
    is_recording: bool = False


@dataclass(frozen=True)
class Step:
    """One run with a number of cameras. Drops and latency are those of the worst camera."""

    cameras: int
    holds: bool = False
    dropped_share: float | None = None
    latency_ms: float | None = None
    rss_bytes: int | None = None
    seconds: float = 0.0
    # Indexes the ways of serving.
    way: int = 0
    is_confirmation: bool = False
    # Of all cameras together.
    fps: float = 0.0
    # The last third of the run against the first: in the median latency, and in a call's time.
    latency_rise_ms: float | None = None
    slowdown: float | None = None
    # The whole process, three parts of it, and other programs.
    cpu_cores: float = 0.0
    decode_cores: float = 0.0
    prepare_cores: float = 0.0
    pacing_cores: float = 0.0
    other_cores: float | None = None
    # The share of the time in which the busiest camera decoded or prepared.
    busiest_camera_share: float = 0.0
    # How many calls were under way on average, for the model with the most.
    calls_in_flight: float = 0.0
    each: tuple[CameraFigures, ...] = ()
    # The run was ended because memory ran short, so it has no figures.
    lacks_memory: bool = False
    # How busy the GPU's video engines were, where the kernel tells.
    video_share: float | None = None
    # How many cameras were in their decoder and not on a core, on average.
    waiting_for_decoder: float = 0.0

    @property
    def is_disturbed(self) -> bool:
        return (self.other_cores or 0) >= DISTURBING_CORES


@dataclass(frozen=True)
class Way:
    """A way of serving the cameras with one shared model."""

    settings: Settings
    requests: int | None = None
    streams: int | None = None
    auto_batch: int | None = None
    # With frames as fast as it takes them.
    most_fps: float | None = None
    # With the model loaded, and no camera.
    idle_bytes: int | None = None
    gap: Gap | None = None
    # The hardware that decodes, and the feed that took effect.
    decoder: str | None = None
    feed: str | None = None


@dataclass(frozen=True)
class Capacity:
    """The report's first run has the model, and the runs after it the further models."""

    settings: Settings
    # Of each camera's frames, those that are inferred.
    fps: float
    # What was asked, if a number was, and the answer to that.
    cameras: int | None = None
    holds: bool | None = None
    most_cameras: int | None = None
    limit: str | None = None
    steps: tuple[Step, ...] = ()
    max_latency_ms: float | None = None
    sources: tuple[str, ...] = ()
    # Of the first source.
    footage: Footage | None = None
    ways: tuple[Way, ...] = ()
    # Indexes `ways`.
    best_way: int | None = None
    usable_cores: float | None = None
    # From the model's top speed on tensors.
    most_without_decoding: int | None = None
    is_confirmed: bool = False
    finished: bool = False
    python: str = ""
    # Sources that could not be used, and whatever else was cut short.
    gaps: tuple[Gap, ...] = ()
    # The frames that each camera decodes in a second: the most, if the sources differ.
    camera_fps: float | None = None
    # That rate for each source that is used. Empty if the user named the rate.
    source_fps: tuple[float, ...] = ()
    # Whether the user named the mode, even if it is the default.
    keeps_mode: bool = False
    confirm_s: float = DEFAULT_CONFIRM_S
    # What other programs used while the ways of serving were timed, if that disturbed it.
    race_other_cores: float | None = None
    # What they used in a first count, which was thrown away for that.
    first_other_cores: float | None = None
    # The busiest of those that disturbed it to its end, as "a, b".
    other_programs: str = ""
    # Whether the user named the decoder or the feed, even if it is the default.
    keeps_decoder: bool = False
    # Why the GPU's decoder, or its surfaces, could not be tried.
    decoder_refusal: str = ""

    @property
    def disturbing_cores(self) -> float | None:
        """What other programs used, if the count may be lower for it."""
        failure = self.first_failure
        return failure.other_cores if failure and failure.is_disturbed else self.race_other_cores

    @property
    def answer_step(self) -> Step | None:
        """The latest with the most cameras that hold, or else with the fewest."""
        held = [s for s in self.steps if s.holds and s.cameras == self.most_cameras]
        return held[-1] if held else min(self.steps, key=lambda s: s.cameras, default=None)

    @property
    def first_failure(self) -> Step | None:
        failed = (
            s for s in reversed(self.steps) if not s.holds and s.cameras > (self.most_cameras or 0)
        )
        return min(failed, key=lambda s: (s.cameras, s.way != self.best_way), default=None)

    @property
    def is_too_unsteady(self) -> bool:
        """Short runs held, and then even one camera failed although nothing was full."""
        return not self.most_cameras and self.limit is None and any(s.holds for s in self.steps)

    def bytes_per_camera(self, step: Step) -> float | None:
        """The cameras share one process, so this is a mean."""
        idle_bytes = self.ways[step.way].idle_bytes if step.way in range(len(self.ways)) else None
        if not (step.rss_bytes and idle_bytes):
            return None
        return max(0, step.rss_bytes - idle_bytes) / max(1, step.cameras)
