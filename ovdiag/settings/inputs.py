"""What the user says about a model's inputs, besides their shapes."""

import re
from collections.abc import Iterable, Mapping

from ovdiag.errors import BadInputError
from ovdiag.settings.shapes import EVERY_INPUT, set_names_aside, spell_name
from ovdiag.settings.sources import PICTURE_SUFFIXES

INPUT_TYPES = ("f32", "f16", "u8", "i8", "i32", "i64")
RANDOM, ZEROS, ONES = ("random", "zeros", "ones")
# The input holds the length of the one that is named after this.
LENGTH_OF = "length of "
# The name of a folder of inputs that were recorded in a program.
RECORDED = "recorded-in-the-program"
ARRAY_SUFFIXES = (".npy", ".npz", ".bin")
FILE_SUFFIXES = (*ARRAY_SUFFIXES, *PICTURE_SUFFIXES)
_NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{1,12})?"
# Both ends are included.
RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})")


def is_rule(values: str) -> bool:
    """Otherwise it is a path."""
    words = values in (RANDOM, ZEROS, ONES) or values.startswith(LENGTH_OF)
    return words or bool(RANGE.fullmatch(values) or re.fullmatch(_NUMBER, values))


def names_files(entries: Iterable[str]) -> bool:
    """Says whether any of `Settings.inputs` is the user's own data."""
    return any(not is_rule(split_entry(entry)[1]) for entry in entries)


def parse_by_input(text: str) -> dict[str, str]:
    """`NCHW`, `[NCHW]`, `a[NCHW],b[NC]` or `a:u8,b:f32`."""
    found = {}
    spelled, names = set_names_aside(text)
    for part in re.split(r"[,;](?![^\[]*\])", spelled):
        named = re.fullmatch(
            r"\s*(?:(.*?)\s*\[([^\[\]]+)\]|(?:(.*)[:=])?\s*([^\[\]:=]+?))\s*", part
        )
        if not named:
            raise BadInputError(f"'{text}' is neither one value nor name[value],name[value].")
        name = named[1] or named[3] or EVERY_INPUT
        found[names.get(name, name)] = (named[2] or named[4]).strip()
    return found


def spell_by_input(values: Mapping[str, str]) -> str:
    return ",".join(f"{spell_name(k)}[{value}]" if k else value for k, value in values.items())


def split_entry(entry: str) -> tuple[str, str]:
    """One of `Settings.inputs`, as the input's name and its values."""
    name, _, values = entry.partition("=")
    return name, values
