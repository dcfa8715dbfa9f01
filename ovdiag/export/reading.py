"""Opening a report's file, JSON or PNG, whatever its name says."""

import os
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.export import png_format
from ovdiag.export.json_format import MOST_BYTES, from_json
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_path

REPORT_SUFFIXES = (".json", ".png", ".jpg", ".jpeg", ".webp")
_OTHER_PICTURES = (b"\xff\xd8\xff", b"RIFF", b"GIF8", b"BM")
_STRIPPED = (
    "this picture holds no report. The clipboard and many chats drop it. Ask for the PNG that "
    "ovdiag saved, sent as a file or in a zip, or for the JSON."
)


def load_report(path: str | os.PathLike[str]) -> Report:
    """Reads a report from a JSON file, or from a PNG that ovdiag saved."""
    file = Path(parse_path(os.fspath(path)))
    try:
        return _parse(_read(file))
    except OSError as error:
        raise BadInputError(f"{file} cannot be read: {error.strerror}.") from error
    except BadInputError as error:
        raise BadInputError(f"{file.name} cannot be opened: {error}") from error


def _read(file: Path) -> bytes:
    with file.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if not content:
        raise BadInputError("it is empty.")
    return content


def _parse(content: bytes) -> Report:
    if content.startswith(_OTHER_PICTURES):
        raise BadInputError(_STRIPPED)
    if not content.startswith(png_format.SIGNATURE) or len(content) > MOST_BYTES:
        return from_json(content)
    text = png_format.extract(content, MOST_BYTES)
    if text is None:
        raise BadInputError(_STRIPPED)
    return from_json(text)
