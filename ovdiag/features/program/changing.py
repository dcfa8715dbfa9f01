"""Turns the changes that are tried into the probe's rules for a program's own models."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.features.program.rules.traced import usual_precision
from ovdiag.features.program.traced_model import is_chosen, place_of
from ovdiag.features.program.words import name_of
from ovdiag.records.machine import Machine
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.model_files import locate_model
from ovdiag.runner.trace.orders import Orders, Rule
from ovdiag.settings import VIRTUAL_DEVICES
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes
from ovdiag.settings.devices import device_kind
from ovdiag.settings.shapes import EVERY_INPUT, parse_shapes
from ovdiag.views.figures import listed

_OF_DEVICES = "DEVICE_PROPERTIES"
# OpenVINO takes these for any device.
_OF_THE_CORE = ("CACHE_DIR", "CACHE_MODE", "ALLOW_AUTO_BATCHING", "AUTO_BATCH_TIMEOUT", _OF_DEVICES)


def resolved(changes: Changes, trace: Trace, chosen: str | None) -> dict[str, str]:
    """Gives each key its model's whole name. `chosen` is the model for keys that name none."""
    found: dict[str, str] = {}
    for key, value in changes.items():
        typed, setting = keys.split_key(key)
        is_one_models = setting == keys.SHAPE or keys.gives_another_file(setting, value)
        names = list(dict.fromkeys(model.name for model in trace.working_models))
        if trace.generation and (setting, value) == (keys.PRECISION, keys.INT8):
            setting = keys.WEIGHTS
        if is_one_models and not (typed or chosen) and len(names) > 1:
            shown = [name_of(model) for model in trace.models]
            raise BadInputError(
                f"The program has several models: {listed(shown)}. "
                f"Say which is meant, as in --try {shown[0]}:{setting}=…"
            )
        name = trace.models[place_of(trace, typed or chosen)].name if typed or chosen else ""
        found |= keys.for_model(name if names != [name] else "", {setting: value})
    return found


def orders_for(
    changes: Changes, trace: Trace, machine: Machine, cache: Path, quantized: Mapping[str, Path]
) -> Orders:
    """`cache` is the folder for a cache that names none. `quantized` is by the model's name."""
    by_name = {m.name: m for m in reversed(trace.models) if not m.is_the_rest}
    file_names = [Path(name).name for name in by_name]
    rules = {
        # A folder may have another name at each start.
        name if file_names.count(Path(name).name) > 1 else name.rpartition("/")[2]: _rule(
            keys.of_model(changes, name), model, machine, cache, quantized.get(name)
        )
        for name, model in by_name.items()
    }
    others = _rule(keys.of_model(changes, ""), TracedModel("", ""), machine, cache, None, False)
    # Telling models apart can cost the program a read, so it is done only where it is needed.
    own = [] if all(rule == others for rule in rules.values()) else list(rules.items())
    named = [replace(rule, model=name) for name, rule in own]
    return Orders([*named, *([others] if others != Rule() else [])], keys.variables_of(changes))


def _rule(
    own: Changes,
    model: TracedModel,
    machine: Machine,
    cache: Path,
    quantized: Path | None,
    is_known: bool = True,
) -> Rule:
    is_made = own.get(keys.PRECISION) == keys.INT8 or keys.WEIGHTS in own
    given = own.get(keys.MODEL)
    file = (
        quantized if is_made else locate_model(given) if given and Path(given).is_dir() else given
    )
    return Rule(
        device=own.get(keys.DEVICE, ""),
        file=str(file or "") if is_known else "",
        properties=_properties(own, model, machine, cache),
        shapes=_shapes(own[keys.SHAPE], model) if keys.SHAPE in own and is_known else {},
    )


def _properties(
    own: Changes, model: TracedModel, machine: Machine, cache: Path
) -> dict[str, str | None]:
    device = own.get(keys.DEVICE) or model.asked_device or model.device
    found: dict[str, str | None] = {}
    if keys.DEVICE in own and (target := machine.device(device)):
        # The new device would refuse the old one's own properties.
        taken = (*target.properties, *_OF_THE_CORE)
        found = dict.fromkeys(name for name in model.asked if not name.startswith(taken))
    for setting, value in own.items():
        name = keys.property_of(setting)
        is_for_another = setting == keys.THREADS and device_kind(device) in ("GPU", "NPU")
        if name and value != keys.INT8 and not is_for_another:
            spelled = value.upper() if setting == keys.HINT else value
            found[name] = _usual(setting, own, model, machine) if value == keys.DEFAULT else spelled
    if keys.CACHE in own or keys.CACHE_DIR in own:
        is_off = own.get(keys.CACHE) == keys.OFF
        found["CACHE_DIR"] = "" if is_off else own.get(keys.CACHE_DIR, str(cache))
    return _for_each_device(found, model, device, machine)


def _usual(setting: str, own: Changes, model: TracedModel, machine: Machine) -> str | None:
    """Returns the value that undoes a setting on the Core. None takes a compile's own away."""
    name = keys.property_of(setting) or ""
    hint = own.get(keys.HINT) or model.properties.get(keys.PROPERTIES[keys.HINT], "")
    usual = {
        keys.HINT: "LATENCY",
        keys.THREADS: "0",
        keys.STREAMS: "AUTO" if hint.lower() == "throughput" else "1",
        keys.PRECISION: usual_precision(model, machine),
    }.get(setting)
    unasked = replace(model, asked={})
    is_on_core = is_chosen(name, unasked, machine) if setting in keys.PROPERTIES else False
    has_only_the_compiles = name in model.asked and setting in (keys.HINT, keys.PRECISION)
    return usual if is_on_core and not has_only_the_compiles else None


def _for_each_device(
    found: dict[str, str | None], model: TracedModel, device: str, machine: Machine
) -> dict[str, str | None]:
    """Takes the changed properties out of the program's own for a device, since those would win.

    AUTO and its like take tuning only for a device.
    """
    nested = {key: text for key, text in model.asked.items() if key.startswith(_OF_DEVICES)}
    for key, text in nested.items():
        left = re.sub(rf"\b(?:{'|'.join(map(re.escape, found))}):[^,{{}}]*,?", "", text)
        if found and left != text:
            found = found | {key: left.replace(",}", "}")}
    if device_kind(device) not in VIRTUAL_DEVICES:
        return found
    tuning = [keys.PROPERTIES[each] for each in (keys.STREAMS, keys.THREADS, keys.PRECISION)]
    rest = {name: value for name, value in found.items() if not (value and name in tuning)}
    for target in machine.devices:
        pairs = [f"{n}:{found[n]}" for n in tuning if found.get(n) and n in target.properties]
        if pairs:
            rest[f"{_OF_DEVICES}_{target.name}"] = f"{{{','.join(pairs)}}}"
    return rest


def _shapes(text: str, model: TracedModel) -> dict[int, str]:
    names, found = [port.name for port in model.inputs], dict[int, str]()
    for name, (shape, *_) in sorted(parse_shapes(text).items()):
        if name != EVERY_INPUT and name not in names:
            raise BadInputError(
                f"{name_of(model)} has no input '{name}'. Its inputs are: {', '.join(names)}."
            )
        places = range(len(names)) if name == EVERY_INPUT else [names.index(name)]
        found |= dict.fromkeys(places, f"[{','.join(shape)}]")
    return found
