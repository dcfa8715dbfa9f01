"""Counts how many of the original's answers a changed model gives too."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ovdiag.engine.answers.boxes import CLASS, SAME_BOX_OVERLAP, SCORE, overlaps
from ovdiag.engine.answers.reading import Reader
from ovdiag.engine.inputs.pictures import Array
from ovdiag.records.agreement import BOXES, CLASSES, MASK, Agreement

# A classifier gives some class even to an empty picture, but seldom with more than this.
_TELLING_SCORE, _SURE_SCORE = 0.3, 0.5
# A class needs this many sure sightings before its loss means something.
_LEAST_SIGHTINGS = 5
# A mask of fewer of its sampled pixels than this is noise.
_LEAST_MASK_PIXELS = 8


@dataclass
class _Tally:
    same: int = 0
    of: int = 0
    added: int = 0
    # Of each frame in which the original finds something: what it finds.
    telling: list[object] = field(default_factory=list)
    # By class: the original's sure sightings, and how many of those the change has too.
    sure: Counter[int] = field(default_factory=Counter)
    kept: Counter[int] = field(default_factory=Counter)

    def sighted(self, label: float, is_kept: bool) -> None:
        self.sure[int(label)] += 1
        self.kept[int(label)] += is_kept


def agreement(reader: Reader, original: Sequence[Array], changed: Sequence[Array]) -> Agreement:
    tally = _Tally()
    count = {CLASSES: _count_classes, BOXES: _count_boxes, MASK: _count_mask}[reader.kind]
    for expected, found in zip(original, changed, strict=True):
        count(tally, expected, found)
    telling = len(tally.telling)
    if reader.kind == CLASSES and telling:
        # A model that always gave the commonest class would agree on those frames too.
        telling = min(telling, 3 * (telling - Counter(tally.telling).most_common(1)[0][1]))
    lost = (
        label
        for label, seen in tally.sure.most_common()
        if seen >= _LEAST_SIGHTINGS and tally.kept[label] < seen / 2
    )
    return Agreement(
        tally.same,
        tally.of,
        reader.kind,
        tally.added,
        len(original),
        telling,
        next(lost, None),
        reader.covers_all,
    )


def _count_classes(tally: _Tally, expected: Array, found: Array) -> None:
    is_same = bool((expected[:, 0] == found[:, 0]).all())
    tally.same, tally.of = tally.same + is_same, tally.of + 1
    if expected[:, 1].min() >= _TELLING_SCORE:
        tally.telling.append(tuple(expected[:, 0]))
    if expected[0, 1] >= _SURE_SCORE:
        tally.sighted(expected[0, 0], is_same)


def _count_boxes(tally: _Tally, expected: Array, found: Array) -> None:
    for row in expected:
        shared = overlaps(row, found)
        is_found = bool(shared.max(initial=0) >= SAME_BOX_OVERLAP)
        if is_found:
            found = np.delete(found, shared.argmax(), 0)
        tally.same += is_found
        if row[SCORE] >= _SURE_SCORE:
            tally.sighted(row[CLASS], is_found)
    tally.of, tally.added = tally.of + len(expected), tally.added + len(found)
    if len(expected):
        tally.telling.append(len(expected))


def _count_mask(tally: _Tally, expected: Array, found: Array) -> None:
    """Counts the overlap of what is not background, which is label 0."""
    is_marked = (expected > 0) | (found > 0)
    tally.same += int((is_marked & (expected == found)).sum())
    tally.of += int(is_marked.sum())
    sizes = np.bincount(expected.reshape(-1))
    labels = np.flatnonzero(sizes >= _LEAST_MASK_PIXELS)
    for label in labels[labels > 0]:
        tally.sighted(label, bool((found[expected == label] == label).mean() >= 0.5))
    if len(labels) > 1:
        tally.telling.append(len(labels))
