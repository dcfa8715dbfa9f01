"""Settings as the properties of one compile. None is set on the Core, where a bad one sticks."""

from typing import Any

from ovdiag.settings import NO_AUTO_BATCH, SURFACE, VIRTUAL_DEVICES, Settings
from ovdiag.settings.devices import device_kind


def compile_config(settings: Settings, targets: list[str]) -> dict[str, Any]:
    """`targets` are the real devices that may end up running the model."""
    config: dict[str, Any] = {}
    if settings.hint_in_use != "none":
        config["PERFORMANCE_HINT"] = settings.hint_in_use.upper()
        if settings.mode == "async" and settings.requests:
            # Or a GPU's automatic batching waits a second for requests that never come.
            config["PERFORMANCE_HINT_NUM_REQUESTS"] = str(settings.requests)
    if settings.cache and settings.cache_dir:
        config["CACHE_DIR"] = settings.cache_dir
    if device_kind(settings.device) in VIRTUAL_DEVICES:
        by_device = {target: own for target in targets if (own := _tuning(settings, target))}
        if by_device:
            config["DEVICE_PROPERTIES"] = by_device
    else:
        config |= _tuning(settings, targets[0])
    # No request can be made for surfaces in an automatic batch.
    return config | settings.properties | (NO_AUTO_BATCH if settings.feed == SURFACE else {})


def _tuning(settings: Settings, device: str) -> dict[str, str]:
    values = {
        "NUM_STREAMS": settings.streams,
        "INFERENCE_NUM_THREADS": settings.threads if device_kind(device) == "CPU" else None,
        "INFERENCE_PRECISION_HINT": settings.precision,
    }
    return {key: str(value) for key, value in values.items() if value}
