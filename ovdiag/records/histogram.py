"""Latency percentiles over a run of any length, in bounded memory."""

import math
from collections import Counter
from collections.abc import Iterable

from ovdiag.records.run import LatencyCounts

# Each bin is 0.5% wider than the last, so a percentile is off by 0.25% at most.
LOG_BIN_WIDTH = math.log(1.005)
_DRAWN_BINS = 48


class Histogram:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self.total = 0

    def add(self, bins: Iterable[int], counts: Iterable[int]) -> None:
        """A latency's bin is `floor(log(ms) / LOG_BIN_WIDTH)`."""
        for index, count in zip(bins, counts, strict=True):
            self._counts[index] += count
            self.total += count

    def percentile_ms(self, percent: float) -> float | None:
        rank = math.ceil(self.total * percent / 100)
        seen = 0
        for index in sorted(self._counts):
            seen += self._counts[index]
            if seen >= rank:
                return math.exp((index + 0.5) * LOG_BIN_WIDTH)
        return None

    def coarse(self) -> LatencyCounts | None:
        """Returns few enough bins to draw and to store."""
        if not self._counts:
            return None
        first = min(self._counts)
        merged = math.ceil((max(self._counts) - first + 1) / _DRAWN_BINS)
        counts = [0] * ((max(self._counts) - first) // merged + 1)
        for index, count in self._counts.items():
            counts[(index - first) // merged] += count
        ends = (first, first + merged * len(counts))
        low_ms, high_ms = (math.exp(index * LOG_BIN_WIDTH) for index in ends)
        return LatencyCounts(low_ms, high_ms, tuple(counts))
