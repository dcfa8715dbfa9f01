"""Catching a model's outputs as they leave the timed loop."""

from typing import Any

from numpy.typing import NDArray

from ovdiag.engine.digests import digest
from ovdiag.engine.workload import Workload
from ovdiag.records.outputs import FrameOutputs, OutputDigest


def digested(workload: Workload, arrays: list[NDArray[Any]]) -> tuple[OutputDigest, ...]:
    return tuple(
        digest(array, port.get_element_type(), min(port.get_names(), default=""), workload.batch)
        for array, port in zip(arrays, workload.compiled.outputs, strict=True)
    )


def capture_outputs(workload: Workload, frames: int) -> list[FrameOutputs]:
    """The outputs of the ring's first frames, through the very loop and feed that are timed."""
    loop, batch, found = workload.loop, workload.batch, {}
    frames = min(frames, len(workload.ring))

    def keep(frame: int, arrays: list[NDArray[Any]]) -> None:
        if frame < frames and frame not in found:
            digests = digested(workload, arrays)
            found[frame] = FrameOutputs(digests, batch, is_last=frame == len(workload.ring) - 1)

    produce, filled = loop.before_frame, set[int]()

    def produce_once(frame: int) -> None:
        # A later picture of a video could finish first, and be kept in place of this one.
        if produce and frame not in filled:
            filled.add(frame)
            produce(frame)

    loop.rest()
    loop.on_outputs, loop.before_frame = keep, produce_once
    try:
        while len(found) < frames:
            loop.advance(0)
    finally:
        loop.on_outputs, loop.before_frame = None, produce
    loop.rest()
    return [found[frame] for frame in range(frames)]
