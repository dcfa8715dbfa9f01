"""What the user asks for. What really took effect is `Effective`, in `run`."""

from dataclasses import dataclass, field, replace
from typing import Any

from ovdiag.settings.sources import HOST, SERIAL, split_also

BUILTIN_PREFIX = "builtin:"
BUILTIN_MODELS = ("tiny", "squeezenet", "resnet50", "copy-bound")
FEEDS = ("copy", "shared", "host", "device", "none")
# Stands for `shared` on a CPU and `host` elsewhere, so that it survives a change of device.
ZERO_COPY = "zero-copy"
MODES = ("sync", "async")
HINTS = ("latency", "throughput", "cumulative_throughput", "none")
PRECISIONS = ("f32", "f16", "bf16")
# Devices that hand the work to others.
VIRTUAL_DEVICES = ("AUTO", "MULTI", "HETERO", "BATCH")


@dataclass(frozen=True)
class Settings:
    """`None` leaves the choice to OpenVINO, or for the device, to `Machine.best_device`."""

    model: str = "builtin:squeezenet"
    device: str | None = None
    cache: bool = False
    cache_dir: str | None = None
    feed: str = "copy"
    mode: str = "sync"
    requests: int | None = None
    hint: str | None = None
    streams: int | None = None
    threads: int | None = None
    precision: str | None = None
    batch: int | None = None
    shape: str | None = None
    data_shape: str | None = None
    layout: str | None = None
    input_type: str | None = None
    # Each is "name=values", or "=values" where the input was not named.
    inputs: tuple[str, ...] = ()
    rate: float | None = None
    properties: dict[str, str] = field(default_factory=dict)
    in_process: bool = False
    python: str | None = None
    source: str | None = None
    # These two apply only with a source.
    prepare: str = HOST
    decode: str = SERIAL
    # Further models that see each frame, each as "model@device" or "model".
    also: tuple[str, ...] = ()

    @property
    def has_pipeline(self) -> bool:
        return bool(self.source or self.also)

    @property
    def device_has_own_memory(self) -> bool:
        return device_kind(self.device) in ("GPU", "NPU")

    @property
    def is_builtin(self) -> bool:
        return self.model.startswith(BUILTIN_PREFIX)

    @property
    def zero_copy(self) -> bool:
        return self.feed not in ("copy", "none")

    @property
    def hint_in_use(self) -> str:
        return self.hint or ("latency" if self.mode == "sync" else "throughput")


def model_alone(settings: Settings) -> Settings:
    return replace(settings, source=None, prepare=HOST, decode=SERIAL, also=())


def further_settings(settings: Settings) -> list[Settings]:
    """Of each model in `also`. Tuning and shapes belong to the main model."""
    shared = ("cache", "cache_dir", "feed", "mode", "source", "prepare", "in_process", "python")
    common = Settings(**{name: getattr(settings, name) for name in shared})
    placed = map(split_also, settings.also)
    return [replace(common, model=m, device=device or settings.device) for m, device in placed]


def differences(before: Settings, after: Settings) -> dict[str, Any]:
    return {name: value for name, value in vars(after).items() if value != getattr(before, name)}


def device_kind(device: str | None) -> str:
    """`GPU.1` is a GPU, `AUTO:GPU,CPU` is AUTO, and AUTO's stand-in `(CPU)` is a CPU."""
    return (device or "").strip("()").partition(":")[0].partition(".")[0]
