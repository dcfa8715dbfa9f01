"""Is this the best device? Every other one gets the same work, and a finding of its own."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from ovdiag.errors import MeasureError
from ovdiag.features.diagnose.changes import fitted_to, other_devices
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import Trial, TrialsByName, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import FASTER, SLOWER
from ovdiag.records.finding import FAILED, NOTE, OK, SPEED, Finding
from ovdiag.records.metrics import METRICS
from ovdiag.records.run import Run
from ovdiag.settings.devices import device_kind
from ovdiag.views.comparisons import reading, speed_change
from ovdiag.views.figures import count, duration, sentences

_SHARED = "devices"


@dataclass(frozen=True)
class OtherDevices:
    trials: TrialsByName = field(default_factory=dict)


def measure(lab: Lab) -> OtherDevices:
    def try_each() -> OtherDevices:
        trials: TrialsByName = {}
        # One at a time: a device that turns out to be slow must not hold the others' results up.
        for name in other_devices(lab.start, lab.machine):
            with lab.optional(name) if trials else nullcontext():
                trials[name] = lab.trials.one(fitted_to(name, lab.start), lab.goal)
        return OtherDevices(trials)

    if lab.machine.listing_error:
        raise MeasureError(f"The other devices could not be listed. {lab.machine.listing_error}")
    return lab.shared_measurement(_SHARED, try_each)


def judge(found: OtherDevices, case: Case) -> list[Finding]:
    if not other_devices(case.start, case.report.machine):
        speed = reading(METRICS[case.goal].of_run(case.start), case.goal)
        evidence = f"It gives {speed}. {case.report.machine.no_gpu_reason or ''}".strip()
        return [case.finding(OK, f"{case.device} is the only device here.", evidence)]
    trials = needed(found.trials or None, "the other devices' speed")
    return [replace(_judge_one(case, name, trial), device=name) for name, trial in trials.items()]


def _judge_one(case: Case, name: str, trial: Trial) -> Finding:
    if refusal := case.refusal(trial):
        return case.finding(
            NOTE, f"The model does not run on {name}.", refusal, f"Stay on {case.device}."
        )
    if error := case.failure_as_answer(trial.run):
        return case.skipped(FAILED, f"The run on {name} failed. {error}")
    gain = case.gain(trial)
    evidence, detail = f"On {name} it is {gain.effect}.", _start_and_cpu(gain, case.device, name)
    evidence = sentences(evidence, _what_was_changed(gain, name))
    if gain.is_advisable:
        title = f"{case.device} is slower than {name} on this model."
        return case.finding_with_fix(
            gain.status, title, evidence, f"Run it on {name}.", gain, SPEED, detail
        )
    title = f"{name} is no faster than {case.device}."
    if gain.estimate.verdict == SLOWER:
        title = f"{case.device} is {speed_change(1 / gain.speedup)}, so it is the better device."
    return case.open_question(name, gain) or case.finding(
        OK, title, evidence, gain=gain, detail=detail
    )


def _what_was_changed(gain: Gain, name: str) -> str:
    before, after = gain.before.settings, gain.after.settings
    return sentences(
        f"{name} needs a fixed input size, so it got one." if before.shape != after.shape else "",
        f"{name} has no f32, so it used f16."
        if before.precision == "f32" and not after.precision
        else "",
    )


def _start_and_cpu(gain: Gain, before_name: str, after_name: str) -> str:
    """Tells it from the accelerator's side: when it repays its start, and the CPU that it frees."""
    rates = gain.comparison.throughput
    sides = [(gain.before, before_name, rates.a_value), (gain.after, after_name, rates.b_value)]
    if gain.before.is_language:
        return sentences(*(f"{n} takes {duration(_start_ms(r))} to start." for r, n, _ in sides))
    sides.sort(key=lambda side: device_kind(side[1]) != "CPU")
    (plain, plain_name, plain_fps), (other, other_name, other_fps) = sides
    extra_ms = _start_ms(other) - _start_ms(plain)
    saved_ms = 1000 / needed(plain_fps, "the fps") - 1000 / needed(other_fps, "the fps")
    start = f"{other_name} takes {duration(_start_ms(other))} to start"
    if extra_ms > 0 and saved_ms > 0 and rates.verdict in (FASTER, SLOWER):
        start += (
            f". Its speed makes up for that after {count(math.ceil(extra_ms / saved_ms), 'frame')}"
        )
    elif extra_ms > 0:
        start += f". Its speed {'never makes' if saved_ms <= 0 else 'may never make'} up for that"
    return (
        f"{start}. A frame costs {duration(_cpu_ms(other))} of CPU time on {other_name} "
        f"and {duration(_cpu_ms(plain))} on {plain_name}."
    )


def _start_ms(run: Run) -> float:
    parts_ms = (run.summary.compile_ms, run.summary.first_inference_ms)
    return sum(needed(ms, "the time to start") for ms in parts_ms)


def _cpu_ms(run: Run) -> float | None:
    summary = run.summary
    return 1000 * summary.cpu_cores / summary.fps if summary.cpu_cores and summary.fps else None


CHECK = Check("device", OtherDevices, measure, judge, compares=True)
