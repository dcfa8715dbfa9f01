"""Does a framework run all or part of the model itself, outside OpenVINO?"""

from functools import partial

from ovdiag.features.program.frame import time_in
from ovdiag.features.program.rules.advice import FRAMEWORKS
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.words import failed_load_sentence
from ovdiag.records.finding import NO_ACTION, OK, PROBLEM, WARNING, Finding
from ovdiag.records.program import TORCH
from ovdiag.records.run import Run
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.records.traced_model import ONNX_RUNTIME, OPENCV
from ovdiag.settings.devices import device_kind
from ovdiag.views.figures import count, listed, percent, printable, sentences

_finding = partial(Finding, "app-fallback")
_NAMES = {ONNX_RUNTIME: FRAMEWORKS[ONNX_RUNTIME], OPENCV: FRAMEWORKS[OPENCV], TORCH: "PyTorch"}
# Loading a model keeps a framework busy too, but not for long.
_LEAST_S, _LEAST_CORES, _LEAST_CORES_UNSAMPLED = 2.0, 0.05, 0.3
_ACTIONS = {
    ONNX_RUNTIME: "Give OpenVINOExecutionProvider a device_type that exists. "
    "Then check get_providers().",
    OPENCV: "Set the network's backend to DNN_BACKEND_INFERENCE_ENGINE.",
    TORCH: "Export the model for OpenVINO, and load that.",
}
_PROVIDER = (
    'providers = [("OpenVINOExecutionProvider", {{"device_type": "{}"}})]\n'
    "session = onnxruntime.InferenceSession(path, providers=providers)\n"
    'assert session.get_providers()[0] == "OpenVINOExecutionProvider"'
)


def judge_fallback(case: Traced, run: Run) -> list[Finding]:
    trace = case.trace
    if any(model.calls for model in trace.models):
        return _in_part(case)
    sees_calls = not (trace.unseen or trace.dropped_events)
    name = _busy_framework(case, run) if sees_calls and run.duration_s >= _LEAST_S else None
    return [_as_a_whole(case, name)] if name else []


def _busy_framework(case: Traced, run: Run) -> str | None:
    loaded, cores = [n for n in _NAMES if n in case.program.libraries], case.trace.library_cores
    if cores is not None:
        busy = [name for name in loaded if cores.get(name, 0) >= _LEAST_CORES]
        return max(busy, key=cores.__getitem__, default=None)
    is_busy = (run.summary.cpu_cores or 0) >= _LEAST_CORES_UNSAMPLED
    return ONNX_RUNTIME if ONNX_RUNTIME in loaded and is_busy and _has_asked(case) else None


def _has_asked(case: Traced) -> bool:
    return bool(case.trace.asked_about or case.trace.failed_loads)


def _as_a_whole(case: Traced, name: str) -> Finding:
    trace, present = case.trace, {device_kind(each.name) for each in case.machine.devices}
    lacking = [each for each in trace.asked_about if present and device_kind(each) not in present]
    asked = f"It asked OpenVINO for {listed(lacking)}, which this box lacks." if lacking else ""
    is_absent = case.program.openvino is None
    evidence = sentences(
        f"{_NAMES[name]} is loaded and busy.",
        asked or " ".join(map(failed_load_sentence, trace.failed_loads[:1])),
        "OpenVINO is not loaded." if is_absent else "OpenVINO ran no inference.",
        "So it has fallen back to CPUExecutionProvider." if name == ONNX_RUNTIME and asked else "",
    )
    action = _ACTIONS[name]
    if is_absent and name == ONNX_RUNTIME:
        action = "Name OpenVINOExecutionProvider first. It comes with onnxruntime-openvino."
    return _finding(
        PROBLEM if _has_asked(case) else WARNING,
        f"{_NAMES[name]} runs the model itself, without OpenVINO.",
        printable(evidence),
        action,
        cost=1.0,
        example=_PROVIDER.format(device_kind(case.machine.best_device))
        if name == ONNX_RUNTIME
        else "",
    )


def _in_part(case: Traced) -> list[Finding]:
    trace = case.trace
    own = [model for model in trace.models if model.api in _NAMES]
    if not (own and trace.main_model) or (share := trace.fallback_share) is None:
        return []
    name = _NAMES[own[0].api or ""]
    evidence = f"Its own code takes {time_in(trace, share)}."
    if share < PROBLEM_LOSS or not case.is_felt(share):
        return [_finding(OK, f"{name} leaves the model to OpenVINO.", evidence, NO_ACTION)]
    parts = f"OpenVINO has compiled {count(len(own), 'part')}."
    return [
        _finding(
            case.status_of_loss(share),
            f"{name} runs layers itself for {percent(share)} of the time.",
            f"{evidence} {parts} The rest of that model, or another model, runs on its CPU code.",
            "Load each model with OpenVINO itself, as ovdiag diagnose does. "
            "That runs it whole, or names the operation that OpenVINO lacks.",
            cost=share,
        )
    ]
