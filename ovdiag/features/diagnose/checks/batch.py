"""Is there a fixed cost for each call? Time against batch, as far as time and memory allow."""

import math
import statistics
from dataclasses import dataclass, replace

from ovdiag.errors import BAD_INPUT, NO_MEMORY, NOT_COMPILED, OvdiagError
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.measuring.curves import fit_batch_curve
from ovdiag.measuring.evidence import Trial
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import FAILED, NOTE, OK, TRADE, Chart, Finding, Gap, Point
from ovdiag.records.thresholds import WORTH_A_PRICE
from ovdiag.runner.session import Session
from ovdiag.views.figures import duration

_BATCHES = (2, 4, 8, 16, 32, 64, 128, 256)
# Fewer points than 1, 2, 4 and 8 show no curve.
_ALWAYS_UP_TO = 8
# The first call, the one that refills the caches, and those that count.
_CALLS = COMPLETIONS_PER_REQUEST + 2
# The smallest batch that comes this near to the best one is the one to advise.
_NEAR_BEST = 0.95
_MOST_TRIAL_S = 30.0


@dataclass(frozen=True)
class Batches:
    batches: tuple[float, ...]
    times_ms: tuple[float, ...]
    # Why the sweep ended before the largest batch.
    stopped: str | None = None
    best: Trial | None = None


def _step_s(lab: Lab, call_s: float) -> float:
    return lab.pace.compile_s + max(SLICE_S, _CALLS * call_s) + lab.pace.slice_s


def measure(lab: Lab) -> Batches:
    if lab.settings.data_shape:
        raise NotApplicableError("Your data shape sets the batch size, so no other size was tried.")
    own = lab.start.effective.batch or 1
    host = lab.engines.load_alone(replace(lab.engines.sync_settings, batch=1 if own != 1 else None))
    host.warm_up()
    times_ms, stopped = _sweep(lab, host)
    host.close()
    if len(times_ms) < 2:
        raise NotApplicableError(stopped)
    found = Batches(tuple(times_ms), tuple(times_ms.values()), stopped)
    # A slice with the user's own requests in flight, six times over, must still fit.
    calls = LEAST_PAIRS * _CALLS * (lab.start.effective.requests or 1)
    longest_ms = max(times_ms[2], 1000 * min(_MOST_TRIAL_S, lab.budget.until_cut_off_s / 2) / calls)
    rates = {size: size / ms for size, ms in times_ms.items() if ms <= longest_ms or size == 1}
    best = min(size for size, rate in rates.items() if rate >= _NEAR_BEST * max(rates.values()))
    nearest = min(rates, key=lambda size: abs(math.log(size / own)))
    if rates[best] >= WORTH_A_PRICE * rates[nearest] and best != own:
        with lab.optional(f"A batch of {best} looked faster, but it"):
            batched, is_rough = replace(lab.settings, batch=best), lab.goal != THROUGHPUT
            found = replace(found, best=lab.trials.one(batched, THROUGHPUT, is_rough))
    return found


def _sweep(lab: Lab, host: Session) -> tuple[dict[int, float], str | None]:
    """Times each batch between two turns of batch 1, which takes the box's drift out."""
    singles_ms = [host.time_slice(SLICE_S, COMPLETIONS_PER_REQUEST).latency_ms]
    ratios, last_ms, stopped = {1: 1.0}, singles_ms[0], None
    idle_bytes = used_bytes = host.rss_bytes() + host.snapshot().hidden_bytes
    # A third of the time is kept for the comparison.
    reserve_s = lab.budget.left_s / 3
    for batch in _BATCHES:
        if batch > _ALWAYS_UP_TO and lab.budget.left_s - reserve_s < _step_s(lab, last_ms / 500):
            stopped = "For larger ones, run this check alone."
            break
        if 3 * (used_bytes - idle_bytes) > lab.free_bytes():
            stopped = "Larger batches did not fit in memory."
            break
        guest = lab.engines.session(replace(host.settings, batch=batch), host=host)
        try:
            guest.load()
            guest.infer_once()
            last_ms = guest.time_slice(SLICE_S, COMPLETIONS_PER_REQUEST).latency_ms
        except OvdiagError as error:
            stopped = f"The model does not take a batch of {batch}. {error}"
            if error.failure not in (BAD_INPUT, NOT_COMPILED, NO_MEMORY):
                if len(ratios) < 2:
                    raise
                lab.gaps.append(Gap(FAILED, f"A batch of {batch} failed. {error}"))
            break
        used_bytes = host.rss_bytes() + guest.snapshot().hidden_bytes
        guest.close()
        if guest.failure:
            raise guest.failure
        singles_ms.append(host.time_slice(SLICE_S, COMPLETIONS_PER_REQUEST).latency_ms)
        ratios[batch] = last_ms / statistics.geometric_mean(singles_ms[-2:])
    return {
        batch: ratio * statistics.median(singles_ms) for batch, ratio in ratios.items()
    }, stopped


def judge(found: Batches, case: Case) -> Finding:
    curve = fit_batch_curve(found.batches, found.times_ms)
    evidence = (
        f"A call takes {duration(curve.fixed)}, "
        f"plus {duration(curve.per_frame)} for each frame in it."
    )
    finding = case.finding(OK, "Another batch size will not help.", evidence)
    for gain in case.gains([found.best], THROUGHPUT):
        what = f"A batch of {gain.after.settings.batch}"
        evidence, parts = f"{what} is {gain.effect}.", evidence
        if gain.is_advisable:
            # One video gives one frame at a time.
            is_loss = case.goal == THROUGHPUT and not case.settings.source
            status = gain.status_at_a_price if is_loss else NOTE
            title = f"{what} would give more frames a second."
            action = "Use a batch if you have several frames at once."
            finding = case.finding_with_fix(status, title, evidence, action, gain, TRADE, parts)
        else:
            fine = case.finding(OK, finding.title, evidence, gain=gain, detail=parts)
            finding = case.open_fps_question(what, gain) or fine
    figures = {"fixed_ms": curve.fixed, "per_frame_ms": curve.per_frame, "knee": curve.knee,
               "full_batch": curve.full}  # fmt: skip
    tried = zip(found.batches, found.times_ms, strict=True)
    points = tuple(Point(ms / batch, "", batch) for batch, ms in tried)
    largest = f"Batches of 1 to {found.batches[-1]:.0f} were timed."
    return replace(
        finding,
        figures=finding.figures | figures,
        charts=(Chart("Time for each frame, by batch size", "lines", "ms", points, "batch"),),
        detail=" ".join(filter(None, [largest, found.stopped, finding.detail])),
    )


CHECK = Check("batch", Batches, measure, judge)
