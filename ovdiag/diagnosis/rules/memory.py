"""Leak, or kept once?"""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.curves import floor, lasting_growth
from ovdiag.records.finding import NOTE, OK, PROBLEM, Chart, Finding, Point
from ovdiag.records.run import STEADY, Run
from ovdiag.wording.figures import MIB, size

# Healthy reloads creep as the heap fragments and the driver's pools fill: ResNet-50 on an H100 rose
# by 1.5 MiB a cycle at first, and by 0.2 after thirty. A kept model or request costs far more.
_CREEP_BYTES = 0.5 * MIB
_LEAK_BYTES = 2 * MIB
_LEAK_SHARE_OF_WEIGHTS = 0.05
# Growth while running must be this fast and this large in all, to rule out pools that fill once.
_RUNNING_LEAK_BYTES_PER_S = 0.5 * MIB
_RUNNING_LEAK_BYTES = 4 * MIB
# An idle engine with its libraries holds about 70 MiB; beyond this, users suspect a leak.
_KEPT_NOTE_BYTES = 100 * MIB


def judge(case: Case) -> list[Finding]:
    series, run = case.evidence.series, case.run("cycling")
    if run is None:
        return [case.failed()]
    left = series.get("trimmed_bytes") or series["released_bytes"]
    # The first cycle loads libraries and builds kernels, which stay.
    growth = lasting_growth(left[1:])
    gpu_growth = lasting_growth(series.get("gpu_bytes", ())[1:])
    running = _growth_while_running(run)
    idle = min((s.rss_bytes for s in run.samples if s.phase == "read" and s.rss_bytes), default=0)
    kept = floor(left)[1] - idle
    evidence = (
        f"Over {len(left)} loads and releases, RSS was {size(series['loaded_bytes'][-1])} loaded, "
        f"and its floor went from {size(floor(left)[1])} to {size(floor(left)[-2])}."
    )
    if "trimmed_bytes" in series:
        trimmed = max(a - b for a, b in zip(series["released_bytes"], left, strict=True))
        evidence += f" malloc_trim gave back up to {size(max(0, trimmed))}."
    if "gpu_bytes" in series:
        evidence += f" {size(series['gpu_bytes'][-1])} stayed allocated on the GPU."
    figures = {"growth_bytes_per_cycle": growth, "gpu_growth_bytes_per_cycle": gpu_growth,
               "running_bytes_per_s": running, "kept_bytes": kept, "cycles": len(left)}  # fmt: skip
    finding = _conclude(case, evidence, max(growth, gpu_growth), running, kept)
    return [replace(finding, figures=dict(figures), charts=(_chart(case),))]


def _conclude(case: Case, evidence: str, growth: float, running: float, kept: float) -> Finding:
    if running:
        title = f"Memory grows by {size(running * 60)} a minute while the model runs."
        evidence = f"It rose throughout a run with no reload. {evidence}"
        action = "Watch it on the Live tab for some minutes. If it goes on, report it to OpenVINO."
        return case.finding(PROBLEM, title, evidence, action, cost=1.0)
    weight_bytes = case.start.model.weight_bytes if case.start.model else 0
    if growth >= max(_LEAK_BYTES, _LEAK_SHARE_OF_WEIGHTS * weight_bytes):
        title = f"Every reload loses {size(growth)} for good."
        action = "Load the model once and keep it. If you must reload, release every request too."
        return case.finding(PROBLEM, title, evidence, action)
    if growth >= _CREEP_BYTES:
        title = f"Memory creeps by {size(growth)} a reload, too little to call it a leak."
        action = "If you reload often, run this check alone with more time to see if it levels off."
        return case.finding(NOTE, title, evidence, action)
    if kept >= _KEPT_NOTE_BYTES:
        title = f"{size(kept)} stay after release, but only once: this is no leak."
        action = "Budget for it. Libraries, the driver and its kernels stay until the process ends."
        return case.finding(NOTE, title, evidence, action)
    return case.finding(OK, "No memory leaks, running or reloading.", evidence)


def _growth_while_running(run: Run) -> float:
    """In bytes a second, or 0."""
    samples = [sample for sample in run.samples if sample.phase == STEADY and sample.rss_bytes]
    if len(samples) < 2:
        return 0.0
    per_sample = lasting_growth([sample.rss_bytes or 0 for sample in samples])
    per_second = per_sample * (len(samples) - 1) / (samples[-1].t_s - samples[0].t_s)
    large = per_sample * len(samples) >= _RUNNING_LEAK_BYTES
    return per_second if large and per_second >= _RUNNING_LEAK_BYTES_PER_S else 0.0


def _chart(case: Case) -> Chart:
    names = {"loaded_bytes": "loaded", "released_bytes": "released", "trimmed_bytes": "trimmed",
             "gpu_bytes": "GPU"}  # fmt: skip
    points = tuple(
        Point(value / MIB, name, cycle)
        for key, name in names.items()
        for cycle, value in enumerate(case.evidence.series.get(key, ()), 1)
    )
    return Chart("Memory over load and release cycles", "lines", "MiB", points, "cycle")
