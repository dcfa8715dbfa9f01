"""Changes that may make a model faster, each as it was measured, and the plan made of them."""

from dataclasses import dataclass, field

from ovdiag.records.comparison import FASTER
from ovdiag.records.finding import Fix, Gap
from ovdiag.settings import Settings

STATIC_SHAPE, U8_INPUT, INT8, INPUT_SIZE = "static-shape", "u8-input", "int8", "input-size"
SOURCE_SIZE, DEVICE, PRECISION, REQUESTS = "source-size", "device", "precision", "requests"
ZERO_COPY, DECODING = "zero-copy", "decoding"
# In the order in which they are tried: the likeliest gains first.
OPTION_IDS = (
    DEVICE, REQUESTS, STATIC_SHAPE, INT8, DECODING, U8_INPUT, PRECISION, ZERO_COPY, INPUT_SIZE,
    SOURCE_SIZE,
)  # fmt: skip
MODEL_CHANGES = (STATIC_SHAPE, U8_INPUT, INT8, INPUT_SIZE)
# With fewer, none could be kept back to judge the outputs by.
LEAST_FRAMES = 4


@dataclass(frozen=True)
class Pixels:
    """How the user's program turns BGR pixels from 0 to 255 into the model's values.

    It swaps to RGB, subtracts the mean, and divides by the scale, in that order.
    """

    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    is_rgb: bool = False


@dataclass(frozen=True)
class Variant:
    """What is changed in the model and its frames. A size is a width and a height."""

    is_int8: bool = False
    is_static: bool = False
    takes_u8: bool = False
    input_size: tuple[int, ...] = ()
    # Of the video's frames, whether that is changed or not.
    video_size: tuple[int, ...] = ()


@dataclass(frozen=True)
class Option:
    id: str
    # The user's settings with the change made. One to the model leaves them as they are.
    settings: Settings
    size: tuple[int, ...] = ()
    # Of the throughput, against the user's settings, with its 95% interval.
    speedup: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str | None = None
    latency_speedup: float | None = None
    # None where it was not compared.
    output_difference: float | None = None
    memory_bytes: int | None = None
    in_plan: bool = False
    # Why it was not measured.
    gap: Gap | None = None

    @property
    def trades_accuracy(self) -> bool:
        is_coarser = self.id == PRECISION and self.settings.precision != "f32"
        return is_coarser or self.id in (INT8, INPUT_SIZE, SOURCE_SIZE)

    @property
    def is_faster(self) -> bool:
        return self.verdict == FASTER


@dataclass(frozen=True)
class Plan:
    """Measured as a whole, in new processes. With no options, it is the user's settings."""

    options: tuple[str, ...] = ()
    fps: float | None = None
    # None without a target.
    reaches_target: bool | None = None
    # Of the user's settings, timed in turn with the plan.
    fps_before: float | None = None
    speedup: float | None = None
    low: float | None = None
    high: float | None = None
    latency_ms: float | None = None
    latency_before_ms: float | None = None
    memory_bytes: int | None = None
    output_difference: float | None = None
    fix: Fix | None = None

    @property
    def changes_model(self) -> bool:
        return any(option in MODEL_CHANGES for option in self.options)


@dataclass(frozen=True)
class Optimization:
    """What was asked, and how it went. The report's first run has the user's settings."""

    settings: Settings
    target_fps: float | None = None
    only: tuple[str, ...] = ()
    pixels: Pixels = field(default_factory=Pixels)
    # Of the user's own data: the frames that calibrate INT8, and the others that judge outputs.
    calibration_frames: int = 0
    judging_frames: int = 0
    # Whether those are pictures, whose values ovdiag had to work out.
    reads_pictures: bool = False
    memory_bytes: int | None = None
    wants_saving: bool = False
    saved_model: str | None = None
    finished: bool = False
    # Why the plan is missing, or may not be the best.
    gap: Gap | None = None

    @property
    def has_real_data(self) -> bool:
        return self.judging_frames > 0
