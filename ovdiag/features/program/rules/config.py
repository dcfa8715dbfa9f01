"""Do a traced model's device, hint, precision, cache and shapes suit how it is called?

A trace shows what a setting goes with. Only a diagnosis can time the program without it.
"""

from functools import partial

from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.features.program.words import at, compiled_line, name_of
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, WARNING, Finding
from ovdiag.records.trace import TracedModel
from ovdiag.views.figures import count, duration, listed, printable, sentences

_finding = partial(Finding, "app-config")
_SLOW_COMPILE_MS, _FELT_COMPILE_MS = 3000, 1000
_BATCH_TIMEOUT_MS = 1000
# A model with less of the time than this is not worth tuning.
_LEAST_IN_FLIGHT = 0.05
_QUEUED = 1.8
_LEAST_CALLS = 16
_MEASURE = "Diagnose the model to measure the gain."


def judge_config(case: Traced) -> list[Finding]:
    rules = (_batch_wait, _idle_streams, _queued, _wide_precision, _dynamic_shape, _profiling)
    used = [model for model in case.trace.models if (model.in_flight or 0) >= _LEAST_IN_FLIGHT]
    found = [rule(model, case) for model in used for rule in rules]
    found.append(_no_cache(case))
    lines = " ".join(
        f"{name_of(model)}: {compiled_line(model)}." for model in case.trace.models[:3]
    )
    return [*filter(None, found)] or [
        _finding(OK, "Its settings suit how it calls.", lines, NO_ACTION)
    ]


def judge_traced_device(case: Traced) -> Finding:
    finding = partial(Finding, "app-device")
    models = [model for model in case.trace.models if model.calls] or case.trace.models
    devices = printable(listed(model.device or "an unknown device" for model in models))
    evidence = "OpenVINO reports that for the compiled model."
    if not all(map(is_on_cpu, models)):
        return finding(OK, f"It infers on {devices}.", evidence, NO_ACTION)
    if not case.machine.gpus:
        why = f"{evidence} OpenVINO sees no GPU on this box."
        return finding(
            NOTE, "It infers on the CPU.", why, "If there should be a GPU, run ovdiag doctor."
        )
    if left := [model for model in models if model.asked_device != "CPU" and model.calls]:
        why = printable(f"It asked for {left[0].asked_device or 'AUTO'}, and this box has a GPU.")
        action = 'Pass "GPU" to compile_model. If that fails, the error says why.'
        return finding(WARNING, "It infers on the CPU, though it did not ask to.", why, action)
    title = "It infers on the CPU, and this box has a GPU."
    return finding(NOTE, title, evidence, "Diagnose the model to see whether the GPU is faster.")


def _number(model: TracedModel, name: str) -> int:
    text = model.properties.get(name, "")
    return int(text[:9]) if text.isascii() and text.isdigit() else 0


def _where(model: TracedModel) -> str:
    return f"It is compiled{at(model.compiled_at)}." if model.compiled_at else ""


def _takes(model: TracedModel) -> str:
    return f"A call takes {duration(model.latency_ms)}."


def _batch_wait(model: TracedModel, case: Traced) -> Finding | None:
    timeout_ms = _number(model, "AUTO_BATCH_TIMEOUT") or _BATCH_TIMEOUT_MS
    wanted = _number(model, "OPTIMAL_NUMBER_OF_INFER_REQUESTS")
    may_batch = "AUTO_BATCH_TIMEOUT" in model.properties or model.asked_device.startswith("AUTO")
    is_waiting = 0.4 * timeout_ms <= (model.latency_ms or 0) <= 1.5 * timeout_ms
    if is_on_cpu(model) or not (
        may_batch and is_waiting and wanted > max(4, 2 * (model.in_flight or 0))
    ):
        return None
    evidence = (
        f"{_takes(model)} OpenVINO waits up to {duration(timeout_ms)} for a batch, and wants "
        f"{wanted} requests. The program has {model.most_in_flight} in flight at most."
    )
    return _finding(
        PROBLEM,
        f"Each call of {name_of(model)} waits for a batch that never fills.",
        sentences(evidence, _where(model)),
        "Set ALLOW_AUTO_BATCHING to NO, or use the latency hint.",
        cost=1.0,
    )


def _idle_streams(model: TracedModel, case: Traced) -> Finding | None:
    streams = _number(model, "NUM_STREAMS")
    if not is_on_cpu(model) or streams < 2 * max(1, model.most_in_flight):
        return None
    evidence = (
        f"The CPU is split into {streams} streams, and the program has "
        f"{count(model.most_in_flight, 'call')} in flight at most. {_takes(model)}"
    )
    return _finding(
        NOTE if case.is_paced else WARNING,
        f"{name_of(model)} is set up for throughput, so each call gets only part of the CPU.",
        sentences(evidence, _where(model)),
        f"Use the latency hint, or keep {streams} requests in flight. {_MEASURE}",
        cost=min(1.0, model.in_flight or 0) * (1 - model.most_in_flight / streams),
    )


def _queued(model: TracedModel, case: Traced) -> Finding | None:
    # Several processes each have a compiled model of their own.
    in_flight = (model.in_flight or 0) / max(1, model.compiles)
    if _number(model, "NUM_STREAMS") != 1 or in_flight < _QUEUED or not is_on_cpu(model):
        return None
    return _finding(
        NOTE,
        f"The calls of {name_of(model)} queue for one stream.",
        sentences(
            f"It has {in_flight:.1f} calls in flight, and they run one at a time.", _where(model)
        ),
        f"Use the throughput hint. {_MEASURE}",
    )


def _wide_precision(model: TracedModel, case: Traced) -> Finding | None:
    device = case.machine.device(model.device)
    narrow = "BF16" if is_on_cpu(model) else "FP16"
    is_able = device is not None and narrow in device.capabilities
    is_asked = "INFERENCE_PRECISION_HINT" in model.asked or "EXECUTION_MODE_HINT" in model.asked
    if model.properties.get("INFERENCE_PRECISION_HINT") != "f32" or not (
        is_able and (is_asked or not is_on_cpu(model))
    ):
        return None
    usual = "bf16" if is_on_cpu(model) else "f16"
    return _finding(
        NOTE if case.is_paced else WARNING,
        printable(f"{name_of(model)} is set to f32, where {model.device} would use {usual}."),
        sentences(_takes(model), _where(model)),
        f"Leave the precision to OpenVINO, unless the results need f32. {_MEASURE}",
    )


def _dynamic_shape(model: TracedModel, case: Traced) -> Finding | None:
    dynamic = [port for port in model.inputs if port.is_dynamic]
    if not dynamic or model.calls < _LEAST_CALLS or any(len(port.fed) != 1 for port in dynamic):
        return None
    evidence = (
        f"It is compiled for {dynamic[0].shape}. "
        f"Every call that was looked at had {dynamic[0].fed[0]}."
    )
    shape = printable(dynamic[0].fed[0])
    return _finding(
        NOTE if case.is_paced else WARNING,
        f"{name_of(model)} has a dynamic input size, but always gets the same one.",
        printable(sentences(evidence, _takes(model), _where(model))),
        f"Reshape the model before compiling it. {_MEASURE}",
        example=case.example(
            f"model.reshape({shape})", f'model->reshape(ov::PartialShape("{shape}"));'
        )
        if len(model.inputs) == 1
        else "",
    )


def _profiling(model: TracedModel, case: Traced) -> Finding | None:
    if model.properties.get("PERF_COUNT") != "YES":
        return None
    title = f"{name_of(model)} runs with profiling on."
    evidence = sentences("OpenVINO times every layer of every call.", _takes(model), _where(model))
    return _finding(NOTE, title, evidence, "Turn PERF_COUNT off outside of tests.")


def _no_cache(case: Traced) -> Finding | None:
    uncached = [model for model in case.trace.models if model.has_cache is False]
    compile_ms = sum(model.compile_ms or 0 for model in uncached)
    if compile_ms < _FELT_COMPILE_MS:
        return None
    return _finding(
        WARNING if compile_ms >= _SLOW_COMPILE_MS else NOTE,
        f"It compiled for {duration(compile_ms)} at its start, with no model cache.",
        sentences("CACHE_DIR is not set.", _where(max(uncached, key=lambda m: m.compile_ms or 0))),
        "Set CACHE_DIR to a folder that survives restarts.",
        figures={"compile_ms": compile_ms},
        example=case.example(
            'core.set_property({"CACHE_DIR": "cache"})',
            'core.set_property(ov::cache_dir("cache"));',
        ),
    )
