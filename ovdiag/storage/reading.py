"""Opening a report's file, JSON or PNG, packed or not, whatever its name says."""

import gzip
import io
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from ovdiag.errors import BadInputError
from ovdiag.records.report import Report
from ovdiag.settings.parsing import parse_path
from ovdiag.storage import png_format
from ovdiag.storage.json_format import MOST_BYTES, from_json
from ovdiag.views.figures import listed, printable

REPORT_SUFFIXES = (".json", ".png", ".jpg", ".jpeg", ".webp", ".zip", ".gz", ".tgz", ".tar")
_OTHER_PICTURES = (b"\xff\xd8\xff", b"RIFF", b"GIF8", b"BM")
_GZIP, _ZIP = b"\x1f\x8b", b"PK"
_TAR, _TAR_AT = b"ustar", 257
# Each may unpack to the largest size that a report may have.
_MOST_FILES = 20
_STRIPPED = (
    "this picture holds no report. The clipboard and many chats drop it. Ask for the PNG that "
    "ovdiag saved, sent as a file or in a zip, or for the JSON."
)


def load_report(path: str | os.PathLike[str]) -> Report:
    """Reads a report from a JSON file or a PNG that ovdiag saved, or from an archive of one."""
    file = Path(parse_path(os.fspath(path)))
    try:
        with file.open("rb") as stream:
            return _report_in(_read(stream))
    except OSError as error:
        raise BadInputError(f"{file} cannot be read: {error.strerror}.") from error
    except BadInputError as error:
        raise BadInputError(f"{file.name} cannot be opened: {error}") from error


def _read(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """Reads to one byte past the limit, which is enough for the parser to refuse it."""
    content = stream.read(MOST_BYTES + 1)
    if not content:
        raise BadInputError("it is empty.")
    return content


def _report_in(content: bytes) -> Report:
    try:
        if len(content) <= MOST_BYTES and content.startswith(_GZIP):
            content = _read(gzip.GzipFile(fileobj=io.BytesIO(content)))
        if len(content) <= MOST_BYTES and content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                return _only_report_among(archive.namelist(), archive.open)
        if len(content) <= MOST_BYTES and content.startswith(_TAR, _TAR_AT):
            with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
                files = {member.name: member for member in tar if member.isfile()}
                return _only_report_among(
                    files, lambda name: tarfile.ExFileObject(tar, files[name])
                )
    except (NotImplementedError, RuntimeError) as error:
        raise BadInputError("it has a password or a rare compression. Unpack it first.") from error
    except (
        OSError,
        EOFError,
        ValueError,
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
    ) as error:
        raise BadInputError("the archive is damaged or cut short.") from error
    return _parse(content)


def _only_report_among(names: Iterable[str], open_file: Callable[[str], IO[bytes]]) -> Report:
    """Reads an archive's one report, and passes over timelines, settings and other pictures.

    macOS adds hidden twins. A picture and a JSON of one name are one report.
    """
    paths = {name: PurePosixPath(name) for name in sorted(names)}
    likely = [
        name
        for name, path in paths.items()
        if path.suffix.lower() in (".json", ".png") and not path.name.startswith(".")
    ]
    if len(likely) > _MOST_FILES:
        raise BadInputError(f"the archive holds {len(likely)} pictures and JSON files. Unpack it.")
    reports: dict[PurePosixPath, tuple[str, Report]] = {}
    refusals = []
    for name in likely:
        try:
            reports.setdefault(paths[name].with_suffix(""), (name, _parse(_read(open_file(name)))))
        except BadInputError as error:
            refusals.append(f"In {printable(name)}, {error}")
    if len(reports) > 1:
        some = printable(listed(name for name, _ in list(reports.values())[:5]))
        raise BadInputError(f"the archive holds {len(reports)} reports, such as {some}. Unpack it.")
    if not reports:
        why = " ".join(refusals[:3]) or "If it holds a model, unpack it first."
        raise BadInputError(f"the archive holds no report. {why}")
    return reports.popitem()[1][1]


def _parse(content: bytes) -> Report:
    if content.startswith(_OTHER_PICTURES):
        raise BadInputError(_STRIPPED)
    if not content.startswith(png_format.SIGNATURE) or len(content) > MOST_BYTES:
        return from_json(content)
    text = png_format.extract(content, MOST_BYTES)
    if text is None:
        raise BadInputError(_STRIPPED)
    return from_json(text)
