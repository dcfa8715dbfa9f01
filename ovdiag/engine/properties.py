"""Reading OpenVINO's properties, some of which raise and whose types vary."""

from typing import Any

import openvino as ov


def read(owner: Any, *where: str) -> Any:
    """A property of a Core (device, name) or of a compiled model (name), or None."""
    try:
        return owner.get_property(*where)
    except Exception:
        return None


def as_word(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, ov.Type):
        return str(value.get_type_name())
    return str(getattr(value, "name", value)).lower()


def as_count(value: Any) -> int | None:
    try:
        count = int(value.to_integer() if hasattr(value, "to_integer") else value)
    except (TypeError, ValueError):
        return None
    return count if count > 0 else None


def as_names(value: Any) -> tuple[str, ...]:
    return tuple(value.split() if isinstance(value, str) else map(str, value or ()))


def capabilities(core: Any, device: str) -> tuple[str, ...]:
    return as_names(read(core, device, "OPTIMIZATION_CAPABILITIES"))
