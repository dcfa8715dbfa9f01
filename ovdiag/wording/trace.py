"""A traced program in words."""

import signal

from ovdiag.records.finding import Chart, Point
from ovdiag.records.program import Program
from ovdiag.records.trace import COMPILE, CORE, FORCED, READ, REQUEST, Trace, TracedModel
from ovdiag.settings import Settings
from ovdiag.wording import figures
from ovdiag.wording.captions import model_name
from ovdiag.wording.figures import DASH, count, duration, percent, printable

STEP_NAMES = {
    CORE: "Making a Core",
    READ: "Reading the model",
    COMPILE: "Compiling",
    REQUEST: "Making a request",
}
INFERENCE, OWN_CODE, WAITING = "Inference", "The program's code", "Waiting"
MODEL_COLUMNS = ("Model", "Speed", "Latency", "In flight", "Calls", "Compiles", "Requests")
_SHOWN_PROPERTIES = {
    "INFERENCE_PRECISION_HINT": "{}",
    "PERFORMANCE_HINT": "{} hint",
    "NUM_STREAMS": "streams: {}",
    "INFERENCE_NUM_THREADS": "threads: {}",
}
_LEAST_SHARE = 0.005
_MOST_THREADS = 6


def name_of(model: TracedModel) -> str:
    return model_name(Settings(model.name))


def at(where: str) -> str:
    """Returns such as " at app.py:31 main", or nothing if the place is not known."""
    return (
        printable(f" {'in' if ' in ' in where else 'at'} {where.replace(' in ', ' of ', 1)}")
        if where
        else ""
    )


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


def inputs_line(model: TracedModel) -> str:
    texts = []
    for port in model.inputs:
        fed = f", fed {' '.join(port.fed)}" if port.is_dynamic and port.fed else ""
        where = {True: ", a remote tensor", False: ", in host memory", None: ""}[port.is_remote]
        texts.append(f"{port.name} {port.shape} {port.type}{fed}{where}".strip())
    return printable("; ".join(texts))


def model_rows(trace: Trace) -> list[list[str]]:
    return [
        [
            name_of(model),
            figures.table_fps(model.fps),
            figures.table_duration(model.latency_ms),
            f"{figures.number(model.in_flight, 2)}, at most {model.most_in_flight}",
            f"{model.calls:,}" + f", {model.failed_calls:,} failed" * bool(model.failed_calls),
            f"{model.compiles:,}",
            f"{model.requests:,}",
        ]
        for model in trace.models
    ]


def model_figures(model: TracedModel) -> str:
    (cells,) = model_rows(Trace(models=(model,)))
    pairs = zip(MODEL_COLUMNS[1:], cells[1:], strict=True)
    return " · ".join(f"{name} {cell}" for name, cell in pairs)


def model_lines(trace: Trace) -> list[tuple[str, str]]:
    return [
        (name_of(model), f"{compiled_line(model)}. Inputs: {inputs_line(model) or DASH}."
         + f" Called{at(model.called_at)}." * bool(model.called_at))
        for model in trace.models
    ]  # fmt: skip


def frame_chart(trace: Trace) -> Chart | None:
    """Where the time of one frame goes."""
    if not trace.frame_ms or trace.inside_share is None:
        return None
    shares = {INFERENCE: trace.inside_share}
    steps = sum(step.share for step in trace.steps) or 1.0
    shares |= {
        STEP_NAMES.get(s.kind, "Other"): trace.steps_share * s.share / steps for s in trace.steps
    }
    rest = trace.outside_share - sum(spot.share for spot in trace.hot_spots)
    if trace.hot_spots and not trace.hot_spots_note:
        shares |= {printable(spot.where): spot.share for spot in trace.hot_spots}
        shares["The rest"] = rest
    else:
        shares |= {OWN_CODE: trace.work_share or 0.0, WAITING: trace.waiting_share}
    points = [
        Point(share * trace.frame_ms, name, tone="" if name == INFERENCE else "outside")
        for name, share in sorted(shares.items(), key=lambda pair: -pair[1])
        if share >= _LEAST_SHARE
    ]
    return Chart(f"One frame takes {duration(trace.frame_ms)}", "bars", "ms", tuple(points))


def speed_sentence(trace: Trace) -> str:
    if not (model := trace.main_model):
        return ""
    own = f"It runs {name_of(model)} at {figures.fps(model.fps)}."
    _, *others = trace.reach.points if trace.reach and trace.reach.points else [None]
    reached = [figures.fps(point.y) for point in others if point]
    if not reached:
        return f"{own} An inference is under way {percent(trace.inside_share or 0)} of the time."
    better = f", and {reached[1]} with better ones" if len(reached) > 1 else ""
    return f"{own} The model alone reaches {reached[0]} with the same settings{better}."


def ending(trace: Trace) -> str:
    status = trace.exit_status
    if trace.stopped:
        return (
            "It did not end when asked, so it was killed."
            if trace.stopped == FORCED
            else "ovdiag asked it to end."
        )
    if status is None:
        return ""
    if status >= 0:
        return f"It ended with status {status}."
    names = {-each.value: each.name for each in signal.Signals}
    return f"It was ended by {names.get(status, f'signal {-status}')}."


def trace_alerts(trace: Trace) -> list[str]:
    failed = sum(model.failed_calls for model in trace.models)
    dropped = (
        f"{count(trace.dropped_events, 'event')} could not be read in time, "
        "so the figures are too low."
    )
    return [
        *[ending(trace)] * (bool(trace.exit_status) and not trace.stopped),
        *[f"{count(failed, 'inference')} failed."] * bool(failed),
        *[dropped] * bool(trace.dropped_events),
    ]


def threads_line(program: Program) -> str:
    return printable(
        " · ".join(
            f"{thread.name} ({thread.id}) {percent(thread.cores)}"
            for thread in (program.threads or ())[:_MOST_THREADS]
        )
    )
