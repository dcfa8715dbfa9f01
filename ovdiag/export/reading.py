"""Opening a report's file, JSON or PNG, packed or not, whatever its name says."""

import gzip
import io
import os
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from ovdiag.errors import BadInputError
from ovdiag.export import png_format
from ovdiag.export.json_format import MOST_BYTES, from_json
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_path
from ovdiag.wording.figures import listed, printable

REPORT_SUFFIXES = (".json", ".png", ".jpg", ".jpeg", ".webp", ".zip", ".gz")
_OTHER_PICTURES = (b"\xff\xd8\xff", b"RIFF", b"GIF8", b"BM")
_GZIP, _ZIP = b"\x1f\x8b", b"PK"
_STRIPPED = (
    "this picture holds no report. The clipboard and many chats drop it. Ask for the PNG that "
    "ovdiag saved, sent as a file or in a zip, or for the JSON."
)


def load_report(path: str | os.PathLike[str]) -> Report:
    """Reads a report from a JSON file or a PNG that ovdiag saved, or from a zip or gzip of one."""
    file = Path(parse_path(os.fspath(path)))
    try:
        with file.open("rb") as stream:
            return _parse(_unpacked(_read(stream)))
    except OSError as error:
        raise BadInputError(f"{file} cannot be read: {error.strerror}.") from error
    except BadInputError as error:
        raise BadInputError(f"{file.name} cannot be opened: {error}") from error


def _read(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """One byte past the limit is enough for the parser to refuse it."""
    content = stream.read(MOST_BYTES + 1)
    if not content:
        raise BadInputError("it is empty.")
    return content


def _unpacked(content: bytes) -> bytes:
    if len(content) > MOST_BYTES or not content.startswith((_GZIP, _ZIP)):
        return content
    try:
        if content.startswith(_GZIP):
            return _read(gzip.GzipFile(fileobj=io.BytesIO(content)))
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _read(archive.open(_only_report_in(archive)))
    except (NotImplementedError, RuntimeError) as error:
        raise BadInputError("it has a password or a rare compression. Unpack it first.") from error
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInputError("the archive is damaged or cut short.") from error


def _only_report_in(archive: zipfile.ZipFile) -> str:
    """macOS adds hidden twins. A picture and a JSON of one name are one report."""
    paths = sorted((PurePosixPath(name) for name in archive.namelist()), reverse=True)
    reports = {
        path.with_suffix(""): str(path)
        for path in paths
        if path.suffix.lower() in (".json", ".png") and not path.name.startswith(".")
    }
    if not reports:
        raise BadInputError("the zip holds no report. If it holds a model, unpack it first.")
    if len(reports) > 1:
        names = printable(listed(sorted(reports.values())[:5]))
        raise BadInputError(f"the zip holds {len(reports)} reports, such as {names}. Unpack it.")
    return reports.popitem()[1]


def _parse(content: bytes) -> Report:
    if content.startswith(_OTHER_PICTURES):
        raise BadInputError(_STRIPPED)
    if not content.startswith(png_format.SIGNATURE) or len(content) > MOST_BYTES:
        return from_json(content)
    text = png_format.extract(content, MOST_BYTES)
    if text is None:
        raise BadInputError(_STRIPPED)
    return from_json(text)
