"""Did a change take effect? Each is read back from the model that the program got."""

from collections.abc import Sequence

from ovdiag.errors import BadInputError
from ovdiag.features.program.words import name_of
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings import VIRTUAL_DEVICES
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes
from ovdiag.settings.devices import device_kind, is_same_device
from ovdiag.settings.shapes import parse_shapes
from ovdiag.views.figures import printable

_SPELLINGS = {"true": "yes", "false": "no", "fp32": "f32", "fp16": "f16"}


def reached(key: str, models: Sequence[TracedModel]) -> list[TracedModel]:
    is_for_all = key.startswith(keys.VARIABLE)
    return [model for model in models if is_for_all or keys.of_model({key: ""}, model.name)]


def read_back(setting: str, model: TracedModel) -> str | None:
    """Returns None where OpenVINO does not tell."""
    if setting.startswith(keys.VARIABLE):
        return model.variables.get(setting.removeprefix(keys.VARIABLE))
    if keys.is_about_cache(setting):
        is_loaded = model.properties.get("LOADED_FROM_CACHE") == "YES"
        return keys.ON if is_loaded else keys.OFF
    own = {
        keys.DEVICE: model.device.strip("()"),
        keys.MODEL: model.replacement or model.name,
        keys.SHAPE: "".join(port.shape for port in model.inputs),
    }
    return own.get(setting) or model.properties.get(keys.property_of(setting) or "")


def _has(setting: str, value: str, model: TracedModel) -> bool | None:
    found = read_back(setting, model)
    if keys.gives_another_file(setting, value):
        return bool(model.replacement)
    if keys.is_about_cache(setting):
        return (found == keys.ON) == (value != keys.OFF)
    if value == keys.DEFAULT and keys.property_of(setting):
        # A setting on the Core is undone by passing the usual value, which OpenVINO does not name.
        return model.asked.get(keys.property_of(setting) or "", "0") == "0" or None
    if found is None or (setting.startswith(keys.PROPERTY) and value.upper() == "AUTO"):
        return None
    if setting == keys.DEVICE:
        is_virtual = device_kind(value) in VIRTUAL_DEVICES
        return model.asked_device == value if is_virtual else is_same_device(found, value)
    if setting == keys.SHAPE:
        return _has_shapes(value, model)
    return _SPELLINGS.get(found.lower(), found.lower()) == _SPELLINGS.get(
        value.lower(), value.lower()
    )


def _has_shapes(text: str, model: TracedModel) -> bool | None:
    try:
        wanted = {f"[{','.join(shapes[0])}]" for shapes in parse_shapes(text).values()}
    except BadInputError:
        return None
    return wanted <= {port.shape for port in model.inputs}


def _effect(key: str, value: str, models: Sequence[TracedModel]) -> bool | None:
    """A change for all models need reach only one. Threads mean nothing on a GPU, for instance."""
    found = {_has(keys.split_key(key)[1], value, model) for model in reached(key, models)}
    return True if True in found else None if None in found else False


def took_effect(changes: Changes, models: Sequence[TracedModel]) -> bool | None:
    found = {_effect(key, value, models) for key, value in changes.items()}
    return False if False in found else None if None in found else True


def ignored_sentence(changes: Changes, models: Sequence[TracedModel]) -> str:
    """Says what the program has in place of the first change that took no effect."""
    for key, value in changes.items():
        if _effect(key, value, models) is not False:
            continue
        setting, model = keys.split_key(key)[1], next(iter(reached(key, models)), None)
        if model is None:
            return "The program did not compile that model."
        if setting.startswith(keys.VARIABLE):
            return printable(f"The program, or its launcher, sets {setting[4:]} itself.")
        if keys.is_about_cache(setting):
            how = "was still" if value == keys.OFF else "was not"
            return f"{name_of(model)} {how} loaded from the cache."
        if keys.gives_another_file(setting, value):
            return f"The program still loads {name_of(model)}."
        name = keys.property_of(setting) or setting
        return printable(
            f"OpenVINO reports {name} {read_back(setting, model)} for {name_of(model)}."
        )
    return ""
