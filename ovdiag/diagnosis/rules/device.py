"""Is this the best device? One finding for each other device."""

import math
from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.gain import Gain
from ovdiag.records.comparison import SLOWER
from ovdiag.records.finding import NOTE, OK, SKIPPED, SPEED, Finding
from ovdiag.records.run import Run
from ovdiag.settings import device_kind
from ovdiag.wording.comparisons import reading, times
from ovdiag.wording.figures import count, duration


def judge(case: Case) -> list[Finding]:
    if not case.evidence.runs:
        summary = case.start.summary
        speed = reading(
            summary.latency_ms.p50 if case.goal == "latency" else summary.fps, case.goal
        )
        reason = case.report.machine.no_gpu_reason or ""
        evidence = f"It gives {speed}. {reason}".strip()
        return [case.finding(OK, f"{case.device} is the only device here.", evidence)]
    return [replace(_judge_one(case, name), device=name) for name in case.evidence.runs]


def _judge_one(case: Case, name: str) -> Finding:
    gain, run = case.gain(name), case.run(name)
    if gain is None:
        if run and run.error:
            return case.finding(
                NOTE, f"The model does not run on {name}.", run.error, "Use another device."
            )
        return case.finding(
            SKIPPED, f"{name} was not measured.", f"Time ran out before {name} was ready."
        )
    evidence = f"On {name}: {gain.measured}. {_start_and_cpu(gain, case.device, name)}"
    if gain.is_advisable:
        title = f"{case.device} is slower than {name} on this model."
        action = f"Run it on {name}."
        return case.finding(
            gain.status, title, f"{evidence} {gain.price}", action, **case.advising(gain, SPEED)
        )
    if gain.is_faster:
        return case.faster_but_different(name, gain, evidence)
    title = f"{name} is not clearly faster than {case.device}."
    if gain.estimate.verdict == SLOWER:
        title = f"{case.device} is {times(1 / gain.speedup)} as fast as {name}."
    return case.finding(OK, title, evidence, **case.citing(gain))


def _start_and_cpu(gain: Gain, before_name: str, after_name: str) -> str:
    """Tells it from the accelerator's side: when it repays its start, and the CPU that it frees."""
    rates = gain.comparison.throughput
    sides = [(gain.before, before_name, rates.a_value), (gain.after, after_name, rates.b_value)]
    sides.sort(key=lambda side: device_kind(side[1]) != "CPU")
    (plain, plain_name, plain_fps), (other, other_name, other_fps) = sides
    extra_ms = _start_ms(other) - _start_ms(plain)
    saved_ms = 1000 / (plain_fps or 1) - 1000 / (other_fps or 1)
    start = f"{other_name} takes {duration(_start_ms(other))} to its first result"
    if extra_ms > 0 and saved_ms > 0 and rates.verdict in ("faster", "slower"):
        start += f" and repays that after {count(math.ceil(extra_ms / saved_ms), 'frame')}"
    elif extra_ms > 0:
        start += " and never repays that" if saved_ms <= 0 else " and may never repay that"
    return (
        f"{start}. A frame costs {duration(_cpu_ms(other))} of CPU time on {other_name} "
        f"and {duration(_cpu_ms(plain))} on {plain_name}."
    )


def _start_ms(run: Run) -> float:
    return (run.summary.compile_ms or 0) + (run.summary.first_inference_ms or 0)


def _cpu_ms(run: Run) -> float | None:
    summary = run.summary
    return 1000 * summary.cpu_cores / summary.fps if summary.cpu_cores and summary.fps else None
