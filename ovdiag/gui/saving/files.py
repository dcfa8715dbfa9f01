"""Screenshots and reports, to files."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QBuffer, QStandardPaths
from PySide6.QtGui import QImage

from ovdiag.errors import MeasureError
from ovdiag.records.report import Report
from ovdiag.storage import png_format
from ovdiag.storage.json_format import to_json
from ovdiag.system.folders import unused, write_atomically


def png_with_report(image: QImage, report: Report) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return png_format.embed(bytes(buffer.data().data()), to_json(report))


def fresh_path(suffix: str) -> Path:
    """A name that is not taken, in the user's Pictures or Documents, or else in their home."""
    places = QStandardPaths.StandardLocation
    place = places.PicturesLocation if suffix == ".png" else places.DocumentsLocation
    usual = Path(QStandardPaths.writableLocation(place))
    folder = usual if usual.is_absolute() and usual.is_dir() else Path.home()
    return unused(folder / f"{datetime.now():ovdiag-%Y%m%d-%H%M%S}{suffix}")


def save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise MeasureError(
            f"{path.name} could not be saved in {path.parent}: {error.strerror}. "
            "Nothing is lost; save it somewhere else."
        ) from error
