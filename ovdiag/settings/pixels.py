"""How a frame becomes a model's input. It is stated by the model or the user, and never guessed."""

from dataclasses import dataclass, replace

from ovdiag.errors import BadInputError
from ovdiag.settings import Settings

# A letterbox pads on both sides. `pad` pads on the right and below, as YOLOX does.
STRETCH, LETTERBOX, CROP, PAD = RESIZES = ("stretch", "letterbox", "crop", "pad")
# Who has stated it.
BY_MODEL, BY_USER = "model", "user"
RAW, YOLO, IMAGENET = "raw", "yolo", "imagenet"
Size = tuple[int, ...]
# OpenVINO stretches 16 to 235 over all values. These undo that for a video that had them all.
FULL_RANGE_SCALE = 1.164
FULL_RANGE_MEAN = -16 * FULL_RANGE_SCALE


@dataclass(frozen=True)
class Pixels:
    """How BGR pixels from 0 to 255 become the model's values.

    They are resized, swapped to RGB, less the mean, and divided by the scale, in that order.
    """

    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    is_rgb: bool = False
    # None if nobody has said. Frames are then stretched, which is right only for timing.
    resize: str | None = None
    pad_value: int = 114
    # Of the order, the mean and the scale. None if nobody has stated them.
    stated_by: str | None = None

    @property
    def is_known(self) -> bool:
        return self.stated_by is not None

    @property
    def is_scaled(self) -> bool:
        return any(self.mean) or any(value != 1 for value in self.scale)

    def has_values_of(self, other: "Pixels") -> bool:
        """Says whether both give the same values, apart from rounding in what was typed."""
        ours, theirs = (
            (*((each.mean or (0.0,)) * 3)[:3], *((each.scale or (1.0,)) * 3)[:3])
            for each in (self, other)
        )
        is_near = all(abs(a - b) <= 0.01 * max(a, b, 1) for a, b in zip(ours, theirs, strict=True))
        return is_near and self.is_rgb == other.is_rgb


PRESETS = {
    RAW: Pixels(),
    YOLO: Pixels(scale=(255.0,), is_rgb=True, resize=LETTERBOX),
    IMAGENET: Pixels((123.675, 116.28, 103.53), (58.395, 57.12, 57.375), True, CROP),
}


def states_values(settings: Settings) -> bool:
    """Says whether the range of the values is stated.

    An order alone leaves it open. So do a mean of 0 and a scale of 1, which model cards give for
    pixels from 0 to 1 and others for pixels from 0 to 255.
    """
    given = Pixels(_numbers(settings.mean), _numbers(settings.scale))
    return bool(settings.pixels) or given.is_scaled


def pixels_in_use(settings: Settings, stated: Pixels) -> Pixels:
    """Returns what the settings say, and for the rest what the model has `stated`."""
    if not states_values(settings):
        resize, is_rgb = settings.resize or stated.resize, settings.rgb or stated.is_rgb
        return replace(stated, resize=resize, is_rgb=is_rgb)
    preset = PRESETS[settings.pixels or RAW]
    mean, scale = _from_0_to_255(_numbers(settings.mean), _numbers(settings.scale), preset)
    resize = settings.resize or preset.resize or stated.resize
    return Pixels(mean, scale, settings.rgb or preset.is_rgb, resize, stated.pad_value, BY_USER)


def _numbers(text: str | None) -> tuple[float, ...]:
    return tuple(map(float, text.split(","))) if text else ()


def _from_0_to_255(
    mean: tuple[float, ...], scale: tuple[float, ...], preset: Pixels
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Takes a model card's mean and deviation too, which are for pixels from 0 to 1."""
    is_mean_small = any(mean) and max(map(abs, mean)) <= 1
    is_scale_small = bool(scale) and max(scale) <= 1 and (is_mean_small or min(scale) < 1)
    if (is_mean_small and scale and not is_scale_small) or (
        is_scale_small and any(mean) and not is_mean_small
    ):
        raise BadInputError(
            "One of the mean and the scale is for pixels from 0 to 1, and the other for pixels "
            "from 0 to 255. Give both for the same range."
        )
    if not (is_mean_small or is_scale_small):
        return mean or preset.mean, scale or preset.scale
    mean, scale = (tuple(round(255 * value, 6) for value in each) for each in (mean, scale))
    return mean or preset.mean, scale or preset.scale or (255.0,)


@dataclass(frozen=True)
class Fit:
    """A frame is cut to `box`, resized to `size`, and then padded."""

    # Left, top, right and bottom, of the frame and of the padding.
    box: tuple[int, int, int, int]
    size: Size
    pads: tuple[int, int, int, int] = (0, 0, 0, 0)


def fit(frame: Size, wanted: Size, resize: str | None) -> Fit:
    """Returns how a frame gets the wanted width and height."""
    (width, height), (to_width, to_height) = frame, wanted
    if resize == CROP:
        ratio = min(width / to_width, height / to_height)
        kept = [max(1, round(side * ratio)) for side in wanted]
        left, top = (width - kept[0]) // 2, (height - kept[1]) // 2
        return Fit((left, top, left + kept[0], top + kept[1]), wanted)
    if resize not in (LETTERBOX, PAD):
        return Fit((0, 0, width, height), wanted)
    ratio = min(to_width / width, to_height / height)
    size = tuple(max(1, round(side * ratio)) for side in frame)
    across, down = to_width - size[0], to_height - size[1]
    left, top = (across // 2, down // 2) if resize == LETTERBOX else (0, 0)
    return Fit((0, 0, width, height), size, (left, top, across - left, down - top))
