"""Does the program do again and again what it should do once? And does it keep the device fed?"""

from ovdiag.features.program.frame import each
from ovdiag.features.program.rules import advice as ways
from ovdiag.features.program.rules.advice import advice
from ovdiag.features.program.rules.alone import lost_share, slowdown, times_sentence
from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.features.program.words import at
from ovdiag.records.finding import NO_ACTION, OK, WARNING, Finding
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.records.trace import COMPILE, CORE, READ, REQUEST, Step, Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import count, duration, percent, sentences

_LEAST_REPEATS = 3
# Workers that each compile the model and keep it are fewer than this, or they end soon.
_MANY_REPEATS = 8
# Less may be the drift of the box, since the model is timed alone afterwards.
_SLOWER_FIRST_CALL = 1.1
_DEEDS = {CORE: "makes a Core", READ: "reads a model", COMPILE: "compiles a model"}


def _is_habit(step: Step, trace: Trace) -> bool:
    """Says whether it goes on into the later half of the run, as a start-up does not."""
    halfway_s = (trace.steady_from_s or 0) + (trace.steady_s or 0) / 2
    return step.repeats >= _LEAST_REPEATS and step.last_s >= halfway_s


def repeated_loads(trace: Trace) -> list[Step]:
    is_throwing_away = sum(model.releases or 0 for model in trace.models) >= _LEAST_REPEATS
    steps = (trace.step(kind) for kind in _DEEDS)
    return [
        s for s in steps if _is_habit(s, trace) and (is_throwing_away or s.repeats >= _MANY_REPEATS)
    ]


def judge_compile(case: Traced) -> Finding:
    trace = case.trace
    if not (steps := repeated_loads(trace)):
        compiles = count(trace.step(COMPILE).count, "compile")
        title = "It does not keep loading its models."
        return Finding("app-compile", OK, title, f"It made {compiles} in all.", NO_ACTION)
    share, worst = (
        min(1.0, sum(step.share for step in steps)),
        max(steps, key=lambda step: step.share),
    )
    deeds = _DEEDS[worst.kind] if len(steps) == 1 else "loads its model"
    evidence = (
        f"It {_DEEDS[worst.kind]} {count(worst.count, 'time')}{at(worst.where)}, "
        f"for {duration(worst.each_ms)} each. Loading takes {percent(share)} of its time."
    )
    action, example = advice(ways.LOAD_ONCE, max(trace.models, key=lambda m: m.compiles or 0))
    return Finding(
        "app-compile",
        case.status_of_loss(share),
        f"It {deeds} again and again.",
        evidence,
        action,
        cost=share,
        figures={"share": share, **{f"{step.kind}_count": step.count for step in steps}},
        example=example,
    )


def judge_requests(case: Traced) -> list[Finding]:
    # Each token needs the one before it, so two cannot be in flight.
    rules = (_new_requests,) if case.trace.generation else (_new_requests, _idle_device)
    found = [finding for rule in rules if (finding := rule(case))]
    models = case.trace.models
    kind = "new request" if case.trace.is_attached else "request"
    made = f"It made {count(case.trace.step(REQUEST).count, kind)}"
    calls = f"for {count(sum(model.calls or 0 for model in models), 'call')}."
    is_reusing = not _is_habit(case.trace.step(REQUEST), case.trace)
    title = "It reuses its requests." if is_reusing else "Each new model gets new requests."
    return found or [Finding("app-requests", OK, title, f"{made} {calls}", NO_ACTION)]


def with_new_requests(trace: Trace) -> list[TracedModel]:
    """Returns the models that get a new request for about every call."""
    step = trace.step(REQUEST)
    # A newly compiled model needs new requests, and that is the other rule's business.
    if not _is_habit(step, trace) or step.repeats <= 2 * trace.step(COMPILE).repeats:
        return []
    return [
        model
        for model in trace.models
        if model.fps and (model.requests or 0) >= max(_MANY_REPEATS, (model.calls or 0) / 2)
    ]


def _new_requests(case: Traced) -> Finding | None:
    trace, step = case.trace, case.trace.step(REQUEST)
    if not (wasteful := with_new_requests(trace)):
        return None
    model = wasteful[0]
    # A new request's first call is slower too, and that counts as inference.
    slowed = lost_share(model, trace) if (slowdown(model) or 0) >= _SLOWER_FIRST_CALL else 0.0
    evidence = sentences(
        f"It made {count(model.requests or 0, 'request')} for "
        f"{count(model.calls or 0, 'call')}{at(step.where)}.",
        f"Making them takes {duration(step.share * trace.frame_ms)} of {each(trace)}."
        if step.share
        else "",
        times_sentence(model) if slowed else "",
    )
    ways_to_reuse = ways.ONE_QUEUE if model.is_async else ways.ONE_REQUEST
    action, example = advice(ways_to_reuse, model, str(model.most_in_flight or 2))
    return Finding(
        "app-requests",
        case.status_of_loss(step.share + slowed),
        "It makes a new request for every frame.",
        evidence,
        action,
        cost=step.share + slowed,
        figures={"share": step.share + slowed, "requests": model.requests},
        detail="A new request's first call is often slower too. That time counts as inference.",
        example=example,
    )


def _idle_device(case: Traced) -> Finding | None:
    """Judges a device that waits for the program.

    On a CPU, the program's own code uses the same cores, so overlapping gains little.
    """
    trace, model = case.trace, case.trace.main_model
    inside, work = trace.inside_share or 0.0, trace.work_share or 0.0
    if not model or is_on_cpu(model) or model.most_in_flight != 1 or case.is_paced:
        return None
    if (saving := min(inside, work)) < PROBLEM_LOSS:
        return None
    evidence = sentences(
        f"It waits for each call{at(model.called_at)}, "
        f"so {model.device} works {percent(inside)} of the time.",
        f"With both working at once, it could be up to {speed_change(1 / (1 - saving))}.",
    )
    action, example = advice(ways.TWO_IN_FLIGHT, model)
    return Finding(
        "app-requests",
        WARNING,
        f"{model.device} waits while the program's own code runs.",
        evidence,
        action,
        cost=saving,
        figures={"inside_share": inside, "work_share": work},
        example=example,
    )
