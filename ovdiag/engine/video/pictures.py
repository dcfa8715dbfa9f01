"""Frames from a picture, or a folder of them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ovdiag.engine.pyav import pyav
from ovdiag.engine.video.source import Source
from ovdiag.errors import BadInputError
from ovdiag.records.video import Footage
from ovdiag.settings.sources import PICTURE_SUFFIXES

# The middle size of so many stands for the folder.
_PICTURES_SIZED = 15
_PICTURE_CODECS = {b"\xff\xd8": "mjpeg", b"\x89P": "png", b"BM": "bmp", b"RI": "webp",
                   b"II": "tiff", b"MM": "tiff"}  # fmt: skip


class Pictures(Source):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        place = Path(address)
        try:
            files = sorted(place.iterdir()) if place.is_dir() else [place]
        except OSError as error:
            raise BadInputError(f"{self.name} cannot be read: {error.strerror}.") from error
        self._files = [
            file
            for file in files
            if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != "."
        ]
        self._codec = ""
        spread = self._files[:: math.ceil(len(self._files) / _PICTURES_SIZED) or 1]
        pictures = filter(None, map(self._decode, spread))
        sizes = [(p.width, p.height) for p in pictures] or [self._first_size()]
        width, height = sorted(sizes, key=math.prod)[len(sizes) // 2]
        self.footage = Footage(self._codec, width, height, is_pictures=True)
        if len(set(sizes)) > 1:
            self.remark = (
                f"The pictures differ in size, so each is first scaled to {width}×{height}."
            )

    def _first_size(self) -> tuple[int, int]:
        first = next(self.frames())
        return first.width, first.height

    def frames(self) -> Iterator[Any]:
        while self._files:
            for file in list(self._files):
                if picture := self._decode(file):
                    yield picture
                else:
                    self._files.remove(file)
                    self.damage = self.damage or f"Skipped damaged pictures, such as {file.name}."
        raise BadInputError(
            f"{self.name} has no picture that can be read ({' '.join(PICTURE_SUFFIXES)})."
        )

    def spread(self, count: int) -> Iterator[Any]:
        return filter(None, map(self._decode, self._files[:: math.ceil(len(self._files) / count)]))

    def close(self) -> None:
        self._files = []

    def _decode(self, file: Path) -> Any:
        with suppress(BadInputError):
            picture, self._codec = read_picture(file)
            return picture
        return None


def read_picture(file: Path) -> tuple[Any, str]:
    """Returns a picture's frame and its codec. Opening it as a container would decode it twice."""
    av = pyav()
    try:
        content = file.read_bytes()
        codec = _PICTURE_CODECS[content[:2]]
        decoder = av.CodecContext.create(codec, "r")
        packet = av.Packet(_without_profile(content) if codec == "png" else content)
        return _upright([*decoder.decode(packet), *decoder.decode(None)][0]), codec
    except OSError as error:
        raise BadInputError(f"{file.name} cannot be read: {error.strerror}.") from error
    except (LookupError, av.FFmpegError) as error:
        raise BadInputError(f"{file.name} cannot be read: it is damaged, or no picture.") from error


def _without_profile(png: bytes) -> bytes:
    """Renames a PNG's colour profile, so that the decoder skips it. OpenCV ignores it too.

    PyAV frees the profile's name twice once `side_data` has been read, which crashes the process.
    """
    head, mark, rest = png.partition(b"IDAT")
    return head.replace(b"iCCP", b"icCp") + mark + rest


def _upright(picture: Any) -> Any:
    """Turns a picture as its EXIF data says, which OpenCV does too."""
    stated = picture.side_data.get("DISPLAYMATRIX")
    if stated is None:
        return picture
    # A point (x, y) is shown at (ax + cy, bx + dy).
    a, b, _, c, d = np.frombuffer(bytes(stated), np.int32)[:5].tolist()
    if a > 0 and d > 0:
        return picture
    pixels = picture.to_ndarray(format="bgr24")
    pixels = pixels if a else pixels.swapaxes(0, 1)
    pixels = pixels[:: -1 if b + d < 0 else 1, :: -1 if a + c < 0 else 1]
    return pyav().VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "bgr24")
