"""All findings on a watched or a traced program."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ovdiag.errors import in_words
from ovdiag.features.program.rules.affinity import judge_affinity
from ovdiag.features.program.rules.config import judge_config
from ovdiag.features.program.rules.cycles import with_cycles
from ovdiag.features.program.rules.device import judge_device, judge_traced_device
from ovdiag.features.program.rules.fallback import judge_fallback
from ovdiag.features.program.rules.generation import judge_generation
from ovdiag.features.program.rules.held import judge_held_memory
from ovdiag.features.program.rules.memory import allowing_for_text, judge_memory
from ovdiag.features.program.rules.outside import judge_outside
from ovdiag.features.program.rules.repeats import judge_compile, judge_requests
from ovdiag.features.program.rules.shapes import with_shapes
from ovdiag.features.program.rules.slowed import judge_slowed
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.rules.tries import CHECK, judge_tries, with_its_try
from ovdiag.features.program.rules.video import judge_video
from ovdiag.features.program.words import disturbance, ending, failed_load_sentence
from ovdiag.records.finding import (
    CLEAR,
    FAILED,
    FOUND,
    OK,
    PROBLEM,
    SKIPPED,
    UNCLEAR,
    UNSETTLED,
    Finding,
    worst_first,
)
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.run import COMPILE, Counters, Run
from ovdiag.records.timeline import mean_counters
from ovdiag.records.trace import Trace
from ovdiag.views.checks import skipped_title
from ovdiag.views.figures import count, printable

Rules = dict[str, Callable[[], Sequence[Finding]]]
_UNREAD = Finding(
    "app-config",
    SKIPPED,
    "Its settings and its compiles cannot be seen from outside.",
    "It was running already.",
    "Start it under ovdiag trace to have them checked.",
    reason=UNCLEAR,
)


def _as_confined(program: Program, trace: Trace | None) -> Program:
    """A program that limits itself does so after its start, and not for its idle threads."""
    model = trace.main_model if trace else None
    if model and model.allowed_cores and program.processes == 1 and model.threads == 1:
        return replace(program, allowed_cores=model.allowed_cores)
    return program


def _bound_by(trace: Trace | None, machine: Machine) -> str:
    """OpenMP is not to blame for a limit that the program has inherited from ovdiag."""
    model = trace.main_model if trace else None
    own_cores = machine.conditions.allowed_cores if machine.conditions else None
    return model.bound_by if model and (own_cores or 0) > (model.allowed_cores or 0) else ""


def case_of(run: Run, trace: Trace, machine: Machine) -> Traced:
    assert run.program
    steady = [each for each in run.samples if each.t_s > (trace.steady_from_s or 0.0)]
    counters = mean_counters(steady) or Counters()
    return Traced(trace, run.program, machine, bool(disturbance(run, trace)), counters)


def judge_program(run: Run, trace: Trace | None, machine: Machine) -> tuple[Finding, ...]:
    """Returns its findings. An error in a rule fails that check alone, and the program goes on."""
    assert run.program
    program, case = run.program, case_of(run, trace, machine) if trace else None
    bound_by = _bound_by(trace, machine)
    rules: Rules = {
        "app-affinity": lambda: [judge_affinity(_as_confined(program, trace), bound_by)],
        "app-memory": lambda: [judge_memory(run)],
        "app-device": lambda: [judge_device(run, machine)],
        "app-video": lambda: judge_video(run, case, machine),
    }
    if case:
        rules |= _rules_for_trace(run, case)
    findings = [finding for check, rule in rules.items() for finding in _judged(check, rule)]
    if trace and not trace.main_model and any(f.id == "app-fallback" for f in findings):
        # These would only repeat that OpenVINO does nothing.
        findings = [f for f in findings if f.id not in ("app-outside", "app-device")]
    if case:
        habits = findings
        findings = [
            *_judged(CHECK, lambda: judge_tries(case, habits)),
            *(with_its_try(finding, case) for finding in habits),
        ]
    # A fix that was proven comes before what was only seen.
    return worst_first(sorted(findings, key=lambda f: (not (f.id == CHECK and f.cost), -f.cost)))


def outcome_of(trace: Trace, findings: Sequence[Finding]) -> str:
    """An all-clear needs the frame and the memory explained, and the models diagnosed."""
    outcomes = {model.outcome for model in trace.models if model.is_notable or model.outcome}
    if FOUND in outcomes or any(finding.is_fault for finding in findings):
        return FOUND
    is_explained = (
        trace.inside_share is not None
        and not (trace.has_failed or trace.dropped_events or trace.unseen)
        and any(finding.id == "app-memory" and finding.status == OK for finding in findings)
        and not any(finding.open_reason for finding in findings)
    )
    return CLEAR if is_explained and outcomes == {CLEAR} else UNSETTLED


def _rules_for_trace(run: Run, case: Traced) -> Rules:
    trace = case.trace

    def memory() -> list[Finding]:
        over_time = judge_memory(
            run if trace.is_attached else _after_start_up(run, trace), not trace.is_attached
        )
        if trace.generation or (trace.is_attached and any(m.takes_text for m in trace.models)):
            over_time = allowing_for_text(over_time, run)
        growth = with_shapes(with_cycles(over_time, trace), run, trace)
        held = judge_held_memory(trace)
        return [*held, growth] if growth.status != OK or not held else held

    rules: Rules = {
        "app-fallback": lambda: judge_fallback(case, run),
        "app-generation": lambda: judge_generation(case),
    }
    if trace.models:
        rules["app-memory"] = memory
    if trace.models and all(model.device and model.device != "AUTO" for model in trace.models[:1]):
        rules["app-device"] = lambda: [judge_traced_device(case)]
    if not (trace.main_model or trace.unseen):
        return {"app-outside": lambda: [_too_little_seen(case.program, trace)]} | rules
    rules["app-outside"] = lambda: [judge_outside(case)]
    if trace.main_model:
        rules["app-requests"] = lambda: judge_requests(case)
        rules["app-slowed"] = lambda: [judge_slowed(case)]
        rules["app-config"] = lambda: [_UNREAD] if trace.is_attached else judge_config(case)
    if trace.main_model and not trace.is_attached:
        rules["app-compile"] = lambda: [judge_compile(case)]
    return rules


def _judged(check: str, rule: Callable[[], Sequence[Finding]]) -> Sequence[Finding]:
    try:
        return rule()
    except Exception as error:
        title, evidence = skipped_title(check, FAILED), in_words(error)
        return [Finding(check, SKIPPED, title, evidence, "Send us this report.", reason=FAILED)]


def _after_start_up(run: Run, trace: Trace) -> Run:
    """Leaves out the time in which models load, since that growth is no leak."""
    from_s = trace.steady_from_s or 0.0
    later = (sample for sample in run.samples if sample.t_s > from_s)
    return replace(run, samples=tuple(replace(each, t_s=each.t_s - from_s) for each in later))


def _too_little_seen(program: Program, trace: Trace) -> Finding:
    title, action = "No inference was seen.", "Trace it for longer, while it infers."
    if trace.failed_loads and not trace.models:
        title, evidence = "Its model did not load.", failed_load_sentence(trace.failed_loads[-1])
        action = "Mend that first. ovdiag doctor tells why a device is missing."
        return Finding("app-outside", PROBLEM, title, evidence, action)
    if trace.is_attached:
        evidence = "It made too few calls of OpenVINO meanwhile."
        evidence = evidence if program.openvino is not None else "It has no OpenVINO loaded."
        action = "Watch it for longer, while it infers."
    elif calls := sum(model.calls or 0 for model in trace.models):
        title = "Its speed cannot be judged yet."
        evidence = f"It made {count(calls, 'call')}, and the first ones are its warm-up."
        evidence += f" It compiled {count(trace.step(COMPILE).count, 'time')}."
    elif trace.has_failed:
        evidence, action = ending(trace), "Make it run by itself first. Its own output may say why."
    elif trace.steps:
        evidence = "It called OpenVINO, but finished no inference."
    elif program.openvino is not None:
        evidence = printable(
            f"It loaded OpenVINO {program.openvino}, and no call of it was seen. "
            "It may not have begun, or the probe may not know this build."
        )
    else:
        evidence = (
            "It loaded no OpenVINO library. It may not use OpenVINO, or be linked statically."
        )
        action = "If it starts a service or a container, trace the program inside that."
    return Finding("app-outside", SKIPPED, title, evidence, action, reason=UNCLEAR)
