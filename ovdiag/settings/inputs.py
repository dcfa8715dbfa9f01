"""What the user says about a model's inputs, besides their shapes."""

import re

from ovdiag.errors import BadInputError
from ovdiag.settings.shapes import EVERY_INPUT
from ovdiag.settings.sources import PICTURE_SUFFIXES

INPUT_TYPES = ("f32", "f16", "u8", "i8", "i32", "i64")
RANDOM, ZEROS, ONES = ("random", "zeros", "ones")
# The input holds the length of the one that is named after this.
LENGTH_OF = "length of "
FILE_SUFFIXES = (".npy", ".npz", ".bin", *PICTURE_SUFFIXES)
_NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{1,12})?"
# Both ends are included.
RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})")


def is_rule(values: str) -> bool:
    """Otherwise it is a path."""
    words = values in (RANDOM, ZEROS, ONES) or values.startswith(LENGTH_OF)
    return words or bool(RANGE.fullmatch(values) or re.fullmatch(_NUMBER, values))


def parse_by_input(text: str) -> dict[str, str]:
    """`NCHW`, `[NCHW]`, `a[NCHW],b[NC]` or `a:u8,b:f32`."""
    found = {}
    for part in re.split(r"[,;](?![^\[]*\])", text.strip().strip("'\"")):
        named = re.fullmatch(
            r"\s*(?:(.*?)\s*\[([^\[\]]+)\]|(?:(.*)[:=])?\s*([^\[\]:=]+?))\s*", part
        )
        if not named:
            raise BadInputError(f"'{text}' is neither one value nor name[value],name[value].")
        found[named[1] or named[3] or EVERY_INPUT] = (named[2] or named[4]).strip()
    return found


def split_entry(entry: str) -> tuple[str, str]:
    """One of `Settings.inputs`, as the input's name and its values."""
    name, _, values = entry.partition("=")
    return name, values
