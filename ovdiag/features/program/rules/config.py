"""Do a traced model's hint, precision, cache and shapes suit how it is called?

A trace shows what a setting goes with. Only a try can time the program without it.
"""

from functools import partial

from ovdiag.features.program.rules import advice as ways
from ovdiag.features.program.rules.advice import advice
from ovdiag.features.program.rules.repeats import with_new_requests
from ovdiag.features.program.rules.traced import PRECISION, Traced, is_on_cpu, usual_precision
from ovdiag.features.program.words import at, compiled_line, name_of
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.traced_model import (
    AN_ADDRESS,
    FILLED,
    OPENCV,
    UNSET_ON_CORE,
    UNUSED,
    UNWRITTEN,
    TracedModel,
)
from ovdiag.settings import changes as keys
from ovdiag.settings.devices import device_kind
from ovdiag.settings.shapes import spell_name
from ovdiag.views.figures import count, duration, printable, sentences

_finding = partial(Finding, "app-config")
_SLOW_COMPILE_MS, _FELT_COMPILE_MS = 3000, 1000
_BATCH_TIMEOUT_MS = 1000
_QUEUED = 1.8
_LEAST_CALLS = 16
# A shorter call may spend that CPU time on starting its kernels.
_WASTED_CORES, _SPINNING_SHARE, _LONG_CALL_MS = 0.4, 0.85, 3
# Why a cache was missed, and what to do.
_MISSES = {
    AN_ADDRESS: (
        "That is a memory address, so each start gets a new folder.",
        "Pass the folder as a string, not as a pathlib.Path.",
    ),
    UNWRITTEN: ("Nothing was written there.", "Check that the program may write to that folder."),
    UNUSED: (
        "It holds files of earlier starts, and none of them fitted.",
        "That is right after a change of the model, its settings, OpenVINO or the driver. "
        "If the next start misses it too, look for what differs in each.",
    ),
    FILLED: (
        "It was empty.",
        "That is right for a first start. Otherwise keep that folder between starts.",
    ),
}


def judge_config(case: Traced) -> list[Finding]:
    rules = (_batch_wait, _idle_streams, _queued, _wide_precision, _dynamic_shape, _profiling)
    used = [m for m in case.trace.working_models if m.is_notable and not m.is_the_rest]
    found = [rule(model, case) for model in used for rule in rules]
    found += [_busy_wait(case), _no_cache(case), _missed_cache(case), _unread(used)]
    lines = " ".join(
        f"{name_of(model)}: {compiled_line(model)}." for model in case.trace.models[:3]
    )
    return [*filter(None, found)] or [
        _finding(OK, "Its settings suit how it calls.", lines, NO_ACTION)
    ]


def _unread(used: list[TracedModel]) -> Finding | None:
    # A model that gathers batches tells only of those.
    telling = {"NUM_STREAMS", PRECISION, "AUTO_BATCH_TIMEOUT"}
    unread = [model for model in used if not telling & model.properties.keys()]
    if not unread:
        return None
    title = f"The settings of {name_of(unread[0])} could not be read."
    evidence = printable(f"{unread[0].asked_device or 'Its device'} does not tell them.")
    return _finding(SKIPPED, title, evidence, "Name the device itself.", reason=UNCLEAR)


def _number(model: TracedModel, name: str) -> int:
    text = model.properties.get(name, "")
    return int(text[:9]) if text.isascii() and text.isdigit() else 0


def _where(model: TracedModel) -> str:
    return f"It is compiled{at(model.compiled_at)}." if model.compiled_at else ""


def _takes(model: TracedModel) -> str:
    return f"A call takes {duration(model.latency_ms)}."


def _with_hint(hint: str, model: TracedModel, case: Traced) -> dict[str, str]:
    """A number of streams would win over the hint."""
    has_streams = any("NUM_STREAMS" in key + text for key, text in model.asked.items())
    has_streams |= model.on_core.get("NUM_STREAMS", "1") not in UNSET_ON_CORE["NUM_STREAMS"]
    streams = {keys.STREAMS: keys.DEFAULT} if has_streams else {}
    return case.for_model(model, {keys.HINT: hint} | streams)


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
    action, example = advice(ways.LATENCY_HINT, model)
    return _finding(
        PROBLEM,
        f"Each call of {name_of(model)} waits for a batch that never fills.",
        sentences(evidence, _where(model)),
        action,
        cost=1.0,
        example=example,
        changes=_with_hint("latency", model, case),
    )


def _idle_streams(model: TracedModel, case: Traced) -> Finding | None:
    streams, most = _number(model, "NUM_STREAMS"), model.most_in_flight_each or 1
    if not is_on_cpu(model) or streams < 2 * most or (model.most_in_flight or 1) >= streams:
        return None
    evidence = (
        f"The CPU is split into {streams} streams, and the program has "
        f"{count(most, 'call')} in flight at most. {_takes(model)}"
    )
    action, example = advice(ways.LATENCY_HINT, model)
    return _finding(
        NOTE if case.is_paced else WARNING,
        f"{name_of(model)} is set up for throughput, so each call gets only part of the CPU.",
        sentences(evidence, _where(model)),
        action,
        cost=min(1.0, model.in_flight or 0) * (1 - most / streams),
        example=example,
        changes=_with_hint("latency", model, case),
    )


def _queued(model: TracedModel, case: Traced) -> Finding | None:
    # Several processes each have a compiled model of their own.
    in_flight = (model.in_flight or 0) / max(1, model.compiles or 0)
    if _number(model, "NUM_STREAMS") != 1 or in_flight < _QUEUED or not is_on_cpu(model):
        return None
    action, example = advice(ways.THROUGHPUT_HINT, model, str(round(in_flight)))
    return _finding(
        NOTE,
        f"The calls of {name_of(model)} queue for one stream.",
        sentences(
            f"It has {in_flight:.1f} calls in flight, and they run one at a time.", _where(model)
        ),
        action,
        example=example,
        changes=_with_hint("throughput", model, case),
    )


def _wide_precision(model: TracedModel, case: Traced) -> Finding | None:
    usual = usual_precision(model, case.machine)
    if model.properties.get(PRECISION) != "f32" or usual not in ("f16", "bf16"):
        return None
    action, example = advice(ways.USUAL_PRECISION, model, device_kind(model.device), usual)
    return _finding(
        NOTE if case.is_paced else WARNING,
        printable(f"{name_of(model)} is set to f32, where {model.device} would use {usual}."),
        sentences(_takes(model), _where(model)),
        action,
        example="" if is_on_cpu(model) and model.api == OPENCV else example,
        changes=case.for_model(model, {keys.PRECISION: usual}),
    )


def _dynamic_shape(model: TracedModel, case: Traced) -> Finding | None:
    dynamic = [port for port in model.inputs if port.is_dynamic and port.fed]
    if not (dynamic and model.shapes and model.shapes.count == 1):
        return None
    # A fixed size makes each new request dearer, so those must go first.
    if (model.calls or 0) < _LEAST_CALLS or model in with_new_requests(case.trace):
        return None
    shape = printable(dynamic[0].fed[0])
    evidence = f"It is compiled for {dynamic[0].shape}. All {model.calls:,} calls had {shape}."
    action, example = advice(ways.FIXED_SHAPE, model, shape)
    has_one = len(model.inputs) == 1
    fixed = ",".join(("" if has_one else spell_name(port.name)) + port.fed[0] for port in dynamic)
    return _finding(
        # On a CPU the gain is often too small to see.
        NOTE if case.is_paced or is_on_cpu(model) else WARNING,
        f"{name_of(model)} has a dynamic input size, but always gets the same one.",
        printable(sentences(evidence, _takes(model), _where(model))),
        action,
        example=example if has_one else "",
        changes=case.for_model(model, {keys.SHAPE: fixed}),
    )


def _profiling(model: TracedModel, case: Traced) -> Finding | None:
    if model.properties.get("PERF_COUNT") != "YES":
        return None
    title = f"{name_of(model)} runs with profiling on."
    evidence = sentences("OpenVINO times every layer of every call.", _takes(model), _where(model))
    changes = case.for_model(model, {f"{keys.PROPERTY}PERF_COUNT": "NO"})
    return _finding(NOTE, title, evidence, "Turn PERF_COUNT off outside of tests.", changes=changes)


def _busy_wait(case: Traced) -> Finding | None:
    """Judges calling threads that are on a core for as long as an Intel GPU works."""
    trace, model = case.trace, case.trace.main_model
    device = case.machine.device(model.device) if model else None
    if not (model and device and device.is_intel and device_kind(model.device) == "GPU"):
        return None
    if model.properties.get(keys.THROTTLE, "LOW") == "LOW" or trace.work_share is None:
        return None
    callers = (each for each in case.program.threads or () if each.id in trace.calling_threads)
    cores = sum(each.cores for each in callers) - trace.work_share - trace.recording_share
    is_spinning = cores >= max(_WASTED_CORES, _SPINNING_SHARE * (trace.inside_share or 0))
    if not is_spinning or (model.latency_ms or 0) < _LONG_CALL_MS or model.is_async:
        return None
    action, example = advice(ways.SLEEPING_WAIT, model)
    return _finding(
        WARNING,
        f"Waiting for {model.device} keeps {cores:.1f} CPU cores busy.",
        sentences("The driver polls until each call is done.", _takes(model), _where(model)),
        action,
        figures={"waiting_cores": cores},
        example=example,
        changes={keys.PROPERTY + keys.THROTTLE: "LOW"},
    )


def _no_cache(case: Traced) -> Finding | None:
    uncached = [m for m in case.trace.models if m.has_cache is False and not m.is_imported]
    compile_ms = sum(model.compile_ms or 0 for model in uncached)
    if compile_ms < _FELT_COMPILE_MS:
        return None
    slowest = max(uncached, key=lambda model: model.compile_ms or 0)
    action, example = advice(ways.CACHE, slowest)
    sizes = sum(model.name == slowest.name for model in uncached if model.digest)
    title = f"It compiled for {duration(compile_ms)}, with no model cache."
    each = ""
    if sizes > 1 and len({m.inputs for m in uncached if m.name == slowest.name}) == sizes:
        title = f"It compiles for each new input size, with no model cache: {duration(compile_ms)}."
        each = f"{name_of(slowest)} was compiled for {sizes} sizes, and each one holds it up."
    return _finding(
        WARNING if compile_ms >= _SLOW_COMPILE_MS else NOTE,
        title,
        sentences(each, "No cache folder is set.", _where(slowest)),
        action,
        figures={"compile_ms": compile_ms},
        example=example,
        changes={keys.CACHE: keys.ON},
    )


def _missed_cache(case: Traced) -> Finding | None:
    missed = [model for model in case.trace.models if model.cache_miss in _MISSES]
    compile_ms = sum(model.compile_ms or 0 for model in missed)
    slowest = max(missed, key=lambda model: model.compile_ms or 0, default=None)
    is_lasting = slowest and slowest.cache_miss in (AN_ADDRESS, UNWRITTEN)
    if not slowest or (compile_ms < _FELT_COMPILE_MS and slowest.cache_miss != AN_ADDRESS):
        return None
    why, action = _MISSES[slowest.cache_miss or ""]
    return _finding(
        WARNING if is_lasting else NOTE,
        f"Its model cache is set and was missed, so it compiled for {duration(compile_ms)}.",
        printable(sentences(f"The folder is {slowest.cache_name}.", why, _where(slowest))),
        action,
        figures={"compile_ms": compile_ms},
        example='core.set_property({"CACHE_DIR": str(folder)})'
        if slowest.cache_miss == AN_ADDRESS
        else "",
        changes={keys.CACHE: keys.ON} if is_lasting else {},
    )
