"""All findings on a watched or a traced program."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ovdiag.errors import in_words
from ovdiag.features.program.rules.affinity import judge_affinity
from ovdiag.features.program.rules.config import judge_config, judge_traced_device
from ovdiag.features.program.rules.cycles import with_cycles
from ovdiag.features.program.rules.device import judge_device
from ovdiag.features.program.rules.memory import judge_memory
from ovdiag.features.program.rules.outside import judge_outside
from ovdiag.features.program.rules.repeats import judge_compile, judge_requests
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.words import disturbance, ending
from ovdiag.records.finding import FAILED, SKIPPED, UNCLEAR, Finding, worst_first
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.run import COMPILE, Run
from ovdiag.records.trace import Trace
from ovdiag.views.checks import skipped_title
from ovdiag.views.figures import count, printable


def _as_confined(program: Program, trace: Trace | None) -> Program:
    """A program that limits itself does so after its start, and not for its idle threads."""
    model = trace.main_model if trace else None
    if model and model.allowed_cores and program.processes == 1 and model.threads == 1:
        return replace(program, allowed_cores=model.allowed_cores)
    return program


def judge_program(run: Run, trace: Trace | None, machine: Machine) -> tuple[Finding, ...]:
    """Returns its findings. An error in a rule fails that check alone, and the program goes on."""
    assert run.program
    program = run.program
    rules: dict[str, Callable[[], Sequence[Finding]]] = {
        "app-affinity": lambda: [judge_affinity(_as_confined(program, trace))],
        "app-memory": lambda: [judge_memory(run)],
        "app-device": lambda: [judge_device(run, machine)],
    }
    if trace and trace.models:
        is_disturbed = bool(disturbance(run, trace))
        rules |= _rules_for_trace(run, Traced(trace, program, machine, is_disturbed))
    findings = [finding for check, rule in rules.items() for finding in _judged(check, rule)]
    if trace and not trace.main_model:
        findings[:0] = _judged("app-outside", lambda: [_too_little_seen(program, trace)])
    return worst_first(sorted(findings, key=lambda finding: -finding.cost))


def _rules_for_trace(run: Run, case: Traced) -> dict[str, Callable[[], Sequence[Finding]]]:
    trace = case.trace
    rules: dict[str, Callable[[], Sequence[Finding]]] = {
        "app-memory": lambda: [with_cycles(judge_memory(_after_start_up(run, trace), True), trace)],
        "app-device": lambda: [judge_traced_device(case)],
    }
    if trace.main_model:
        rules |= {
            "app-compile": lambda: [judge_compile(case)],
            "app-requests": lambda: judge_requests(case),
            "app-outside": lambda: [judge_outside(case)],
            "app-config": lambda: judge_config(case),
        }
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
    if calls := sum(model.calls for model in trace.models):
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
