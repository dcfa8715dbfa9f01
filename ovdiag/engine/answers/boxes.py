"""Reads detections from the output layouts of YOLO and SSD."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ovdiag.engine.inputs.pictures import Array
from ovdiag.settings.pixels import Size

# Takes one frame's outputs without their batch.
# Gives rows of left, top, right, bottom, score and class.
RowReader = Callable[[Sequence[Array]], Array]
SCORE, CLASS = 4, 5
# The defaults of Ultralytics, and of the Open Model Zoo's demos.
_LEAST_YOLO_SCORE, _LEAST_SSD_SCORE = 0.25, 0.5
SAME_BOX_OVERLAP = 0.5
_MOST_LISTED, _MOST_CANDIDATES, _LEAST_GRID = 1000, 3000, 64
_SSD_WIDTH = 7


class BoxLayout:
    def __init__(
        self, rows_of: RowReader, least_score: float, is_grid: bool, covers_all: bool
    ) -> None:
        self._rows_of, self.least_score, self._is_grid = rows_of, least_score, is_grid
        self.covers_all = covers_all

    def read(self, outputs: Sequence[Array], size: Size) -> Array:
        """Returns the detections, surest first, with their corners from 0 to 1."""
        rows = np.nan_to_num(self._rows_of(outputs)).astype(np.float32)
        rows = rows[rows[:, SCORE] >= self.least_score]
        rows = rows[np.argsort(-rows[:, SCORE])[:_MOST_CANDIDATES]]
        if len(rows) and rows[:, :4].max() > 2:
            rows[:, :4] /= np.tile(size, 2)
        return _without_repeats(rows) if self._is_grid else rows


def box_layout(outputs: Sequence[Array], classes: int) -> BoxLayout | None:
    """Returns None for any other layout. `classes` is 0 unless the model states their number."""
    first, widths = outputs[0], [each.shape[-1] if each.ndim else 0 for each in outputs]
    if first.ndim == 3 and first.shape[::2] == (1, _SSD_WIDTH):
        return BoxLayout(_ssd, _LEAST_SSD_SCORE, False, len(outputs) == 1)
    if layout := _in_several_outputs(outputs, widths):
        return layout
    if first.ndim != 2 or first.dtype.kind != "f":
        return None
    if (
        len(first) <= _MOST_LISTED
        and 6 <= widths[0] < _LEAST_GRID
        and _is_whole(first[:, CLASS])
        and _is_score(first[:, SCORE])
    ):
        covers_all = len(outputs) == 1 and widths[0] == 6
        return BoxLayout(lambda found: found[0][:, :6], _LEAST_YOLO_SCORE, False, covers_all)
    is_turned = first.shape[0] < first.shape[1]
    return _grid_layout(
        lambda found: found[0].T if is_turned else found[0],
        outputs,
        classes,
        len(outputs) == 1,
        not is_turned,
    )


def _ssd(outputs: Sequence[Array]) -> Array:
    """Each row is an image, a class, a score and a box. An image of -1 ends the list."""
    rows = outputs[0][0]
    rows = rows[: min(np.flatnonzero(rows[:, 0] < 0), default=len(rows))]
    return np.asarray(rows[rows[:, 0] == 0][:, [3, 4, 5, 6, 2, 1]])


def _in_several_outputs(outputs: Sequence[Array], widths: list[int]) -> BoxLayout | None:
    """Knows boxes beside a list of classes, as in Geti and TensorFlow, or a grid of scores."""
    tables = [i for i, each in enumerate(outputs) if each.ndim == 2]
    boxes = next((i for i in tables if widths[i] in (4, 5)), None)
    if boxes is None or len(outputs) < 2:
        return None
    count = len(outputs[boxes])
    lists = [i for i, each in enumerate(outputs) if each.shape == (count,)]
    if len(lists) >= 6 - widths[boxes]:
        lists = lists[: 6 - widths[boxes]]
        covers_all = all(each.size <= 1 or i in (boxes, *lists) for i, each in enumerate(outputs))
        return BoxLayout(partial(_joined, boxes, lists), _LEAST_SSD_SCORE, False, covers_all)
    scores = next((i for i in tables if i != boxes and len(outputs[i]) == count), None)
    if scores is None or widths[boxes] != 4:
        return None
    return _grid_layout(
        lambda found: np.hstack([found[boxes], found[scores]]), outputs, 0, len(outputs) == 2, False
    )


def _joined(boxes: int, lists: list[int], outputs: Sequence[Array]) -> Array:
    # The classes are the whole numbers, and go last.
    columns = sorted((outputs[index] for index in lists), key=_is_whole)
    return np.column_stack([outputs[boxes], *columns])


def _grid_layout(
    grid_of: RowReader,
    outputs: Sequence[Array],
    classes: int,
    is_alone: bool,
    may_have_objectness: bool,
) -> BoxLayout | None:
    """A grid has a row for every place in the picture: a box, and then the scores."""
    grid = grid_of(outputs)
    if len(grid) < _LEAST_GRID or grid.shape[1] < 5 or not (grid[:, 2:4] >= 0).all():
        return None
    scores = next(
        (i for i, each in enumerate(grid[:, 4:].T) if not _is_score(each)), grid.shape[1] - 4
    )
    if not scores:
        return None
    # YOLOv5 gives every place a class, and says apart from that whether anything is there.
    best = grid[:, 5 : 4 + scores].max(1, initial=0).mean()
    has_objectness = may_have_objectness and (
        scores == classes + 1 if classes else best > max(0.05, 5 * grid[:, 4].mean())
    )
    scores = min(scores, classes + has_objectness) if classes else scores
    has_corners = (grid[:, 2:4] >= grid[:, :2]).mean() > 0.99

    def rows_of(found: Sequence[Array]) -> Array:
        grid = grid_of(found)
        by_class = (
            grid[:, 5 : 4 + scores] * grid[:, 4:5] if has_objectness else grid[:, 4 : 4 + scores]
        )
        middle, half = grid[:, :2], grid[:, 2:4] / 2
        corners = grid[:, :4] if has_corners else np.hstack([middle - half, middle + half])
        return np.column_stack([corners, by_class.max(1), by_class.argmax(1)])

    return BoxLayout(rows_of, _LEAST_YOLO_SCORE, True, is_alone and grid.shape[1] == 4 + scores)


def _is_score(values: Array) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _is_whole(values: Array) -> bool:
    return not (values % 1).any()


def overlaps(row: Array, rows: Array) -> Array:
    """Returns one box's intersection over union with each of the others. Another class gives 0."""
    sides = (np.minimum(row[2:4], rows[:, 2:4]) - np.maximum(row[:2], rows[:, :2])).clip(0)
    shared, areas = sides.prod(1), (rows[:, 2:4] - rows[:, :2]).prod(1)
    union = np.maximum(areas + (row[2:4] - row[:2]).prod() - shared, 1e-12)
    return np.asarray(shared / union * (rows[:, CLASS] == row[CLASS]))


def _without_repeats(rows: Array) -> Array:
    """Keeps the surest of the boxes that cover one object: non-maximum suppression."""
    kept = []
    while len(rows):
        kept.append(rows[0])
        rows = rows[1:][overlaps(rows[0], rows[1:]) < SAME_BOX_OVERLAP]
    return np.array(kept, np.float32).reshape(-1, 6)
