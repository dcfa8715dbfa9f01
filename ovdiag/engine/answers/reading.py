"""Tells a classifier, a detector and a segmenter apart, and reads their answers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ovdiag.engine.answers.boxes import box_layout
from ovdiag.engine.inputs.metadata import Metadata
from ovdiag.engine.inputs.pictures import Array
from ovdiag.records.agreement import BOXES, CLASSES, MASK
from ovdiag.settings.pixels import Size

# Masks of different sizes are compared at this many places each way.
MASK_SIDE = 128
_LEAST_MASK_SIDE, _MOST_MASK_STRIDE, _MOST_LABELS = 16, 8, 256
_NO_CLASSES = re.compile(r"(?i)embed|feat|hidden|pool|reid|landmark|point|angle|box")
_OF_CLASSES = re.compile(r"(?i)logit|prob|class")


@dataclass(frozen=True)
class Reader:
    """An answer is an array: rows of class and score, rows of detections, or a mask of labels."""

    kind: str
    _read: Callable[[Sequence[Array], Size], Array]
    batch: int
    covers_all: bool = True

    def read(self, outputs: Sequence[Array], size: Size) -> Array:
        """`size` is that of the picture that the model was given."""
        return self._read(_first_frame(outputs, self.batch), size)


def reader_for(
    outputs: Sequence[Array], names: Sequence[str], size: Size | None, batch: int, stated: Metadata
) -> Reader | None:
    """Takes one frame's outputs of the original. Returns None for outputs of no known kind."""
    if any(each.dtype.kind not in "fiub" for each in outputs):
        return None
    found = _first_frame(outputs, batch)
    if size and (layout := box_layout(found, len(stated.labels))):
        layout.least_score = stated.least_score or layout.least_score
        return Reader(BOXES, layout.read, batch, layout.covers_all)
    if size and (labels_of := _mask_labels(found[0], size)):
        return Reader(MASK, lambda each, _: _sampled(labels_of(each[0])), batch, len(found) == 1)
    heads = [
        i for i, each in enumerate(found) if _holds_classes(each, names[i], stated.is_classifier)
    ]
    if not heads:
        return None
    return Reader(
        CLASSES,
        lambda each, _: np.array([_top_class(each[i]) for i in heads]),
        batch,
        len(heads) == len(found),
    )


def _first_frame(outputs: Sequence[Array], batch: int) -> list[Array]:
    """Takes the batch off. A list of detections has none, whatever its length."""
    return [
        each[0]
        if each.ndim > 2 or (each.ndim == 2 and len(each) == batch and not _is_list(each, outputs))
        else each
        for each in outputs
    ]


def _is_list(output: Array, outputs: Sequence[Array]) -> bool:
    """Says whether it is boxes beside a list of as many classes."""
    return output.shape[1] in (4, 5) and any(
        each.shape == output.shape[:1] and each.dtype.kind == "i" for each in outputs
    )


def _holds_classes(output: Array, name: str, is_stated: bool) -> bool:
    """Logits have both signs. So has an embedding, which its name or its length of 1 gives away."""
    values = output.reshape(-1).astype(np.float64)
    if output.dtype.kind != "f" or len(values) < 2 or len(values) not in output.shape:
        return False
    if is_stated or _OF_CLASSES.search(name) or _sums_to_one(values, 0):
        return True
    is_unit = abs(np.linalg.norm(values) - 1) < 0.01
    return bool(values.min() < 0 and not is_unit and not _NO_CLASSES.search(name))


def _sums_to_one(values: Array, axis: int) -> bool:
    return bool(values.min() >= 0 and np.abs(values.sum(axis) - 1).max() < 0.02)


def _top_class(output: Array) -> tuple[float, float]:
    """Returns the class and its probability. Outputs that hold no number have the class -1."""
    values = output.reshape(-1).astype(np.float64)
    if not np.isfinite(values).all():
        return -1, 0.0
    is_score = values.min() >= 0 and values.max() <= 1
    probability = values.max() if is_score else 1 / np.exp(values - values.max()).sum()
    return int(values.argmax()), probability


def _mask_labels(output: Array, size: Size) -> Callable[[Array], Array] | None:
    """Returns what gives each pixel's label. A picture or a depth map has none."""
    planes = output[None] if output.ndim == 2 else output
    if planes.ndim != 3:
        return None
    axis = next((axis for axis in (0, 2) if _is_map(np.delete(planes.shape, axis), size)), None)
    if axis is None or planes.shape[axis] > _MOST_LABELS:
        return None
    if planes.shape[axis] > 1:
        is_mask = planes.dtype.kind == "f" and (_sums_to_one(planes, axis) or _are_logits(planes))
        return (lambda each: each.argmax(axis)) if is_mask else None
    if planes.dtype.kind != "f":
        return np.squeeze if len(np.unique(planes)) < _MOST_LABELS // 4 else None
    is_decided = (
        planes.min() >= 0 and planes.max() <= 1 and (np.abs(planes - 0.5) > 0.4).mean() > 0.8
    )
    threshold = 0.5 if is_decided else 0.0
    return (lambda each: each.squeeze() > threshold) if is_decided or _are_logits(planes) else None


def _is_map(sides: Array, size: Size) -> bool:
    strides = np.array(size[::-1]) / np.maximum(sides, 1)
    is_alike = 0.8 < strides[0] / strides[1] < 1.25
    return bool(is_alike and sides.min() >= _LEAST_MASK_SIDE and strides.max() <= _MOST_MASK_STRIDE)


def _are_logits(values: Array) -> bool:
    return bool((values < 0).mean() > 0.1 and np.abs(values).max() > 2)


def _sampled(labels: Array) -> Array:
    rows, columns = (
        ((np.arange(MASK_SIDE) + 0.5) * side / MASK_SIDE).astype(int) for side in labels.shape
    )
    return np.asarray(labels[np.ix_(rows, columns)], np.uint8)
