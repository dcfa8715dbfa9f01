"""Settings from someone else's report, made safe to run: a report is data, never instructions."""

import re
from dataclasses import replace

from ovdiag.errors import BadInputError
from ovdiag.settings import BUILTIN_MODELS, BUILTIN_PREFIX, Settings
from ovdiag.settings.inputs import is_rule, split_entry
from ovdiag.settings.options import revalidate
from ovdiag.settings.sources import CLIP, split_also
from ovdiag.settings.tuning import only_tunes

# OpenVINO takes any other device name for the path of a plugin, and loads it.
_REAL = r"-?(CPU|GPU|NPU)(\.\d{1,3})?(\(\d{1,4}\))?"
_DEVICE = re.compile(rf"{_REAL}|(AUTO|MULTI|HETERO|BATCH)(:{_REAL}(,{_REAL})*)?")


def _is_plain_builtin(entry: str) -> bool:
    model, device = split_also(entry)
    return model in [BUILTIN_PREFIX + name for name in BUILTIN_MODELS] and bool(
        _DEVICE.fullmatch(device or "CPU")
    )


def safe_to_repeat(settings: Settings) -> tuple[Settings, list[str]]:
    """What may be repeated, and the names of what was left out. The model is not checked."""
    properties = {k: value for k, value in settings.properties.items() if only_tunes(k, value)}
    left_out = [f"property {key}" for key in settings.properties if key not in properties]
    left_out += (["cache folder"] if settings.cache_dir else []) + (
        ["in-process"] if settings.in_process else []
    )
    # A file's path may be a network share's, and its data is not in the report anyway.
    rules = tuple(entry for entry in settings.inputs if is_rule(split_entry(entry)[1]))
    if rules != settings.inputs:
        left_out.append("input files")
    # Nor may a report name code to load, a camera to open or an address to contact.
    source = CLIP if settings.source == CLIP else None
    also = tuple(entry for entry in settings.also if _is_plain_builtin(entry))
    left_out += (["python"] if settings.python else []) + (
        ["source"] if source != settings.source else []
    )
    left_out += (["other models"] if also != settings.also else []) + (
        ["extension"] if settings.extension else []
    )
    settings = replace(
        settings, inputs=rules, python=None, extension=None, source=source, also=also
    )
    safe = Settings(cache=settings.cache, properties=properties)
    for name, value in vars(settings).items():
        if name in ("model", "cache", "cache_dir", "in_process", "properties") or value is None:
            continue
        try:
            if name == "device" and not _DEVICE.fullmatch(value):
                raise BadInputError("not a plain device")
            safe = revalidate(replace(safe, **{name: value}))
        except BadInputError:
            left_out.append(name.replace("_", " "))
    return replace(safe, model=settings.model), left_out
