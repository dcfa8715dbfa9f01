"""What a runner and an engine say to each other: one JSON object a line."""

import json
import math
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ovdiag.errors import RAISED, BadInputError
from ovdiag.records.agreement import Agreement
from ovdiag.records.capacity import Step
from ovdiag.records.codec import decode, encode
from ovdiag.records.finding import Layer
from ovdiag.records.headroom import Peak, Work
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import Variant
from ovdiag.records.outputs import FrameOutputs
from ovdiag.records.run import Effective, ModelInfo
from ovdiag.records.video import Footage, Picture, Pipeline, Stages
from ovdiag.records.video_driver import VideoDriver
from ovdiag.settings import Settings

R = TypeVar("R")


class Command(Generic[R]):
    """Something for an engine to do. `R` is the type of its answer."""

    def read_answer(self, value: Any) -> R:
        (answer_type,) = typing.get_args(vars(type(self))["__orig_bases__"][0])
        answer: R = decode(answer_type, value)
        return answer


@dataclass(frozen=True)
class ListDevices(Command[Machine]):
    cpu_only: bool


@dataclass(frozen=True)
class WriteBuiltin(Command[None]):
    model: str
    path: str


@dataclass(frozen=True)
class WriteClip(Command[None]):
    path: str


@dataclass(frozen=True)
class TrySource(Command[Footage]):
    source: str
    settings: Settings


@dataclass(frozen=True)
class TryVideoDriver(Command[VideoDriver]):
    """Starts the media driver of a GPU. It may crash, so the engine is used for nothing else."""

    node: str
    # OpenVINO's name for that GPU, if it sees it.
    device: str | None
    qsv_library: str
    source: str | None = None
    # Variables to remove first.
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class RecordSource(Command[None]):
    settings: Settings
    path: str


@dataclass(frozen=True)
class Inspect(Command[ModelInfo]):
    settings: Settings
    path: str


@dataclass(frozen=True)
class LoadTimes:
    """None where another slot's compiled model was shared."""

    read_ms: float | None = None
    compile_ms: float | None = None


@dataclass(frozen=True)
class Load(Command[LoadTimes]):
    settings: Settings
    # The model's file, and then each further model's.
    paths: tuple[str, ...]
    source: str | None
    free_bytes: int
    # A file that `GatherFrames` wrote. Its first pictures take the place of random values.
    pictures: str | None = None


@dataclass(frozen=True)
class Unload(Command[None]):
    pass


@dataclass(frozen=True)
class InferOnce(Command[float]):
    """Answers with the call's latency, in ms."""


@dataclass(frozen=True)
class WarmedUp:
    # None where that was not waited for.
    settled: bool | None
    early_ms: tuple[float, ...]
    stand_in_s: float | None = None


@dataclass(frozen=True)
class WarmUp(Command[WarmedUp]):
    """Runs until the speed has settled, or for about `patience_s`."""

    patience_s: float = 5.0


@dataclass(frozen=True)
class RunLoop(Command[None]):
    seconds: float | None
    iterations: int | None
    every_call: bool
    # The engine is closed next, so the requests in flight need not be waited for.
    is_last: bool = False


@dataclass(frozen=True)
class Slice:
    """For a language model: tokens a second, and the time to the first token."""

    fps: float
    latency_ms: float


@dataclass(frozen=True)
class TimeSlice(Command[Slice]):
    """Runs for at least `least_s`, and for `rounds` completions of each request, if quick."""

    least_s: float
    rounds: int


# A round that takes this long is a slice by itself.
LONG_ROUND_S = 0.3


def rounds_in_slice(rounds: int, round_s: float) -> int:
    return min(rounds, math.ceil(LONG_ROUND_S / round_s)) if round_s else rounds


@dataclass(frozen=True)
class CaptureOutputs(Command[tuple[FrameOutputs, ...]]):
    frames: int
    # The tokens of a real text, for a language model. Without them it gets made-up ones.
    text: tuple[int, ...] = ()


@dataclass(frozen=True)
class TimePrompt(Command[Slice]):
    """Times a language model on a prompt of another length."""

    prompt_tokens: int


@dataclass(frozen=True)
class CompressWeights(Command[None]):
    settings: Settings
    path: str
    target: str


@dataclass(frozen=True)
class Profile(Command[tuple[Layer, ...]]):
    seconds: float


@dataclass(frozen=True)
class HabitTimes:
    reused_ms: tuple[float, ...]
    new_request_ms: tuple[float, ...]
    new_compile_ms: tuple[float, ...]


@dataclass(frozen=True)
class TimeHabits(Command[HabitTimes]):
    seconds: float


@dataclass(frozen=True)
class ShapeTimes:
    """For each shape: its first call ever, a call after another shape, and a call after itself."""

    first_ms: tuple[float, ...]
    switched_ms: tuple[float, ...]
    held_ms: tuple[float, ...]


@dataclass(frozen=True)
class TimeShapes(Command[ShapeTimes]):
    pass


@dataclass(frozen=True)
class FindShapes(Command[tuple[dict[str, tuple[int, ...]], ...]]):
    """Up to `count` sets of shapes that the model takes, by dynamic input, from large to small.

    The first is the one in use. It stands alone if nothing can vary, and for a blob.
    """

    count: int


@dataclass(frozen=True)
class InferEachShape(Command[None]):
    """One call for each of the data shapes, in order."""


@dataclass(frozen=True)
class Release(Command[int | None]):
    """Uses the model once and lets go of it. Answers with the bytes that stay on the GPU."""


@dataclass(frozen=True)
class TrimHeap(Command[bool]):
    """Answers whether the C library can."""


@dataclass(frozen=True)
class CountWork(Command[Work]):
    settings: Settings
    path: str
    value_bytes: int


@dataclass(frozen=True)
class LoadPeakTests(Command[None]):
    device: str
    # That of the arithmetic, which may be INT8, and that of the layers around it.
    precision: str | None
    float_precision: str | None
    # A rate that the device is known to reach.
    known_gflops: float
    footprint_bytes: int


@dataclass(frozen=True)
class TimePeak(Command[Peak]):
    least_s: float


@dataclass(frozen=True)
class Data:
    """The user's model, and the frames that were chosen for it."""

    settings: Settings
    path: str
    info: ModelInfo
    video: str | None
    # How many frames were asked of the source. The numbers below count among those.
    asked: int
    # Mixed, so that the first few already come from all over the source.
    judging: tuple[int, ...]
    calibrating: tuple[int, ...]
    near_copies: int
    # False for random values, and for the built-in clip.
    is_real: bool
    # The pictures at the input's size, those that judge first. None for the user's own arrays.
    pictures: str | None

    @property
    def can_judge(self) -> bool:
        """Whether these frames are what the user's program would feed the model."""
        return self.is_real and (self.pictures is None or self.info.pixels.is_known)


@dataclass(frozen=True)
class GatherFrames(Command[Data]):
    """Reads up to `count` frames from all over the user's data, and leaves out near copies."""

    settings: Settings
    path: str
    video: str | None
    count: int
    most_bytes: int
    folder: str


@dataclass(frozen=True)
class Quantize(Command[None]):
    data: Data
    path: str
    most_frames: int
    controls_accuracy: bool


@dataclass(frozen=True)
class WriteVariant(Command[str | None]):
    """Answers with the data shapes of the inputs that are still dynamic."""

    data: Data
    variant: Variant
    path: str


@dataclass(frozen=True)
class Contender:
    """A model's file with its settings, whose answers are to be judged."""

    settings: Settings
    path: str
    variant: Variant = field(default_factory=Variant)


@dataclass(frozen=True)
class Judgement:
    difference: float | None = None
    agreement: Agreement | None = None
    # Of the changed model from the CPU at f32. Only recorded answers have it.
    reference_difference: float | None = None


@dataclass(frozen=True)
class JudgeRecorded(Command[Judgement]):
    """Sets the answers that a program's model gave to its recorded inputs against each other."""

    # Three folders of the probe's.
    inputs: str
    original: str
    changed: str
    # The model as the program compiled it, if there is a file of that.
    model: str | None
    # The frames that calibrated. They never judge.
    known: tuple[str, ...] = ()


@dataclass(frozen=True)
class Prepared:
    # Of the inputs of the model in the file, and the shape that the program gives it instead.
    names: tuple[str, ...]
    shape: str | None


@dataclass(frozen=True)
class PrepareRecorded(Command[Prepared]):
    """Writes what the model in a file got, after the steps that the program has put before it."""

    inputs: str
    compiled: str
    original: str
    folder: str
    most_bytes: int


@dataclass(frozen=True)
class Judge(Command[Judgement]):
    """Sets a changed model against the original, on the frames that never calibrate."""

    data: Data
    original: Contender
    changed: Contender
    # For the original's answers. A slow model is judged on fewer frames.
    seconds: float
    # Outputs that are the same on the first frames need no more.
    stops_when_same: bool
    free_bytes: int
    # As many as were judged before, so that the figures of one report can be compared.
    least_frames: int = 0


@dataclass(frozen=True)
class Shown:
    """A frame as the model gets it, with the model's answer."""

    picture: Picture
    caption: str
    # The corners of each detection, from 0 to 1.
    boxes: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class Preview:
    shown: tuple[Shown, ...]
    # Of the model with itself, which counts what it finds. None for outputs of no known kind.
    found: Agreement | None


@dataclass(frozen=True)
class PreviewAnswers(Command[Preview]):
    data: Data
    free_bytes: int


@dataclass(frozen=True)
class ShrinkVideo(Command[None]):
    source: str
    size: tuple[int, ...]
    path: str


@dataclass(frozen=True)
class RunCameras(Command[Step]):
    # An address for each camera, or None for tensors.
    sources: tuple[str | None, ...]
    # None gives frames as fast as there is room for them.
    fps: float | None
    seconds: float
    # For each camera that plays a file: the frames that it decodes for each that it gives.
    strides: tuple[float, ...] = ()


class Event:
    """Something that an engine reports while it works."""


@dataclass(frozen=True)
class Beat(Event):
    """Sent every second. Its totals tell a slow engine from a stuck one."""

    pid: int
    calls: int
    cpu_s: float


@dataclass(frozen=True)
class Tick(Event):
    """Made by the link, so that memory is sampled while the engine is silent."""


@dataclass(frozen=True)
class PhaseBegan(Event):
    phase: str


@dataclass(frozen=True)
class ModelRead(Event):
    model: ModelInfo


@dataclass(frozen=True)
class TookEffect(Event):
    effective: Effective


@dataclass(frozen=True)
class Previewed(Event):
    picture: Picture


@dataclass(frozen=True)
class TimedAlone(Event):
    stages: Stages


@dataclass(frozen=True)
class PromptRead(Event):
    """A language model has given the first token of an answer."""

    phase: str
    prompt_tokens: int
    new_tokens: int
    took_ms: float


@dataclass(frozen=True)
class Calibrated(Event):
    """NNCF has taken another frame."""


@dataclass(frozen=True)
class CamerasRunning(Event):
    """Sent a few times a second, while they are measured."""

    # Python's threads. Any other that came with the cameras is a decoder's.
    thread_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Bucket(Event):
    """The calls that finished in a quarter of a second or so."""

    phase: str
    span_s: float
    cpu_s: float
    calls: int
    frames: int
    p50_ms: float
    max_ms: float
    # Feed, infer and read-out, each summed over the calls.
    part_sums_ms: tuple[float, ...]
    # A histogram of the latencies.
    bins: tuple[int, ...]
    counts: tuple[int, ...]
    gpu_bytes: int | None = None
    pipeline: Pipeline | None = None
    # Feed, infer and read-out of each call in turn, if they were asked for.
    parts_ns: tuple[int, ...] = ()


@dataclass(frozen=True)
class Done(Event):
    value: Any


@dataclass(frozen=True)
class Failed(Event):
    message: str
    detail: str | None = None
    failure: str = RAISED
    bad_input: bool = False


OnEvent = Callable[[Event], None]
_COMMANDS = {kind.__name__: kind for kind in Command.__subclasses__()}
_EVENTS = {kind.__name__: kind for kind in Event.__subclasses__()}


def to_line(message: Command[Any] | Event, slot: int = 0) -> bytes:
    """`slot` names one of the models that an engine holds."""
    document = {"type": type(message).__name__, "slot": slot, "body": encode(message)}
    return json.dumps(document).encode() + b"\n"


def read_command(line: bytes) -> tuple[Command[Any], int]:
    document = json.loads(line)
    return decode(_COMMANDS[document["type"]], document["body"]), document["slot"]


def read_event(line: bytes) -> Event | None:
    """Returns None for a line that a program or a driver printed."""
    try:
        document = json.loads(line)
        kind = _EVENTS[document["type"]]
    except (ValueError, LookupError, TypeError):
        return None
    try:
        return decode(kind, document.get("body"))
    except BadInputError as error:
        return Failed(f"The inference process sent a figure that makes no sense: {error}")
