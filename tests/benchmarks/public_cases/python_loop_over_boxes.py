"""A detector's program gets a fraction of the speed that the model has alone.

Report: https://github.com/openvinotoolkit/open_model_zoo/pull/2725
Cause:  Python visits each cell of the output grid, and scores its boxes one by one.
Fix:    Score all boxes in one array operation.
"""

import numpy as np
import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report

SURE = 0.8


def squash(x):
    return 1 / (1 + np.exp(-x))


def boxes_one_by_one(grid):
    found = []
    for anchor, row, column in np.ndindex(3, *grid.shape[2:]):
        cell = squash(grid[anchor, :, row, column])
        if cell[4] * cell[5:].max() > SURE:
            found.append(cell[:4])
    return found


def boxes_at_once(grid):
    scores = squash(grid[:, 4]) * squash(grid[:, 5:].max(axis=1))
    return squash(grid.transpose(0, 2, 3, 1)[scores > SURE][:, :4])


def detect(number):
    grid = request.infer(pictures[number % 8])[0]
    return find_boxes(grid.reshape(3, 85, *grid.shape[2:]))


given = options()
find_boxes = boxes_at_once if given.fixed else boxes_one_by_one
request = ov.Core().compile_model(MODELS / "detector.xml", "CPU").create_infer_request()
pictures = noise(1, 3, 416, 416)
report(**repeat(detect, given.seconds))
