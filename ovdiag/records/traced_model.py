"""One model of a traced program: how it is compiled, and how it is called."""

import re
from dataclasses import dataclass, field

from ovdiag.records.language import Generation

# How a program calls OpenVINO.
PYTHON, NATIVE, ONNX_RUNTIME, ULTRALYTICS, OPENCV, GENAI, OPTIMUM = (
    "python", "native", "onnxruntime", "ultralytics", "opencv", "genai", "optimum",
)  # fmt: skip
# Why a cache that is set was missed: its folder is named after a memory address, nothing was
# written there, it has only files of earlier starts, or this start was the first to fill it.
AN_ADDRESS, UNWRITTEN, UNUSED, FILLED = ("address", "unwritten", "unused", "filled")
# What a Core says where nothing was set.
UNSET_ON_CORE = {"NUM_STREAMS": ("1", "-1", "AUTO"), "INFERENCE_NUM_THREADS": ("0",)}
PROC_BIND, KMP = "OMP_PROC_BIND", "KMP_AFFINITY"
OPENMP_BINDINGS = (PROC_BIND, "OMP_PLACES", "GOMP_CPU_AFFINITY", KMP)
# A model with less of the time than this is not worth tuning.
_NOTABLE_IN_FLIGHT = 0.05


def sizes_of(shape: str) -> list[int | None]:
    """Takes OpenVINO's spelling. A free size is None."""
    return [int(n) if re.fullmatch("[0-9]{1,9}", n) else None for n in shape.strip("[]").split(",")]


@dataclass(frozen=True)
class TracedInput:
    name: str
    type: str
    # As compiled, in OpenVINO's spelling.
    shape: str
    # The first few of the shapes that a dynamic model was fed.
    fed: tuple[str, ...] = ()
    is_remote: bool | None = None
    # It is a plane of a VA-API surface.
    is_surface: bool | None = None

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
    # What it gains alone by each change that needs new code, such as "async".
    gains_alone: dict[str, float] = field(default_factory=dict)
    # The program gives compile_model a path, and reads no model first.
    is_compiled_from_path: bool = False
    # The file that ovdiag had it load instead, and what it saw of the variables that ovdiag set.
    replacement: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    # How many of the inputs that it was sent were recorded.
    recorded_frames: int = 0
    # Only for a model that takes tokens and keeps their past: PAGED or STATEFUL, and its speed.
    attention: str | None = None
    generation: Generation | None = None
    # Only for a language model that ovdiag can run alone: the type of most weights in its file.
    weight_type: str | None = None
    # Of its files, if it was read from any.
    digest: str | None = None
    # The most that all outputs of a blocking call took, and the shape of the largest of them.
    output_bytes: int | None = None
    largest_output: str = ""
    # The variable that told OpenMP to bind its threads, as the model was compiled.
    bound_by: str = ""

    @property
    def passes_its_past(self) -> bool:
        """Says whether it is a language model without state."""
        return any(port.name.startswith("past_key_values") for port in self.inputs)

    @property
    def takes_text(self) -> bool:
        """Says whether it takes a row of any length, as token ids are."""
        return any(port.shape in ("[?]", "[?,?]") for port in self.inputs)

    @property
    def is_notable(self) -> bool:
        # A chat is idle while its user reads or types, and its speed still matters.
        if self.generation:
            return True
        if self.in_flight is None:
            return bool(self.fps) or self.calls is None
        return self.in_flight >= _NOTABLE_IN_FLIGHT

    @property
    def takes_surfaces(self) -> bool | None:
        known = {port.is_surface for port in self.inputs} - {None}
        return any(known) if known else None

    @property
    def is_async(self) -> bool:
        return 2 * (self.async_calls or 0) > (self.calls or 0)
