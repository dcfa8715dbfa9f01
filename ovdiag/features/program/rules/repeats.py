"""Does the program do again and again what it should do once? And does it keep the device fed?"""

from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.features.program.words import at
from ovdiag.records.finding import NO_ACTION, NOTE, OK, WARNING, Finding
from ovdiag.records.thresholds import PROBLEM_LOSS, WORTH_SAVING
from ovdiag.records.trace import COMPILE, CORE, READ, REQUEST, Step, Trace
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import count, duration, percent, sentences

_LEAST_REPEATS = 3
# Making a request is only a part of its cost, so even this little is worth mending.
_FELT_SHARE = 0.001
# Workers that each compile the model and keep it are fewer than this, or they end soon.
_MANY_REPEATS = 8
_DEEDS = {CORE: "makes a Core", READ: "reads a model", COMPILE: "compiles a model"}
_LOAD_ONCE = (
    "core = ov.Core()  # once\ncompiled = core.compile_model(path, device)  # once\n"
    "for frame in frames:\n    compiled(frame)",
    "ov::Core core;  // once\nauto compiled = core.compile_model(path, device);  // once\n"
    "auto request = compiled.create_infer_request();\nwhile (next_frame()) request.infer();",
)
_ONE_REQUEST = (
    "request = compiled.create_infer_request()  # once\nfor frame in frames:\n    "
    "request.infer(frame)",
    "auto request = compiled.create_infer_request();  // once\nwhile (next_frame()) "
    "request.infer();",
)
_TWO_REQUESTS = (
    "queue = ov.AsyncInferQueue(compiled, 2)\nqueue.set_callback(use_result)\n"
    "for frame in frames:\n    queue.start_async(prepare(frame))",
    "current.start_async();\nprepare(next);  // while the device works\n"
    "current.wait();\nstd::swap(current, next);",
)


def _is_habit(step: Step, trace: Trace) -> bool:
    """Says whether it goes on into the later half of the run, as a start-up does not."""
    halfway_s = (trace.steady_from_s or 0) + (trace.steady_s or 0) / 2
    return step.repeats >= _LEAST_REPEATS and step.last_s >= halfway_s


def repeated_loads(trace: Trace) -> list[Step]:
    is_throwing_away = sum(model.releases for model in trace.models) >= _LEAST_REPEATS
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
    return Finding(
        "app-compile",
        case.status_of_loss(share) if share >= WORTH_SAVING / 2 else NOTE,
        f"It {deeds} again and again.",
        evidence,
        "Do that once, at the start, and keep the compiled model.",
        cost=share,
        figures={"share": share, **{f"{step.kind}_count": step.count for step in steps}},
        example=case.example(*_LOAD_ONCE),
    )


def judge_requests(case: Traced) -> list[Finding]:
    found = [finding for rule in (_new_requests, _idle_device) if (finding := rule(case))]
    models = case.trace.models
    made = f"It made {count(sum(model.requests for model in models), 'request')}"
    calls = f"for {count(sum(model.calls for model in models), 'call')}."
    is_reusing = not _is_habit(case.trace.step(REQUEST), case.trace)
    title = "It reuses its requests." if is_reusing else "Each new model gets new requests."
    return found or [Finding("app-requests", OK, title, f"{made} {calls}", NO_ACTION)]


def _new_requests(case: Traced) -> Finding | None:
    trace, step = case.trace, case.trace.step(REQUEST)
    # A newly compiled model needs new requests, and that is the other rule's business.
    is_for_new_models = step.repeats <= 2 * trace.step(COMPILE).repeats
    wasteful = [m for m in trace.models if m.fps and m.requests >= max(_MANY_REPEATS, m.calls / 2)]
    if not (wasteful and _is_habit(step, trace) and trace.frame_ms) or is_for_new_models:
        return None
    model = wasteful[0]
    evidence = (
        f"It made {count(model.requests, 'request')} for "
        f"{count(model.calls, 'call')}{at(step.where)}. "
        f"Making them takes {duration(step.share * trace.frame_ms)} of each frame."
    )
    return Finding(
        "app-requests",
        case.status_of_loss(step.share) if step.share >= _FELT_SHARE else NOTE,
        "It makes a new request for every frame.",
        evidence,
        "Make one request and reuse it.",
        cost=step.share,
        figures={"share": step.share, "requests": model.requests},
        detail="A new request's first call is often slower too. That time counts as inference.",
        example=case.example(*_ONE_REQUEST),
    )


def _idle_device(case: Traced) -> Finding | None:
    """Judges a device that waits for the program.

    On a CPU, the program's own code uses the same cores, so overlapping gains little.
    """
    trace, model = case.trace, case.trace.main_model
    inside, work = trace.inside_share or 0.0, trace.work_share or 0.0
    if not model or is_on_cpu(model) or model.most_in_flight > 1 or case.is_paced:
        return None
    if (saving := min(inside, work)) < PROBLEM_LOSS:
        return None
    evidence = sentences(
        f"It waits for each call{at(model.called_at)}, "
        f"so {model.device} works {percent(inside)} of the time.",
        f"With both working at once, it could be up to {speed_change(1 / (1 - saving))}.",
    )
    return Finding(
        "app-requests",
        WARNING,
        f"{model.device} waits while the program's own code runs.",
        evidence,
        "Keep two requests in flight. Prepare the next frame while one runs.",
        cost=saving,
        figures={"inside_share": inside, "work_share": work},
        example=case.example(*_TWO_REQUESTS),
    )
