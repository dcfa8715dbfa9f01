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


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{as_text(key)}: {as_text(item)}" for key, item in value.items())
    if isinstance(value, set | frozenset):
        return " ".join(sorted(map(as_text, value)))
    if isinstance(value, list | tuple):
        return " ".join(map(as_text, value))
    if isinstance(value, float):
        # OpenVINO's are single precision, so further digits are noise.
        return f"{value:.7g}"
    if getattr(value, "name", None) == "???":
        # The Python binding has no name for this value of the enum.
        return str(int(value))
    return value if isinstance(value, str) else as_word(value) or ""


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


def lacks_fp16(core: Any, device: str) -> bool:
    """False where the device does not say."""
    known = capabilities(core, device)
    return bool(known) and "FP16" not in known


def pci_address(core: Any, device: str) -> str | None:
    """As Linux spells it. Drivers that do not know it give zeros."""
    info = read(core, device, "DEVICE_PCI_INFO")
    parts = [getattr(info, name, 0) for name in ("domain", "bus", "device", "function")]
    return "{:04x}:{:02x}:{:02x}.{:x}".format(*parts) if any(parts) else None
