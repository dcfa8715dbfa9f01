"""Chooses the frames of the user's data that calibrate and judge."""

import hashlib
import math
import random
import sys
from collections.abc import Container, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs import pictures
from ovdiag.engine.inputs.files import files_in, frames_in, holds_pictures, picture_in
from ovdiag.engine.inputs.frames import make_frame
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.model import describe, read_model
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.video.opening import open_source
from ovdiag.records.protocol import Data, GatherFrames
from ovdiag.records.run import ModelInfo
from ovdiag.settings import Settings
from ovdiag.settings.inputs import RANDOM, RANGE, is_rule
from ovdiag.settings.pixels import CROP, LETTERBOX, STRETCH, Pixels
from ovdiag.settings.sources import CLIP, OVERLAPPED

_MADE_UP_FRAMES, _LEAST_FRAMES = 12, 12
# Of so many frames in a row, one calibrates and the others judge.
_FRAMES_TO_A_CALIBRATING = 3
# Two pictures are near copies if, on a grid of this many cells each way, hardly any cell differs
# by this many of 255 levels. So noise and a clock in a corner do not count, and a person does.
_CELLS, _SAMPLES_A_CELL, _CHANGED_LEVELS, _LEAST_CHANGED_CELLS = 32, 4, 10, 8
_UNSTATED_RESIZES = (STRETCH, LETTERBOX, CROP)


def gather(core: Any, asked: GatherFrames) -> Data:
    info = describe(read_model(core, asked.path, asked.settings), asked.path, asked.settings)
    port, has_pictures = info.picture, _has_pictures(info, asked.video)
    each_bytes = math.prod(port.size) * port.sizes["C"] if port and has_pictures else 1
    count = min(asked.count, max(_LEAST_FRAMES, asked.most_bytes // each_bytes))
    kept: dict[int, Array | None] = {}
    seen, read = Seen(), 0
    for number, picture in (
        source_pictures(info, asked.video, count) if has_pictures else _arrays(info, count)
    ):
        PROGRESS.add_call()
        read += 1
        if port is None:
            is_new = seen.is_new_data(make_frame(info, number))
        else:
            is_new = seen.is_new(picture, is_from_0_to_255=has_pictures)
        if is_new:
            kept[number] = None
        if is_new and port and has_pictures:
            kept[number] = pictures.fitted(picture, port.size, pixels_for(info, number))
    calibrating = list(kept)[1::_FRAMES_TO_A_CALIBRATING]
    judging = [number for number in kept if number not in calibrating]
    random.Random(0).shuffle(judging)
    file = str(Path(asked.folder, "pictures.npy")) if has_pictures else None
    if file:
        _store(Path(file), [kept.pop(number) for number in (*judging, *calibrating)])
    return Data(
        asked.settings, asked.path, info, asked.video, count, tuple(judging), tuple(calibrating),
        read - len(judging) - len(calibrating), _is_real(info, asked), file,
    )  # fmt: skip


def pixels_for(info: ModelInfo, number: int) -> Pixels:
    """Where nobody has said how frames are resized, they take each way in turn.

    What holds on those frames then holds whichever way the user's program has.
    """
    turn = _UNSTATED_RESIZES[number // _FRAMES_TO_A_CALIBRATING % len(_UNSTATED_RESIZES)]
    return replace(info.pixels, resize=info.pixels.resize or turn)


def source_pictures(
    info: ModelInfo, video: str | None, count: int, wanted: Container[int] | None = None
) -> Iterator[tuple[int, Array]]:
    """Yields pictures at their own size, each with its number. They are the same every time."""
    port = info.picture
    assert port
    wanted = range(sys.maxsize) if wanted is None else wanted
    if video:
        with closing(open_source(video, Settings(decode=OVERLAPPED))) as source:
            for number, frame in enumerate(source.spread(count)):
                PROGRESS.add_call()
                if number in wanted:
                    yield number, pictures.of_frame(frame, port.sizes["C"])
    elif is_rule(port.values):
        for number in filter(wanted.__contains__, range(_MADE_UP_FRAMES)):
            coarse = np.random.default_rng(number).integers(
                0, 256, (1, 16, 16, port.sizes["C"]), np.uint8
            )
            yield number, pictures.resized(coarse, port.size)
    else:
        files = files_in(port.values)
        for number in filter(wanted.__contains__, _spread(len(files), count)):
            yield number, picture_in(files[number], port)


def _has_pictures(info: ModelInfo, video: str | None) -> bool:
    """Random values count too: made-up pictures take their place, so that u8 can be compared."""
    port = info.picture
    if port is None:
        return False
    return (
        bool(video)
        or port.values == RANDOM
        or (not is_rule(port.values) and holds_pictures(port.values))
    )


def _is_real(info: ModelInfo, asked: GatherFrames) -> bool:
    if asked.video:
        return info.picture is not None and asked.settings.source != CLIP
    values = [port.values for port in info.inputs]
    is_made_up = any(text == RANDOM or RANGE.fullmatch(text) for text in values)
    return not is_made_up and not all(map(is_rule, values))


def _arrays(info: ModelInfo, count: int) -> Iterator[tuple[int, Array]]:
    """Yields each frame's number, with its picture input if it has one."""
    counts = [frames_in(p, i) for i, p in enumerate(info.inputs) if not is_rule(p.values)]
    for number in _spread(max(counts, default=_MADE_UP_FRAMES), count):
        if port := info.picture:
            values = make_frame(info, number)[info.inputs.index(port)]
            yield number, pictures.to_picture(values, port.layout or "", Pixels())
        else:
            yield number, np.empty(0)


def _spread(total: int, count: int) -> list[int]:
    return sorted(set(np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()))


def _store(file: Path, kept: list[Any]) -> None:
    with failing_as("The frames cannot be kept in the temporary folder"), file.open("wb") as stream:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(kept), *kept[0].shape)}
        np.lib.format.write_array_header_1_0(stream, header)
        while kept:
            stream.write(kept.pop(0).tobytes())


class Seen:
    """Tells a new frame from a near copy of an earlier one."""

    def __init__(self) -> None:
        self._grids = np.empty((0, _CELLS**2), np.float32)
        self._digests: set[bytes] = set()

    def is_new(self, picture: Array, is_from_0_to_255: bool) -> bool:
        small = pictures.resized(picture[:1], (_CELLS * _SAMPLES_A_CELL,) * 2).astype(np.float32)
        if not is_from_0_to_255:
            small *= 255 / max(float(np.ptp(small)), 1e-9)
        grid = small.reshape(_CELLS, _SAMPLES_A_CELL, _CELLS, -1).mean((1, 3)).reshape(1, -1)
        # A change of brightness alone makes no new scene.
        grid -= grid.mean()
        if ((np.abs(self._grids - grid) > _CHANGED_LEVELS).sum(1) < _LEAST_CHANGED_CELLS).any():
            return False
        self._grids = np.vstack([self._grids, grid])
        return True

    def is_new_data(self, arrays: list[Array]) -> bool:
        digest = hashlib.blake2b(b"".join(array.tobytes() for array in arrays)).digest()
        is_new = digest not in self._digests
        self._digests.add(digest)
        return is_new
