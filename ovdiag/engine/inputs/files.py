"""Inputs from .npy, .npz, raw .bin and image files, or a folder of them."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine.failures import failing_as
from ovdiag.engine.inputs.pictures import of_frame, to_values
from ovdiag.engine.video.pictures import read_picture
from ovdiag.errors import BadInputError
from ovdiag.records.run import ModelInput
from ovdiag.settings.inputs import FILE_SUFFIXES
from ovdiag.settings.pixels import Pixels
from ovdiag.settings.sources import PICTURE_SUFFIXES

_ARRAYS = (".npy", ".npz")


def files_in(path: str) -> list[Path]:
    place = Path(path)
    if not place.exists():
        raise BadInputError(f"There is no input file {place}.")
    files = sorted(place.iterdir()) if place.is_dir() else [place]
    files = [file for file in files if file.suffix.lower() in FILE_SUFFIXES and file.name[0] != "."]
    if not files:
        raise BadInputError(f"{place.name} is no input. Give one of: {' '.join(FILE_SUFFIXES)}.")
    return files


def names_in(path: str) -> list[str]:
    """Of the arrays in a .npz; empty for any other file."""
    file = files_in(path)[0]
    if file.suffix.lower() != ".npz":
        return []
    with failing_as(f"{file.name} cannot be read", BadInputError), np.load(file) as archive:
        return list(archive.files)


def stored_shape(path: str, name: str, position: int) -> tuple[int, ...] | None:
    """Only arrays have a shape of their own."""
    file = files_in(path)[0]
    return _array(file, name, position).shape if file.suffix.lower() in _ARRAYS else None


def holds_pictures(path: str) -> bool:
    return files_in(path)[0].suffix.lower() in PICTURE_SUFFIXES


def frames_in(port: ModelInput, position: int) -> int:
    """Returns how many frames `read_frame` gives before it begins again."""
    files = files_in(port.values)
    if len(files) > 1 or holds_pictures(port.values):
        return len(files)
    if files[0].suffix.lower() in _ARRAYS:
        values = _array(files[0], port.name, position).size
    else:
        values = files[0].stat().st_size // getattr(ov.Type, port.type).size
    return max(1, values // max(1, math.prod(port.data_shapes[0])))


def read_frame(
    port: ModelInput, position: int, frame: int, shape: tuple[int, ...], dtype: Any, pixels: Pixels
) -> NDArray[Any]:
    files = files_in(port.values)
    file, size = files[frame % len(files)], math.prod(shape)
    if file.suffix.lower() in _ARRAYS:
        values = _array(file, port.name, position)
        _check_shape(file, values.shape, shape, port.name)
    elif file.suffix.lower() == ".bin":
        values = _raw(file, port, shape, dtype)
    else:
        return to_values(picture_in(file, port), port.layout or "", shape, dtype, pixels)
    flat = values.reshape(-1)
    # A file with several frames gives them in turn; one with less than a batch is repeated.
    start = frame % max(1, flat.size // max(1, size)) * size
    return np.resize(flat[start : start + size], shape).astype(dtype)


def _array(file: Path, name: str, position: int) -> NDArray[Any]:
    with failing_as(f"{file.name} cannot be read", BadInputError):
        # Mapped, since it may hold far more frames than are used. Pickles are never loaded.
        loaded = np.load(file, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded as archive:
                keys = archive.files
                loaded = archive[name if name in keys else keys[position % len(keys)]]
    if loaded.dtype.kind not in "biuf":
        raise BadInputError(f"{file.name} holds {loaded.dtype}, not numbers.")
    return np.asarray(loaded)


def _check_shape(file: Path, found: tuple[int, ...], wanted: tuple[int, ...], name: str) -> None:
    item = wanted[1:] if len(wanted) > 1 else wanted
    if (item and found[-len(item) :] != item) or 0 in found:
        raise BadInputError(
            f"{file.name} has the shape {list(found)}, and '{name}' takes {list(wanted)}."
        )


def _raw(file: Path, port: ModelInput, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    item_bytes = math.prod(shape[1:] if len(shape) > 1 else shape) * np.dtype(dtype).itemsize
    found = file.stat().st_size
    if not found or found % item_bytes:
        raise BadInputError(
            f"{file.name} has {found:,} bytes, and a frame of '{port.name}' ({port.type}) has "
            f"{item_bytes:,}."
        )
    return np.memmap(file, dtype, "r")


def picture_in(file: Path, port: ModelInput) -> NDArray[Any]:
    if not port.is_picture:
        raise BadInputError(
            f"'{port.name}' {list(port.data_shapes[0])} does not look like a picture of 1 or 3 "
            "channels. Set its layout, such as NHWC."
        )
    return of_frame(read_picture(file)[0], port.sizes["C"])
