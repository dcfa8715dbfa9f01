"""Records to and from plain JSON values, checked against their annotations."""

import dataclasses
import functools
import math
import types
import typing
from typing import Any, TypeVar

from ovdiag.errors import BadInputError

T = TypeVar("T")


def encode(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null: not measured."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    return {name: encode(item) for name, item in vars(value).items()}


def decode(kind: type[T], value: Any) -> T:
    """Unknown keys are ignored and missing ones take their defaults."""
    return typing.cast(T, _decode(kind, value, getattr(kind, "__name__", "value").lower()))


@functools.cache
def _annotations(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _decode(kind: Any, value: Any, where: str) -> Any:
    if kind in (int, float) and type(value) in (int, kind):
        # Wider than any reading, and narrow enough that arithmetic on it cannot overflow.
        if value and not 1e-60 < abs(value) < 1e30:
            raise BadInputError(f"{where} is out of range.")
        return kind(value)
    if kind is Any or (kind in (str, bool, type(None)) and type(value) is kind):
        return value
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _decode(arguments[0], value, where)
    if origin is tuple and isinstance(value, list):
        return tuple(_decode(arguments[0], item, f"{where}[{i}]") for i, item in enumerate(value))
    if origin is dict and isinstance(value, dict):
        return {key: _decode(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _decode_record(kind, value, where)
    raise BadInputError(f"{where} has the wrong type.")


def _decode_record(kind: Any, value: dict[str, Any], where: str) -> Any:
    given = {
        name: _decode(annotation, value[name], f"{where}.{name}")
        for name, annotation in _annotations(kind).items()
        if name in value
    }
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in given:
            raise BadInputError(f"{where}.{field.name} is missing.")
    return kind(**given)
