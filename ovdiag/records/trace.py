"""What a program did with OpenVINO, as seen from inside it.

Rates and shares are of the steady time: from the end of the start-up to the last call.
"""

from dataclasses import dataclass, field

from ovdiag.records.finding import Chart

CORE, READ, COMPILE, REQUEST = STEPS = ("core", "read", "compile", "request")
CALL, ASYNC_CALL, RELEASE = ("call", "async", "release")
# How ovdiag ended a program. One with no handler for the signal ends at once.
ASKED, UNHANDLED, FORCED = ("asked", "unhandled", "forced")
# A thread that is in callbacks for this share of the time sets the program's pace.
FULL_OF_CALLBACKS = 0.8
# Callbacks that work for this share of the time hold it up, unless it has more time to spare.
SLOW_CALLBACKS = 0.2
# A program that sleeps for this much of its time has speed to spare.
SPARE_SHARE = 0.1
# How a program calls OpenVINO.
PYTHON, NATIVE, ONNX_RUNTIME, ULTRALYTICS, OPENCV = (
    "python", "native", "onnxruntime", "ultralytics", "opencv",
)  # fmt: skip
# Why a cache that is set was missed: its folder is named after a memory address, nothing was
# written there, it has only files of earlier starts, or this start was the first to fill it.
AN_ADDRESS, UNWRITTEN, UNUSED, FILLED = ("address", "unwritten", "unused", "filled")
# A model with less of the time than this is not worth tuning.
_NOTABLE_IN_FLIGHT = 0.05


@dataclass(frozen=True)
class TracedInput:
    name: str
    type: str
    # As compiled, in OpenVINO's spelling.
    shape: str
    # The first few of the shapes that a dynamic model was fed.
    fed: tuple[str, ...] = ()
    is_remote: bool | None = None

    @property
    def is_dynamic(self) -> bool:
        return "?" in self.shape or ".." in self.shape


@dataclass(frozen=True)
class Shapes:
    """The input shapes that a dynamic model was fed. Every call counts."""

    count: int = 0
    # When the first and the last new one came in the steady time, and what the heap gained in
    # their first calls.
    first_s: float | None = None
    last_s: float | None = None
    gained_bytes: int = 0
    # The one whose call gained most.
    costliest: str = ""
    costliest_bytes: int = 0
    costliest_s: float | None = None


@dataclass(frozen=True)
class TracedModel:
    """All compiles of one model with the same settings, in every process.

    What an attach could not see is None.
    """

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
    compiles: int | None = 0
    releases: int | None = 0
    requests: int | None = 0
    calls: int | None = 0
    async_calls: int | None = 0
    failed_calls: int | None = 0
    # The first compile.
    compile_ms: float | None = None
    # Its calls a second.
    fps: float | None = None
    # The median. An async call's includes its wait in the device's queue.
    latency_ms: float | None = None
    p90_ms: float | None = None
    # The mean, and the most, of its calls that were under way.
    in_flight: float | None = None
    most_in_flight: int | None = 0
    # How many threads have called it.
    threads: int | None = 0
    compiled_at: str = ""
    called_at: str = ""
    calls_per_frame: float | None = None
    ms_per_frame: float | None = None
    # The most calls that any one of its compiles had under way.
    most_in_flight_each: int | None = None
    api: str | None = None
    shapes: Shapes | None = None
    # What the program's Core has for its device.
    on_core: dict[str, str] = field(default_factory=dict)
    is_imported: bool = False
    # The last part of the cache's path, and why the cache was missed.
    cache_name: str = ""
    cache_miss: str | None = None
    # For how long AUTO let the CPU stand in for the device that it chose.
    stand_in_s: float | None = None
    # It stands for all that came after the limit on models.
    is_the_rest: bool = False
    # The median call without the program, and the outcome of its diagnosis.
    alone_ms: float | None = None
    outcome: str | None = None

    @property
    def is_notable(self) -> bool:
        if self.in_flight is None:
            return bool(self.fps) or self.calls is None
        return self.in_flight >= _NOTABLE_IN_FLIGHT

    @property
    def is_async(self) -> bool:
        return 2 * (self.async_calls or 0) > (self.calls or 0)


@dataclass(frozen=True)
class FailedLoad:
    """A read or a compile that threw."""

    name: str
    device: str
    error: str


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
    # Indexes the trace's models: the one that is called next.
    before: int | None = None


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
    # Each indexes the trace's models, or is -1.
    models: tuple[int, ...] = ()
    # The time before each in which its thread ran the program's own code.
    busy_before_s: tuple[float, ...] = ()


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
    # The report's diagnosis is of the model at this place.
    is_diagnosed: bool = False
    diagnosed_model: int = 0
    # The program, its model alone, and its model at its best.
    reach: Chart | None = None
    # The program's frames a second. None where its calls show no cycle.
    fps: float | None = None
    outcome: str | None = None
    failed_loads: tuple[FailedLoad, ...] = ()
    # The devices that it asked OpenVINO about.
    asked_about: tuple[str, ...] = ()
    # The cores that it keeps busy inside each library of `LIBRARIES`. None without samples.
    library_cores: dict[str, float] | None = None
    # The share of the time in which a framework ran layers itself between the calls.
    fallback_share: float | None = None
    # The threads that run OpenVINO's code for most of their time. None without samples.
    openvino_threads: tuple[int, ...] | None = None
    # It was running already. `unseen` says what could not be seen, and why.
    is_attached: bool = False
    unseen: str = ""

    @property
    def main_model(self) -> TracedModel | None:
        return next((model for model in self.models if model.fps), None)

    @property
    def calling_threads(self) -> set[int]:
        """Those that made the latest inferences. Making a Core is none."""
        pairs = zip(self.spans.threads, self.spans.kinds, strict=False)
        return {thread for thread, kind in pairs if kind in (CALL, ASYNC_CALL)}

    @property
    def calls_per_s(self) -> float:
        return sum(model.fps or 0 for model in self.models)

    @property
    def frame_ms(self) -> float:
        """Where no cycle shows, times are given for a second."""
        return 1000 / (self.fps or 1)

    @property
    def has_failed(self) -> bool:
        return bool(self.exit_status) and not self.stopped

    @property
    def is_held_by_callbacks(self) -> bool:
        """A finished call then waits for the callback before it, and that looks like inference."""
        is_slow = (self.callback_cpu_share or 0) >= max(SLOW_CALLBACKS, self.outside_share)
        return is_slow or (self.callback_share or 0) >= FULL_OF_CALLBACKS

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
