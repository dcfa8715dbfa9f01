"""One model, run with one set of settings. `None` always means not measured."""

from dataclasses import dataclass, field

from ovdiag.records.comparison import GOALS, LANGUAGE_GOALS
from ovdiag.records.finding import Layer
from ovdiag.records.language import Generation, Language
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.trace import Trace
from ovdiag.records.video import Pipeline
from ovdiag.settings import Settings
from ovdiag.settings.pixels import Pixels

# The phases of a run, in order. Only the last makes the headline figures.
START, READ, COMPILE, FIRST, WARM_UP, STEADY = (
    "start", "read", "compile", "first", "warm-up", "steady",
)  # fmt: skip
# Before all of them, for a language model that is to run with other weights.
COMPRESS = "compress"
INSTRUCTION_SETS = ("amx", "avx512", "avx2", "avx", "sse42")
FLOAT_TYPES = ("f64", "f32", "f16", "bf16")
UPPER_BOUND, UNRELIABLE = ("upper-bound", "unreliable")


@dataclass(frozen=True)
class Counters:
    """From the kernel, for the GPU or NPU. On a GPU, the first two are the engine's own."""

    busy_share: float | None = None
    resident_bytes: int | None = None
    clock_mhz: float | None = None
    temperature_c: float | None = None
    power_w: float | None = None
    throttled_by: tuple[str, ...] = ()
    # Why `busy_share` is not simply the share of work: UPPER_BOUND or UNRELIABLE.
    busy_caveat: str | None = None
    # How busy the GPU's video engines are with this process's frames.
    video_share: float | None = None


@dataclass(frozen=True)
class ModelInput:
    name: str
    type: str
    # As compiled, in OpenVINO's spelling: "[?,3,224,224]".
    shape: str
    # What is fed; several are fed in turn.
    data_shapes: tuple[tuple[int, ...], ...] = ()
    dynamic: bool = False
    # Whether the shape is.
    guessed: bool = False
    layout: str | None = None
    # A rule of `records.inputs`, or a file's path.
    values: str = "random"
    values_guessed: bool = False

    @property
    def is_picture(self) -> bool:
        layout, shape = self.layout or "", self.data_shapes[0] if self.data_shapes else ()
        is_plain = layout in ("NCHW", "NHWC", "CHW", "HWC") and len(layout) == len(shape)
        return is_plain and shape[layout.index("C")] in (1, 3)

    @property
    def sizes(self) -> dict[str, int]:
        """By the letters of its layout."""
        return dict(zip(self.layout or "", self.data_shapes[0], strict=False))

    @property
    def size(self) -> tuple[int, int]:
        """A picture's width and height."""
        return self.sizes["W"], self.sizes["H"]


@dataclass(frozen=True)
class ModelInfo:
    inputs: tuple[ModelInput, ...] = ()
    # The file, or the SavedModel's folder, that OpenVINO read.
    file: str = ""
    weights: int = 0
    weight_bytes: int = 0
    quantized: bool = False
    stateful: bool = False
    # The type in which most weights are stored. `quantized` is about the arithmetic.
    weight_type: str | None = None
    # It works out the ranges for INT8 anew in every call.
    dynamically_quantized: bool = False
    # How pictures are prepared for it, and what its own metadata says of that.
    pixels: Pixels = field(default_factory=Pixels)
    stated_pixels: Pixels = field(default_factory=Pixels)
    # The user's frames took the place of the picture input's values.
    has_own_frames: bool = False
    # Set for a model that generates text.
    language: Language | None = None
    # Of its files. It tells two models of one name apart.
    digest: str | None = None

    @property
    def is_blob(self) -> bool:
        """Then nothing is known of its weights."""
        return self.file.lower().endswith(".blob")

    @property
    def has_narrow_weights(self) -> bool:
        return self.weight_type not in (None, *FLOAT_TYPES)

    @property
    def dynamic(self) -> bool:
        return any(port.dynamic for port in self.inputs)

    @property
    def changes_shape(self) -> bool:
        return any(len(set(port.data_shapes)) > 1 for port in self.inputs)

    @property
    def picture(self) -> ModelInput | None:
        """The input that a video's frames go to."""
        return next((port for port in self.inputs if port.is_picture), None)


@dataclass(frozen=True)
class Effective:
    """Read back from the compiled model, since OpenVINO substitutes settings silently."""

    devices: tuple[str, ...] = ()
    precision: str | None = None
    feed: str | None = None
    loaded_from_cache: bool | None = None
    # Whether a frame's bytes are copied between the caller's buffer and the device.
    copies_frames: bool | None = None
    requests: int | None = None
    streams: int | None = None
    threads: int | None = None
    hint: str | None = None
    batch: int | None = None
    # The batch that OpenVINO gathers from requests by itself, and the longest wait for one.
    auto_batch: int | None = None
    auto_batch_timeout_ms: int | None = None
    # The same for each further model, with 1 for none.
    further_auto_batches: tuple[int, ...] = ()
    # Whether the device's buffers take the box's own memory, which RSS may not show.
    is_integrated: bool | None = None
    pci_address: str | None = None
    # Whether the device can compute in INT8.
    has_int8: bool | None = None
    openvino: str | None = None
    # Why nothing can be cached, although the cache is on.
    cache_fault: str | None = None
    # Whatever was replaced or ignored, in sentences.
    notes: tuple[str, ...] = ()
    # Only for a language model: PAGED or STATEFUL, its key-value cache's precision, and the group
    # size of dynamic quantization, where 0 is none.
    attention: str | None = None
    kv_precision: str | None = None
    group_size: int | None = None
    # How many layers run with each kernel. Empty where the device does not say.
    kernels: dict[str, int] = field(default_factory=dict)

    @property
    def instruction_set(self) -> str | None:
        """The widest that the names of a CPU's kernels show."""
        return next((s for s in INSTRUCTION_SETS if any(s in name for name in self.kernels)), None)


@dataclass(frozen=True)
class Latency:
    p50: float | None = None
    p90: float | None = None
    p99: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class LatencyCounts:
    """A histogram from `low_ms` to `high_ms`. Each bin is wider than the last by one factor."""

    low_ms: float
    high_ms: float
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Summary:
    iterations: int = 0
    seconds: float | None = None
    fps: float | None = None
    latency_ms: Latency = field(default_factory=Latency)
    latency_counts: LatencyCounts | None = None
    # Means of a call's three parts.
    feed_ms: float | None = None
    infer_ms: float | None = None
    readout_ms: float | None = None
    read_ms: float | None = None
    compile_ms: float | None = None
    first_inference_ms: float | None = None
    # Latencies of the first calls, in order.
    early_ms: tuple[float, ...] = ()
    # False when the warm-up never settled.
    settled: bool | None = None
    # How long AUTO ran on its stand-in CPU.
    stand_in_s: float | None = None
    cpu_cores: float | None = None
    rss_bytes: int | None = None
    rss_peak_bytes: int | None = None
    gpu_bytes: int | None = None
    # Means over the steady state, with every throttle reason that was seen.
    counters: Counters | None = None
    no_counters_reason: str | None = None

    @property
    def start_ms(self) -> float | None:
        """The time from opening the model's file to its first result."""
        parts_ms = (self.read_ms, self.compile_ms, self.first_inference_ms)
        return None if None in parts_ms else sum(filter(None, parts_ms))


@dataclass(frozen=True)
class Usage:
    """Of a watched program. Anonymous memory, which is what leaks, includes what is in swap."""

    anonymous_bytes: int = 0
    # The lowest within the sample; the others are the highest.
    anonymous_low_bytes: int = 0
    file_bytes: int | None = None
    threads: int = 0
    # How many of its processes have ended so far.
    exits: int = 0


@dataclass(frozen=True)
class Sample:
    """The `span_s` seconds that end `t_s` after the run's start."""

    t_s: float
    phase: str
    frames: int = 0
    p50_ms: float | None = None
    max_ms: float | None = None
    rss_bytes: int | None = None
    gpu_bytes: int | None = None
    span_s: float = 0.0
    cpu_cores: float | None = None
    counters: Counters | None = None
    usage: Usage | None = None
    # The cores that other programs used, and the share of its time that the run waited for one.
    other_cores: float | None = None
    waiting_share: float | None = None

    @property
    def fps(self) -> float | None:
        return self.frames / self.span_s if self.frames and self.span_s > 0 else None


@dataclass(frozen=True)
class Run:
    settings: Settings
    label: str = ""
    # Part of a comparison or a diagnosis: it ran in short parts, and is not on the live charts.
    trial: bool = False
    # In the window: its name, which outlasts the runs before it, and when it began, in UTC.
    letter: str = ""
    began: str = ""
    # The user chose to set the other runs against this one.
    is_baseline: bool = False
    # Only in a run that timed the layers, slowest first.
    layers: tuple[Layer, ...] = ()
    # What its device can do at that precision, to set the layers against.
    peak_gflops: float | None = None
    # Only where runs of several reports stand side by side.
    machine: Machine | None = None
    model: ModelInfo | None = None
    effective: Effective = field(default_factory=Effective)
    summary: Summary = field(default_factory=Summary)
    samples: tuple[Sample, ...] = ()
    error: str | None = None
    # The kind of error, from `errors`.
    failure: str | None = None
    # The runtime's own words, and what the drivers printed.
    log: str | None = None
    pipeline: Pipeline | None = None
    # Set for a watched program, whose run has no model and no frames.
    program: Program | None = None
    # Only a program's earlier runs have their own, and those that stand side by side.
    trace: Trace | None = None
    # A language model has this in place of an fps. A call is then a token after the first.
    generation: Generation | None = None

    @property
    def is_language(self) -> bool:
        is_traced = self.trace and self.trace.generation
        return bool(self.generation or is_traced or (self.model and self.model.language))

    @property
    def speed(self) -> float | None:
        """Frames or tokens a second. None until it has been measured."""
        return self.generation.tokens_per_s if self.generation else self.summary.fps

    @property
    def goals(self) -> tuple[str, str]:
        """The names of its speed and of its wait, in the table of metrics."""
        return LANGUAGE_GOALS if self.is_language else GOALS

    @property
    def duration_s(self) -> float:
        return self.samples[-1].t_s if self.samples else 0.0

    @property
    def dropped_share(self) -> float | None:
        """None unless frames came at a camera's pace."""
        dropped = self.pipeline.dropped_frames if self.pipeline else None
        if dropped is not None and self.summary.iterations > 0:
            done = self.summary.iterations * max(1, self.effective.batch or 1)
            return max(0, dropped) / (max(0, dropped) + done)
        if not (self.settings.rate and self.summary.fps and self.summary.seconds):
            return None
        # The clock's first and last tick may fall outside the run.
        due_fps = self.settings.rate - 2 * (self.effective.batch or 1) / self.summary.seconds
        return 1 - self.summary.fps / self.settings.rate if self.summary.fps < due_fps else 0.0

    @property
    def hidden_bytes(self) -> int:
        """The box's memory that an integrated GPU holds for this run, beside its RSS."""
        return (self.summary.gpu_bytes or 0) if self.effective.is_integrated else 0
