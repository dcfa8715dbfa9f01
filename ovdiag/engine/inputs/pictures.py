"""Pictures as arrays: resizing them, and turning their pixels into an input's values and back.

A picture here is NHWC, in BGR or grey, from 0 to 255.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovdiag.settings.pixels import Pixels, Size, fit

Array = NDArray[Any]


def of_frame(frame: Any, channels: int) -> Array:
    """Takes one of PyAV's frames. Its colours are BT.601, as in the timed loop."""
    kind = "bgr24" if channels == 3 else "gray"
    converted = frame.reformat(format=kind, src_colorspace="itu601", dst_colorspace="itu601")
    return np.atleast_3d(converted.to_ndarray())[None]


def size_of(picture: Array) -> Size:
    return picture.shape[2], picture.shape[1]


def resized(picture: Array, size: Size) -> Array:
    """Resizes bilinearly, as OpenCV does. FFmpeg's scaler would blur what it shrinks."""
    values = picture
    for axis, count in ((1, size[1]), (2, size[0])):
        if (own := values.shape[axis]) != count:
            places = ((np.arange(count) + 0.5) * own / count - 0.5).clip(0, own - 1)
            below = places.astype(int)
            weights = (places - below).astype(np.float32).reshape(-1, *[1] * (3 - axis))
            low, high = (values.take(np.minimum(below + step, own - 1), axis) for step in (0, 1))
            values = low * (1 - weights) + high * weights
    return _as_type(values, picture.dtype)


def fitted(picture: Array, size: Size, pixels: Pixels) -> Array:
    """Returns the picture at an input's size: stretched, padded or cropped."""
    how = fit(size_of(picture), size, pixels.resize)
    (left, top, right, bottom), pads = how.box, how.pads
    small = resized(picture[:, top:bottom, left:right], how.size)
    around = ((0, 0), (pads[1], pads[3]), (pads[0], pads[2]), (0, 0))
    return np.pad(small, around, constant_values=pixels.pad_value)


def to_values(
    picture: Array, layout: str, shape: tuple[int, ...], dtype: Any, pixels: Pixels
) -> Array:
    """Returns an input of this shape. One picture fills a whole batch."""
    sizes = dict(zip(layout, shape, strict=True))
    values = fitted(picture, (sizes["W"], sizes["H"]), pixels)
    values = values[..., ::-1] if pixels.is_rgb else values
    if pixels.is_scaled:
        values = (values - _floats(pixels.mean or 0)) / _floats(pixels.scale or 1)
    values = values.transpose([0, *("NHWC".index(axis) for axis in layout if axis != "N")])
    return np.array(
        np.broadcast_to(_as_type(values if "N" in layout else values[0], dtype), shape), order="C"
    )


def to_picture(values: Array, layout: str, pixels: Pixels) -> Array:
    """Undoes the scaling and the order of an input that the user's program made."""
    values, layout = (values, layout) if "N" in layout else (values[None], f"N{layout}")
    picture = values.transpose([layout.index(axis) for axis in "NHWC"]).astype(np.float32)
    picture = picture * _floats(pixels.scale or 1) + _floats(pixels.mean or 0)
    return np.asarray(picture[..., ::-1] if pixels.is_rgb else picture)


def _floats(values: tuple[float, ...] | float) -> Array:
    return np.array(values, np.float32)


def _as_type(values: Array, dtype: Any) -> Array:
    if np.dtype(dtype).kind in "ui" and values.dtype.kind == "f":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)
