"""Input shapes as people type them: `1x3x224x224`, `[1, 3, ?, ?]`, `ids[1,128],mask[1,128]`."""

import re
from collections.abc import Mapping, Sequence

from ovdiag.errors import BadInputError

# The key of shapes that were given without an input's name.
EVERY_INPUT = ""
# Dimensions in OpenVINO's spelling: "3", "?" or "1..8".
Shape = tuple[str, ...]

_GROUP = re.compile(r"[\s,;]*([^\[\]]*?)[\s=:]*((?:\[[^\[\]]*\]\s*)+)")
_RANGE = re.compile(r"([0-9]{1,9})?\.\.([0-9]{1,9})?")
_PLAIN_NAME = re.compile(r"[\w./:-]*(?<!:)")
_QUOTED_NAME = re.compile(r"""(?<![^\s,;'\])}])"((?:[^"]|"")+)"(?=\s*[\[({:=])""")
_HOW_TO_QUOTE = 'Put a name that holds brackets in quotes: "x[0]"[1,128].'


def spell_name(name: str) -> str:
    """In quotes if it could be misread. A quote within it is doubled."""
    return name if _PLAIN_NAME.fullmatch(name) else '"' + name.replace('"', '""') + '"'


def set_names_aside(text: str) -> tuple[str, dict[str, str]]:
    """The text with a plain token for each quoted name, and the names by token."""
    names: dict[str, str] = {}

    def token_for(quoted: re.Match[str]) -> str:
        token = f"\0{len(names)}"
        names[token] = quoted[1].replace('""', '"')
        return token

    return _QUOTED_NAME.sub(token_for, text).strip().strip("'\""), names


def parse_shapes(text: str) -> dict[str, list[Shape]]:
    """Each input's shapes. Several in a row, `[1,8][1,16]`, are fed in turn."""
    spelled, names = set_names_aside(text)
    spelled = spelled.translate(str.maketrans("(){}", "[][]"))
    if "[" not in spelled:
        spelled = f"[{spelled}]"
    shapes: dict[str, list[Shape]] = {}
    position = 0
    while spelled[position:].strip(" ,;"):
        group = _GROUP.match(spelled, position)
        if not group:
            raise BadInputError(f"'{text}' is not a shape. Write 1x3x224x224 or name[1,128].")
        bodies = re.findall(r"\[([^\]]*)\]", group[2])
        name = names.get(group[1], group[1])
        shapes.setdefault(name, []).extend(_dimensions(body, text) for body in bodies)
        position = group.end()
    if any(shape and set(shape) == {"0"} for each in shapes.values() for shape in each):
        raise BadInputError(f"The shape '{text}' holds nothing. {_HOW_TO_QUOTE}")
    return shapes


def spell_shapes(shapes: Mapping[str, Sequence[Sequence[object]]]) -> str:
    return ",".join(
        spell_name(name) + "".join(f"[{','.join(map(str, shape))}]" for shape in each)
        for name, each in shapes.items()
    )


def is_fixed(shape: Shape) -> bool:
    return all(dimension.isdigit() for dimension in shape)


def _dimensions(body: str, text: str) -> Shape:
    return tuple(_dimension(word, text) for word in re.split(r"[\s,xX×*]+", body) if word)


def _dimension(word: str, text: str) -> str:
    if word.lower() in ("?", "-1", "none"):
        return "?"
    if re.fullmatch(r"[0-9]{1,9}", word):
        return str(int(word))
    if word.isdecimal() and word.isascii():
        raise BadInputError(f"{word} in the shape '{text}' is too large for a size.")
    bounds = _RANGE.fullmatch(word)
    if bounds and not (bounds[1] and bounds[2] and int(bounds[1]) > int(bounds[2])):
        return word
    raise BadInputError(
        f"'{word}' in the shape '{text}' is not a size. Use a number, ? or a range (1..8)."
    )
