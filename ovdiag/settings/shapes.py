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


def parse_shapes(text: str) -> dict[str, list[Shape]]:
    """Each input's shapes. Several in a row, `[1,8][1,16]`, are fed in turn."""
    spelled = text.strip().strip("'\"").translate(str.maketrans("(){}", "[][]"))
    if "[" not in spelled:
        spelled = f"[{spelled}]"
    shapes: dict[str, list[Shape]] = {}
    position = 0
    while spelled[position:].strip(" ,;"):
        group = _GROUP.match(spelled, position)
        if not group:
            raise BadInputError(f"'{text}' is not a shape. Write 1x3x224x224 or name[1,128].")
        bodies = re.findall(r"\[([^\]]*)\]", group[2])
        shapes.setdefault(group[1], []).extend(_dimensions(body, text) for body in bodies)
        position = group.end()
    if any(shape and set(shape) == {"0"} for each in shapes.values() for shape in each):
        raise BadInputError(f"The shape '{text}' holds nothing.")
    return shapes


def spell_shapes(shapes: Mapping[str, Sequence[Sequence[object]]]) -> str:
    return ",".join(
        name + "".join(f"[{','.join(map(str, shape))}]" for shape in each)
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
    bounds = _RANGE.fullmatch(word)
    if bounds and not (bounds[1] and bounds[2] and int(bounds[1]) > int(bounds[2])):
        return word
    raise BadInputError(
        f"'{word}' in the shape '{text}' is not a size. Use a number, ? or a range (1..8)."
    )
