"""A few of the user's frames with the model's answers, so that wrong pixels can be seen."""

import base64
from typing import Any

import numpy as np

from ovdiag.engine.answers.boxes import CLASS, SCORE
from ovdiag.engine.answers.matching import agreement
from ovdiag.engine.inputs import pictures
from ovdiag.engine.inputs.pictures import Array
from ovdiag.engine.transforms.judging import Answering, metadata_of
from ovdiag.engine.transforms.samples import stored_picture
from ovdiag.errors import BadInputError
from ovdiag.records.agreement import BOXES, CLASSES
from ovdiag.records.protocol import Contender, Preview, PreviewAnswers, Shown
from ovdiag.records.video import Picture
from ovdiag.settings import VIDEO, without

_SHOWN, _SIDE_PX, _MOST_BOXES = 4, 200, 40
_MASK_COLOURS = np.array([(255, 64, 64), (64, 220, 64), (64, 128, 255), (255, 200, 0)], np.uint8)


def preview(core: Any, asked: PreviewAnswers) -> Preview:
    data, stated = asked.data, metadata_of(core, asked.data)
    if data.pictures is None:
        raise BadInputError("Your inputs are arrays, which go to the model as they are.")
    model = Contender(without(data.settings, VIDEO), data.path)
    answering = Answering(core, data, model, asked.free_bytes)
    answers = answering.as_original(stated, seconds=1)
    reader, found = answers.reader, answers.by_frame
    if reader is None:
        plain = (_picture(stored_picture(data, n)) for n in data.judging[:_SHOWN])
        return Preview(tuple(Shown(picture, "") for picture in plain), None)
    # Frames with something in them come first.
    numbers = sorted(found, key=lambda number: not found[number].any())[:_SHOWN]
    shown = (
        _shown(stored_picture(data, n), reader.kind, found[n], stated.labels)
        for n in sorted(numbers)
    )
    return Preview(tuple(shown), agreement(reader, list(found.values()), list(found.values())))


def _shown(picture: Array, kind: str, answer: Array, labels: list[str]) -> Shown:
    def named(label: float, score: float) -> str:
        name = labels[int(label)] if 0 <= label < len(labels) else f"class {int(label)}"
        return f"{name} {score:.0%}"

    if kind == CLASSES:
        return Shown(_picture(picture), ", ".join(named(*head) for head in answer))
    if kind == BOXES:
        caption = ", ".join(named(row[CLASS], row[SCORE]) for row in answer[:2]) or "nothing found"
        boxes = answer[:_MOST_BOXES, :4].astype(float).round(4).tolist()
        return Shown(_picture(picture), caption, tuple(map(tuple, boxes)))
    return Shown(_picture(picture, answer), f"{(answer > 0).mean():.0%} of it is marked")


def _picture(picture: Array, mask: Array | None = None) -> Picture:
    ratio = _SIDE_PX / max(pictures.size_of(picture))
    width, height = (max(1, round(side * ratio)) for side in pictures.size_of(picture))
    rgb = np.broadcast_to(
        pictures.resized(picture, (width, height))[0, ..., ::-1], (height, width, 3)
    )
    if mask is not None:
        labels = mask[
            np.ix_(np.arange(height) * len(mask) // height, np.arange(width) * len(mask) // width)
        ]
        tinted = rgb // 2 + _MASK_COLOURS[labels % len(_MASK_COLOURS)] // 2
        rgb = np.where(labels[..., None] > 0, tinted, rgb)
    return Picture(width, height, base64.b64encode(rgb.tobytes()).decode())
