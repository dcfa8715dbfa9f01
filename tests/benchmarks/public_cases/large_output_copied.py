"""A model gives 128 numbers for every pixel, and fetching them takes as long as making them.

Report: https://github.com/openvinotoolkit/openvino/issues/6010
Cause:  The whole output is copied into new memory for each picture. The reporter did so in C++;
        Python's infer() does it unasked.
Fix:    Read the output where it lies.
"""

import numpy as np
import openvino as ov
from stopwatch import MODELS, noise, options, repeat, report

given = options()
request = ov.Core().compile_model(MODELS / "descriptors.xml", "CPU").create_infer_request()
pictures = noise(1, 3, 512, 512)
rows, columns = np.random.default_rng(2).integers(0, 512, (2, 200))
keywords = {"share_outputs": True} if given.fixed else {}


def describe(number):
    dense = request.infer(pictures[number % 8], **keywords)[0]
    return dense[0, :, rows, columns]


report(**repeat(describe, given.seconds))
