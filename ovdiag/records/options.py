"""Settings as text. The command line, the window and the Python API all parse through here."""

import difflib
import math
import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ovdiag.records.errors import BadInputError
from ovdiag.records.inputs import INPUT_TYPES, LENGTH_OF, is_rule, parse_by_input
from ovdiag.records.settings import (
    BUILTIN_MODELS,
    BUILTIN_PREFIX,
    FEEDS,
    HINTS,
    MODES,
    PRECISIONS,
    ZERO_COPY,
    Settings,
)
from ovdiag.records.shapes import is_fixed, parse_shapes
from ovdiag.records.sources import CLIP, DECODING, PREPARING, split_also

INPUT_FIELDS = ("shape", "data_shape", "batch", "layout", "input_type", "inputs")
_UNSET_WORDS = ("", "auto", "default")
_SYNONYMS = {"fp32": "f32", "fp16": "f16", "tput": "throughput", "ctput": "cumulative_throughput"}


@dataclass(frozen=True)
class Option:
    key: str
    help: str
    # None marks a switch, which takes no value on the command line.
    metavar: str | None
    parse: Callable[[str], Any]


def parse_path(text: str) -> str:
    """Takes the quotes of "Copy as path" and a leading ~. Symlinks stay: an IR's may differ."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if not text or "\0" in text:
        raise BadInputError("a path is needed.")
    return str(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111  (Path's can raise)


def parse_model(text: str) -> str:
    if not text.lower().startswith(BUILTIN_PREFIX):
        return parse_path(text)
    name = text.lower().removeprefix(BUILTIN_PREFIX).strip()
    if name not in BUILTIN_MODELS:
        raise BadInputError(f"'{name}' is not built in. Choose from {', '.join(BUILTIN_MODELS)}.")
    return BUILTIN_PREFIX + name


def parse_positive(text: str) -> float:
    try:
        # A decimal comma, but not the thousands separator of "1,000".
        number = float(re.sub(r",(?=\d{1,2}$)", ".", text.strip()))
    except ValueError:
        number = math.nan
    if not 0 < number < 1e12:
        raise BadInputError(f"'{text}' is not a number above 0.")
    return number


def parse_count(text: str, most: int = 10**12) -> int:
    if not re.fullmatch(r"[0-9]{1,13}", text.strip()) or not 1 <= int(text) <= most:
        raise BadInputError(f"'{text}' is not a whole number from 1 to {most:,}.")
    return int(text)


def _choice(choices: tuple[str, ...]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        word = _SYNONYMS.get(text.lower(), text.lower())
        if word not in choices:
            raise BadInputError(f"'{text}' is not one of {', '.join(choices)}.")
        return word

    return parse


def _optional(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() in _UNSET_WORDS else parse(text)


def _count(most: int) -> Callable[[str], Any]:
    return _optional(lambda text: parse_count(text, most))


def _switch(text: str) -> bool:
    on, off = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
    if text.lower() not in (*on, *off, ""):
        raise BadInputError(f"'{text}' is neither on nor off.")
    return text.lower() not in off


def _device(text: str) -> str | None:
    return re.sub(r"\b(GPU|NPU)(\d)", r"\1.\2", text.upper().replace(" ", "")) or None


def _shape(text: str) -> str:
    if any(len(shapes) > 1 for shapes in parse_shapes(text).values()):
        raise BadInputError("give each input one shape, by name: a[1,8],b[1,4].")
    return text


def _data_shape(text: str) -> str:
    if not all(is_fixed(shape) for shapes in parse_shapes(text).values() for shape in shapes):
        raise BadInputError("data needs a number for every dimension.")
    return text


def _property(text: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise BadInputError(f"'{text}' is not KEY=VALUE.")
    return key.upper(), value


def parse_devices(text: str) -> list[str]:
    """`AUTO:GPU,CPU` is one device, so it takes the rest of the list; a space ends it."""
    names = re.findall(r"[^\s,:;]+:[^\s;]+|[^\s,;]+", text)
    if not names:
        raise BadInputError("no device was named.")
    return list(dict.fromkeys(_device(name.rstrip(",")) or "" for name in names))


def _layout(text: str) -> str:
    for layout in parse_by_input(text).values():
        if not re.fullmatch(r"[A-Za-z?,.]{1,24}", layout):
            raise BadInputError(f"'{layout}' is not a layout, such as NCHW.")
    return text


def _input_type(text: str) -> str:
    types = {name: _choice(INPUT_TYPES)(word) for name, word in parse_by_input(text).items()}
    return ",".join(f"{name}[{word}]" if name else word for name, word in types.items())


def _inputs(text: str) -> tuple[str, ...]:
    """`file`, `name=values`, and benchmark_app's `name:file,name:file`."""
    whole_file = os.path.lexists(parse_path(text))
    parts = [text] if whole_file or "=" in text else text.split(",")
    entries = []
    for part in (part.strip() for part in parts):
        # A colon before a slash may be a Windows drive's; a name may hold colons of its own.
        named = re.fullmatch(
            r"([^=/\\]*?)\s*=\s*(.+)|([^/\\]*?[^/\\:](?::\d+)?):((?:[A-Za-z]:[/\\])?[^:]+)", part
        )
        if not named or whole_file or re.match(r"[A-Za-z]:[/\\]", part):
            name, values = "", part
        else:
            name, values = named[1] or named[3] or "", (named[2] or named[4]).strip()
        rule = values if values.startswith(LENGTH_OF) else values.lower()
        entries.append(f"{name}={rule if is_rule(rule) else parse_path(values)}")
    return tuple(entries)


def _rate(text: str) -> float:
    return parse_positive(text.lower().removesuffix("fps"))


def _source(text: str) -> str:
    text = text.strip("'\"")
    scheme, is_address, rest = text.partition("://")
    if is_address and scheme.lower() == "rtsp" and rest.isprintable() and rest[:1] not in ("", "/"):
        # FFmpeg would end the host at one of these, where a password holds it.
        login = re.match(r"([^/:@]+:)(?!\d+/)(.*)(@[^@]+)$", rest)
        if login:
            rest = login[1] + re.sub("[/?#]", lambda mark: quote(mark[0], ""), login[2]) + login[3]
        return f"rtsp://{rest}"
    if re.match(r"(?i)rtsp:|[^/\\:]{2,}:.*@", text) and not os.path.lexists(text):
        # It may hold a password, so it is not repeated.
        raise BadInputError("a camera's address begins with rtsp://, and then its host.")
    if is_address and scheme.lower() != "file":
        raise BadInputError("of addresses, only rtsp://HOST/PATH is opened.")
    if text.lower().startswith(BUILTIN_PREFIX):
        return _choice((CLIP,))(text)
    if re.fullmatch(r"[0-9]{1,2}", text) and not os.path.lexists(text):
        # A camera's number, as OpenCV takes it.
        return f"/dev/video{int(text)}"
    return parse_path(re.sub(r"^/(?=[A-Za-z]:)", "", unquote(rest)) if is_address else text)


def _also(text: str) -> str:
    model, device = split_also(text)
    if device is None or os.path.lexists(parse_path(text)):
        return parse_model(text)
    return f"{parse_model(model)}@{_device(device)}"


def _python(text: str) -> str:
    """Its symlink is what makes a virtual environment one, so it stays."""
    is_bare_name = not re.search(r"[\\/]", text) and not os.path.lexists(text)
    return parse_path((is_bare_name and shutil.which(text)) or text)


OPTIONS = (
    Option("device", "CPU, GPU, GPU.1, NPU, AUTO… (default: the first GPU)", "NAME", _device),
    Option("cache", "use OpenVINO's model cache", None, _switch),
    Option("no-cache", "do not use it (default)", None, _switch),
    Option("cache-dir", "the cache's folder; turns the cache on", "DIR", _optional(parse_path)),
    Option("zero-copy", "feed shared on a CPU and host elsewhere", None, _switch),
    Option("feed", "copy (default), shared, host, device or none", "FEED",
           _choice((*FEEDS, ZERO_COPY))),
    Option("mode", "sync (default) or async", "MODE", _choice(MODES)),
    Option("requests", "requests in flight when async (default: optimal)", "N", _count(1024)),
    Option("hint", f"{', '.join(HINTS)} (default: by mode)", "HINT", _optional(_choice(HINTS))),
    Option("streams", "parallel streams on the device", "N", _count(1024)),
    Option("threads", "inference threads on the CPU", "N", _count(4096)),
    Option("precision", "f32, f16 or bf16", "TYPE", _optional(_choice(PRECISIONS))),
    Option("batch", "frames in each call", "N", _count(1_000_000)),
    Option("shape", "reshape the model: 1x3x224x224 or name[1,?]", "SHAPE", _optional(_shape)),
    Option("data-shape", "what a dynamic model is fed; [1,8][1,16] alternates", "SHAPE",
           _optional(_data_shape)),
    Option("layout", "NCHW, or name[NHWC]", "LAYOUT", _optional(_layout)),
    Option("input-type", "convert inside the model, from u8 for instance", "TYPE",
           _optional(_input_type)),
    Option("input", ".npy, .npz, .bin, a picture or a folder; or name=FILE, name=0..99", "DATA",
           _inputs),
    Option("rate", "pace frames like a camera", "FPS", _optional(_rate)),
    Option("property", "any OpenVINO property; may be repeated", "KEY=VALUE", _property),
    Option("source", f"a video, a folder of pictures, /dev/videoN, rtsp://… or {CLIP}", "SOURCE",
           _optional(_source)),
    Option("prepare", "resize frames on the host (default), or hand NV12 to the device", "WHERE",
           _choice(PREPARING)),
    Option("decode", "serial (default), or overlapped with inference", "HOW", _choice(DECODING)),
    Option("also", "another model that sees each frame; may be repeated", "MODEL@DEVICE", _also),
    Option("python", "measure the OpenVINO of this interpreter or environment", "PATH",
           _optional(_python)),
    Option("in-process", "run the model inside ovdiag's own process", None, _switch),
)  # fmt: skip
_PARSERS = {"model": parse_model} | {option.key: option.parse for option in OPTIONS}


def apply_options(settings: Settings, pairs: Iterable[tuple[str, str]]) -> Settings:
    """Later pairs win."""
    for spelled, text in pairs:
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
    if key == "property":
        return {"properties": settings.properties | dict([value])}
    return {key.replace("-", "_"): value}


def as_options(settings: Settings) -> list[tuple[str, str]]:
    """The pairs that lead from the defaults to these settings. A switch has no text."""
    pairs, defaults = [], Settings()
    for option in OPTIONS:
        name = option.key.replace("-", "_")
        if name in ("no_cache", "zero_copy", "property", "input", "also") or (
            name == "cache_dir" and not settings.cache
        ):
            continue
        value = getattr(settings, name)
        if value != getattr(defaults, name):
            text = f"{value:.12g}" if isinstance(value, float) else str(value)
            pairs.append((option.key, "" if value is True else text))
    pairs += [("input", entry.removeprefix("=")) for entry in settings.inputs]
    pairs += [("also", entry) for entry in settings.also]
    return pairs + [("property", f"{key}={text}") for key, text in settings.properties.items()]


def revalidate(settings: Settings) -> Settings:
    """Settings from a file pass the same checks as typed ones."""
    checked = apply_options(Settings(), [("model", settings.model), *as_options(settings)])
    return replace(checked, cache_dir=settings.cache_dir)


def for_model(settings: Settings, model: str) -> Settings:
    """What is said of the inputs belongs to the model that it was set for."""
    if model == settings.model:
        return settings
    return replace(
        settings, model=model, **{name: getattr(Settings, name) for name in INPUT_FIELDS}
    )
