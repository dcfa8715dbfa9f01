"""Puts the plan's model where the user wants it."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.runner.input_files import input_files, same_file
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path
from ovdiag.system.folders import why_unwritable
from ovdiag.views.captions import model_name
from ovdiag.views.figures import listed

_EXAMPLE = ".example.py"
# The example's last line. A digest of all three files follows it.
_SEAL = b"# ovdiag replaces this model only while it and this file are unchanged: "


def suggested_name(settings: Settings) -> str:
    return f"{Path(model_name(settings).removeprefix('builtin:')).stem}-faster.xml"


def files_of_saved(xml: Path) -> tuple[Path, Path, Path]:
    """Returns the three files in the order of writing.

    The .xml is last, once the rest are whole.
    """
    return xml.with_suffix(".bin"), xml.with_suffix(_EXAMPLE), xml


def checked_target(text: str, settings: Settings) -> Path:
    path = Path(parse_path(text))
    if path.is_dir():
        path /= suggested_name(settings)
    elif not path.suffix:
        path = path.with_suffix(".xml")
    own = input_files([settings])
    if clash := same_file(path, own) or same_file(path.with_suffix(".bin"), own):
        raise BadInputError(
            f"Saving as {path.name} would overwrite your {clash.name}. Choose another name."
        )
    if path.suffix != ".xml":
        raise BadInputError(f"The model is saved as IR, so {path.name} must end in .xml.")
    if not path.parent.is_dir():
        raise BadInputError(f"The model cannot be saved: there is no folder {path.parent}.")
    if folders := [file.name for file in files_of_saved(path) if file.is_dir()]:
        raise BadInputError(f"The model cannot be saved: {folders[0]} is a folder.")
    _refuse_to_replace_others(path)
    if reason := why_unwritable(path.parent):
        raise BadInputError(f"The model cannot be saved in {path.parent}: {reason}.")
    return path


def _refuse_to_replace_others(xml: Path) -> None:
    there = [file.name for file in files_of_saved(xml) if file.is_file() and file.stat().st_size]
    if there and not _is_as_saved(xml):
        raise BadInputError(
            f"{listed(there)} {'is' if len(there) == 1 else 'are'} there already, and not as "
            "ovdiag saved them. Choose another name, or delete them."
        )


def _is_as_saved(xml: Path) -> bool:
    with suppress(OSError):
        example, seal, stated = xml.with_suffix(_EXAMPLE).read_bytes().rpartition(_SEAL)
        return bool(seal) and stated == _digest(xml, example)
    return False


def _digest(xml: Path, example: bytes) -> bytes:
    digests = [hashlib.sha256(example).digest()]
    for path in (xml, xml.with_suffix(".bin")):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest()[:24].encode() + b"\n"


def save(xml: Path, write_model: Callable[[Path], object], example: str) -> None:
    try:
        with tempfile.TemporaryDirectory(prefix=".ovdiag-", dir=xml.parent) as folder:
            draft, code = Path(folder, xml.name), f"{example}\n".encode()
            write_model(draft)
            draft.with_suffix(_EXAMPLE).write_bytes(code + _SEAL + _digest(draft, code))
            # Minutes have passed since the name was checked.
            _refuse_to_replace_others(xml)
            # An earlier model's graph must never be seen with these weights.
            xml.unlink(missing_ok=True)
            for made, target in zip(files_of_saved(draft), files_of_saved(xml), strict=True):
                made.replace(target)
    except OSError as error:
        raise MeasureError(f"{xml} could not be written: {error.strerror}.") from error
