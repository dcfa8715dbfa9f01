"""A traced program in words."""

import math
import signal
from collections import defaultdict

from ovdiag.records.finding import Chart, Point
from ovdiag.records.program import Program
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.steadiness import disturbing_cores
from ovdiag.records.trace import COMPILE, CORE, FORCED, READ, REQUEST, UNHANDLED, Trace, TracedModel
from ovdiag.settings import Settings
from ovdiag.views import figures
from ovdiag.views.captions import model_name, short_version
from ovdiag.views.figures import DASH, count, duration, percent, printable
from ovdiag.views.view import Table

STEP_NAMES = {
    CORE: "Making a Core",
    READ: "Reading the model",
    COMPILE: "Compiling",
    REQUEST: "Making a request",
}
INFERENCE, OWN_CODE, WAITING = "Inference", "The program's code", "Waiting"
_MODEL_COLUMNS = ("Model", "Speed", "Latency", "In flight", "Calls", "Compiles", "Requests")
_SHOWN_PROPERTIES = {
    "INFERENCE_PRECISION_HINT": "{}",
    "PERFORMANCE_HINT": "{} hint",
    "NUM_STREAMS": "streams: {}",
    "INFERENCE_NUM_THREADS": "threads: {}",
}
_LEAST_SHARE = 0.005
_NOTABLE_SHARE = 0.05
_REST = "The rest"
_MOST_THREADS = 6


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
    at_once = f"At most {count(model.most_in_flight, 'call')} at once"
    return [
        (model.asked_device or model.device, printable(f"On {model.device or DASH}")),
        (
            "" if model.has_cache is None else "On" if model.has_cache else "Off",
            "As the program sets it",
        ),
        ("", "As the program passes its frames"),
        ("Async" if model.most_in_flight > 1 else "Sync", at_once),
    ]


def inputs_line(model: TracedModel) -> str:
    texts = []
    for port in model.inputs:
        fed = f", fed {' '.join(port.fed)}" if port.is_dynamic and port.fed else ""
        where = {True: ", a remote tensor", False: ", in host memory", None: ""}[port.is_remote]
        texts.append(f"{port.name} {port.shape} {port.type}{fed}{where}".strip())
    return printable("; ".join(texts))


def model_tables(trace: Trace) -> list[Table]:
    rows = [
        [
            name_of(model),
            figures.table_fps(model.fps),
            figures.table_duration(model.latency_ms),
            f"{figures.number(model.in_flight, 2)}, at most {model.most_in_flight}",
            f"{model.calls:,}" + (f", {model.failed_calls:,} failed" if model.failed_calls else ""),
            f"{model.compiles:,}",
            f"{model.requests:,}",
        ]
        for model in trace.models
    ]
    lines = [
        (name_of(model), f"{compiled_line(model)}. Inputs: {inputs_line(model) or DASH}."
         + (f" Called{at(model.called_at)}." if model.called_at else ""))
        for model in trace.models
    ]  # fmt: skip
    return [Table(rows, _MODEL_COLUMNS), Table(lines)] if rows else []


def frame_chart(trace: Trace, most_bars: int = 16) -> Chart | None:
    """Where the time of one frame goes."""
    if not trace.frame_ms or trace.inside_share is None:
        return None
    shares = _callback_shares(trace) if trace.is_held_by_callbacks else _shares(trace)
    in_order = sorted(shares.items(), key=lambda pair: (pair[0] == _REST, -pair[1]))
    points = [
        Point(share * trace.frame_ms, name, tone="" if name.startswith(INFERENCE) else "outside")
        for name, share in in_order
        if share >= _LEAST_SHARE
    ]
    if len(points) > most_bars:
        rest_ms = sum(point.y for point in points[most_bars - 1 :])
        points[most_bars - 1 :] = [Point(rest_ms, "All else", tone="base")]
    return Chart(f"One frame takes {duration(trace.frame_ms)}", "bars", "ms", tuple(points))


def _callback_shares(trace: Trace) -> dict[str, float]:
    """Divides a frame among the callbacks. Inference runs beside them, so it has no share."""
    spots = {printable(spot.where): spot.share for spot in trace.hot_spots}
    shares = spots or {"Its callbacks": trace.callback_share or 0.0}
    return shares | {_REST: 1 - sum(shares.values())}


def _model_shares(trace: Trace) -> dict[str, float]:
    """Divides the time in inferences by how long each model's calls were under way."""
    busy = defaultdict[str, float](float)
    for model in trace.models:
        busy[name_of(model)] += model.in_flight or 0
    total = sum(busy.values()) or 1
    return {name: (trace.inside_share or 0) * part / total for name, part in busy.items() if part}


def _shares(trace: Trace) -> dict[str, float]:
    by_model = _model_shares(trace)
    shares = {f"{INFERENCE}, {name}": share for name, share in by_model.items()}
    shares = shares if len(shares) > 1 else {INFERENCE: trace.inside_share or 0.0}
    steps = sum(step.share for step in trace.steps) or 1.0
    shares |= {
        STEP_NAMES.get(s.kind, "Other"): trace.steps_share * s.share / steps for s in trace.steps
    }
    rest = trace.outside_share - sum(spot.share for spot in trace.hot_spots)
    if trace.hot_spots and not trace.hot_spots_note:
        shares |= {printable(spot.where): spot.share for spot in trace.hot_spots}
        shares[_REST] = rest
    else:
        shares |= {OWN_CODE: trace.work_share or 0.0, WAITING: trace.waiting_share}
    return shares


def speed_sentence(trace: Trace) -> str:
    if not (model := trace.main_model):
        return ""
    own = f"It runs {name_of(model)} at {figures.fps(model.fps)}."
    if (
        rest := sum(_model_shares(trace).values()) - _model_shares(trace).get(name_of(model), 0)
    ) >= _NOTABLE_SHARE:
        own += f" Its other models take {percent(rest)} of the time."
    _, *others = trace.reach.points if trace.reach and trace.reach.points else [None]
    reached = [figures.fps(point.y) for point in others if point]
    if not reached and trace.is_held_by_callbacks:
        return f"{own} Its latency includes the wait for earlier callbacks."
    if not reached:
        return f"{own} An inference is under way {percent(trace.inside_share or 0)} of the time."
    better = f", and {reached[1]} with better ones" if len(reached) > 1 else ""
    return f"{own} The model alone reaches {reached[0]} with the same settings{better}."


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
    failed = sum(model.failed_calls for model in trace.models)
    dropped = (
        f"{count(trace.dropped_events, 'event')} could not be read in time, "
        "so the figures are too low."
    )
    return [
        *filter(
            None,
            (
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
