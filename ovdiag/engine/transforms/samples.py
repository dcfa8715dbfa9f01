"""The chosen frames, in the form that each variant of the model takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ovdiag.engine.inputs import pictures
from ovdiag.engine.inputs.frames import MOST_FRAMES, Frame, make_frame, with_usual_range
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.transforms.gathering import pixels_for, source_pictures
from ovdiag.records.optimization import Variant
from ovdiag.records.protocol import Data
from ovdiag.records.run import ModelInfo
from ovdiag.settings.pixels import STRETCH


def first_pictures(file: str) -> Sequence[Array]:
    return list(np.array(np.load(file, mmap_mode="r")[:MOST_FRAMES]))


def stored_picture(data: Data, number: int) -> Array:
    """Reads it anew each time, so that the frames never add up in memory."""
    assert data.pictures
    place = (*data.judging, *data.calibrating).index(number)
    return np.array(np.load(data.pictures, mmap_mode="r")[place])


def frame_of(data: Data, number: int, info: ModelInfo | None = None) -> Frame:
    """Returns a frame for the original, or for the variant that `info` describes."""
    own, info = data.info.picture, info or data.info
    if data.pictures:
        return _with_picture(info, number, stored_picture(data, number))
    frame, port = make_frame(data.info, number), info.picture
    if own and port and (own.type, own.data_shapes) != (port.type, port.data_shapes):
        index = data.info.inputs.index(own)
        picture = pictures.to_picture(frame[index], own.layout or "", data.info.pixels)
        stretched = replace(info, pixels=replace(info.pixels, resize=STRETCH))
        frame[index] = make_frame(stretched, number, picture)[index]
    return frame


def frames_for(
    data: Data, numbers: Sequence[int], info: ModelInfo, variant: Variant
) -> Iterator[tuple[int, Frame]]:
    """Yields each of these frames with its number, in any order."""
    if not (
        variant.video_size or variant.whole_frame_size or (variant.input_size and data.pictures)
    ):
        yield from ((number, frame_of(data, number, info)) for number in numbers)
        return
    # Resizing the stored picture a second time would blur it, and change the answers.
    assert info.picture
    for number, picture in source_pictures(data.info, data.video, data.asked, set(numbers)):
        frame_size = variant.video_size or variant.whole_frame_size or pictures.size_of(picture)
        picture = pictures.resized(picture, frame_size)
        if not variant.whole_frame_size:
            picture = pictures.fitted(picture, info.picture.size, pixels_for(data.info, number))
        yield number, _with_picture(info, number, picture)


def _with_picture(info: ModelInfo, number: int, picture: Array) -> Frame:
    return make_frame(with_usual_range(info), number, picture)
