"""Leak, or kept once? Memory while running, and its floor over load and release cycles."""

from collections import defaultdict
from dataclasses import replace

from ovdiag.measuring.lab import Lab
from ovdiag.records.protocol import Release, TrimHeap
from ovdiag.runner.session import Session
from ovdiag.settings import device_kind
from ovdiag.system.memory import rss_bytes

# One cycle is thrown away, and a trend needs six steps to stand out from the allocator's spikes.
_LEAST_CYCLES = 8
_MOST_CYCLES = 40
_LEAST_RUN_S = 2.0
_MOST_RUN_S = 20.0


def seconds(lab: Lab) -> float:
    cycle_s = lab.pace.compile_s + 2 * lab.pace.round_s
    return lab.pace.engine_s + max(_LEAST_RUN_S, 8 * lab.pace.round_s) + _LEAST_CYCLES * cycle_s


def measure(lab: Lab) -> None:
    lab.need_fresh_processes()
    settings = lab.settings
    if device_kind(settings.device) == "AUTO":
        # Its background compile would still be running at each release.
        settings = replace(settings, device=lab.start.effective.devices[0].strip("()"))
    session = lab.alone("cycling", settings)
    session.warm_up()
    run_s = min(_MOST_RUN_S, lab.seconds_left / 3)
    session.run(max(_LEAST_RUN_S, 8 * lab.pace.round_s, run_s))
    series: defaultdict[str, list[float]] = defaultdict(list)
    for cycle in range(_MOST_CYCLES):
        if cycle >= _LEAST_CYCLES and lab.seconds_left <= 0:
            break
        if cycle:
            session.load()
        _release(session, series)
    lab.evidence.series.update({name: tuple(values) for name, values in series.items()})


def _release(session: Session, series: defaultdict[str, list[float]]) -> None:
    pid = session.pid or 0
    series["loaded_bytes"].append(rss_bytes(pid) or 0)
    gpu_bytes = session.call(Release())
    series["released_bytes"].append(rss_bytes(pid) or 0)
    if gpu_bytes is not None:
        series["gpu_bytes"].append(gpu_bytes)
    if session.call(TrimHeap()):
        series["trimmed_bytes"].append(rss_bytes(pid) or 0)
