"""Puts the plan's model where the user wants it."""

import hashlib
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.runner.catalog import inspect_model, model_path
from ovdiag.runner.input_files import input_files, same_file
from ovdiag.settings import Settings
from ovdiag.settings.parsing import parse_path
from ovdiag.system.folders import why_unwritable
from ovdiag.views.captions import FOLDER_EXAMPLE, model_name
from ovdiag.views.figures import listed

_EXAMPLE = ".example.py"
# The example's last line. A digest of all three files follows it.
_SEAL = b"# ovdiag replaces this model only while it and this file are unchanged: "
_BESIDE_A_MODEL = (
    "config.json", "generation_config.json", "openvino_tokenizer.*", "openvino_detokenizer.*",
    "tokenizer.*", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
    "vocab.*", "merges.txt", "chat_template.*",
)  # fmt: skip


def suggested_name(settings: Settings) -> str:
    return f"{Path(model_name(settings).removeprefix('builtin:')).stem}-faster.xml"


def files_of_saved(xml: Path) -> tuple[Path, Path, Path]:
    """Returns the three files in the order of writing.

    The .xml is last, once the rest are whole.
    """
    return xml.with_suffix(".bin"), xml.with_suffix(_EXAMPLE), xml


def target_for(text: str, settings: Settings) -> Path:
    """Returns the folder for a language model, and the .xml for any other."""
    cancel = threading.Event()
    # Only an IR can be a language model, and reading another format may take long.
    is_ir = not settings.is_builtin and model_path(settings, cancel).suffix.lower() == ".xml"
    if is_ir and inspect_model(settings, cancel).language:
        return checked_folder(text)
    return checked_target(text, settings)


def checked_folder(text: str) -> Path:
    path = Path(parse_path(text))
    if path.suffix == ".xml":
        raise BadInputError("A language model is saved as a folder. Give a name without .xml.")
    if path.is_file() or path.is_symlink() or (path.is_dir() and any(path.iterdir())):
        raise BadInputError(f"{path.name} is there already. Name a new folder, or an empty one.")
    _check_parent(path)
    return path


def _check_parent(path: Path) -> None:
    if not path.parent.is_dir():
        raise BadInputError(f"The model cannot be saved: there is no folder {path.parent}.")
    if reason := why_unwritable(path.parent):
        raise BadInputError(f"The model cannot be saved in {path.parent}: {reason}.")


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
    if folders := [file.name for file in files_of_saved(path) if file.is_dir()]:
        raise BadInputError(f"The model cannot be saved: {folders[0]} is a folder.")
    _refuse_to_replace_others(path)
    _check_parent(path)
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


def save_folder(target: Path, model: Path, original: Path, example: str) -> None:
    """Saves a language model with what GenAI needs from its `original` folder."""
    beside = (file for pattern in _BESIDE_A_MODEL for file in original.glob(pattern))
    try:
        with tempfile.TemporaryDirectory(prefix=".ovdiag-", dir=target.parent) as folder:
            (draft := Path(folder, "model")).mkdir()
            for file in filter(Path.is_file, (model, model.with_suffix(".bin"), *beside)):
                shutil.copyfile(file, draft / file.name)
            (draft / FOLDER_EXAMPLE).write_text(f"{example}\n", encoding="utf-8")
            # This fails for a folder that has been filled meanwhile.
            if target.is_dir():
                target.rmdir()
            draft.rename(target)
    except OSError as error:
        raise MeasureError(f"{target} could not be written: {error.strerror}.") from error
