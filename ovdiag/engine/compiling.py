"""Compiles a model with the user's settings."""

from typing import Any

from ovdiag.engine.model import widen_fp16_weights
from ovdiag.engine.properties import lacks_fp16
from ovdiag.errors import BadInputError
from ovdiag.settings import VIRTUAL_DEVICES, Settings
from ovdiag.settings.compile_config import compile_config
from ovdiag.settings.devices import device_kind


def targets(core: Any, settings: Settings) -> list[str]:
    """Returns the real devices that may end up running the model."""
    device = settings.device or "CPU"
    if device_kind(device) not in VIRTUAL_DEVICES:
        return [device]
    named = device.partition(":")[2].split(",")
    wanted = [name.partition("(")[0] for name in named if name and name[0] != "-"]
    return wanted or list(core.available_devices)


def widen_where_needed(core: Any, model: Any, settings: Settings) -> list[str]:
    """Returns a note if it has changed the model."""
    gpus = [name for name in targets(core, settings) if device_kind(name) == "GPU"]
    if any(lacks_fp16(core, name) for name in gpus) and widen_fp16_weights(model):
        return ["This GPU has no FP16, so the FP16 weights were widened to f32."]
    return []


def compile_model(core: Any, model: Any, settings: Settings, context: Any = None) -> Any:
    device, config = settings.device or "CPU", compile_config(settings, targets(core, settings))
    try:
        return core.compile_model(model, context or device, config)
    except RuntimeError as error:
        if key := next((key for key in settings.properties if key in str(error)), None):
            message = f"{device} does not accept the property {key}={settings.properties[key]}."
            raise BadInputError(message, str(error)) from error
        raise
