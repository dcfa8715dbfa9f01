"""The files in which an ONNX model keeps its weights."""

from contextlib import suppress
from pathlib import Path

from ovdiag.engine.protobuf import fields, mapped, text

# For each kind of message, the fields that can lead to a tensor's external data.
_HOLDS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "entry"},
}
_KEY, _VALUE = 1, 2


def external_files(path: Path) -> list[Path]:
    """Of a damaged model, those that can still be found."""
    names = set()
    with suppress(OSError, ValueError), mapped(path) as data:
        waiting = [("model", (0, len(data)))]
        while waiting:
            kind, message = waiting.pop()
            with suppress(ValueError, IndexError):
                if kind != "entry":
                    holds = _HOLDS[kind]
                    waiting += ((holds[n], at) for n, at in fields(data, message) if n in holds)
                elif text(data, message, _KEY) == "location":
                    names.add(text(data, message, _VALUE))
    return [path.parent / name for name in sorted(names)]
