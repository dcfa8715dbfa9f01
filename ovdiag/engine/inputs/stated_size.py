"""The picture size that a dynamic model was trained at, where its exporter wrote that down."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ovdiag.engine.protobuf import descend, mapped, text

# Ultralytics' key. It holds one side, or the height and the width.
_KEY = "imgsz"
_METADATA, _ENTRY_KEY, _ENTRY_VALUE = 14, 1, 2
_IN_YAML = re.compile(rf"^{_KEY}:(.*(?:\n\s*- .*)*)", re.MULTILINE)


def stated_size(model: Any, path: Path) -> tuple[int, int] | None:
    """Returns the height and the width."""
    # It only spares a guess, which is marked as one.
    with suppress(OSError, ValueError, IndexError, RuntimeError):
        sides = [int(side) for side in re.findall(r"\d{1,5}", _statement(model, path))]
        if len(sides) in (1, 2) and all(sides):
            return sides[0], sides[-1]
    return None


def _statement(model: Any, path: Path) -> str:
    if path.suffix.lower() == ".onnx":
        with mapped(path) as data:
            entries = descend(data, (0, len(data)), _METADATA)
            return "".join(
                text(data, at, _ENTRY_VALUE) for at in entries if text(data, at, _ENTRY_KEY) == _KEY
            )
    # Converting an ONNX file keeps its metadata here.
    if model.has_rt_info(["framework", _KEY]):
        return str(model.get_rt_info(["framework", _KEY]).astype(str))
    beside = _IN_YAML.search(path.with_name("metadata.yaml").read_text("utf-8"))
    return beside[1] if beside else ""
