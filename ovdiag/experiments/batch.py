"""Is there a fixed cost per call? Time against batch, as far as time and memory allow."""

import math
import statistics
from dataclasses import replace

from ovdiag.errors import OvdiagError
from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.protocol import TimeSlice
from ovdiag.runner.session import Session
from ovdiag.system import memory

_BATCHES = (2, 4, 8, 16, 32, 64, 128, 256)
# Fewer points than 1, 2, 4 and 8 show no curve.
_ALWAYS_UP_TO = 8
# The first call, the one that refills the caches, and those that count.
_CALLS = COMPLETIONS_PER_REQUEST + 2
# The sweep is coarse, so only a gain this large earns a proper comparison.
_WORTH_A_TRIAL = 1.1
# The smallest batch that comes this near to the best one is the one to advise.
_NEAR_BEST = 0.95


def _step_s(lab: Lab, call_s: float) -> float:
    return lab.pace.compile_s + max(SLICE_S, _CALLS * call_s) + lab.pace.slice_s()


def seconds(lab: Lab) -> float:
    frame_s = lab.pace.call_s / (lab.start.effective.batch or 1)
    steps_s = sum(_step_s(lab, size * frame_s) for size in _BATCHES if size <= _ALWAYS_UP_TO)
    return lab.pace.engine_s + steps_s + 2.0


def measure(lab: Lab) -> None:
    if lab.settings.data_shape:
        raise NotApplicableError("The data shape fixes the batch.")
    single = replace(lab.plain_settings, batch=1 if lab.start.effective.batch != 1 else None)
    host = lab.alone("1", single)
    host.warm_up()
    times_ms = _sweep(lab, host)
    host.close()
    if len(times_ms) < 2:
        raise NotApplicableError(lab.evidence.facts["stopped"])
    lab.evidence.series.update(batches=tuple(times_ms), times_ms=tuple(times_ms.values()))
    # A slice with the user's own requests in flight, six times over, must still fit.
    calls = LEAST_PAIRS * _CALLS * (lab.start.effective.requests or 1)
    longest_ms = max(times_ms[2], 1000 * lab.seconds_until_cut_off / 2 / calls)
    rates = {size: size / ms for size, ms in times_ms.items() if ms <= longest_ms or size == 1}
    best = min(size for size, rate in rates.items() if rate >= _NEAR_BEST * max(rates.values()))
    own = lab.start.effective.batch or 1
    nearest = min(rates, key=lambda size: abs(math.log(size / own)))
    if rates[best] >= _WORTH_A_TRIAL * rates[nearest] and best != own:
        lab.evidence.facts["stopped"] = f"Batch {best} looked faster, but could not be compared."
        with lab.optional():
            lab.trial({"best": {"batch": best}}, THROUGHPUT)
        if lab.comparison("best"):
            del lab.evidence.facts["stopped"]


def _sweep(lab: Lab, host: Session) -> dict[int, float]:
    """Each batch is timed between two slices of batch 1, which takes the box's drift out."""
    singles_ms = [host.call(TimeSlice(SLICE_S, COMPLETIONS_PER_REQUEST)).latency_ms]
    ratios, last_ms, grown_bytes = {1: 1.0}, singles_ms[0], 0
    idle_bytes = memory.rss_bytes(host.pid or 0) or 0
    # A third of the time is kept for the comparison.
    reserve_s = lab.seconds_left / 3
    for size in _BATCHES:
        if size > _ALWAYS_UP_TO and lab.seconds_left - reserve_s < _step_s(lab, 2 * last_ms / 1000):
            lab.evidence.facts["stopped"] = "Larger batches did not fit in the time."
            break
        if 3 * grown_bytes > memory.free_bytes():
            lab.evidence.facts["stopped"] = "Larger batches did not fit in memory."
            break
        guest = lab.session(str(size), replace(host.settings, batch=size), host=host)
        try:
            guest.load()
            guest.outputs(1)
            last_ms = guest.call(TimeSlice(SLICE_S, COMPLETIONS_PER_REQUEST)).latency_ms
        except OvdiagError as error:
            lab.evidence.facts["stopped"] = str(error)
            break
        grown_bytes = (memory.rss_bytes(host.pid or 0) or 0) - idle_bytes
        guest.close()
        singles_ms.append(host.call(TimeSlice(SLICE_S, COMPLETIONS_PER_REQUEST)).latency_ms)
        ratios[size] = last_ms / statistics.geometric_mean(singles_ms[-2:])
    return {size: ratio * statistics.median(singles_ms) for size, ratio in ratios.items()}
