"""A run's samples in bounded memory."""

from collections.abc import Sequence

from ovdiag.records.run import Sample

MOST_SAMPLES = 1500
# The last minute or so stays as it was measured.
_FINE_SAMPLES = 240
_COARSE_SAMPLES = 600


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
    )
