"""Digests of a model's outputs. They stay out of reports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class OutputDigest:
    size: int
    non_finite: int = 0
    # Evenly spaced over the output.
    values: tuple[float, ...] = ()
    # False for indices and labels, where a near tie can change the value altogether.
    continuous: bool = True


@dataclass(frozen=True)
class FrameOutputs:
    outputs: tuple[OutputDigest, ...]


def output_difference(reference: Sequence[FrameOutputs], other: Sequence[FrameOutputs]) -> float:
    """The worst output's difference as a share of its size (L2); 1 where nothing matches."""
    return max(
        (
            _difference(expected, found)
            for left, right in zip(reference, other, strict=False)
            for expected, found in zip(left.outputs, right.outputs, strict=False)
        ),
        default=0.0,
    )


def _difference(expected: OutputDigest, found: OutputDigest) -> float:
    if expected.size != found.size or found.non_finite > expected.non_finite:
        return 1.0
    if not expected.continuous:
        changed = sum(a != b for a, b in zip(expected.values, found.values, strict=True))
        return changed / max(1, len(expected.values))
    scale = max(math.hypot(*expected.values), math.hypot(*found.values))
    return min(1.0, math.dist(expected.values, found.values) / scale) if scale else 0.0
