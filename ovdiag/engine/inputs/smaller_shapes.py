"""Other shapes that a dynamic model takes, down to half of those in use."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ovdiag.engine.inputs.guess_shapes import Shape, fits, free_sizes
from ovdiag.engine.progress import PROGRESS

# Dimensions that are kept equal, each as its input and axis.
_Group = tuple[tuple[int, int], ...]
_Sizes = dict[_Group, int]
# Strided networks take only multiples of one of these.
_STEPS = (1, 2, 4, 8, 16, 32, 64)
_SEARCH_S = 2.0


def smaller_shapes(model: Any, in_use: dict[int, Shape], count: int) -> list[dict[int, Shape]]:
    """Up to `count` sets, from larger to smaller. The first is `in_use`."""
    deadline = time.monotonic() + _SEARCH_S

    def resized(sizes: _Sizes) -> dict[int, Shape]:
        new = {place: size for group, size in sizes.items() for place in group}
        return {
            index: tuple(new.get((index, axis), size) for axis, size in enumerate(shape))
            for index, shape in in_use.items()
        }

    def takes(sizes: _Sizes) -> bool:
        PROGRESS.add_call()
        return fits(model, resized(sizes))

    choices = _choices(model, in_use, takes)
    spread = (
        tuple(sizes[(len(sizes) - 1) * n // max(1, count - 1)] for sizes in choices.values())
        for n in range(count)
    )
    found, tried = [in_use], {tuple(sizes[0] for sizes in choices.values())}
    for picked in itertools.chain(spread, itertools.product(*choices.values())):
        # One set alone would say that nothing can vary, so a slow model gets time for a second.
        if len(found) >= count or (len(found) > 1 and time.monotonic() > deadline):
            break
        sizes = dict(zip(choices, picked, strict=True))
        if picked not in tried and takes(sizes):
            found.append(resized(sizes))
        tried.add(picked)
    return sorted(found, key=lambda shapes: -sum(map(math.prod, shapes.values())))


def _choices(
    model: Any, in_use: dict[int, Shape], takes: Callable[[_Sizes], bool]
) -> dict[_Group, list[int]]:
    """Dimensions of one size vary together. Only a picture's width may go its own way."""
    by_size: dict[int, dict[bool, _Group]] = defaultdict(lambda: defaultdict(tuple))
    least: dict[tuple[int, int], int] = {}
    for index, shape in in_use.items():
        for axis, bound, is_width in free_sizes(model, index, len(shape)):
            by_size[shape[axis]][is_width] += ((index, axis),)
            least[index, axis] = max(bound, math.ceil(shape[axis] / 2), 1)

    def sizes_for(group: _Group, size: int) -> dict[_Group, list[int]]:
        below = range(size - 1, max(least[place] for place in group) - 1, -1)
        for step in _STEPS:
            sizes = [smaller for smaller in below if smaller % step == 0]
            # One of two neighbours is an odd multiple, which a larger stride would refuse.
            if sizes and all(takes({group: smaller}) for smaller in sizes[-2:]):
                return {group: [size, *sizes]}
        return {}

    choices: dict[_Group, list[int]] = {}
    for size, parts in by_size.items():
        apart = [sizes_for(group, size) for group in parts.values()]
        if len(parts) > 1 and not any(apart):
            apart = [sizes_for(parts[False] + parts[True], size)]
        for each in apart:
            choices |= each
    return choices
