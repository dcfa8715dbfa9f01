"""Does waiting burn a core?"""

from ovdiag.diagnosis.case import Case
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NOTE, OK, TRADE, WARNING, Finding
from ovdiag.wording.figures import duration

# Submitting work takes a few tenths of a core; a spinning thread takes all of one.
_BUSY_CORES = 0.8
# The throttle must cut the CPU time of a frame by a third to be worth its latency.
_WORTHWHILE_CPU_RATIO = 0.67


def judge(case: Case) -> list[Finding]:
    summary = case.start.summary
    cores = summary.cpu_cores or 0.0
    cpu_ms = 1000 * cores / (summary.fps or 1)
    evidence = f"The process uses {cores:.2f} cores, {duration(cpu_ms)} of CPU time a frame."
    figures = {"cpu_cores": cores, "cpu_ms_per_frame": cpu_ms}
    if gain := case.gain("low", THROUGHPUT):
        low_cores = gain.after.summary.cpu_cores or 0.0
        evidence += f" With a low queue throttle: {low_cores:.2f} cores, at {gain.measured}."
        if cores >= _BUSY_CORES / 2 and low_cores / gain.speedup <= _WORTHWHILE_CPU_RATIO * cores:
            title = f"Waiting for the GPU burns {cores - low_cores:.1f} CPU cores."
            more = case.advising(gain, TRADE) | {"cost": 0.0, "figures": figures}
            return [
                case.finding(WARNING, title, evidence, "Set GPU_QUEUE_THROTTLE to LOW.", **more)
            ]
    elif case.evidence.runs:
        return [case.failed()]
    if cores >= _BUSY_CORES:
        title = f"Running on the GPU still keeps {cores:.1f} CPU cores busy."
        action = "Leave room for that; the queue throttle does not free it here."
        return [case.finding(NOTE, title, evidence, action, figures=figures)]
    return [case.finding(OK, "Waiting for the GPU leaves the CPU free.", evidence, figures=figures)]
