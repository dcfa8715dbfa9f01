"""Puts the plan's model where the user wants it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from ovdiag.diagnosis.snippets.recipe import HEADING_LEAD
from ovdiag.errors import BadInputError, MeasureError
from ovdiag.runner.input_files import input_files, same_file
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path
from ovdiag.system.folders import why_unwritable
from ovdiag.wording.captions import model_name

_EXAMPLE = ".example.py"


def suggested_name(settings: Settings) -> str:
    return f"{Path(model_name(settings).removeprefix('builtin:')).stem}-faster.xml"


def files_of_saved(xml: Path) -> tuple[Path, Path, Path]:
    """The .xml comes last: whoever sees it finds the others whole."""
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
    if any(map(_has_content, files_of_saved(path))) and not _was_saved_here(path):
        raise BadInputError(
            f"{path.name} or its weights are there already, and ovdiag did not save them. "
            "Choose another name, or delete them."
        )
    if reason := why_unwritable(path.parent):
        raise BadInputError(f"The model cannot be saved in {path.parent}: {reason}.")
    return path


def _has_content(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def _was_saved_here(xml: Path) -> bool:
    example = xml.with_suffix(_EXAMPLE)
    return example.is_file() and example.read_bytes().startswith(f"# {HEADING_LEAD}".encode())


def save(xml: Path, write_model: Callable[[Path], object], example: str) -> None:
    try:
        with tempfile.TemporaryDirectory(prefix=".ovdiag-", dir=xml.parent) as folder:
            draft = Path(folder, xml.name)
            write_model(draft)
            draft.with_suffix(_EXAMPLE).write_text(example, encoding="utf-8")
            # An earlier model's graph must never be seen with these weights.
            xml.unlink(missing_ok=True)
            for made, target in zip(files_of_saved(draft), files_of_saved(xml), strict=True):
                made.replace(target)
    except OSError as error:
        raise MeasureError(f"{xml} could not be written: {error.strerror}.") from error
