"""Whether a run's speed holds, and whether other programs are in its way."""

import statistics
from collections.abc import Sequence

from ovdiag.records.run import STEADY, Run, Sample

# A desktop idles at a tenth or two of a core.
OTHER_CORES = 0.3
# On a quiet box, threads wait a few percent of their time for a core.
WAITING_SHARE = 0.1
# A quiet box stays within a tenth from second to second.
_SWING_RATIO = 1.3
_SPAN_S, _LEAST_SPANS = 1.0, 4
# Async frames finish in bursts, so a span must hold a few of them.
_LEAST_ROUNDS = 4
_RECENT_S = 15.0


def steady_samples(run: Run, recent_only: bool) -> list[Sample]:
    """A trial pauses between its parts, so its speed over time says nothing."""
    since_s = run.duration_s - _RECENT_S if recent_only else 0.0
    return [s for s in run.samples if s.phase == STEADY and s.t_s >= since_s and not run.trial]


def swing_fps(run: Run, samples: Sequence[Sample]) -> tuple[float, float] | None:
    """Returns the low and the high speed, if they lie far apart. One odd second is no swing."""
    least_frames = _LEAST_ROUNDS * (run.effective.requests or 1) * (run.effective.batch or 1)
    speeds, frames, span_s = [], 0, 0.0
    for sample in samples:
        frames, span_s = frames + sample.frames, span_s + sample.span_s
        if span_s >= _SPAN_S and frames >= max(1, least_frames):
            speeds.append(frames / span_s)
            frames, span_s = 0, 0.0
    if len(speeds) < _LEAST_SPANS:
        return None
    odd = max(1, len(speeds) // 10)
    low, high = sorted(speeds)[odd], sorted(speeds)[-1 - odd]
    return (low, high) if high >= _SWING_RATIO * low else None


def disturbing_cores(samples: Sequence[Sample]) -> float | None:
    """Returns the cores that other programs use, if a fifth of the samples waited for them."""
    read = [s for s in samples if s.other_cores is not None and s.waiting_share is not None]
    crowded = [
        sample.other_cores or 0
        for sample in read
        if (sample.other_cores or 0) >= OTHER_CORES and (sample.waiting_share or 0) >= WAITING_SHARE
    ]
    return statistics.median(crowded) if crowded and 5 * len(crowded) >= len(read) else None
