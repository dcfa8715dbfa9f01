"""Changes to a program that need no new code, as `--try` takes them.

A key is a setting, `property.NAME` or `env.NAME`. `MODEL:` before it limits it to one model.
"""

from collections.abc import Mapping

from ovdiag.settings.language import is_tokenizer

Changes = Mapping[str, str]
DEVICE, HINT, STREAMS, THREADS, PRECISION = "device", "hint", "streams", "threads", "precision"
CACHE, CACHE_DIR, SHAPE, MODEL = "cache", "cache-dir", "shape", "model"
WEIGHTS = "weights"
KEYS = (DEVICE, HINT, STREAMS, THREADS, PRECISION, CACHE, CACHE_DIR, SHAPE, MODEL, WEIGHTS)
PROPERTY, VARIABLE = "property.", "env."
# The value that takes a setting of the program's away.
DEFAULT = "default"
ON, OFF, INT8 = "on", "off", "int8"
THROTTLE = "GPU_QUEUE_THROTTLE"
PROPERTIES = {
    HINT: "PERFORMANCE_HINT",
    STREAMS: "NUM_STREAMS",
    THREADS: "INFERENCE_NUM_THREADS",
    PRECISION: "INFERENCE_PRECISION_HINT",
}


def split_key(key: str) -> tuple[str, str]:
    """Returns the model, which is empty for all, and the setting."""
    model, _, setting = key.rpartition(":")
    return model, setting


def for_model(model: str, changes: Changes) -> dict[str, str]:
    """Limits the changes to one model. A variable belongs to the whole program."""
    return {
        f"{model}:{key}" if model and not (":" in key or key.startswith(VARIABLE)) else key: value
        for key, value in changes.items()
    }


def of_model(changes: Changes, model: str) -> dict[str, str]:
    """Returns those that reach this model's compile. Its own win over those for all.

    A tokenizer runs only on the CPU and as it is, so those for all leave it alone.
    """
    names = (model,) if is_tokenizer(model) else ("", model)
    keyed = sorted((*split_key(key), value) for key, value in changes.items())
    return {
        setting: value
        for name, setting, value in keyed
        if name in names and not setting.startswith(VARIABLE)
    }


def variables_of(changes: Changes) -> dict[str, str]:
    pairs = changes.items()
    return {key.removeprefix(VARIABLE): value for key, value in pairs if key.startswith(VARIABLE)}


def gives_another_file(setting: str, value: str) -> bool:
    return setting in (MODEL, WEIGHTS) or (setting, value) == (PRECISION, INT8)


def property_of(setting: str) -> str | None:
    is_named = setting.startswith(PROPERTY)
    return setting.removeprefix(PROPERTY) if is_named else PROPERTIES.get(setting)


def is_about_cache(key: str) -> bool:
    return split_key(key)[1] in (CACHE, CACHE_DIR, f"{PROPERTY}CACHE_DIR")


def as_words(changes: Changes) -> list[str]:
    """Returns them as they are typed after `--try`."""
    return [f"{key}={value}" for key, value in changes.items()]
