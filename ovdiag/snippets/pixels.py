"""The lines of Python that turn a frame into a model's input."""

from ovdiag.records.run import ModelInput
from ovdiag.records.video import Footage
from ovdiag.settings.pixels import (
    CROP,
    FULL_RANGE_MEAN,
    FULL_RANGE_SCALE,
    LETTERBOX,
    PAD,
    Pixels,
    Size,
    fit,
)

_UNKNOWN_VALUES = (
    "# It was not stated how this model takes pixels. Put your order, mean and scale here."
)
_UNKNOWN_RESIZE = (
    "# It was not stated how frames are resized. If you letterbox or crop, do that here."
)
_OWN_CROP = "# This keeps the whole middle. If your program crops closer, keep your crop."
_TYPES = {
    "f32": "float32",
    "f16": "float16",
    "u8": "uint8",
    "i8": "int8",
    "i32": "int32",
    "i64": "int64",
}


def prepare_function(port: ModelInput, pixels: Pixels) -> list[str]:
    """Returns `prepare(frame)`, which takes a frame as OpenCV reads it."""
    lines = _resizing(port.size, pixels)
    if pixels.resize in (CROP, LETTERBOX, PAD):
        lines = [f"if frame.shape[:2] != {port.size[::-1]}:", *(f"    {line}" for line in lines)]
    if port.sizes["C"] == 1:
        lines.append("frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None]")
    if pixels.is_rgb:
        lines.append("frame = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)")
    if pixels.is_scaled:
        less = f"(frame - np.float32({list(pixels.mean)}))" if any(pixels.mean) else "frame"
        lines.append(f"frame = {less} / np.float32({list(pixels.scale or [1])})")
    if not pixels.is_known:
        lines.append(_UNKNOWN_VALUES)
    layout, batch = port.layout or "", port.sizes.get("N")
    values = "frame.transpose(2, 0, 1)" if layout.endswith("CHW") else "frame"
    if batch:
        values = f"{values}[None]" if batch == 1 else f"[{values}] * {batch}"
    lines.append(f"return np.array({values}, np.{_TYPES.get(port.type, 'float32')}, order='C')")
    return ["def prepare(frame):", *(f"    {line}" for line in lines)]


def _resizing(size: Size, pixels: Pixels) -> list[str]:
    width, height = size
    if pixels.resize == CROP:
        return [
            _OWN_CROP,
            "height, width = frame.shape[:2]",
            f"ratio = min(width / {width}, height / {height})",
            f"across, down = round({width} * ratio), round({height} * ratio)",
            "frame = frame[(height - down) // 2 :, (width - across) // 2 :][:down, :across]",
            f"frame = cv2.resize(frame, ({width}, {height}))",
        ]
    if pixels.resize not in (LETTERBOX, PAD):
        remark = [] if pixels.resize else [_UNKNOWN_RESIZE]
        return [*remark, f"frame = cv2.resize(frame, ({width}, {height}))"]
    corner = (
        f"({width} - width) // 2, ({height} - height) // 2"
        if pixels.resize == LETTERBOX
        else "0, 0"
    )
    return [
        f"ratio = min({width} / frame.shape[1], {height} / frame.shape[0])",
        "width, height = round(frame.shape[1] * ratio), round(frame.shape[0] * ratio)",
        f"left, top = {corner}",
        f"padded = np.full(({height}, {width}, 3), {pixels.pad_value}, np.uint8)",
        "padded[top : top + height, left : left + width] = cv2.resize(frame, (width, height))",
        "frame = padded",
    ]


def _resizing_steps(frame: Size, size: Size, pixels: Pixels) -> list[str]:
    """Returns the calls on OpenVINO's preprocessing of an NHWC input that resize it."""
    how, steps = fit(frame, size, pixels.resize), []
    if how.box != (0, 0, *frame):
        left, top, right, bottom = how.box
        steps.append(f"crop([0, {top}, {left}, 0], [1, {bottom}, {right}, 3])")
    steps.append(
        f"resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR, {how.size[1]}, {how.size[0]})"
    )
    if any(how.pads):
        left, top, right, bottom = how.pads
        pads = f"[0, {top}, {left}, 0], [0, {bottom}, {right}, 0]"
        steps.append(f"pad({pads}, {pixels.pad_value}.0, ov.preprocess.PaddingMode.CONSTANT)")
    return steps


def _scaling_steps(pixels: Pixels, channels: int) -> list[str]:
    """Returns the calls that apply the order, the mean and the scale to floating-point BGR."""
    steps = ["reverse_channels()"] if pixels.is_rgb else []
    for name, values in (("mean", pixels.mean), ("scale", pixels.scale)):
        if values and pixels.is_scaled:
            steps.append(f"{name}({list(values) * (channels // len(values))})")
    return steps


def unknown_remark(pixels: Pixels) -> list[str]:
    return [] if pixels.is_known else [_UNKNOWN_VALUES]


def nv12_steps(port: ModelInput, footage: Footage, pixels: Pixels, is_surface: bool) -> list[str]:
    """Returns every call on the preprocessing of an NV12 input."""
    channels = port.sizes["C"]
    steps = ["convert_element_type(ov.Type.f32)", "convert_color(ov.preprocess.ColorFormat.BGR)"]
    if is_surface:
        # The GPU plugin reads a surface only in the layer that converts its colours.
        steps.reverse()
    if is_surface and footage.is_full_range:
        steps += [f"mean({FULL_RANGE_MEAN:g})", f"scale({FULL_RANGE_SCALE:g})"]
    return [
        *steps,
        *_resizing_steps(footage.even_size, port.size, pixels),
        *(["convert_color(ov.preprocess.ColorFormat.GRAY)"] if channels == 1 else []),
        *_scaling_steps(pixels, channels),
    ]
