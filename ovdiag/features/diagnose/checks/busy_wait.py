"""Does waiting for the GPU burn a core?"""

from dataclasses import dataclass, replace
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import Trial, needed
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NOTE, OK, TRADE, WARNING, Finding
from ovdiag.settings import Settings
from ovdiag.settings.changes import THROTTLE
from ovdiag.settings.devices import traits
from ovdiag.views.comparisons import speed_change

# Submitting work takes a few tenths of a core; a spinning thread takes all of one.
_BUSY_CORES = 0.8
# The throttle must cut the CPU time of a frame by a third to be worth its latency.
_WORTHWHILE_CPU_RATIO = 0.67


@dataclass(frozen=True)
class Throttled:
    low: Trial | None = None


def _is_throttled(settings: Settings) -> bool:
    return settings.properties.get(THROTTLE, "").upper() == "LOW"


def measure(lab: Lab) -> Throttled:
    if not traits(lab.settings.device).queue:
        raise NotApplicableError("It applies only when the device is a GPU.")
    if _is_throttled(lab.settings):
        return Throttled()
    low = replace(lab.settings, properties=lab.settings.properties | {THROTTLE: "LOW"})
    return Throttled(lab.trials.one(low, lab.goal))


def judge(found: Throttled, case: Case) -> Finding:
    cores = needed(case.start.summary.cpu_cores, "the CPU use")
    cpu_ms = 1000 * cores / needed(case.start.summary.fps, "the fps")
    evidence = f"It uses {cores:.1f} cores."
    finding = partial(case.finding, figures={"cpu_cores": cores, "cpu_ms_per_frame": cpu_ms})
    if not _is_throttled(case.settings):
        gain = case.gain(needed(found.low, "the run with a low queue throttle"), THROUGHPUT)
        low_cores = needed(gain.after.summary.cpu_cores, "the CPU use")
        evidence += (
            f" With {THROTTLE}=LOW it uses {low_cores:.1f} and is {speed_change(gain.speedup)}."
        )
        if cores >= _BUSY_CORES / 2 and low_cores / gain.speedup <= _WORTHWHILE_CPU_RATIO * cores:
            title = f"Waiting for the GPU wastes {cores - low_cores:.1f} CPU cores."
            if not gain.keeps_outputs:
                action = f"Check the outputs with real inputs before you set {THROTTLE} to LOW."
                return finding(WARNING, title, evidence, f"{action} {gain.price}", gain)
            fix = case.fix(TRADE, gain.after, properties=gain.after.settings.properties)
            return finding(WARNING, title, evidence, f"Set {THROTTLE} to LOW.", gain, fix=fix)
    if cores >= _BUSY_CORES:
        title = f"Running on the GPU still keeps {cores:.1f} CPU cores busy."
        return finding(NOTE, title, evidence, "Plan for that CPU load. No setting lowers it here.")
    return finding(OK, "Waiting for the GPU leaves the CPU free.", evidence)


CHECK = Check("busy-wait", Throttled, measure, judge)
