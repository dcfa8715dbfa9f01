"""A run's samples in bounded memory."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from ovdiag.records.run import STEADY, Counters, Run, Sample, Usage
from ovdiag.records.video import Pipeline, Stages

MOST_SAMPLES = 1500
# The last minute or so stays as it was measured.
_FINE_SAMPLES = 240
_COARSE_SAMPLES = 600
# Samples of different phases are never merged.
_PHASES = 6
# A trial's first samples follow each other without a pause.
_PAUSE_S = 0.1


class Timeline:
    def __init__(self) -> None:
        self.samples: list[Sample] = []

    def add(self, sample: Sample) -> None:
        self.samples.append(sample)
        if len(self.samples) > MOST_SAMPLES:
            old, recent = self.samples[:-_FINE_SAMPLES], self.samples[-_FINE_SAMPLES:]
            self.samples = coarsen(old, _COARSE_SAMPLES) + recent


def coarsen(samples: Sequence[Sample], count: int) -> list[Sample]:
    """Between `count` and twice as many samples, of like spans. Worst values survive."""
    merged = list(samples[:1])
    longest_s = samples[-1].t_s / max(1, count) if samples else 0.0
    for sample in samples[1:]:
        last = merged[-1]
        if last.phase == sample.phase and last.span_s + sample.span_s <= longest_s:
            merged[-1] = _merge(last, sample)
        else:
            merged.append(sample)
    return merged


def _merge(first: Sample, second: Sample) -> Sample:
    frames = first.frames + second.frames
    share = second.span_s / ((first.span_s + second.span_s) or 1)
    weighted_ms = sum((sample.p50_ms or 0) * sample.frames for sample in (first, second))
    return Sample(
        t_s=second.t_s,
        phase=second.phase,
        frames=frames,
        p50_ms=weighted_ms / frames if frames else None,
        max_ms=max(first.max_ms or 0, second.max_ms or 0) or None,
        rss_bytes=max(first.rss_bytes or 0, second.rss_bytes or 0) or None,
        gpu_bytes=max(first.gpu_bytes or 0, second.gpu_bytes or 0) or None,
        span_s=first.span_s + second.span_s,
        cpu_cores=_mean(first.cpu_cores, second.cpu_cores, share),
        counters=blend(first.counters, second.counters, share),
        usage=widest(first.usage, second.usage),
        other_cores=_mean(first.other_cores, second.other_cores, share),
        waiting_share=_mean(first.waiting_share, second.waiting_share, share),
    )


def widest(first: Usage | None, second: Usage | None) -> Usage | None:
    if first is None or second is None:
        return first or second
    return Usage(
        anonymous_bytes=max(first.anonymous_bytes, second.anonymous_bytes),
        anonymous_low_bytes=min(first.anonymous_low_bytes, second.anonymous_low_bytes),
        file_bytes=max(first.file_bytes or 0, second.file_bytes or 0) or None,
        threads=max(first.threads, second.threads),
        exits=second.exits,
    )


def blend(first: Counters | None, second: Counters | None, share: float) -> Counters | None:
    """`share` is the second's part of the time."""
    if first is None or second is None:
        return first or second
    return Counters(
        busy_share=_mean(first.busy_share, second.busy_share, share),
        resident_bytes=max(first.resident_bytes or 0, second.resident_bytes or 0) or None,
        clock_mhz=_mean(first.clock_mhz, second.clock_mhz, share),
        temperature_c=_mean(first.temperature_c, second.temperature_c, share),
        power_w=_mean(first.power_w, second.power_w, share),
        throttled_by=tuple(dict.fromkeys(first.throttled_by + second.throttled_by)),
        busy_caveat=first.busy_caveat or second.busy_caveat,
        video_share=_mean(first.video_share, second.video_share, share),
    )


def mean_counters(samples: Sequence[Sample]) -> Counters | None:
    mean, total_s = None, 0.0
    for sample in samples:
        if sample.counters and sample.span_s:
            total_s += sample.span_s
            mean = blend(mean, sample.counters, sample.span_s / total_s)
    return mean


def blend_pipelines(first: Pipeline | None, second: Pipeline, share: float) -> Pipeline:
    """`share` is the second's part of the frames."""
    first = first or Pipeline()
    stages = {
        name: _mean(getattr(first.together, name), ms, share)
        for name, ms in vars(second.together).items()
    }
    also = tuple(
        replace(later, latency_ms=_mean(earlier.latency_ms, later.latency_ms, share))
        for earlier, later in zip(first.also or second.also, second.also, strict=True)
    )
    dropped = second.dropped_frames
    dropped = None if dropped is None else dropped + (first.dropped_frames or 0)
    return Pipeline(second.footage, Stages(**stages), first.alone, dropped, also)


def _mean(first: float | None, second: float | None, share: float) -> float | None:
    if first is None or second is None:
        return second if first is None else first
    return round(first + (second - first) * share, 6)


def thinned(runs: Sequence[Run], most: int) -> list[Run]:
    """Runs that share one time axis, with about `most` samples between them, or fewer."""
    if sum(len(run.samples) for run in runs) <= most:
        return list(runs)
    total_s = sum(run.duration_s for run in runs) or 1.0
    counts = (int(most / 2 * run.duration_s / total_s) for run in runs)
    return [
        replace(run, samples=tuple(coarsen(run.samples, count)))
        if len(run.samples) > max(2 * count, _PHASES)
        else run
        for run, count in zip(runs, counts, strict=True)
    ]


def unbroken(trial: Run) -> tuple[Sample, ...]:
    """Returns the samples up to its first pause."""
    for index, (last, sample) in enumerate(itertools.pairwise(trial.samples), 1):
        is_steady = last.phase == STEADY
        if is_steady and (
            sample.phase != STEADY or sample.t_s - last.t_s > sample.span_s + _PAUSE_S
        ):
            return trial.samples[:index]
    return trial.samples
