"""The files in which the probe keeps tensors. probe/recordings.cpp writes them.

A model has a folder, and each frame a numbered folder in that. They stay out of reports.
"""

import re
from pathlib import Path
from typing import NamedTuple

_TENSOR = re.compile(r"(\d+)_(\w+?)_([\dx]*)\.bin")


class TensorFile(NamedTuple):
    path: Path
    type: str
    shape: tuple[int, ...]


def frames_in(folder: Path) -> list[Path]:
    """Returns them in the order of their numbers, which is mixed."""
    frames = (each for each in folder.glob("[0-9]*") if each.name.isdecimal())
    return sorted(frames, key=lambda frame: int(frame.name))


def tensors_in(frame: Path) -> list[TensorFile]:
    """Returns them in the order of the model's inputs, or of its outputs."""
    named = filter(None, (_TENSOR.fullmatch(file.name) for file in frame.iterdir()))
    return [
        TensorFile(frame / found[0], found[2], tuple(map(int, filter(None, found[3].split("x")))))
        for found in sorted(named, key=lambda found: int(found[1]))
    ]


def tensor_name(index: int, type_name: str, shape: tuple[int, ...]) -> str:
    return f"{index}_{type_name}_{'x'.join(map(str, shape))}.bin"
