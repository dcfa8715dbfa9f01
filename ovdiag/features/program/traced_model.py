"""The settings with which a program compiles and calls a model, and the choice of that model."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.features.program.rules.traced import PRECISION, usual_precision
from ovdiag.features.program.words import failed_load_sentence, name_of
from ovdiag.records.language import BACKEND, NOT_PAGED, PAGED, Generation
from ovdiag.records.machine import Machine
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import UNSET_ON_CORE, TracedModel
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.settings.shapes import spell_name
from ovdiag.views.figures import listed

_OWN_OPTIONS = {
    "PERFORMANCE_HINT": "hint",
    PRECISION: "precision",
    "NUM_STREAMS": "streams",
    "INFERENCE_NUM_THREADS": "threads",
}


def place_of(trace: Trace, wanted: str | None) -> int:
    """Returns the place of the model with this name or number, or else of the busiest."""
    if trace.failed_loads and not trace.models:
        raise MeasureError(
            f"There is no model to diagnose. {failed_load_sentence(trace.failed_loads[-1])}"
        )
    if not trace.models:
        why = "none was found in it" if trace.is_attached else "the program compiled none"
        more = " Name its file with --model." if trace.is_attached else ""
        raise MeasureError(f"There is no model to diagnose: {why}.{more}")
    names = [name_of(model) for model in trace.models]
    for place, model in enumerate(trace.models):
        own = (None, str(place + 1), names[place], Path(names[place]).stem)
        if wanted in own or model.name.endswith(
            f"/{wanted}".replace("/./", "/").replace("//", "/")
        ):
            return place
    raise BadInputError(f"The program has no model {wanted}. It has {listed(names)}.")


def is_chosen(name: str, model: TracedModel, machine: Machine) -> bool:
    """Says whether the program has set a property, in its compile or on its Core."""
    if name in model.asked or name == "PERFORMANCE_HINT":
        return True
    if name == PRECISION:
        return usual_precision(model, machine) not in (None, model.properties.get(name))
    is_held_to_one = model.properties.get("PERFORMANCE_HINT") == "THROUGHPUT" and (
        name == "NUM_STREAMS" and model.properties.get(name) == model.on_core.get(name) == "1"
    )
    return (
        is_held_to_one or model.on_core.get(name, UNSET_ON_CORE[name][0]) not in UNSET_ON_CORE[name]
    )


def settings_of(model: TracedModel, file: Path, machine: Machine) -> Settings:
    """Takes what was read back, since a program may set properties on its Core too."""
    in_flight = model.most_in_flight_each or 1
    options = [
        (
            "mode",
            "async" if in_flight > 1 or (model.is_async and not model.most_in_flight) else "sync",
        )
    ]
    if device := model.asked_device or model.device.strip("()"):
        options.append(("device", device))
    if in_flight > 1:
        options.append(("requests", str(in_flight)))
    if model.takes_surfaces:
        options.append(("feed", "device"))
    if model.has_cache:
        options.append(("cache", "on"))
    for name, option in _OWN_OPTIONS.items():
        if is_chosen(name, model, machine):
            options.append(
                (option, (model.properties.get(name) or model.asked.get(name, "")).lower())
            )
    options += [("property", f"{k}={v}") for k, v in model.asked.items() if k not in _OWN_OPTIONS]
    is_batching = "AUTO_BATCH_TIMEOUT" in model.properties or "ALLOW_AUTO_BATCHING" in model.asked
    if (
        ("hint", "throughput") in options
        and model.asked_device.startswith("GPU")
        and not is_batching
    ):
        # OpenVINO gathers no batches for a model that is compiled from its file's name.
        options.append(("property", "ALLOW_AUTO_BATCHING=NO"))
    options += _of_text(model)
    if any(port.is_dynamic for port in model.inputs) and all(port.fed for port in model.inputs):
        names = [spell_name(port.name) if len(model.inputs) > 1 else "" for port in model.inputs]
        shapes = (name + "".join(port.fed) for name, port in zip(names, model.inputs, strict=True))
        options.append(("data-shape", ",".join(shapes)))
    settings = Settings(str(file))
    for pair in options:
        # OpenVINO takes values that are no setting of ours, such as AUTO for the streams.
        with suppress(BadInputError):
            settings = apply_options(settings, [pair])
    # The program's records are not trusted with folders or libraries.
    return replace(safe_to_repeat(settings)[0], model=str(file))


def _of_text(model: TracedModel) -> list[tuple[str, str]]:
    """Returns the options that make a language model run as it does in the program."""
    if model.attention is None:
        return []
    found = model.generation or Generation()
    lengths = [("prompt-tokens", found.prompt_tokens), ("new-tokens", found.new_tokens)]
    options = [("mode", "sync"), *((key, str(count)) for key, count in lengths if count)]
    return options + [("property", f"{BACKEND}={NOT_PAGED}")] * (model.attention != PAGED)


def under_its_name(copy: Path, model: TracedModel, folder: Path) -> Path:
    """Links the probe's copy under the model's own name. Any other file is used where it lies."""
    if copy.name != "model.xml" or name_of(model) == copy.name:
        return copy
    stem = re.sub(r"[^\w.-]", "_", Path(name_of(model)).stem)[:100] or "model"
    for suffix in (".xml", ".bin"):
        (folder / f"{stem}{suffix}").symlink_to(copy.with_suffix(suffix))
    return folder / f"{stem}.xml"
