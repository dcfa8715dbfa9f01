"""What the user asks for. What really took effect is `Effective`, in `run`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from ovdiag.errors import BadInputError
from ovdiag.settings.devices import device_kind, is_same_device, traits
from ovdiag.settings.inputs import names_files
from ovdiag.settings.sources import (
    CAMERA_FPS,
    CLIP,
    HARDWARE,
    HOST,
    PICTURE_SUFFIXES,
    SERIAL,
    SOFTWARE,
    VAAPI,
    is_live,
    split_also,
)

T = TypeVar("T")
BUILTIN_PREFIX = "builtin:"
BUILTIN_MODELS = ("tiny", "squeezenet", "resnet50", "copy-bound")
FEEDS = ("copy", "shared", "host", "device", "none")
# Frames go from the GPU's decoder straight into the model.
SURFACE = "surface"
# Stands for `shared` on a CPU, `surface` for a video on an Intel GPU, and `host` elsewhere. So it
# survives a change of device.
ZERO_COPY = "zero-copy"
FEED_CHOICES = (*FEEDS, SURFACE, ZERO_COPY)
MODES = ("sync", "async")
HINTS = ("latency", "throughput", "cumulative_throughput", "none")
PRECISIONS = ("f32", "f16", "bf16")
WEIGHTS = ("int8", "int4")
# Devices that hand the work to others.
VIRTUAL_DEVICES = ("AUTO", "MULTI", "HETERO", "BATCH")


# As `requests`: OpenVINO's number even if that is 1. Left unset, async mode takes at least two.
OPTIMAL_REQUESTS, OPTIMAL = 0, "optimal"
NO_AUTO_BATCH = {"ALLOW_AUTO_BATCHING": "NO"}
# What a setting is about. Those of the first two groups belong to one model or one device.
INPUT, TUNING, FEED, VIDEO, PLACE = "input", "tuning", "feed", "video", "place"


def _setting(default: T, group: str) -> T:
    return field(default=default, metadata={"group": group})


@dataclass(frozen=True)
class Settings:
    """`None` leaves the choice to OpenVINO, or for the device, to `Machine.best_device`."""

    model: str = _setting("builtin:squeezenet", PLACE)
    device: str | None = _setting(None, PLACE)
    cache: bool = _setting(False, PLACE)
    cache_dir: str | None = _setting(None, PLACE)
    feed: str = _setting("copy", FEED)
    mode: str = _setting("sync", FEED)
    requests: int | None = _setting(None, TUNING)
    hint: str | None = _setting(None, TUNING)
    streams: int | None = _setting(None, TUNING)
    threads: int | None = _setting(None, TUNING)
    precision: str | None = _setting(None, TUNING)
    batch: int | None = _setting(None, INPUT)
    shape: str | None = _setting(None, INPUT)
    data_shape: str | None = _setting(None, INPUT)
    layout: str | None = _setting(None, INPUT)
    input_type: str | None = _setting(None, INPUT)
    # Each is "name=values", or "=values" where the input was not named.
    inputs: tuple[str, ...] = _setting((), INPUT)
    rate: float | None = _setting(None, FEED)
    properties: dict[str, str] = field(default_factory=dict, metadata={"group": TUNING})
    in_process: bool = _setting(False, PLACE)
    python: str | None = _setting(None, PLACE)
    source: str | None = _setting(None, VIDEO)
    # All but `also` apply only with a source.
    prepare: str = _setting(HOST, VIDEO)
    decode: str = _setting(SERIAL, VIDEO)
    # Further models that see each frame, each as "model@device" or "model".
    also: tuple[str, ...] = _setting((), VIDEO)
    decoder: str = _setting(SOFTWARE, VIDEO)
    camera_format: str | None = _setting(None, VIDEO)
    # It adds operations to OpenVINO: a library's path, or a Python package's name.
    extension: str | None = _setting(None, PLACE)
    # How pictures become the model's input: a preset, and what differs from it. See `pixels`.
    pixels: str | None = _setting(None, INPUT)
    resize: str | None = _setting(None, INPUT)
    rgb: bool = _setting(False, INPUT)
    mean: str | None = _setting(None, INPUT)
    scale: str | None = _setting(None, INPUT)
    # Only for a language model. With `weights`, a compressed copy of it runs.
    prompt_tokens: int | None = _setting(None, INPUT)
    new_tokens: int | None = _setting(None, INPUT)
    weights: str | None = _setting(None, INPUT)
    # How many cores its process may use, and variables for that process. An empty one is unset.
    cores: int | None = _setting(None, PLACE)
    variables: dict[str, str] = field(default_factory=dict, metadata={"group": PLACE})

    @property
    def has_pipeline(self) -> bool:
        return bool(self.source or self.also)

    @property
    def camera_rate(self) -> float | None:
        """Returns None where frames come as fast as the model takes them."""
        return self.rate or (CAMERA_FPS if is_live(self.source) else None)

    @property
    def device_has_own_memory(self) -> bool:
        return traits(self.device).own_memory

    @property
    def is_builtin(self) -> bool:
        return self.model.startswith(BUILTIN_PREFIX)

    @property
    def zero_copy(self) -> bool:
        return self.feed not in ("copy", "none")

    @property
    def asks_for_hardware_decoder(self) -> bool:
        """Says whether that was asked for by name. Zero-copy may bring it about too."""
        return self.decoder != SOFTWARE or self.feed == SURFACE

    @property
    def hint_in_use(self) -> str:
        return self.hint or ("latency" if self.mode == "sync" else "throughput")


def fields_of(*groups: str) -> list[str]:
    return [each.name for each in fields(Settings) if each.metadata["group"] in groups]


def without(settings: Settings, *groups: str) -> Settings:
    """Returns the settings with these groups back at their defaults."""
    plain = {name: getattr(Settings(), name) for name in fields_of(*groups)}
    return with_possible_feed(replace(settings, **plain))


def why_no_surfaces(settings: Settings) -> str | None:
    """Returns what rules surfaces out, whatever the box and the video are."""
    devices = [split_also(entry)[1] or settings.device for entry in settings.also]
    if not settings.source or settings.source.lower().endswith(PICTURE_SUFFIXES):
        return "Surfaces come from a video's decoder. Give a video as the source."
    if device_kind(settings.device) != "GPU":
        return f"Surfaces stay on the GPU, so {settings.device} cannot take them. Choose the GPU."
    if not all(is_same_device(device, settings.device) for device in devices):
        return f"Surfaces stay on {settings.device}, so every model must run there."
    if settings.decoder not in (SOFTWARE, HARDWARE, VAAPI):
        return f"Surfaces come from the decoder {VAAPI}, and not from {settings.decoder}."
    if (settings.batch or 1) > 1:
        return "Surfaces are passed one at a time. Set the batch to 1."
    return None


def check_feed(settings: Settings) -> None:
    if settings.feed == SURFACE and (reason := why_no_surfaces(settings)):
        raise BadInputError(reason)


def with_possible_feed(settings: Settings) -> Settings:
    """For a change that ovdiag makes. If it rules surfaces out, zero-copy takes their place."""
    is_ruled_out = settings.feed == SURFACE and settings.device and why_no_surfaces(settings)
    return replace(settings, feed=ZERO_COPY) if is_ruled_out else settings


def leaves_surfaces(before: Settings, after: Settings) -> bool:
    """Says whether a change of the feed brings a video's frames back to the CPU."""
    could, can = (
        s.feed in (SURFACE, ZERO_COPY) and not why_no_surfaces(s) for s in (before, after)
    )
    return could and not can and before.device == after.device


def read_in_place(settings: Settings) -> Settings:
    """Returns the settings with zero-copy from the CPU's memory, which leaves the decoder alone."""
    return replace(settings, feed=ZERO_COPY if why_no_surfaces(settings) else "host")


def has_own_data(settings: Settings) -> bool:
    """Says whether the model gets the user's video or files. The built-in clip is made up."""
    return settings.source != CLIP if settings.source else names_files(settings.inputs)


def without_pixels(settings: Settings) -> Settings:
    return replace(settings, pixels=None, resize=None, rgb=False, mean=None, scale=None)


def further_settings(settings: Settings) -> list[Settings]:
    """Returns the settings of each model in `also`. Tuning and shapes are the main model's."""
    common = replace(without(settings, INPUT, TUNING), rate=None, decode=SERIAL, also=())
    if NO_AUTO_BATCH.items() <= settings.properties.items():
        common = replace(common, properties=dict(NO_AUTO_BATCH))
    placed = map(split_also, settings.also)
    return [replace(common, model=m, device=device or settings.device) for m, device in placed]


def unbatched(settings: Settings) -> Settings:
    """Returns the settings with OpenVINO's automatic batching turned off."""
    # BATCH:GPU(4) is that batching by name.
    device = settings.device and re.sub(r"^BATCH:([\w.]+).*", r"\1", settings.device)
    return replace(settings, device=device, properties=settings.properties | NO_AUTO_BATCH)


def moved_to(settings: Settings, device: str) -> Settings:
    """Tuning for one device means nothing on another, or is refused there."""
    return replace(
        without(settings, TUNING),
        device=device,
        hint=settings.hint,
        feed=ZERO_COPY if settings.zero_copy else settings.feed,
        precision="f32" if settings.precision == "f32" and not traits(device).fixed_f16 else None,
    )


def differences(before: Settings, after: Settings) -> dict[str, Any]:
    return {name: value for name, value in vars(after).items() if value != getattr(before, name)}


def combined(start: Settings, changed: Sequence[Settings]) -> Settings:
    """Returns the settings with every change made. Each was measured alone, and later ones win."""
    together = start
    for each in sorted(changed, key=lambda each: each.device == start.device):
        together = replace(together, **differences(start, each))
    together = with_possible_feed(together)
    if together.device == start.device:
        return together
    if together.mode != start.mode:
        # The number of requests was chosen for the other device.
        together = replace(together, requests=None)
    if together.feed in ("shared", "host"):
        together = read_in_place(together)
    return without_new_batching(together)


def without_new_batching(moved: Settings) -> Settings:
    """Keeps a move to a GPU from turning automatic batching on. A camera's frames would wait."""
    is_batched = traits(moved.device).queue and "throughput" in moved.hint_in_use
    return unbatched(moved) if is_batched else moved
