"""Changes that may make a model faster, each as it was measured, and the plan made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ovdiag.records.agreement import Agreement, keeps_answers, proves_same_answers
from ovdiag.records.comparison import FASTER
from ovdiag.records.finding import Fix, Gap
from ovdiag.settings import Settings
from ovdiag.settings.pixels import Pixels

STATIC_SHAPE, U8_INPUT, INT8, INPUT_SIZE = "static-shape", "u8-input", "int8", "input-size"
SOURCE_SIZE, DEVICE, PRECISION, REQUESTS = "source-size", "device", "precision", "requests"
ZERO_COPY, DECODING, CONTROLLED_INT8 = "zero-copy", "decoding", "int8-controlled"
# For a language model, this and INT8 compress the weights.
INT4 = "int4"
# In the order in which they are tried: the likeliest gains first, and the slowest to make last.
OPTION_IDS = (
    DEVICE, REQUESTS, STATIC_SHAPE, INT8, DECODING, U8_INPUT, PRECISION, ZERO_COPY, INPUT_SIZE,
    SOURCE_SIZE, INT4, CONTROLLED_INT8,
)  # fmt: skip
QUANTIZING = (INT8, INT4, CONTROLLED_INT8)
MODEL_CHANGES = (STATIC_SHAPE, U8_INPUT, INPUT_SIZE, *QUANTIZING)
# Made-up frames, or frames with the wrong pixels, say nothing of these.
NEED_REAL_FRAMES = (*QUANTIZING, INPUT_SIZE, SOURCE_SIZE)
# With fewer, none could be kept back to judge the outputs by.
LEAST_FRAMES = 4


@dataclass(frozen=True)
class Variant:
    """What is changed in the model and its frames. A size is a width and a height."""

    # The file that `Quantize` wrote, for an INT8 variant.
    int8_path: str | None = None
    is_static: bool = False
    takes_u8: bool = False
    input_size: tuple[int, ...] = ()
    # Of a smaller copy of the video.
    video_size: tuple[int, ...] = ()
    # Of the frames, if the model is to take them whole and resize them itself.
    whole_frame_size: tuple[int, ...] = ()


def pixels_left(pixels: Pixels, variant: Variant) -> Pixels:
    """Returns what a program must still do to a frame for this variant.

    The resizing stays: a model that takes whole frames needs it for a frame of another size.
    """
    return replace(pixels, mean=(), scale=(), is_rgb=False) if variant.takes_u8 else pixels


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
    # None also where the outputs are the same, or are no classes, boxes or mask.
    agreement: Agreement | None = None
    memory_bytes: int | None = None
    in_plan: bool = False
    # Why it was not measured.
    gap: Gap | None = None

    @property
    def trades_accuracy(self) -> bool:
        is_coarser = self.id == PRECISION and self.settings.precision != "f32"
        return is_coarser or self.id in NEED_REAL_FRAMES

    @property
    def is_harmless(self) -> bool:
        """Whether it may enter a plan without the user's word."""
        judge = proves_same_answers if self.trades_accuracy else keeps_answers
        return judge(self.agreement, self.output_difference)

    @property
    def is_faster(self) -> bool:
        return self.verdict == FASTER


@dataclass(frozen=True)
class Plan:
    """Measured as a whole, in new processes. With no options, it is the user's settings.

    For a language model, each fps is tokens a second, and each latency is the first token's.
    """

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
    agreement: Agreement | None = None
    fix: Fix | None = None
    # False for a choice that was taken as it was ticked, with no second test.
    is_confirmed: bool = True

    @property
    def changes_model(self) -> bool:
        return any(option in MODEL_CHANGES for option in self.options)

    def is_harmless(self, options: Sequence[Option]) -> bool:
        """Judges the whole, since changes that are each harmless may not be so together."""
        trades_accuracy = any(option.trades_accuracy for option in options)
        judge = proves_same_answers if trades_accuracy else keeps_answers
        return judge(self.agreement, self.output_difference)


@dataclass(frozen=True)
class Optimization:
    """What was asked, and how it went. The report's first run has the user's settings."""

    settings: Settings
    target_fps: float | None = None
    only: tuple[str, ...] = ()
    pixels: Pixels = field(default_factory=Pixels)
    # Whether INT8 is also tried with NNCF's accuracy control.
    controls_accuracy: bool = False
    # Of the user's own data: the frames that calibrate INT8, and the others that judge outputs.
    calibration_frames: int = 0
    judging_frames: int = 0
    # Frames that were read, and left out because they are near copies of others.
    near_copies: int = 0
    # Whether those are pictures, which ovdiag must prepare, or else the model's own inputs.
    reads_pictures: bool = False
    # Of the user's settings against the CPU at f32, where those differ.
    own_difference: float | None = None
    own_agreement: Agreement | None = None
    memory_bytes: int | None = None
    wants_saving: bool = False
    saved_model: str | None = None
    finished: bool = False
    # Why the plan is missing, or may not be the best.
    gap: Gap | None = None

    @property
    def has_real_data(self) -> bool:
        return self.judging_frames > 0

    @property
    def lacks_pixels(self) -> bool:
        """Whether its frames are pictures, and nobody has said how those are prepared."""
        return self.reads_pictures and not self.pixels.is_known
