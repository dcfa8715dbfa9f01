"""A digest of one output, small enough for the channel and fit for comparing."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.records.outputs import Column, OutputDigest

_MOST_VALUES = 2048
_MASKED_BELOW = -9000
_MOST_LABELS = 64
_MOST_COLUMNS = 512
# Enough that a lost detection shows beside others of its class.
_PEAKS = 16
# A box, and up to three of image, label and score.
_TABLE_WIDTHS = range(4, 8)
_SSD_WIDTH, _SSD_SCORE = 7, 2
# A longer table is a raw grid, which lists every place whatever its score.
_MOST_DETECTIONS = 1000


def digest(array: NDArray[Any], element: Any, name: str = "", batch: int = 1) -> OutputDigest:
    if element == ov.Type.string:
        return OutputDigest(array.size, shape=array.shape, name=name)
    if element == ov.Type.bf16:
        array = np.asarray(array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    # Eight bits with so many values are a quantized picture or scores, and no labels.
    is_real = element.is_real() or (array.itemsize == 1 and len(np.unique(array)) > _MOST_LABELS)
    if is_real and not element.is_real():
        array = array.astype(np.float32)
    rows = _ssd_rows(array, batch)
    parts = []
    for axis, size in enumerate(array.shape):
        if batch > 1 and size % batch == 0:
            part = np.split(array, batch, axis)[0]
            if rows is not None and axis == array.ndim - 2:
                part = _padded(rows[rows[:, 0] == 0], part.shape)
            parts.append(_summarised(part, is_real, 1))
    whole = array if rows is None else _padded(rows, array.shape)
    summary = _summarised(whole, is_real, batch)
    return replace(summary, name=name, first_of_batch=tuple(parts))


def _ssd_rows(array: NDArray[Any], batch: int) -> NDArray[Any] | None:
    """An SSD lists all images' detections in one table. Each begins with its image; -1 ends it."""
    if array.shape[-1:] != (_SSD_WIDTH,) or array.ndim < 2 or math.prod(array.shape[:-2]) != 1:
        return None
    rows = array.reshape(-1, _SSD_WIDTH)
    rows = rows[: min(np.flatnonzero(rows[:, 0] == -1), default=len(rows))]
    return rows if np.isin(rows[:, 0], range(batch)).all() else None


def _padded(rows: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return np.pad(rows, ((0, max(0, shape[-2] - len(rows))), (0, 0)))[: shape[-2]].reshape(shape)


def _summarised(array: NDArray[Any], continuous: bool, batch: int) -> OutputDigest:
    shape, non_finite = array.shape, int(array.size - np.isfinite(array).sum())
    if non_finite:
        array = np.nan_to_num(array, posinf=0, neginf=0)
    if continuous and array.size:
        array = _without_masks(array)
    axes = range(1 if batch > 1 and shape[:1] == (batch,) else 0, array.ndim)
    is_table = continuous and len(axes) > 1 and shape[-1] in _TABLE_WIDTHS
    is_table = is_table and math.prod(shape[axes[0] : -2]) == 1
    long_axes = sorted((axis for axis in axes if shape[axis] > 1), key=shape.__getitem__)
    weighted = _weighted_columns(array, batch) if is_table else ()
    if is_table:
        array, long_axes = -np.sort(-array, axis=-2), [-1, -2]
    has_columns = len(long_axes) > 1 and shape[long_axes[0]] <= _MOST_COLUMNS
    columns = np.moveaxis(array, long_axes[0], 0) if has_columns else [array]
    return OutputDigest(
        size=array.size,
        non_finite=non_finite,
        # An odd step does not keep landing on one column of an image.
        values=_plain(array.reshape(-1)[:: math.ceil(max(1, array.size) / _MOST_VALUES) | 1]),
        continuous=continuous,
        shape=shape,
        columns=weighted or (tuple(map(_column, columns)) if continuous and array.size else ()),
        is_table=is_table,
    )


def _without_masks(array: NDArray[Any]) -> NDArray[Any]:
    """Logits that are masked with -1e9 or the like would drown every live one."""
    is_masked = array <= _MASKED_BELOW
    live = np.abs(array[~is_masked]) if is_masked.any() else ()
    if len(live) and 100 * np.max(live) < -np.max(array[is_masked]):
        return np.asarray(np.maximum(array, -np.max(live)))
    return array


def _weighted_columns(table: NDArray[Any], batch: int) -> tuple[Column, ...]:
    """Empty unless the scores are known: an SSD's, or the one column of fractions up to 1."""
    rows = table.reshape(-1, table.shape[-1]).astype(np.float64)
    scores = np.flatnonzero(((rows >= 0) & (rows <= 1)).all(0) & (rows % 1).any(0)).tolist()
    if _SSD_SCORE in scores and _ssd_rows(table, batch) is not None:
        scores = [_SSD_SCORE]
    if len(scores) != 1 or len(rows) > _MOST_DETECTIONS * batch:
        return ()
    weights = rows[:, scores[0]].copy()
    rows[:, scores[0]] = 1
    units = _plain(np.abs(rows).max(0))
    return tuple(
        replace(_column(values * weights, _MOST_DETECTIONS), unit=unit)
        for values, unit in zip(rows.T, units, strict=True)
    )


def _column(values: NDArray[Any], peaks: int = _PEAKS) -> Column:
    magnitudes = np.abs(values.reshape(-1), dtype=np.float64)
    (rms,) = _plain(np.sqrt(np.square(magnitudes).mean(keepdims=True)))
    magnitudes.partition(-min(peaks, values.size))
    return Column(rms, _plain(np.sort(magnitudes[-peaks:])[::-1]))


def _plain(values: NDArray[Any]) -> tuple[float, ...]:
    """Within the range that the channel takes."""
    return tuple(values.astype(np.float64).clip(-1e29, 1e29).round(50).tolist())
