"""Settings as text. The command line, the window and the Python API all parse through here."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from ovdiag.errors import BadInputError
from ovdiag.settings import (
    FEED_CHOICES,
    HINTS,
    INPUT,
    MODES,
    OPTIMAL,
    OPTIMAL_REQUESTS,
    PRECISIONS,
    TUNING,
    VIDEO,
    WEIGHTS,
    ZERO_COPY,
    Settings,
    without,
)
from ovdiag.settings.parsing import (
    count_up_to,
    one_of,
    or_unset,
    parse_also,
    parse_camera_format,
    parse_channel_values,
    parse_data_shape,
    parse_device,
    parse_extension,
    parse_input_type,
    parse_inputs,
    parse_layout,
    parse_model,
    parse_path,
    parse_property,
    parse_python,
    parse_rate,
    parse_requests,
    parse_scale,
    parse_shape,
    parse_source,
    parse_switch,
)
from ovdiag.settings.pixels import PRESETS, RESIZES
from ovdiag.settings.sources import CLIP, DECODERS, DECODING, HARDWARE_DECODERS, PREPARING
from ovdiag.settings.variables import parse_variable


@dataclass(frozen=True)
class Option:
    key: str
    help: str
    # None marks a switch, which takes no value on the command line.
    metavar: str | None
    parse: Callable[[str], Any]


OPTIONS = (
    Option("device", "CPU, GPU, GPU.1, NPU, AUTO… (default: the first GPU)", "NAME", parse_device),
    Option("cache", "use OpenVINO's model cache", None, parse_switch),
    Option("no-cache", "do not use it (default)", None, parse_switch),
    Option("cache-dir", "the cache's folder; turns the cache on", "DIR", or_unset(parse_path)),
    Option("zero-copy", "a shared array on a CPU, surfaces for a video on an Intel GPU, and host "
           "tensors elsewhere", None, parse_switch),
    Option("feed", "how frames are passed: copy (default), shared, host, device, surface or none",
           "FEED", one_of(FEED_CHOICES)),
    Option("mode", "sync (default) or async", "MODE", one_of(MODES)),
    Option("requests", "requests at once when async, or optimal (default: that, but 2 or more)",
           "N", parse_requests),
    Option("hint", f"{', '.join(HINTS)} (default: by mode)", "HINT", or_unset(one_of(HINTS))),
    Option("streams", "parallel streams on the device", "N", count_up_to(1024)),
    Option("threads", "inference threads on the CPU", "N", count_up_to(4096)),
    Option("precision", "f32, f16 or bf16", "TYPE", or_unset(one_of(PRECISIONS))),
    Option("batch", "frames in each call", "N", count_up_to(1_000_000)),
    Option("shape", "reshape the model: 1x3x224x224 or name[1,?]", "SHAPE", or_unset(parse_shape)),
    Option("data-shape", "the input sizes for a dynamic model; [1,8][1,16] alternates", "SHAPE",
           or_unset(parse_data_shape)),
    Option("layout", "NCHW, or name[NHWC]", "LAYOUT", or_unset(parse_layout)),
    Option("input-type", "convert inside the model, from u8 for instance", "TYPE",
           or_unset(parse_input_type)),
    Option("input", ".npy, .npz, .bin, a picture or a folder; or name=FILE, name=0..99", "DATA",
           parse_inputs),
    Option("pixels", "how pictures become the input: raw, yolo or imagenet (default: as the model "
           "states)", "KIND", or_unset(one_of(tuple(PRESETS)))),
    Option("resize", "stretch, letterbox, crop, or pad on the right and below", "HOW",
           or_unset(one_of(RESIZES))),
    Option("rgb", "the model takes RGB, not BGR", None, parse_switch),
    Option("mean", "subtract this from pixels; a model card's 0.485,0.456,0.406 works too", "M,M,M",
           or_unset(parse_channel_values)),
    Option("scale", "then divide by this, such as 255", "S,S,S", or_unset(parse_scale)),
    Option("prompt-tokens", "a language model's prompt (default 512)", "N", count_up_to(10**7)),
    Option("new-tokens", "the tokens that it then writes (default 128)", "N", count_up_to(10**6)),
    Option("weights", "run a copy of a language model with int8 or int4 weights", "TYPE",
           or_unset(one_of(WEIGHTS))),
    Option("rate", "pace frames like a camera", "FPS", or_unset(parse_rate)),
    Option("property", "any OpenVINO property; may be repeated", "KEY=VALUE", parse_property),
    Option("source", f"a video, a folder of pictures, /dev/videoN, rtsp://… or {CLIP}", "SOURCE",
           or_unset(parse_source)),
    Option("prepare", "resize frames on the host (default), or hand NV12 to the device", "WHERE",
           one_of(PREPARING)),
    Option("decode", "serial (default), or overlapped with inference", "HOW", one_of(DECODING)),
    Option("decoder", f"software (default), hardware, or one of {', '.join(HARDWARE_DECODERS)}",
           "KIND", one_of(DECODERS)),
    Option("camera-format", "what a /dev/videoN camera should send, such as mjpeg,1920x1080,30",
           "FORMAT", or_unset(parse_camera_format)),
    Option("also", "another model for each frame; may be repeated", "MODEL@DEVICE", parse_also),
    Option("python", "measure the OpenVINO of this interpreter or environment", "PATH",
           or_unset(parse_python)),
    Option("cores", "hold the model's process to this many cores", "N", count_up_to(4096)),
    Option("env", "a variable that bears on speed, for the model's process; may be repeated",
           "NAME=VALUE", parse_variable),
    Option("extension", "load the model's own operations: a library, or a Python package's name",
           "NAME", or_unset(parse_extension)),
    Option("in-process", "run the model inside ovdiag's own process", None, parse_switch),
)  # fmt: skip
_PARSERS = {"model": parse_model} | {option.key: option.parse for option in OPTIONS}


def apply_options(settings: Settings, pairs: Iterable[tuple[str, str]]) -> Settings:
    """Later pairs win."""
    for typed, given in pairs:
        # As `--try` takes it.
        is_variable = typed.strip().startswith("env.")
        spelled, text = ("env", f"{typed.strip()[4:]}={given}") if is_variable else (typed, given)
        key = spelled.strip().lstrip("-").lower().replace("_", "-")
        if key not in _PARSERS:
            near = difflib.get_close_matches(key, _PARSERS, 1)
            hint = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(_PARSERS)}."
            raise BadInputError(f"There is no setting '{spelled}'. {hint}")
        try:
            value = _PARSERS[key](text.strip())
        except BadInputError as error:
            raise BadInputError(f"{key}: {error}") from None
        settings = replace(settings, **_changes(settings, key, value))
    return settings


def _changes(settings: Settings, key: str, value: Any) -> dict[str, Any]:
    if key == "no-cache":
        return {"cache": not value}
    if key == "cache-dir":
        return {"cache_dir": value, "cache": settings.cache or value is not None}
    if key == "zero-copy":
        return {"feed": ZERO_COPY if value else "copy"}
    if key == "input":
        return {"inputs": (*settings.inputs, *value)}
    if key == "also":
        return {"also": (*settings.also, value)}
    if key == "env":
        return {"variables": settings.variables | dict([value])}
    if key == "property":
        return {"properties": settings.properties | dict([value])}
    return {key.replace("-", "_"): value}


def as_options(settings: Settings) -> list[tuple[str, str]]:
    """The pairs that lead from the defaults to these settings. A switch has no text."""
    pairs, defaults = [], Settings()
    for option in OPTIONS:
        name = option.key.replace("-", "_")
        if name in ("no_cache", "zero_copy", "property", "input", "also", "env") or (
            name == "cache_dir" and not settings.cache
        ):
            continue
        value = getattr(settings, name)
        if value != getattr(defaults, name):
            text = f"{value:.12g}" if isinstance(value, float) else str(value)
            text = OPTIMAL if (name, value) == ("requests", OPTIMAL_REQUESTS) else text
            pairs.append((option.key, "" if value is True else text))
    pairs += [("input", entry.removeprefix("=")) for entry in settings.inputs]
    pairs += [("also", entry) for entry in settings.also]
    pairs += [("env", f"{name}={value}") for name, value in settings.variables.items()]
    return pairs + [("property", f"{key}={text}") for key, text in settings.properties.items()]


def revalidate(settings: Settings) -> Settings:
    """Settings from a file pass the same checks as typed ones."""
    checked = apply_options(Settings(), [("model", settings.model), *as_options(settings)])
    return replace(checked, cache_dir=settings.cache_dir)


def for_model(settings: Settings, model: str) -> Settings:
    """What is said of the inputs belongs to the model that it was set for."""
    return settings if model == settings.model else replace(without(settings, INPUT), model=model)


def for_other_model(settings: Settings, model: str, keeps_video: bool) -> Settings:
    """Returns the settings for a model that the user opens. Tuning was found for the last one."""
    if model == settings.model:
        return settings
    dropped = (INPUT, TUNING) if keeps_video else (INPUT, TUNING, VIDEO)
    return replace(without(settings, *dropped), model=model)
