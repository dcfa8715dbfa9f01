"""Finds the file that the user means, and says what is wrong with one that is no model.

OpenVINO answers most such files with the same "Unable to read the model".
"""

import difflib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from ovdiag.engine.onnx_external import external_files
from ovdiag.engine.protobuf import fields, mapped
from ovdiag.errors import BadInputError
from ovdiag.settings import BUILTIN_PREFIX
from ovdiag.settings.language import is_tokenizer

MODEL_SUFFIXES = (".xml", ".onnx", ".pdmodel", ".tflite", ".pb", ".blob")
_DESCRIBED_BY = {".bin": ".xml", ".pdiparams": ".pdmodel"}
_NEEDS_CONVERTING = (".pt", ".pth", ".safetensors", ".ckpt", ".h5", ".keras", ".caffemodel")
_NOT_MODELS = (
    (b"version https://git-lfs", "a Git LFS pointer, not the model. Fetch it with git lfs pull"),
    (b"<!doctype html", "a saved web page, not a model. Download the raw file"),
    (b"<html", "a saved web page, not a model. Download the raw file"),
    (b"pk\x03\x04", "a zip archive. Unpack it first"),
    (b"\x1f\x8b", "a gzip archive. Unpack it first"),
    (b"7z\xbc\xaf", "a 7z archive. Unpack it first"),
    (b"\xfd7zxz", "an xz archive. Unpack it first"),
    (b"gguf", "a GGUF file, which ovdiag does not run. Export the model with optimum-cli"),
    (b"rar!", "a RAR archive. Unpack it first"),
)
_PIPELINE = (
    "They are one pipeline, such as for speech or for pictures with text, which ovdiag does not "
    "run. Trace the program that uses them, to get each model's share: ovdiag trace -- COMMAND."
)
_OLDEST_IR = 10
_ONNX_GRAPH, _ONNX_FIRST_BYTE = 7, 0x08


def locate_model(given: str) -> Path:
    """Symlinks are kept: an IR's weights lie beside the link, not beside its target."""
    path = Path(given)
    try:
        path = _find(path)
        if path.is_file():
            _check_content(path)
            if path.suffix.lower() == ".xml":
                _check_ir(path)
            elif path.suffix.lower() == ".onnx":
                _check_onnx(path)
    except OSError as error:
        name = Path(error.filename or path).name
        raise BadInputError(f"{name} cannot be read: {error.strerror}.") from error
    return path


def files_of(model_path: Path) -> list[Path]:
    """Every file that a located model is read from. Those that are missing are left out."""
    suffix = model_path.suffix.lower()
    if os.path.isdir(model_path):  # noqa: PTH112  (Path's can raise)
        parts = ("saved_model.pb", "variables/**/*", "assets/**/*")
        found = [path for part in parts for path in sorted(model_path.glob(part))]
    elif weights := next((own for own, of in _DESCRIBED_BY.items() if of == suffix), None):
        lower, upper = model_path.with_suffix(weights), model_path.with_suffix(weights.upper())
        found = [model_path, lower if os.path.lexists(lower) else upper]
    else:
        # OpenVINO knows ONNX by its content, whatever its name.
        is_other = suffix in MODEL_SUFFIXES and suffix != ".onnx"
        found = [model_path, *(() if is_other else external_files(model_path))]
    return list(filter(os.path.isfile, dict.fromkeys(found)))


def _find(path: Path) -> Path:
    if path.is_dir():
        return path if (path / "saved_model.pb").exists() else _only_model_in(path)
    if not path.exists():
        raise BadInputError(f"There is no file {path}.{_near_match(path)}")
    if not path.is_file():
        raise BadInputError(f"{path} is not an ordinary file.")
    if path.name == "saved_model.pb":
        return path.parent
    if path.suffix.lower() in _DESCRIBED_BY:
        return _partner(path, _DESCRIBED_BY[path.suffix.lower()], "holds only weights and needs")
    return path


def _only_model_in(folder: Path) -> Path:
    models = _models_among(folder.iterdir())
    if not models:
        for file in sorted(folder.iterdir()):
            if file.suffix.lower() in (".gguf", ".safetensors"):
                _check_content(file)
        raise BadInputError(f"The folder {folder.name} holds no model.")
    if len(models) > 1:
        names = ", ".join(path.name for path in models[:5]) + (", …" if len(models) > 5 else "")
        is_pipeline = all(path.name.startswith("openvino_") for path in models)
        advice = _PIPELINE if is_pipeline else "Choose one."
        raise BadInputError(
            f"The folder {folder.name} holds {len(models)} models: {names}. {advice}"
        )
    return models[0]


def _partner(path: Path, suffix: str, relation: str) -> Path:
    for candidate in (path.with_suffix(suffix), path.with_suffix(suffix.upper())):
        if candidate.exists():
            return candidate
    wanted = path.with_suffix(suffix)
    raise BadInputError(f"{path.name} {relation} {wanted.name} beside it.{_near_match(wanted)}")


def _near_match(missing: Path) -> str:
    try:
        names = [p.name for p in missing.parent.iterdir() if p.suffix == missing.suffix]
    except OSError:
        return ""
    near = difflib.get_close_matches(missing.name, names, 1)
    return f" The nearest name there is {near[0]}." if near else ""


def _check_content(path: Path) -> None:
    if path.suffix.lower() in _NEEDS_CONVERTING:
        raise BadInputError(
            f"{path.name} is a training framework's file. Export it to ONNX, or convert it with "
            "openvino.convert_model or optimum-cli, where the framework is installed."
        )
    with path.open("rb") as file:
        head = file.read(512)
    if head[257:262] == b"ustar":
        raise BadInputError(f"{path.name} is a tar archive. Unpack it first.")
    if not head:
        raise BadInputError(f"{path.name} is empty.")
    for start, what in _NOT_MODELS:
        if head.lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(start):
            raise BadInputError(f"{path.name} is {what}.")


def _check_onnx(path: Path) -> None:
    """OpenVINO has the last word on any other damage."""
    with suppress(ValueError, IndexError), mapped(path) as data:
        for number, (_, end) in fields(data, (0, len(data))):
            if number == _ONNX_GRAPH and end > len(data) and data[0] == _ONNX_FIRST_BYTE:
                raise BadInputError(
                    f"{path.name} is cut short: it has {len(data):,} bytes and needs at least "
                    f"{end:,}. Copy it again."
                )


def _check_ir(path: Path) -> None:
    try:
        net = ElementTree.parse(path).getroot()
        version = int(net.get("version", _OLDEST_IR))
        needed = max(
            (
                int(data.get("offset", 0)) + int(data.get("size", 0))
                for data in net.iterfind(".//layer[@type='Const']/data")
            ),
            default=0,
        )
    except (ElementTree.ParseError, ValueError, LookupError):
        # OpenVINO's parser is more forgiving than Python's, so it has the last word.
        return
    if net.tag != "net":
        raise BadInputError(f"{path.name} is XML, but not an OpenVINO model.")
    if version < _OLDEST_IR:
        raise BadInputError(
            f"{path.name} is IR version {version}, which OpenVINO no longer reads. "
            "Convert the original model again with ovc."
        )
    if needed:
        weights = _partner(path, ".bin", "needs its weights file")
        if (found := weights.stat().st_size) < needed:
            _check_content(weights)
            raise BadInputError(
                f"{weights.name} is cut short: it has {found:,} bytes and the model needs "
                f"{needed:,}. Copy it again."
            )


def expand_folders(models: list[str]) -> list[str]:
    """Every model in or below each folder. A SavedModel's folder is one model."""
    found = []
    for model in models:
        if model.startswith(BUILTIN_PREFIX) or not Path(model).is_dir():
            found.append(model)
            continue
        inside = [
            str(path.parent if path.name == "saved_model.pb" else path)
            for path in _models_among(Path(model).rglob("*"))
        ]
        if not inside:
            raise BadInputError(f"The folder {Path(model).name} holds no model.")
        found += inside
    return list(dict.fromkeys(found))


def _models_among(paths: Iterable[Path]) -> list[Path]:
    """An ONNX model's weights may be named as a model is, such as weights.pb.

    A tokenizer counts only where there is no other model.
    """
    named_so = sorted(filter(_is_model_file, paths))
    onnx = (path for path in named_so if path.suffix.lower() == ".onnx")
    weights = {file for path in onnx for file in external_files(path) if file != path}
    models = [path for path in named_so if path not in weights]
    return [path for path in models if not is_tokenizer(path.name)] or models


def _is_model_file(path: Path) -> bool:
    """Leaves out a SavedModel's other files, and the ._ files that macOS leaves on a stick."""
    part_of_saved_model = (
        path.name != "saved_model.pb" and (path.parent / "saved_model.pb").exists()
    )
    is_named_so = path.suffix.lower() in MODEL_SUFFIXES and not path.name.startswith(".")
    return is_named_so and path.is_file() and not part_of_saved_model
