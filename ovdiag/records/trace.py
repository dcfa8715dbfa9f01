"""What a program did with OpenVINO, as seen from inside it.

Rates and shares are of the steady time: from the end of the start-up to the last call.
"""

from dataclasses import dataclass, field

from ovdiag.records.finding import Chart
from ovdiag.records.language import Generation
from ovdiag.records.traced_model import TracedModel
from ovdiag.records.tries import Try
from ovdiag.settings.language import is_tokenizer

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
_OTHER_MODELS_SHARE = 0.1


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
    # The probe recorded inputs. That is neither the program's work nor its sleep.
    recording_share: float = 0.0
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
    # What ovdiag changed in this start, and the changed loads that failed and were made unchanged.
    changes: dict[str, str] = field(default_factory=dict)
    failed_changes: tuple[FailedLoad, ...] = ()
    # From its start to its first result, with the compiles that it put off until later.
    start_up_s: float | None = None
    tries: tuple[Try, ...] = ()
    # How often it was started. `is_proved` says that ovdiag has tried all that looked promising.
    starts: int = 1
    is_proved: bool = False
    # It was stopped before it could be started once more as it is.
    was_last_changed: bool = False
    saved_model: str | None = None
    # The share of the time inside Python's infer(), but before or after the inference itself.
    binding_share: float | None = None

    @property
    def main_model(self) -> TracedModel | None:
        return next((model for model in self.models if model.fps), None)

    @property
    def working_models(self) -> list[TracedModel]:
        """Those that were called, without tokenizers."""
        return [model for model in self.models if model.calls and not is_tokenizer(model.name)]

    @property
    def generation(self) -> Generation | None:
        """That of the busiest model which writes text, unless another checks its guesses."""
        found = [model.generation for model in self.models if model.generation]
        return max(found, key=lambda each: each.guesses_ahead, default=None)

    @property
    def is_told_in_tokens(self) -> bool:
        """False where another model, such as a speech encoder, takes time that no token shows."""
        others = (model.in_flight or 0 for model in self.working_models if not model.generation)
        return self.generation is not None and sum(others) < _OTHER_MODELS_SHARE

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
    def has_ended_by_itself(self) -> bool:
        return self.exit_status == 0 and not self.stopped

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
        return max(0.0, 1 - (self.inside_share or 0) - self.steps_share - self.recording_share)

    @property
    def waiting_share(self) -> float:
        return max(0.0, self.outside_share - (self.work_share or 0))

    def step(self, kind: str) -> Step:
        return next((step for step in self.steps if step.kind == kind), Step(kind))
