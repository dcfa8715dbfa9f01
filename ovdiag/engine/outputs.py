"""A digest of a model's outputs, small enough for the channel and fit for comparing."""

import math
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine.workload import Workload
from ovdiag.records.outputs import FrameOutputs, OutputDigest

_MOST_VALUES = 2048


def capture_outputs(workload: Workload, frames: int) -> list[FrameOutputs]:
    """The outputs of the ring's first frames, through the very loop and feed that are timed."""
    loop, found = workload.loop, {}
    types = [port.get_element_type() for port in workload.compiled.outputs]
    frames = min(frames, len(workload.ring))

    def keep(frame: int, arrays: list[NDArray[Any]]) -> None:
        if frame < frames and frame not in found:
            pairs = zip(arrays, types, strict=False)
            found[frame] = FrameOutputs(tuple(_digest(a, t, workload.batch) for a, t in pairs))

    loop.rest()
    if workload.info.stateful:
        for request in loop.requests:
            request.reset_state()
    loop.on_outputs = keep
    try:
        while len(found) < frames:
            loop.advance(0)
    finally:
        loop.on_outputs = None
    loop.rest()
    return [found[frame] for frame in range(frames)]


def _digest(array: NDArray[Any], element: Any, batch: int) -> OutputDigest:
    if element == ov.Type.string:
        return OutputDigest(size=array.size)
    # The first frame of a batch holds the same data at every batch size.
    if batch > 1 and array.ndim and array.shape[0] % batch == 0:
        array = array[: array.shape[0] // batch]
    flat = array.reshape(-1)
    if element == ov.Type.bf16:
        flat = (flat.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    # An odd step does not keep landing on one column of an image.
    sampled = flat[:: math.ceil(max(1, flat.size) / _MOST_VALUES) | 1].astype(np.float64)
    return OutputDigest(
        size=flat.size,
        non_finite=int(flat.size - np.isfinite(flat).sum()),
        values=tuple(
            np.nan_to_num(sampled, posinf=0, neginf=0).clip(-1e29, 1e29).round(50).tolist()
        ),
        continuous=element.is_real(),
    )
