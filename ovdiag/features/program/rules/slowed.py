"""Are calls slower in the program than the model is alone, and what slows them?"""

from functools import partial

from ovdiag.features.program.rules.alone import (
    can_be_timed_alone,
    is_slowed,
    lost_share,
    slowdown,
    times_sentence,
)
from ovdiag.features.program.rules.repeats import with_new_requests
from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.features.program.words import name_of
from ovdiag.records.finding import (
    NO_ACTION,
    NOT_APPLICABLE,
    NOTE,
    OK,
    SKIPPED,
    UNCLEAR,
    WARNING,
    Finding,
)
from ovdiag.records.program import OPENBLAS, OPENMP
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings.changes import VARIABLE
from ovdiag.views.comparisons import factor
from ovdiag.views.figures import count, sentences

_finding = partial(Finding, "app-slowed")
# Each library's name, and the variable that lets its threads sleep.
_SPINNERS = {
    OPENMP: ("OpenMP", "OMP_WAIT_POLICY=PASSIVE"),
    OPENBLAS: ("OpenBLAS", "OPENBLAS_NUM_THREADS=1"),
}
_SPINNING_CORES = 0.1
# Its threads want this much more than its cores.
_CROWDED_CORES, _BUSY_CORES, _HELD_CORES = 0.25, 0.15, 0.6
_OVERLAPPING = 1.2
_UNEXPLAINED = 1.5


def is_suspect(model: TracedModel, case: Traced) -> bool:
    """Says whether something was seen that may slow its calls."""
    is_crowded = is_on_cpu(model) and bool(_spinner(case) or _is_crowded(case))
    return can_be_timed_alone(model) and (is_crowded or model in with_new_requests(case.trace))


def _is_crowded(case: Traced) -> bool:
    wanted = sum(each.cores + (each.waiting_share or 0) for each in case.program.threads or ())
    cores, beside = case.program.allowed_cores, sum(each.cores for each in case.other_threads)
    is_short = bool(cores and wanted >= cores + _CROWDED_CORES)
    # A call on every core waits for the one that another thread holds.
    return (is_short or beside >= _HELD_CORES) and not case.is_disturbed


def _spinner(case: Traced) -> str | None:
    """Returns a library whose threads spin. Without samples, crowded cores are the sign."""
    cores = case.trace.library_cores
    if cores is None:
        return OPENMP if OPENMP in case.program.libraries and _is_crowded(case) else None
    return next((name for name in _SPINNERS if cores.get(name, 0) >= _SPINNING_CORES), None)


def _calming(case: Traced) -> dict[str, str]:
    """Returns the change that lets the spinning threads sleep."""
    spinner = _spinner(case)
    name, _, value = _SPINNERS[spinner][1].partition("=") if spinner else ("", "", "")
    return {VARIABLE + name: value} if name else {}


def judge_slowed(case: Traced) -> Finding:
    trace = case.trace
    timed = [model for model in trace.models if slowdown(model)]
    if not timed:
        return _not_timed(case)
    model = max(timed, key=lambda each: lost_share(each, trace))
    cost, evidence = lost_share(model, trace), times_sentence(model)
    finding = partial(
        _finding, figures={"latency_ms": model.latency_ms, "alone_ms": model.alone_ms}
    )
    if not is_slowed(model) or (model in with_new_requests(trace) and not _spinner(case)):
        title = "Nothing else in the program slows its calls."
        # One timing of the model alone is too rough to rule a smaller gain out.
        return finding(OK, title, evidence, NO_ACTION, changes=_calming(case))
    slower = f"{name_of(model)} takes {factor(slowdown(model) or 1)} as long here as alone"
    status, why, action, example = _cause(model, case, cost)
    return finding(
        status,
        f"{slower}{why}.",
        sentences(evidence, _threads_sentence(case) if is_on_cpu(model) else ""),
        action,
        cost=cost,
        example=example,
        changes=_calming(case) if example else {},
        detail="The model was timed alone after the program, with its settings and random inputs.",
    )


def _cause(model: TracedModel, case: Traced, cost: float) -> tuple[str, str, str, str]:
    """Returns the status, the end of the title, the action and its example."""
    status, trace = case.status_of_loss(cost), case.trace
    if is_on_cpu(model) and (spinner := _spinner(case)):
        name, variable = _SPINNERS[spinner]
        why = f", since {name}'s threads spin on its cores"
        return status, why, f"Set {variable} before the program starts.", f"export {variable}"
    if is_on_cpu(model) and 0 < (model.allowed_cores or 0) < (case.program.box_cores or 0):
        why = f", since it may use only {count(model.allowed_cores or 0, 'core')}"
        return NOTE, why, "Let it use all cores.", ""
    if case.is_disturbed:
        return NOTE, ", since other programs took its cores", "Stop them, and trace again.", ""
    in_flight = sum(each.in_flight or 0 for each in trace.models) / (trace.inside_share or 1)
    if in_flight >= _OVERLAPPING * (model.most_in_flight_each or 1):
        action = "That costs latency. It costs throughput only if they are held to the same cores."
        return NOTE, ", since other calls share its device", action, ""
    if is_on_cpu(model) and (_is_crowded(case) or model.is_async):
        action = "Speed up what those threads do, or move the model to a GPU."
        return NOTE, ", since the program's other threads share its cores", action, ""
    if case.is_paced:
        return NOTE, ", after each pause", "A device slows down while it is idle.", ""
    is_grave = (slowdown(model) or 0) >= _UNEXPLAINED and cost >= PROBLEM_LOSS
    action = "No cause was seen. The program's real inputs may be slower than random ones."
    return WARNING if is_grave else NOTE, "", action, ""


def _threads_sentence(case: Traced) -> str:
    busy = [each for each in case.program.threads or () if each.cores >= _BUSY_CORES]
    if not (busy and case.program.allowed_cores):
        return ""
    threads, cores = count(len(busy), "busy thread"), count(case.program.allowed_cores, "core")
    spinner = _spinner(case)
    spent = (case.trace.library_cores or {}).get(spinner or "")
    spinning = (
        f" They spend {spent:.1f} cores in {_SPINNERS[spinner][0]}." if spinner and spent else ""
    )
    return f"It has {threads} on {cores}.{spinning}"


def _not_timed(case: Traced) -> Finding:
    models, title = case.trace.models, "Whether the program slows its calls is not known."
    spinner = _spinner(case)
    if spinner and any(model.is_notable and is_on_cpu(model) for model in models):
        name, variable = _SPINNERS[spinner]
        return _finding(
            WARNING,
            f"{name}'s threads may spin on the cores that OpenVINO needs.",
            sentences(_threads_sentence(case), "The model was not timed alone."),
            f"Set {variable} before the program starts, and compare its speed.",
            missing=UNCLEAR,
            example=f"export {variable}",
            changes=_calming(case),
        )
    why = "A diagnosis times a model alone, if its inputs have one shape."
    return _finding(SKIPPED, title, why, NO_ACTION, reason=NOT_APPLICABLE)
