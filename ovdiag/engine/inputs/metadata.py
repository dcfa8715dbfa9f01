"""What a model's exporter wrote down: its picture size, its pixels and its classes."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ovdiag.engine.protobuf import descend, mapped, text
from ovdiag.settings import pixels as kinds
from ovdiag.settings.pixels import BY_MODEL, PRESETS, Pixels

_METADATA, _ENTRY_KEY, _ENTRY_VALUE = 14, 1, 2
_ULTRALYTICS_KEYS = ("author", "description", "head", "imgsz", "names", "task")
# OpenVINO's Model API and DL Streamer read these, in the section `model_info`.
_MODEL_INFO, _OURS = "model_info", "ovdiag"
_VALUE_KEYS = ("reverse_input_channels", "mean_values", "scale_values")
_RESIZE_KEYS = ("resize_type", "pad_value")
_RESIZE_TYPES = {
    "standard": kinds.STRETCH,
    "fit_to_window_letterbox": kinds.LETTERBOX,
    "crop": kinds.CROP,
    "fit_to_window": kinds.PAD,
}
_YES = ("yes", "true", "1")


class Metadata:
    def __init__(self, model: Any, path: Path) -> None:
        self._model = model
        self._ultralytics = _section(model, "framework", _ULTRALYTICS_KEYS)
        # Missing or damaged metadata states nothing, and what is not stated is never assumed.
        with suppress(OSError, ValueError, IndexError):
            is_onnx = path.suffix.lower() == ".onnx"
            self._ultralytics = self._ultralytics or (_in_onnx(path) if is_onnx else _in_yaml(path))

    @property
    def size(self) -> tuple[int, int] | None:
        """The height and the width that it was trained at."""
        sides = [int(side) for side in re.findall(r"\d{1,5}", self._ultralytics.get("imgsz", ""))]
        return (sides[0], sides[-1]) if len(sides) in (1, 2) and all(sides) else None

    @property
    def labels(self) -> list[str]:
        if named := self._info("labels").split():
            return named
        names = self._ultralytics.get("names", "")
        return [name.strip() for name in re.findall(r"\d+: *['\"]?([^'\"\n]+)", names)]

    @property
    def is_classifier(self) -> bool:
        return "classif" in f"{self._ultralytics.get('task')} {self._info('model_type')}".lower()

    @property
    def least_score(self) -> float | None:
        """The score from which a detection counts."""
        stated = _numbers(self._info("confidence_threshold"))
        return stated[0] if stated and 0 < stated[0] < 1 else None

    @property
    def pixels(self) -> Pixels:
        if ours := _section(self._model, _OURS, (*_VALUE_KEYS, *_RESIZE_KEYS)):
            return _stated_in(ours)
        found = _stated_in(_section(self._model, _MODEL_INFO, (*_VALUE_KEYS, *_RESIZE_KEYS)))
        if self._info("otx_version") and found.is_known:
            # Geti's keys begin from RGB pictures.
            found = replace(found, is_rgb=not found.is_rgb)
        if self._ultralytics.get("author") == "Ultralytics":
            usual = self._of_ultralytics()
            found = replace(found if found.is_known else usual, resize=usual.resize)
        is_converted = any(
            map(_is_set, _section(self._model, "conversion_parameters", _VALUE_KEYS).values())
        )
        # Then some of it is inside the model by now, and the keys no longer tell what is left.
        is_stale = is_converted or self._info("embedded_processing").lower() in _YES
        return Pixels(resize=found.resize, pad_value=found.pad_value) if is_stale else found

    def _of_ultralytics(self) -> Pixels:
        about = self._ultralytics
        resize = kinds.CROP if about.get("task") == "classify" else kinds.LETTERBOX
        if "detr" in f"{about.get('head')} {about.get('description')}".lower():
            resize = kinds.STRETCH
        return replace(PRESETS[kinds.YOLO], resize=resize, stated_by=BY_MODEL)

    def _info(self, key: str) -> str:
        return _section(self._model, _MODEL_INFO, (key,)).get(key, "")


def restate_pixels(model: Any, pixels: Pixels, has_values: bool, has_resize: bool) -> None:
    """Makes a changed model's metadata true again.

    `pixels` is what a program must still do. What the model now `has` inside leaves `model_info`,
    or DL Streamer would do it a second time.
    """
    gone = (*(_VALUE_KEYS if has_values else ()), *(_RESIZE_KEYS if has_resize else ()))
    if gone and model.has_rt_info(_MODEL_INFO):
        stated = model.get_rt_info(_MODEL_INFO).astype(dict)
        model.set_rt_info(
            {key: value for key, value in stated.items() if key not in gone}, _MODEL_INFO
        )
    if not pixels.is_known:
        return
    resize_type = next((name for name, kind in _RESIZE_TYPES.items() if kind == pixels.resize), "")
    mean, scale = (" ".join(map(str, each)) for each in (pixels.mean or (0,), pixels.scale or (1,)))
    values = (pixels.is_rgb, mean, scale, resize_type or "unknown", pixels.pad_value)
    for key, value in zip((*_VALUE_KEYS, *_RESIZE_KEYS), values, strict=True):
        model.set_rt_info(str(value), [_OURS, key])


def _stated_in(section: dict[str, str]) -> Pixels:
    mean, scale, pad = (_numbers(section.get(k, "")) for k in (*_VALUE_KEYS[1:], "pad_value"))
    resize = _RESIZE_TYPES.get(section.get("resize_type", ""))
    found = Pixels(
        resize=resize, pad_value=int(pad[0]) % 256 if pad else 0 if resize else Pixels().pad_value
    )
    is_whole = {len(mean), len(scale)} <= {0, 1, 3} and all(scale)
    if not (is_whole and section.keys() & _VALUE_KEYS):
        return found
    is_rgb = section.get("reverse_input_channels", "").lower() in _YES
    return replace(found, mean=mean, scale=scale, is_rgb=is_rgb, stated_by=BY_MODEL)


def _is_set(value: str) -> bool:
    return value.lower() not in ("", "false", "no", "none", "()", "[]")


def _numbers(stated: str) -> tuple[float, ...]:
    return tuple(map(float, re.findall(r"-?\d{1,9}(?:\.\d+)?(?:e-?\d)?", stated)))


def _section(model: Any, name: str, keys: tuple[str, ...]) -> dict[str, str]:
    there = (key for key in keys if model and model.has_rt_info([name, key]))
    return {key: str(model.get_rt_info([name, key]).astype(str)) for key in there}


def _in_onnx(path: Path) -> dict[str, str]:
    with mapped(path) as data:
        entries = descend(data, (0, len(data)), _METADATA)
        return {text(data, at, _ENTRY_KEY): text(data, at, _ENTRY_VALUE) for at in entries}


def _in_yaml(path: Path) -> dict[str, str]:
    """Reads the file that Ultralytics puts beside an IR. A value may go on over indented lines."""
    content = path.with_name("metadata.yaml").read_text("utf-8-sig")
    pairs = re.findall(r"(?m)^(\w+):(.*(?:\n[ -].*)*)", content)
    return {key: value.strip() for key, value in pairs}
