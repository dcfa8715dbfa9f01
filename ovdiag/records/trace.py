"""What a program did with OpenVINO, as seen from inside it.

Rates and shares are of the steady time: from the end of the start-up to the last call.
"""

from dataclasses import dataclass, field

from ovdiag.records.finding import Chart

CORE, READ, COMPILE, REQUEST = STEPS = ("core", "read", "compile", "request")
CALL, ASYNC_CALL, RELEASE = ("call", "async", "release")
# How a program was made to end.
# How ovdiag ended a program. One with no handler for the signal ends at once.
ASKED, UNHANDLED, FORCED = ("asked", "unhandled", "forced")
# A thread that is in callbacks for this share of the time sets the program's pace.
FULL_OF_CALLBACKS = 0.8


@dataclass(frozen=True)
class TracedInput:
    name: str
    type: str
    # As compiled, in OpenVINO's spelling.
    shape: str
    # The shapes that were fed, in the calls that were looked at.
    fed: tuple[str, ...] = ()
    is_remote: bool | None = None

    @property
    def is_dynamic(self) -> bool:
        return "?" in self.shape or ".." in self.shape


@dataclass(frozen=True)
class TracedModel:
    """All compiles of one model with the same settings, in every process."""

    # Its file, or else its own name.
    name: str
    # Where it really runs.
    device: str
    asked_device: str = ""
    # As read back, and as passed to compile_model.
    properties: dict[str, str] = field(default_factory=dict)
    asked: dict[str, str] = field(default_factory=dict)
    has_cache: bool | None = None
    # How many cores its thread was allowed when it was compiled.
    allowed_cores: int | None = None
    inputs: tuple[TracedInput, ...] = ()
    compiles: int = 0
    releases: int = 0
    requests: int = 0
    calls: int = 0
    async_calls: int = 0
    failed_calls: int = 0
    # The first compile.
    compile_ms: float | None = None
    fps: float | None = None
    # The median. An async call's includes its wait in the device's queue.
    latency_ms: float | None = None
    p90_ms: float | None = None
    # The mean, and the most, of its calls that were under way.
    in_flight: float | None = None
    most_in_flight: int = 0
    # How many threads have called it.
    threads: int = 0
    compiled_at: str = ""
    called_at: str = ""


@dataclass(frozen=True)
class Step:
    """One of the things that a program should do only at its start."""

    kind: str
    count: int = 0
    # How many of them fell in the steady time, their share of it, and when the last one was.
    repeats: int = 0
    share: float = 0.0
    last_s: float = 0.0
    each_ms: float | None = None
    where: str = ""


@dataclass(frozen=True)
class HotSpot:
    where: str
    share: float


@dataclass(frozen=True)
class Mark:
    """A compile or a release, with the heap before the compile or after the release."""

    t_s: float
    kind: str
    # Indexes the trace's models.
    model: int
    pid: int
    heap_bytes: int | None = None


@dataclass(frozen=True)
class Spans:
    """The latest calls and steps, as columns."""

    kinds: tuple[str, ...] = ()
    begins_s: tuple[float, ...] = ()
    ends_s: tuple[float, ...] = ()
    threads: tuple[int, ...] = ()


@dataclass(frozen=True)
class Trace:
    # Negative for a signal. None while it runs.
    exit_status: int | None = None
    # Set if ovdiag ended it.
    stopped: str | None = None
    # The busiest first.
    models: tuple[TracedModel, ...] = ()
    steps: tuple[Step, ...] = ()
    steady_from_s: float | None = None
    steady_s: float | None = None
    # At least one inference was under way.
    inside_share: float | None = None
    # None was, and the calling threads ran the program's own code. For the rest, they slept.
    work_share: float | None = None
    # The busiest thread was in one of the program's callbacks, and was on a core there.
    callback_share: float | None = None
    callback_cpu_share: float | None = None
    hot_spots: tuple[HotSpot, ...] = ()
    # Why there are none, or why they need care.
    hot_spots_note: str = ""
    # The first few hundred.
    marks: tuple[Mark, ...] = ()
    spans: Spans = field(default_factory=Spans)
    dropped_events: int = 0
    # They are in no model's count.
    dropped_calls: int = 0
    # The report's diagnosis is of its busiest model.
    is_diagnosed: bool = False
    # The program, its model alone, and its model at its best.
    reach: Chart | None = None

    @property
    def main_model(self) -> TracedModel | None:
        return next((model for model in self.models if model.fps), None)

    @property
    def frame_ms(self) -> float | None:
        """A frame is one call of the busiest model."""
        return 1000 / self.main_model.fps if self.main_model and self.main_model.fps else None

    @property
    def has_failed(self) -> bool:
        return bool(self.exit_status) and not self.stopped

    @property
    def is_held_by_callbacks(self) -> bool:
        """A finished call then waits for the callback before it, and that looks like inference."""
        return (self.callback_share or 0) >= FULL_OF_CALLBACKS

    @property
    def steps_share(self) -> float:
        """With several threads, steps may overlap inferences."""
        return max(0.0, min(sum(step.share for step in self.steps), 1 - (self.inside_share or 0)))

    @property
    def outside_share(self) -> float:
        return max(0.0, 1 - (self.inside_share or 0) - self.steps_share)

    @property
    def waiting_share(self) -> float:
        return max(0.0, self.outside_share - (self.work_share or 0))

    def step(self, kind: str) -> Step:
        return next((step for step in self.steps if step.kind == kind), Step(kind))
