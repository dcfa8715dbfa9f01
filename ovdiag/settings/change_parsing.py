"""Reads the changes of `--try` as people type them."""

import difflib
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.settings import Settings
from ovdiag.settings.changes import (
    CACHE,
    CACHE_DIR,
    DEFAULT,
    INT8,
    KEYS,
    MODEL,
    OFF,
    ON,
    PRECISION,
    PROPERTIES,
    PROPERTY,
    VARIABLE,
    for_model,
    split_key,
)
from ovdiag.settings.options import OPTIONS, apply_options

MOST_TRIES = 6
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_PROBES_OWN = re.compile(r"LD_PRELOAD|OVDIAG_TRACE_\w+")


def parse_change(text: str) -> tuple[str, str]:
    """Returns its key and value, each in one spelling."""
    key, has_value, value = (part.strip() for part in text.partition("="))
    model, spelled = split_key(key)
    if re.search(r"[\0\t\n]", text.strip()):
        raise BadInputError("a change must be one line of text.")
    if spelled.lower().startswith(VARIABLE):
        return _variable(spelled[len(VARIABLE) :], value, bool(has_value), model)
    setting = spelled.lstrip("-").lower().replace("_", "-")
    if not has_value and setting not in (CACHE, "no-cache"):
        raise BadInputError(f"'{text}' is not KEY=VALUE, such as device=GPU.")
    is_bare_property = spelled.isupper() and setting not in KEYS and _NAME.fullmatch(spelled)
    if is_bare_property or setting.startswith(PROPERTY):
        setting, value = "property", f"{spelled.rpartition('.')[2]}={value}"
    return next(iter(for_model(model.strip(), dict([_setting(setting, value)])).items()))


def _variable(name: str, value: str, has_value: bool, model: str) -> tuple[str, str]:
    if not (_NAME.fullmatch(name) and has_value):
        raise BadInputError("write a variable as env.NAME=VALUE.")
    if model:
        raise BadInputError("a variable belongs to the whole program, so name no model.")
    if _PROBES_OWN.fullmatch(name):
        raise BadInputError(f"ovdiag's probe needs {name}, so it cannot be tried.")
    return VARIABLE + name, value


def _setting(setting: str, value: str) -> tuple[str, str]:
    if setting == PRECISION and value.lower() in (INT8, "i8"):
        return setting, INT8
    if setting not in (*KEYS, "no-cache", "property"):
        near = difflib.get_close_matches(setting, KEYS, 1)
        choices = f"Choose from {', '.join(KEYS)}, property and env.NAME."
        if any(option.key == setting for option in OPTIONS):
            raise BadInputError(f"{setting} cannot be changed from outside the program. {choices}")
        hint = f"Did you mean {near[0]}?" if near else choices
        raise BadInputError(f"there is no setting '{setting}'. {hint}")
    parsed = apply_options(Settings(), [(setting, value)])
    if setting == "property":
        ((name, text),) = parsed.properties.items()
        return PROPERTY + name, text
    if setting in (CACHE, "no-cache"):
        return CACHE, ON if parsed.cache else OFF
    result = getattr(parsed, setting.replace("-", "_"))
    if (result is None and setting not in PROPERTIES) or (setting == MODEL and parsed.is_builtin):
        raise BadInputError(f"{setting}: give {'a file' if result else 'a value'}.")
    if setting == MODEL and not Path(str(result)).exists():
        raise BadInputError(f"there is no file {result}.")
    if setting == CACHE_DIR and Path(str(result)).is_file():
        raise BadInputError(f"{result} is a file. The cache needs a folder.")
    return setting, DEFAULT if result in (None, "none") else str(result)


def as_tries(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    """Makes all the changes together. A key that is given again makes another try."""
    values: dict[str, dict[str, None]] = {}
    for key, value in pairs:
        values.setdefault(key, {})[value] = None
    every = itertools.islice(itertools.product(*values.values()), MOST_TRIES + 1)
    tries = [dict(zip(values, each, strict=True)) for each in every if each]
    if len(tries) > MOST_TRIES:
        raise BadInputError(f"--try: at most {MOST_TRIES} combinations can be tried at once.")
    return tries
