"""Digests of a model's outputs. They stay out of reports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ovdiag.records.agreement import NEXT_TOKENS, Agreement
from ovdiag.records.language import PICKED_TOKENS

# A column is measured against at least these, so that rounding among scores near zero stays small.
_LEAST_RMS, _LEAST_PEAK = 0.1, 1.0
_LENGTH_SHARE = 0.05


@dataclass(frozen=True)
class Column:
    """All the values at one index of an output's short axis, such as a detector's scores."""

    rms: float
    # The largest magnitudes, in falling order.
    peaks: tuple[float, ...]
    # Set where each row is weighted by its score: the size of one sure detection.
    unit: float = 0.0


@dataclass(frozen=True)
class OutputDigest:
    size: int
    non_finite: int = 0
    # Evenly spaced over the output.
    values: tuple[float, ...] = ()
    # False for indices and labels, where a near tie can change the value altogether.
    continuous: bool = True
    shape: tuple[int, ...] = ()
    name: str = ""
    columns: tuple[Column, ...] = ()
    # Rows of detections. Their order means nothing, so each column of `values` is sorted.
    is_table: bool = False
    # The part for a batch's first frame, once for each axis that could hold the batch.
    first_of_batch: "tuple[OutputDigest, ...]" = ()


@dataclass(frozen=True)
class FrameOutputs:
    outputs: tuple[OutputDigest, ...]
    batch: int = 1
    # The engine holds no more frames. It holds fewer when they are large.
    is_last: bool = False


def output_difference(
    reference: Sequence[FrameOutputs], other: Sequence[FrameOutputs]
) -> float | None:
    """The worst output's difference as a share of its size, up to 1. None if not compared."""
    if not reference or not other:
        return None
    if len(reference) != len(other) and not min(reference, other, key=len)[-1].is_last:
        return 1.0
    shares: list[float | None] = []
    for left, right in zip(reference, other, strict=False):
        if len(left.outputs) != len(right.outputs):
            return 1.0
        for pair in _paired(left, right):
            same_input = pair if left.batch == right.batch else _first_frames(*pair, left, right)
            shares.append(_difference(*same_input) if same_input else None)
    known = [share for share in shares if share is not None]
    return max(known, default=None) if len(known) == len(shares) or 1.0 in known else None


def token_agreement(
    reference: Sequence[FrameOutputs], other: Sequence[FrameOutputs]
) -> Agreement | None:
    """Counts the places of a real text at which two language models pick the same next token."""
    sides = [each.outputs[0] for side in (reference, other) for each in side[:1] if each.outputs]
    if [each.name for each in sides] != [PICKED_TOKENS] * 2 or sides[0].size != sides[1].size:
        return None
    same = sum(a == b for a, b in zip(sides[0].values, sides[1].values, strict=True))
    places = sides[0].size
    return Agreement(same, places, NEXT_TOKENS, frames=places, telling_frames=places)


def same_shapes(reference: Sequence[FrameOutputs], other: Sequence[FrameOutputs]) -> bool:
    """Whether two models' outputs have the same shapes, apart from any that one of them lacks."""
    if not reference or not other:
        return False
    fewer, more = sorted((reference[0], other[0]), key=lambda frame: len(frame.outputs))
    if len(fewer.outputs) < len(more.outputs):
        shapes = [output.shape for output in more.outputs]
        return bool(fewer.outputs) and all(output.shape in shapes for output in fewer.outputs)
    return bool(fewer.outputs) and all(a.shape == b.shape for a, b in _paired(fewer, more))


def _paired(left: FrameOutputs, right: FrameOutputs) -> list[tuple[OutputDigest, OutputDigest]]:
    by_name = {output.name: output for output in right.outputs}
    if sorted(by_name) == sorted(output.name for output in left.outputs):
        return [(output, by_name[output.name]) for output in left.outputs]
    return list(zip(left.outputs, right.outputs, strict=True))


def _first_frames(
    expected: OutputDigest, found: OutputDigest, left: FrameOutputs, right: FrameOutputs
) -> tuple[OutputDigest, OutputDigest] | None:
    """A batch's first frame holds the same data at every batch size."""
    ours = expected.first_of_batch if left.batch > 1 else (expected,)
    theirs = found.first_of_batch if right.batch > 1 else (found,)
    return next(((a, b) for a in ours for b in theirs if a.shape == b.shape), None)


def _difference(expected: OutputDigest, found: OutputDigest) -> float | None:
    if 0 < abs(expected.size - found.size) <= _LENGTH_SHARE * expected.size and not _line_up(
        expected, found
    ):
        # Rounding may move a value over a threshold, and then no two entries line up.
        return None
    if not _line_up(expected, found) or found.non_finite > expected.non_finite:
        return 1.0
    if expected.size and (not expected.values or found.non_finite == expected.size):
        # Text, or no number on either side.
        return None
    if not expected.continuous:
        changed = sum(a != b for a, b in zip(expected.values, found.values, strict=True))
        return changed / max(1, len(expected.values))
    columns = (*expected.columns, *found.columns)
    pairs = list(zip_longest(expected.columns, found.columns, fillvalue=Column(0.0, ())))
    if any(column.unit for column in columns):
        # Rounding decides which of the faintest rows are listed, so only weighted ones compare.
        return max(_share(a.peaks, b.peaks, max(a.unit, b.unit)) for a, b in pairs)
    whole_rms = math.hypot(*(column.rms for column in columns)) / math.sqrt(len(columns) or 1)
    whole_peak = max((peak for column in columns for peak in column.peaks), default=0.0)
    shares = [_share(expected.values, found.values)]
    for a, b in pairs:
        shares.append(_share([a.rms], [b.rms], min(_LEAST_RMS, whole_rms)))
        shares.append(_share(a.peaks, b.peaks, min(_LEAST_PEAK, whole_peak)))
    return max(shares)


def _line_up(expected: OutputDigest, found: OutputDigest) -> bool:
    """Rounding may add a detection, so tables that are held whole may differ in length."""
    both = (expected, found)
    if all(each.is_table and len(each.values) == each.size for each in both):
        return expected.shape[-1] == found.shape[-1]
    ours, theirs = ([size for size in each.shape if size != 1] for each in both)
    return ours == theirs and expected.size == found.size


def _share(expected: Sequence[float], found: Sequence[float], least_scale: float = 0.0) -> float:
    scale = max(math.hypot(*expected), math.hypot(*found), least_scale)
    distance = math.hypot(*(a - b for a, b in zip_longest(expected, found, fillvalue=0.0)))
    return min(1.0, distance / scale) if scale else 0.0
