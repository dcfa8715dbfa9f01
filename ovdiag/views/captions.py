"""What took effect, and on what, in a few words each."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from ovdiag.records.language import named_part
from ovdiag.records.machine import Device, Machine
from ovdiag.records.report import Report, run_letter
from ovdiag.records.run import (
    COMPILE,
    COMPRESS,
    FIRST,
    READ,
    START,
    STEADY,
    WARM_UP,
    ModelInfo,
    Run,
)
from ovdiag.settings import OPTIMAL, ZERO_COPY, Settings, differences, further_settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import HOST, SERIAL, source_name
from ovdiag.views import figures
from ovdiag.views.language import language_caption

PHASE_NAMES = {
    START: "Starting",
    COMPRESS: "Compressing the weights",
    READ: "Reading the model",
    COMPILE: "Compiling",
    FIRST: "First inference",
    WARM_UP: "Warming up",
    STEADY: "Measuring",
}
_FEED_NAMES = {
    "shared": "zero-copy (shared array)",
    "host": "zero-copy (host tensors)",
    "surface": "zero-copy (surfaces)",
    "device": "frames on the device",
    "none": "no new frames",
}
FOLDER_EXAMPLE = "example.py"
AS_DIAGNOSED = "as diagnosed"
TIMING_ONLY = "Random weights: for timing only"


def model_name(settings: Settings) -> str:
    """Returns its file's name, or its folder's if the file has the name that every export has.

    A report may come from Windows, so both slashes end a folder.
    """
    return figures.printable(re.split(r"[\\/]", named_part(settings.model))[-1])


def example_name(saved_model: str) -> str:
    name = model_name(Settings(saved_model))
    return f"{name[:-4]}.example.py" if name.endswith(".xml") else FOLDER_EXAMPLE


def python_name(path: str) -> str:
    """Returns the name of its environment's folder, which says more than `python` does."""
    parts = re.split(r"[\\/]", path.rstrip("\\/"))
    inside = len(parts) > 2 and parts[-2] in ("bin", "Scripts")
    return path if inside and parts[-3] in ("usr", "local") else parts[-3 if inside else -1]


def short_version(openvino: str | None) -> str:
    return (openvino or figures.DASH).partition("-")[0]


def model_caption(info: ModelInfo) -> str:
    kind = f"{info.weight_type} weights" if info.weight_type not in (None, "f32") else "weights"
    weights = "already compiled" if info.is_blob else f"{figures.large_count(info.weights)} {kind}"
    if info.language:
        return f"{language_caption(info.language)} · {weights}"
    if not info.inputs:
        return f"No inputs · {weights}"
    port = info.inputs[0]
    shape = "×".join(map(str, port.data_shapes[0])) if port.data_shapes else port.shape
    more = f" +{len(info.inputs) - 1}" if len(info.inputs) > 1 else ""
    if port.dynamic:
        shape = f"dynamic, fed {shape}"
    guessed = (
        " (guessed)" if any(port.guessed or port.values_guessed for port in info.inputs) else ""
    )
    return f"{shape or 'scalar'} {port.type}{more}{guessed} · {weights}"


def quantization(info: ModelInfo | None) -> str:
    if not info or info.is_blob:
        return figures.DASH
    if not info.has_narrow_weights:
        return "Yes" if info.quantized else "No"
    return f"{'Yes, with weights' if info.quantized else 'Weights'} stored as {info.weight_type}"


def device_caption(run: Run) -> str:
    devices, precision = run.effective.devices, run.effective.precision
    if not devices:
        return ""
    if "(CPU)" in devices:
        return "On the CPU while AUTO compiles"
    if run.model and run.model.quantized:
        # The precision that OpenVINO reports is that of the layers which are not quantized.
        forms = {
            True: f"INT8 and {precision}",
            False: f"{precision} (no INT8 here)",
            None: "INT8 model",
        }
        precision = forms[run.effective.has_int8 if precision else None]
    return f"On {' + '.join(devices)}{f', {precision}' if precision else ''}"


def cache_caption(run: Run) -> str:
    took = figures.duration(run.summary.compile_ms)
    if run.summary.compile_ms is None:
        return ""
    if run.effective.loaded_from_cache:
        return f"Loaded from the cache in {took}"
    if run.effective.cache_fault:
        return run.effective.cache_fault
    if not run.settings.cache:
        return f"Compiled in {took}"
    if run.effective.loaded_from_cache is None:
        return f"Ready in {took}; cache use unknown"
    return f"Not cached yet: compiled in {took}"


def feed_caption(run: Run) -> str:
    copies = run.effective.copies_frames
    on_cpu = all(device_kind(name) == "CPU" for name in run.effective.devices)
    match run.effective.feed:
        case "shared" | "host" if run.effective.auto_batch:
            return "Still copied, into the batch"
        case "copy":
            return "Each frame is copied in"
        case "shared" if not copies:
            return "Shared: frames are not copied"
        case "shared":
            return "Sharing failed: still copied" if on_cpu else "Shared, but OpenVINO still copies"
        case "host" if copies is None:
            return "Host tensor: may still be copied"
        case "host":
            return "Host tensor, still copied (no USM)" if copies else "Host tensor: not copied"
        case "surface":
            return "Surfaces: frames stay on the GPU"
        case "device":
            return "Frames already lie on the device"
        case "none":
            return (
                "One frame, copied again each call"
                if copies
                else "One frame, reused for every call"
            )
    return ""


def requests_caption(run: Run) -> str:
    requests, streams = run.effective.requests, run.effective.streams
    if requests is None:
        return ""
    at_once = "One at a time" if requests == 1 else f"{requests} at once"
    parts = [at_once, figures.count(streams, "stream") if streams else ""]
    if batch := run.effective.auto_batch:
        parts.append(f"automatic batch of {batch}")
    return ", ".join(filter(None, parts))


def settings_caption(settings: Settings) -> str:
    """The three main choices, then whatever else is not the default."""
    plain = Settings(settings.model, settings.device, feed=settings.feed, mode=settings.mode)
    feed = settings.feed if settings.feed in ("copy", ZERO_COPY) else _feed_name(settings.feed)
    return ", ".join(
        [settings.device or "best device", settings.mode, feed, *changes(plain, settings)]
    )


def _feed_name(feed: str) -> str:
    return _FEED_NAMES.get(feed, feed)


def changes(before: Settings, after: Settings) -> list[str]:
    return [figures.printable(_change(name, before, after)) for name in differences(before, after)]


def _further(settings: Settings) -> str:
    others = (f"{model_name(each)} on {each.device}" for each in further_settings(settings))
    return f"also {' and '.join(others)}" if settings.also else "no other model"


def variables_caption(variables: Mapping[str, str]) -> str:
    return ", ".join(
        f"{name}={value}" if value else f"no {name}" for name, value in variables.items()
    )


_CHANGES: dict[str, Callable[[Settings], str]] = {
    "model": lambda s: f"model {model_name(s)}",
    "device": lambda s: str(s.device),
    "mode": lambda s: s.mode,
    "cache_dir": lambda s: "own cache folder" if s.cache_dir else "default cache folder",
    "properties": lambda s: ", ".join(map("=".join, s.properties.items())) or "no properties",
    "variables": lambda s: variables_caption(s.variables) or "no variables",
    "cores": lambda s: figures.count(s.cores, "core") if s.cores else "all cores",
    "inputs": lambda s: "own inputs" if s.inputs else "guessed inputs",
    "rate": lambda s: f"paced at {s.rate:g} fps" if s.rate else "full speed",
    "source": lambda s: source_name(s.source) if s.source else "no video",
    "prepare": lambda s: f"resizing {'on the CPU' if s.prepare == HOST else 'in the model'}",
    "decode": lambda s: f"decoding in {'the loop' if s.decode == SERIAL else 'threads'}",
    "decoder": lambda s: f"{s.decoder} decoding",
    "shape": lambda s: f"input size {s.shape}" if s.shape else "the model's input size",
    "also": _further,
    "pixels": lambda s: f"{s.pixels} pixels" if s.pixels else "the model's pixels",
    "resize": lambda s: f"resized by {s.resize}" if s.resize else "the model's resizing",
    "weights": lambda s: f"{s.weights} weights" if s.weights else "the model's own weights",
    "rgb": lambda s: "RGB" if s.rgb else "BGR",
    "requests": lambda s: f"requests {'default' if s.requests is None else s.requests or OPTIMAL}",
    "extension": lambda s: (
        f"extension {source_name(s.extension)}" if s.extension else "no extension"
    ),
    "python": lambda s: f"Python {python_name(s.python)}" if s.python else "ovdiag's Python",
}


def _change(name: str, before: Settings, after: Settings) -> str:
    if name in _CHANGES:
        return _CHANGES[name](after)
    if name == "feed" and {before.feed, after.feed} == {"copy", ZERO_COPY}:
        return f"zero-copy {'on' if after.zero_copy else 'off'}"
    if name == "feed":
        return _feed_name(after.feed)
    value = getattr(after, name)
    if isinstance(value, bool):
        value = "on" if value else "off"
    return f"{name.replace('_', ' ')} {'default' if value is None else value}"


def short_name(full_name: str) -> str:
    return " ".join(
        re.sub(r"\((R|TM|tm|[id]GPU)\)|\bCPU\b|@.*|\bProcessor\b", "", full_name).split()
    )


def gpu_caption(device: Device) -> str:
    units = f", {device.execution_units} EU" if device.execution_units else ""
    return f"{short_name(device.full_name)}{units}, driver {device.driver or figures.DASH}"


def machine_facts(machine: Machine) -> list[str]:
    memory = f"{machine.memory_bytes / 2**30:.0f} GiB" if machine.memory_bytes else figures.DASH
    cores = figures.count(machine.cores, "core") if machine.cores else figures.DASH
    no_gpu = ["no GPU"] if machine.devices else []
    facts = [
        f"{short_name(machine.cpu) or figures.DASH}, {cores}, {memory}",
        *([gpu_caption(gpu) for gpu in machine.gpus] or no_gpu),
        f"OpenVINO {short_version(machine.openvino)}",
        f"{machine.os.replace(' GNU/Linux', '')}, kernel {machine.kernel}",
        f"ovdiag {machine.ovdiag}",
    ]
    return [figures.printable(fact) for fact in facts]


def report_facts(report: Report) -> list[str]:
    """Names every OpenVINO that measured, where runs had different ones."""
    versions = dict.fromkeys(map(short_version, report.openvino_versions))
    return machine_facts(replace(report.machine, openvino=" and ".join(versions) or None))


def named_runs(report: Report) -> list[tuple[str, Run]]:
    """Returns the diagnosis's start, the live runs, or a comparison's sides, each with a name."""
    start = [("Your settings", run) for run in report.runs[:1] if report.diagnosis]
    if report.pipeline_run:
        start = [("With the video", report.pipeline_run), ("Model alone", report.runs[0])]
    lettered = list(report.lettered_runs.items())
    if not (lettered or report.diagnosis or report.matrix):
        lettered = [
            (run_letter(i), run)
            for i, run in enumerate(report.runs)
            if not run.program and not run.layers
        ]
    return start + lettered


def date(report: Report) -> str:
    return figures.printable(report.created[:16].replace("T", " ")) + (
        " UTC" if report.created.endswith("+00:00") else ""
    )
