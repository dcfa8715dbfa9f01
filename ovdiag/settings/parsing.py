"""Values as people type them."""

import math
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from ovdiag.errors import BadInputError
from ovdiag.settings import BUILTIN_MODELS, BUILTIN_PREFIX, OPTIMAL, OPTIMAL_REQUESTS
from ovdiag.settings.inputs import INPUT_TYPES, LENGTH_OF, is_rule, parse_by_input, spell_by_input
from ovdiag.settings.shapes import is_fixed, parse_shapes
from ovdiag.settings.sources import (
    CLIP,
    LEAST_FPS,
    MOST_CAMERAS,
    MOST_FPS,
    camera_options,
    split_also,
)

# OpenCV multiplies by 1/255 where OpenVINO divides by 255, so less is a mix-up.
_LEAST_SCALE = 0.02
_MOST_REQUESTS, _LARGEST_NUMBER = 1024, 1e12
_UNITS_MS = {"ms": 1, "s": 1000, "sec": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000}
_UNSET_WORDS = ("", "auto", "default")
_SYNONYMS = {"fp32": "f32", "fp16": "f16", "tput": "throughput", "ctput": "cumulative_throughput"}


def parse_path(text: str) -> str:
    """Takes the quotes of "Copy as path", a leading ~ and file://. Symlinks stay."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if text.lower().startswith("file://"):
        path = os.fsdecode(unquote_to_bytes(os.fsencode(text[len("file://") :])))
        text = re.sub(r"^localhost|^/(?=[A-Za-z]:)", "", path)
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
    """Takes 2.5, 2,5, 1,000 and 30000/1001."""
    digits = text.strip()
    has_thousands = re.fullmatch(r"[1-9]\d{0,2}(,000)+|[1-9]\d{0,2}(,\d{3})+\.\d+", digits)
    if not has_thousands and re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise BadInputError(
            f"'{text}' could be {digits.replace(',', '')} or {digits.replace(',', '.')}. "
            "Write it one of those ways."
        )
    try:
        above, _, below = digits.replace(",", "" if has_thousands else ".").partition("/")
        number = float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if number >= _LARGEST_NUMBER:
        raise BadInputError(f"'{text}' is too large.")
    if not number > 0:
        raise BadInputError(f"'{text}' is not a number above 0.")
    return number


def parse_seconds(text: str) -> float:
    """Takes seconds, or a number with its unit: 20s, 500ms, 5min, 1h."""
    return _parse_time(text, 1000) / 1000


def parse_milliseconds(text: str) -> float:
    return _parse_time(text, 1)


def _parse_time(text: str, bare_unit_ms: int) -> float:
    """Returns milliseconds. A number with no unit counts `bare_unit_ms` each."""
    named = re.fullmatch(r"(.*\d)\s*([a-z]+)", text.strip().lower())
    if named and named[2] in _UNITS_MS:
        return parse_positive(named[1]) * _UNITS_MS[named[2]]
    return parse_positive(text) * bare_unit_ms


def parse_count(text: str, most: int = 10**12) -> int:
    if not re.fullmatch(r"[0-9]{1,13}", text.strip()) or not 1 <= int(text) <= most:
        raise BadInputError(f"'{text}' is not a whole number from 1 to {most:,}.")
    return int(text)


def one_of(choices: tuple[str, ...]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        word = _SYNONYMS.get(text.lower(), text.lower())
        if word not in choices:
            raise BadInputError(f"'{text}' is not one of {', '.join(choices)}.")
        return word

    return parse


def or_unset(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() in _UNSET_WORDS else parse(text)


def count_up_to(most: int) -> Callable[[str], Any]:
    return or_unset(lambda text: parse_count(text, most))


def parse_requests(text: str) -> int | None:
    if text.lower() in (OPTIMAL, str(OPTIMAL_REQUESTS)):
        return OPTIMAL_REQUESTS
    return None if text.lower() in _UNSET_WORDS else parse_count(text, _MOST_REQUESTS)


def parse_switch(text: str) -> bool:
    on, off = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
    if text.lower() not in (*on, *off, ""):
        raise BadInputError(f"'{text}' is neither on nor off.")
    return text.lower() not in off


def parse_device(text: str) -> str | None:
    return re.sub(r"\b(GPU|NPU)(\d)", r"\1.\2", text.upper().replace(" ", "")) or None


def parse_shape(text: str) -> str:
    if any(len(shapes) > 1 for shapes in parse_shapes(text).values()):
        raise BadInputError("give each input one shape, by name: a[1,8],b[1,4].")
    return text


def parse_data_shape(text: str) -> str:
    if not all(is_fixed(shape) for shapes in parse_shapes(text).values() for shape in shapes):
        raise BadInputError("data needs a number for every dimension.")
    return text


def parse_property(text: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise BadInputError(f"'{text}' is not KEY=VALUE.")
    return key.upper(), value


def parse_devices(text: str) -> list[str]:
    """`AUTO:GPU,CPU` is one device, so it takes the rest of the list; a space ends it."""
    names = re.findall(r"[^\s,:;]+:[^\s;]+|[^\s,;]+", text)
    if not names:
        raise BadInputError("no device was named.")
    return list(dict.fromkeys(parse_device(name.rstrip(",")) or "" for name in names))


def parse_layout(text: str) -> str:
    for layout in parse_by_input(text).values():
        if not re.fullmatch(r"[A-Za-z?,.]{1,24}", layout):
            raise BadInputError(f"'{layout}' is not a layout, such as NCHW.")
    return text


def parse_input_type(text: str) -> str:
    types = {name: one_of(INPUT_TYPES)(word) for name, word in parse_by_input(text).items()}
    return spell_by_input(types)


def parse_inputs(text: str) -> tuple[str, ...]:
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


def parse_rate(text: str) -> float:
    return parse_positive(text.lower().removesuffix("fps"))


def parse_source(text: str) -> str:
    text = text.strip("'\"")
    scheme, is_address, rest = text.partition("://")
    if is_address and scheme.lower() == "rtsp" and rest.isprintable() and rest[:1] not in ("", "/"):
        # FFmpeg would end the host at one of these, where a password holds it.
        login = re.match(r"([^/:@]+:)(?!\d+/)(.*)(@[^@]+)$", rest)
        if login:
            rest = login[1] + re.sub("[/?#]", lambda mark: quote(mark[0], ""), login[2]) + login[3]
        return f"rtsp://{rest}"
    if is_address and scheme.lower() == "rtsps":
        raise BadInputError(
            "encrypted streams (rtsps://) are not supported. Use the camera's rtsp:// address."
        )
    if re.match(r"(?i)rtsp:|[^/\\:]{2,}:.*@", text) and not os.path.lexists(text):
        # It may hold a password, so it is not repeated.
        raise BadInputError("a camera's address begins with rtsp://, and then its host.")
    if is_address and scheme.lower() != "file":
        raise BadInputError("of addresses, only rtsp://HOST/PATH is opened.")
    if text.lower().startswith(BUILTIN_PREFIX):
        return one_of((CLIP,))(text)
    if re.fullmatch(r"[0-9]{1,2}", text) and not os.path.lexists(text):
        # A camera's number, as OpenCV takes it.
        return f"/dev/video{int(text)}"
    return parse_path(text)


def parse_camera_format(text: str) -> str:
    return ",".join(camera_options(text).values())


def parse_also(text: str) -> str:
    model, device = split_also(text)
    if device is None or os.path.lexists(parse_path(text)):
        return parse_model(text)
    return f"{parse_model(model)}@{parse_device(device)}"


def parse_python(text: str) -> str:
    """Its symlink is what makes a virtual environment one, so it stays."""
    is_bare_name = not re.search(r"[\\/]", text) and not os.path.lexists(text)
    return parse_path((is_bare_name and shutil.which(text)) or text)


def parse_extension(text: str) -> str:
    """A Python package's name stays as it is. Anything else is a library's path."""
    name = text.replace("-", "_")
    return name if name.isidentifier() and not os.path.lexists(text) else parse_path(text)


def parse_channel_values(text: str) -> str:
    """Takes one number or three, as in `255` or `[123.7, 116.3, 103.5]`. Returns them plainly."""
    try:
        values = tuple(map(float, re.findall(r"[^\s,;()\[\]]+", text)))
    except ValueError:
        values = ()
    if len(values) not in (1, 3) or not all(abs(value) < 1e9 for value in values):
        raise BadInputError(f"'{text}' is neither one number nor three.")
    return ",".join(f"{value:.7g}" for value in values)


def parse_scale(text: str) -> str:
    values = parse_channel_values(text)
    if min(map(float, values.split(","))) < _LEAST_SCALE:
        raise BadInputError(
            f"Pixels are divided by the scale, so '{text}' is too small. For 0 to 1, it is 255."
        )
    return values


def parse_cameras(text: str) -> int:
    return parse_count(text, MOST_CAMERAS)


def parse_camera_fps(text: str) -> float:
    if not LEAST_FPS <= (fps := parse_rate(text)) <= MOST_FPS:
        raise BadInputError(f"'{text}' is not a rate from {LEAST_FPS:g} to {MOST_FPS:,.0f} fps.")
    return fps


def parse_choices(texts: Iterable[str], known: Collection[str], noun: str) -> list[str]:
    """Returns the known names that the texts list, in their own order."""
    wanted = set(" ".join(texts).lower().replace("_", "-").replace(",", " ").split())
    unknown = sorted(wanted.difference(known))
    if unknown or not wanted:
        what = f"There is no {noun} '{unknown[0]}'." if unknown else f"No {noun} was named."
        raise BadInputError(f"{what} Choose from {', '.join(known)}.")
    return [name for name in known if name in wanted]
