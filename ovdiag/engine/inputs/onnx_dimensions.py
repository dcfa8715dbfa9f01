"""The names of an ONNX model's input dimensions, which OpenVINO drops."""

from pathlib import Path

from ovdiag.engine.protobuf import descend, mapped, text

_GRAPH, _INPUT, _NAME, _DIMENSION_NAME = 7, 11, 1, 2
# ValueInfo.type, tensor_type, shape, dim.
_TO_DIMENSIONS = (2, 1, 2, 1)


def dimension_names(path: Path) -> dict[str, list[str]]:
    """By input; a dimension without a name has an empty one."""
    if path.suffix.lower() != ".onnx":
        return {}
    try:
        with mapped(path) as data:
            return {
                text(data, port, _NAME): [
                    text(data, dimension, _DIMENSION_NAME)
                    for dimension in descend(data, port, *_TO_DIMENSIONS)
                ]
                for port in descend(data, (0, len(data)), _GRAPH, _INPUT)
            }
    except (OSError, ValueError, IndexError):
        # The names only improve a guess, which is marked as one.
        return {}
