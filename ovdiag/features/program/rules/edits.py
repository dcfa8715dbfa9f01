"""The edit that makes a tried change for good: which line, and what to write there."""

from collections.abc import Mapping

from ovdiag.features.program.rules.advice import FRAMEWORKS, Advice
from ovdiag.features.program.words import at, name_of
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import (
    GENAI,
    NATIVE,
    ONNX_RUNTIME,
    OPTIMUM,
    ULTRALYTICS,
    TracedModel,
)
from ovdiag.records.tries import Try
from ovdiag.settings import Settings
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes
from ovdiag.snippets.genai import pipeline_in_cpp, pipeline_in_python
from ovdiag.views.captions import model_name
from ovdiag.views.figures import listed, printable, sentences
from ovdiag.views.quoting import cpp_config_argument, in_code, shell_line

_CACHE_FOLDER = "model_cache"


def edit_for(tried: Try, trace: Trace) -> Advice:
    actions, lines = [], []
    if variables := keys.variables_of(tried.changes):
        verb = "Set" if any(variables.values()) else "Unset"
        actions.append(f"{verb} {listed(variables)} before the program starts.")
        lines += [
            f"export {name}={shell_line([value])}" if value else f"unset {name}"
            for name, value in variables.items()
        ]
    for model in {each.name: each for each in reversed(tried.models)}.values():
        if keys.of_model(tried.changes, model.name):
            action, code = _edit_of(model, tried.changes, trace)
            mark = "//" if _is_in_cpp(model) else "#"
            actions.append(action)
            lines += [f"{mark} {model.compiled_at or name_of(model)}", *code] if code else []
    return Advice(printable(sentences(*dict.fromkeys(actions))), "\n".join(map(printable, lines)))


def _edit_of(model: TracedModel, changes: Changes, trace: Trace) -> tuple[str, list[str]]:
    own = keys.of_model(changes, model.name)
    name, config = name_of(model), _config(model, own)
    file = _new_file(own, trace)
    loading = f"Load {file} in place of {name}." if file else ""
    if own.get(keys.PRECISION) == keys.INT8 and not file:
        loading = f"Save it with --save-model, and load that in place of {name}."
    if kind := own.get(keys.WEIGHTS):
        saving = f"ovdiag optimize {name} --only {kind} --save-model FOLDER"
        loading = f"Save it with {saving}, and load that in place of {name}."
    if own.keys() <= {keys.MODEL, keys.WEIGHTS} or own == {keys.PRECISION: keys.INT8}:
        return loading, []
    if model.api == ONNX_RUNTIME:
        action = f"Give these options to the session of {name}{at(model.compiled_at)}."
        return sentences(loading, action), _provider_lines(model, own, config)
    if model.api in (GENAI, OPTIMUM):
        action = f"Give these arguments where the pipeline is loaded{at(model.compiled_at)}."
        return sentences(loading, action), [_pipeline_line(model, config)]
    if model.api == ULTRALYTICS and own.keys() == {keys.DEVICE}:
        device = in_code(f"intel:{model.asked_device.lower()}")
        return "Name the device in each prediction.", [f"model.predict(frame, device={device})"]
    action = f"Edit the {'import' if model.is_imported else 'compile'} of {name}"
    action += f"{at(model.compiled_at)}."
    sharing = (m for m in trace.models if m.compiled_at == model.compiled_at != "")
    if any(keys.of_model(changes, each.name) != own for each in sharing):
        action += f" Other models are compiled there too, so change it only for {name}."
    if model.api in FRAMEWORKS:
        action += f" That is inside {FRAMEWORKS[model.api]}, which may have no setting for it."
    lines = _cpp_lines if model.api == NATIVE else _python_lines
    return sentences(loading, action), lines(model, own, config)


def _is_in_cpp(model: TracedModel) -> bool:
    is_python = ".py:" in model.compiled_at or not model.compiled_at
    return model.api == NATIVE or (model.api == GENAI and not is_python)


def _pipeline_line(model: TracedModel, config: Mapping[str, str]) -> str:
    if model.api == OPTIMUM:
        device = in_code(model.asked_device)
        return f".from_pretrained(path, device={device}, ov_config={in_code(config)})"
    line = pipeline_in_cpp if _is_in_cpp(model) else pipeline_in_python
    return line("path", model.asked_device, config)


def _new_file(own: Changes, trace: Trace) -> str:
    path = trace.saved_model if own.get(keys.PRECISION) == keys.INT8 else own.get(keys.MODEL)
    return model_name(Settings(path)) if path else ""


def _config(model: TracedModel, own: Changes) -> dict[str, str]:
    """Returns all the properties of the changed compile. The try's own cache folder is gone."""
    config = dict(model.asked)
    if own.get(keys.CACHE) == keys.ON and keys.CACHE_DIR not in own:
        config["CACHE_DIR"] = _CACHE_FOLDER
    return config


def _python_lines(model: TracedModel, own: Changes, config: Mapping[str, str]) -> list[str]:
    lines, source = [], "path" if model.is_compiled_from_path else "model"
    if keys.SHAPE in own:
        shapes = {port.name or place: port.shape for place, port in enumerate(model.inputs)}
        spelled = ", ".join(f"{in_code(name)}: {in_code(shape)}" for name, shape in shapes.items())
        lines = ["model = core.read_model(path)"] * model.is_compiled_from_path
        lines.append(
            f"model.reshape({in_code(model.inputs[0].shape)})"
            if len(shapes) == 1
            else f"model.reshape({{{spelled}}})"
        )
        source = "model"
    call = "import_model(blob" if model.is_imported else f"compile_model({source}"
    device = in_code(model.asked_device) if model.asked_device else "context"
    return [*lines, f"core.{call}, {device}{f', {in_code(config)}' if config else ''})"]


def _cpp_lines(model: TracedModel, own: Changes, config: Mapping[str, str]) -> list[str]:
    lines, source = [], "path" if model.is_compiled_from_path else "model"
    if keys.SHAPE in own:
        shapes = (
            f"{{{n}, ov::PartialShape({in_code(p.shape)})}}" for n, p in enumerate(model.inputs)
        )
        lines = ["auto model = core.read_model(path);"] * model.is_compiled_from_path
        lines.append(f"model->reshape(std::map<size_t, ov::PartialShape>{{{', '.join(shapes)}}});")
        source = "model"
    call = "import_model(blob" if model.is_imported else f"compile_model({source}"
    device = in_code(model.asked_device) if model.asked_device else "context"
    return [*lines, f"core.{call}, {device}{cpp_config_argument(config)});"]


def _provider_lines(model: TracedModel, own: Changes, config: Mapping[str, str]) -> list[str]:
    options = {"device_type": model.asked_device} if keys.DEVICE in own else {}
    if any(map(keys.is_about_cache, own)):
        options["cache_dir"] = config.get("CACHE_DIR", "")
    if keys.SHAPE in own:
        options["reshape_input"] = ",".join(port.name + port.shape for port in model.inputs)
    if own.get(keys.STREAMS, keys.DEFAULT) != keys.DEFAULT:
        options["num_streams"] = own[keys.STREAMS]
    names = {keys.property_of(setting) for setting in own if setting != keys.STREAMS}
    lines = [f"options |= {in_code(options)}"] if options else []
    if properties := {key: value for key, value in config.items() if key in names}:
        by_device = in_code({model.asked_device: properties})
        lines.append(f'options["load_config"] = json.dumps({by_device})')
    return [*lines, 'providers = [("OpenVINOExecutionProvider", options)]']
