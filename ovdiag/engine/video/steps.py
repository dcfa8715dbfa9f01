"""Resizing and scaling pixels as steps of a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.opset import ops
from ovdiag.settings.pixels import Pixels, Size, fit


def fitted(
    picture: Any, frame: Size, size: Size, pixels: Pixels, order: Sequence[int] = (0, 1, 2, 3)
) -> Any:
    """Takes an NHWC picture of the frame's size, and returns it stretched, padded or cropped.

    Its axes are put in `order` before it is padded, which saves OpenVINO two copies.
    """
    how, axes = fit(frame, size, pixels.resize), np.array([2, 1])
    if how.box != (0, 0, *frame):
        picture = ops.slice(
            picture, np.array(how.box[:2]), np.array(how.box[2:]), np.array([1, 1]), axes
        )
    picture = ops.interpolate(
        picture, np.array(how.size[::-1]), "linear_onnx", "sizes", axes=axes[::-1].copy()
    )
    picture = ops.transpose(picture, np.array(order))
    if any(how.pads):
        left, top, right, bottom = how.pads
        value = ops.constant(pixels.pad_value, picture.get_element_type())
        before, after = np.array([[0, top, left, 0], [0, bottom, right, 0]])[:, order]
        picture = ops.pad(picture, before.copy(), after.copy(), "constant", value)
    return picture


def add_resizing(steps: Any, frame: Size, size: Size, pixels: Pixels) -> None:
    """Adds `fitted` to the preprocessing of an NHWC input."""
    steps.custom(lambda picture: fitted(picture, frame, size, pixels).output(0))


def add_scaling(steps: Any, pixels: Pixels, channels: int) -> None:
    """Adds the order, the mean and the scale to the preprocessing of a BGR input."""
    if pixels.is_scaled:
        steps.convert_element_type(ov.Type.f32)
    if pixels.is_rgb:
        steps.reverse_channels()
    if any(pixels.mean):
        steps.mean(list(pixels.mean) * (channels // len(pixels.mean)))
    if pixels.is_scaled and pixels.scale:
        steps.scale(list(pixels.scale) * (channels // len(pixels.scale)))
