"""Screenshots and reports, to files."""

import itertools
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QBuffer, QStandardPaths
from PySide6.QtGui import QImage

from ovdiag.records.errors import MeasureError
from ovdiag.system.folders import write_atomically


def png_bytes(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def fresh_path(suffix: str) -> Path:
    """A name that is not taken, in the user's Pictures or Documents, or else in their home."""
    places = QStandardPaths.StandardLocation
    place = places.PicturesLocation if suffix == ".png" else places.DocumentsLocation
    usual = Path(QStandardPaths.writableLocation(place))
    folder = usual if usual.is_absolute() and usual.is_dir() else Path.home()
    stem = datetime.now().strftime("ovdiag-%Y%m%d-%H%M%S")
    names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise MeasureError(
            f"{path.name} could not be saved in {path.parent}: {error.strerror}. "
            "Nothing is lost; save it somewhere else."
        ) from error
