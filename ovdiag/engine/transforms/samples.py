"""Frames of the user's data, in the form that each variant of the model takes."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine.inputs.files import frames_in, holds_pictures
from ovdiag.engine.inputs.frames import Frame, frame_bytes, make_frame
from ovdiag.engine.opset import ops
from ovdiag.engine.progress import PROGRESS
from ovdiag.engine.video.opening import open_source
from ovdiag.records.optimization import Variant
from ovdiag.records.protocol import Data, FrameCounts
from ovdiag.settings import Settings
from ovdiag.settings.inputs import RANDOM, is_rule
from ovdiag.settings.sources import OVERLAPPED

_MOST_JUDGING, _MADE_UP_FRAMES = 8, 8
_MOST_BYTES = 256 * 2**20
_PLAIN_TYPES = ("f32", "f16", "u8")


@dataclass(frozen=True)
class Sample:
    frame: Frame
    # For the picture input: NHWC, BGR, from 0 to 255. A video's frame has the video's size.
    pixels: NDArray[Any] | None = None


class Samples:
    """The last frames judge, and never calibrate. Neighbours in a video are near copies."""

    def __init__(self, core: Any, data: Data) -> None:
        self.data, port = data, data.info.picture
        self._port = port if port and port.type in _PLAIN_TYPES else None
        self._index = data.info.inputs.index(port) if port else 0
        self._has_pictures = bool(port and not is_rule(port.values) and holds_pictures(port.values))
        self._resizer = _resizer(core)
        most = max(
            _MADE_UP_FRAMES, min(data.most_frames, _MOST_BYTES // max(1, frame_bytes(data.info)))
        )
        self.calibrating: list[Sample] = []
        self.judging: list[Sample] = []
        seen = set()
        for sample in self._of_video(data.video, most) if data.video else self._of_inputs(most):
            PROGRESS.add_call()
            if (digest := _digest(sample)) not in seen:
                seen.add(digest)
                self.judging.append(sample)
                self._keep_judging(_MOST_JUDGING)
        self._keep_judging(math.ceil(len(seen) / 4))

    @property
    def counts(self) -> FrameCounts:
        are_pictures = bool(self.data.video) or self._has_pictures
        return FrameCounts(len(self.calibrating), len(self.judging), are_pictures)

    def feed(self, sample: Sample, variant: Variant) -> Frame:
        if sample.pixels is None or self._port is None:
            return sample.frame
        pixels, sizes, frame = sample.pixels, self._port.sizes, list(sample.frame)
        if variant.video_size:
            pixels = self._resized(pixels, variant.video_size)
        if not (variant.takes_u8 and variant.video_size):
            pixels = self._resized(pixels, variant.input_size or self._size_of(sample))
        pixels = np.broadcast_to(pixels, (max(len(pixels), sizes.get("N", 1)), *pixels.shape[1:]))
        if variant.takes_u8:
            frame[self._index] = _as_u8(pixels)
        else:
            frame[self._index] = self._to_values(pixels, frame[self._index].dtype)
        return frame

    def _size_of(self, sample: Sample) -> tuple[int, int]:
        assert self._port
        sizes = dict(zip(self._port.layout or "", sample.frame[self._index].shape, strict=True))
        return sizes["W"], sizes["H"]

    def _keep_judging(self, most: int) -> None:
        """The others need only the model's size, which takes far less memory."""
        while len(self.judging) > most:
            sample = self.judging.pop(0)
            if self.data.video and sample.pixels is not None:
                small = self._resized(sample.pixels, self._size_of(sample))
                sample = replace(sample, pixels=_as_u8(small))
            self.calibrating.append(sample)

    def _of_video(self, address: str, most: int) -> Iterator[Sample]:
        others, port = make_frame(self.data.info, 0), self.data.info.picture
        colours = "gray" if port and port.sizes["C"] == 1 else "bgr24"
        with closing(open_source(address, Settings(decode=OVERLAPPED))) as source:
            for picture in source.spread(most):
                size = dict(zip(("width", "height"), source.footage.even_size, strict=True))
                yield Sample(
                    others, np.atleast_3d(picture.to_ndarray(format=colours, **size))[None]
                )

    def _of_inputs(self, most: int) -> Iterator[Sample]:
        info = self.data.info
        counts = [frames_in(p, i) for i, p in enumerate(info.inputs) if not is_rule(p.values)]
        total = max(counts, default=_MADE_UP_FRAMES)
        for number in np.unique(np.linspace(0, total - 1, min(most, total), dtype=int)).tolist():
            frame = make_frame(info, number)
            if self._port is None:
                yield Sample(frame)
                continue
            values = frame[self._index]
            if self._port.values == RANDOM:
                values = np.random.default_rng(number).integers(0, 256, values.shape, np.uint8)
            pixels = self._as_nhwc(values)
            is_pixels = self._has_pictures or self._port.values == RANDOM
            # Only its shape and type are needed from here on.
            frame[self._index] = np.broadcast_to(frame[self._index].dtype.type(0), values.shape)
            yield Sample(frame, _as_u8(pixels) if is_pixels else self._to_pixels(pixels))

    def _as_nhwc(self, values: NDArray[Any]) -> NDArray[Any]:
        layout = self._port.layout or "" if self._port else ""
        values, layout = (values, layout) if "N" in layout else (values[None], f"N{layout}")
        return values.transpose([layout.index(axis) for axis in "NHWC"])

    def _to_pixels(self, values: NDArray[Any]) -> NDArray[Any]:
        rule = self.data.pixels
        pixels = values * np.array(rule.scale or 1, np.float32) + np.array(
            rule.mean or 0, np.float32
        )
        return np.asarray(pixels[..., ::-1] if rule.is_rgb else pixels)

    def _to_values(self, pixels: NDArray[Any], dtype: Any) -> NDArray[Any]:
        rule, layout = self.data.pixels, self._port.layout or "" if self._port else ""
        pixels = pixels[..., ::-1] if rule.is_rgb else pixels
        values = (pixels - np.array(rule.mean or 0, np.float32)) / np.array(
            rule.scale or 1, np.float32
        )
        values = values.transpose([0, *("NHWC".index(axis) for axis in layout if axis != "N")])
        values = values if "N" in layout else values[0]
        return _as_u8(values) if dtype == np.uint8 else np.ascontiguousarray(values, dtype)

    def _resized(self, pixels: NDArray[Any], size: tuple[int, ...]) -> NDArray[Any]:
        if pixels.shape[1:3] == size[::-1]:
            return pixels
        given = np.ascontiguousarray(pixels, np.float32)
        return np.asarray(self._resizer([given, np.array(size[::-1], np.int64)])[0])


def _resizer(core: Any) -> Any:
    """Bilinear, as OpenCV's users resize."""
    pixels, size = ops.parameter([-1] * 4, np.float32), ops.parameter([2], np.int64)
    resized = ops.interpolate(pixels, size, "linear_onnx", "sizes", axes=np.array([1, 2]))
    model = ov.Model([resized], [pixels, size])
    return core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


def _as_u8(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    whole = pixels if pixels.dtype == np.uint8 else np.clip(np.rint(pixels), 0, 255)
    return np.array(whole, np.uint8, order="C")


def _digest(sample: Sample) -> bytes:
    arrays = [*sample.frame, *([] if sample.pixels is None else [sample.pixels])]
    return hashlib.blake2b(b"".join(array.tobytes() for array in arrays)).digest()
