"""A traced program in words."""

import itertools
import math
import signal
from dataclasses import replace

from ovdiag.records.language import PAGED
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.steadiness import disturbing_cores
from ovdiag.records.trace import COMPILE, CORE, FORCED, READ, REQUEST, UNHANDLED, FailedLoad, Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings import Settings
from ovdiag.settings.devices import device_kind
from ovdiag.views import figures
from ovdiag.views.captions import model_name, short_version
from ovdiag.views.figures import DASH, count, duration, percent, printable
from ovdiag.views.language import generation_sentences
from ovdiag.views.view import Table

STEP_NAMES = {
    CORE: "Making a Core",
    READ: "Reading the model",
    COMPILE: "Compiling",
    REQUEST: "Making a request",
}
INFERENCE = "Inference"
_MODEL_COLUMNS = (
    "Model", "Calls a frame", "ms a frame", "Calls a second", "Latency", "In flight", "Calls",
    "Compiles", "Requests",
)  # fmt: skip
_SHOWN_PROPERTIES = {
    "INFERENCE_PRECISION_HINT": "{}",
    "PERFORMANCE_HINT": "{} hint",
    "NUM_STREAMS": "streams: {}",
    "INFERENCE_NUM_THREADS": "threads: {}",
}
_MOST_LISTED_MODELS = 12
_MOST_THREADS = 6
NEVER_RESTARTED = "ovdiag never restarts a program that it did not start."
_SHARED_THE_BOX = "The program kept running during the diagnosis, so the two shared the box."


def name_of(model: TracedModel) -> str:
    return model_name(Settings(model.name))


def at(where: str) -> str:
    """Returns such as " at app.py:31 main", or nothing if the place is not known."""
    return f" {'in' if ' in ' in where else 'at'} {in_sentence(where)}" if where else ""


def in_sentence(where: str) -> str:
    """Turns "detect() in app" into "detect() of app", which can follow an "in"."""
    return printable(where.replace(" in ", " of ", 1))


def compiled_line(model: TracedModel) -> str:
    """Tells how it was really compiled."""
    asked = (
        f" (asked for {model.asked_device})"
        if not model.device.startswith(model.asked_device)
        else ""
    )
    parts = [f"On {model.device or DASH}{asked}"]
    parts += [
        form.format(model.properties[key].lower())
        for key, form in _SHOWN_PROPERTIES.items()
        if model.properties.get(key)
    ]
    parts += [
        f"{key}={value}" for key, value in model.asked.items() if key not in _SHOWN_PROPERTIES
    ]
    if model.compile_ms is not None:
        is_cached = model.properties.get("LOADED_FROM_CACHE") == "YES"
        parts.append(
            f"{'loaded from the cache' if is_cached else 'compiled'} in "
            f"{duration(model.compile_ms)}"
        )
    return printable(", ".join(parts))


def as_toggles(model: TracedModel) -> list[tuple[str, str]]:
    """Returns the choice and the caption for the device, the cache, zero-copy and the requests."""
    most = model.most_in_flight
    at_once = f"At most {count(most, 'call')} at once" if most else ""
    return [
        (model.asked_device or model.device, printable(f"On {model.device or DASH}")),
        (
            "" if model.has_cache is None else "On" if model.has_cache else "Off",
            {"YES": "Loaded from the cache", "NO": "Compiled at this start"}.get(
                model.properties.get("LOADED_FROM_CACHE", ""), ""
            ),
        ),
        ("On", "Its inputs are surfaces")
        if model.takes_surfaces
        else ("", "As the program passes its frames"),
        ("Async" if model.is_async or (most or 0) > 1 else "Sync" if most else "", at_once),
    ]


def inputs_line(model: TracedModel) -> str:
    if model.attention:
        return f"tokens, {'with' if model.attention == PAGED else 'without'} paged attention"
    texts = []
    for port in model.inputs:
        fed = f", fed {' '.join(port.fed)}" if port.is_dynamic and port.fed else ""
        where = {True: ", a remote tensor", False: ", in host memory", None: ""}[port.is_remote]
        where = ", a surface" if port.is_surface else where
        if fed and model.shapes and model.shapes.count > len(port.fed) > 1:
            fed += f" and others, {model.shapes.count:,} in all"
        texts.append(f"{port.name} {port.shape} {port.type}".strip() + fed + where)
    return printable("; ".join(texts))


def model_tables(trace: Trace) -> list[Table]:
    rows = [
        [
            name_of(model),
            *(figures.number(each, 2) for each in (model.calls_per_frame, model.ms_per_frame)),
            figures.number(model.fps),
            figures.table_duration(model.latency_ms),
            f"{figures.number(model.in_flight, 2)}, at most {_whole(model.most_in_flight)}",
            _whole(model.calls)
            + (f", {model.failed_calls:,} failed" if model.failed_calls else ""),
            _whole(model.compiles),
            _whole(model.requests),
        ]
        for model in trace.models
    ]
    known = [any(not cell.startswith(DASH) for cell in cells) for cells in zip(*rows, strict=True)]
    head, *rows = [list(itertools.compress(row, known)) for row in (_MODEL_COLUMNS, *rows)]
    lines = [
        (name_of(model), f"{compiled_line(model)}. Inputs: {inputs_line(model) or DASH}."
         + (f" Called{at(model.called_at)}." if model.called_at else ""))
        for model in trace.models[:_MOST_LISTED_MODELS]
        if model.device
    ]  # fmt: skip
    return [Table(rows, head), Table(lines)] if rows else []


def _whole(amount: int | None) -> str:
    return DASH if amount is None else f"{amount:,}"


def speed_sentence(trace: Trace) -> str:
    if found := trace.generation:
        # Where other models work first, a prompt's call is only a part of the first token's time.
        is_alone = sum(model.is_notable for model in trace.working_models) <= 1
        if said := generation_sentences(
            "It", found if is_alone else replace(found, first_token_ms=None)
        ):
            return said
    if trace.fps:
        return f"It runs at {figures.fps(trace.fps)}."
    if not trace.main_model:
        return ""
    return f"It makes {figures.number(trace.calls_per_s, 2)} calls a second."


def program_failure(trace: Trace) -> str | None:
    """Says how the program ended, if its files may have suffered."""
    if trace.has_failed:
        return f"The program failed. {ending(trace)}"
    return ending(trace) if trace.stopped in (FORCED, UNHANDLED) else None


def ending(trace: Trace) -> str:
    status = trace.exit_status
    if trace.stopped == FORCED:
        return "The program did not end when asked, so it was killed. Its files may be incomplete."
    if trace.stopped == UNHANDLED:
        return (
            "The program handles no signal, so it ended at once, as it does at Ctrl+C. "
            "Its files may be incomplete."
        )
    if trace.stopped:
        # From 128 on, a status only names the signal.
        if 0 < (status or 0) < 128:
            return f"ovdiag asked it to end, and it ended with status {status}."
        return "ovdiag asked it to end."
    if status is None:
        return ""
    if status >= 0:
        return f"It ended with status {status}."
    names = {-each.value: each.name for each in signal.Signals}
    return f"It was ended by {names.get(status, f'signal {-status}')}."


def disturbance(run: Run, trace: Trace) -> str:
    cores = disturbing_cores([s for s in run.samples if s.t_s > (trace.steady_from_s or math.inf)])
    return f"Other programs disturb it: they use {cores:.1f} cores." if cores else ""


def _other_version(report: Report, program: Program) -> str:
    timed = (
        short_version(report.runs[0].effective.openvino)
        if report.runs[0].effective.openvino
        else ""
    )
    if not (timed and program.openvino) or timed == program.openvino:
        return ""
    return printable(
        f"The model alone ran on OpenVINO {timed}, and the program on {program.openvino}."
    )


def trace_alerts(report: Report) -> list[str]:
    trace, program = report.trace, report.watched and report.watched.program
    if not (trace and program and report.watched):
        return []
    failed = sum(model.failed_calls or 0 for model in trace.models)
    dropped = (
        f"{count(trace.dropped_events, 'event')} could not be read in time, "
        "so the figures are too low."
    )
    return [
        *filter(
            None,
            (
                trace.unseen,
                _SHARED_THE_BOX
                if trace.is_attached and trace.is_diagnosed and not program.ended
                else "",
                disturbance(report.watched, trace),
                _other_version(report, program) if trace.is_diagnosed else "",
            ),
        ),
        *([f"{count(failed, 'inference')} failed."] if failed else []),
        *([dropped] if trace.dropped_events else []),
    ]


def threads_line(program: Program) -> str:
    return printable(
        " · ".join(
            f"{thread.name} ({thread.id}) {percent(thread.cores)}"
            for thread in (program.threads or ())[:_MOST_THREADS]
        )
    )


def failed_load_sentence(failed: FailedLoad) -> str:
    name = model_name(Settings(failed.name)) or "a model"
    deed = f"Compiling {name} for {failed.device}" if failed.device else f"Loading {name}"
    return printable(f"{deed} failed: {failed.error}")


def failed_change_sentence(failed: FailedLoad, machine: Machine) -> str:
    is_missing = device_kind(failed.device) in ("GPU", "NPU") and not machine.device(failed.device)
    lack = f"OpenVINO sees no {printable(failed.device)} on this box." * is_missing
    return figures.sentences(lack, failed_load_sentence(failed), "The program got its own.")
