"""What one measured change would bring the user, and at what price."""

from dataclasses import dataclass

from ovdiag.diagnosis import thresholds
from ovdiag.records.comparison import FASTER, LATENCY, Comparison, Estimate
from ovdiag.records.finding import NOTE, PROBLEM, WARNING
from ovdiag.records.run import Run
from ovdiag.wording import figures
from ovdiag.wording.comparisons import before_and_after, interval


@dataclass(frozen=True)
class Gain:
    index: int
    comparison: Comparison
    before: Run
    after: Run
    metric: str

    @property
    def estimate(self) -> Estimate:
        return self.comparison.on(self.metric)

    @property
    def speedup(self) -> float:
        return self.estimate.speedup or 1.0

    @property
    def loss(self) -> float:
        """The share of the user's time that the change would save."""
        return max(0.0, 1 - 1 / self.speedup)

    @property
    def difference(self) -> float:
        return self.comparison.output_difference or 0.0

    @property
    def is_faster(self) -> bool:
        return self.estimate.verdict == FASTER and self.speedup >= thresholds.WORTHWHILE_SPEEDUP

    @property
    def is_advisable(self) -> bool:
        return self.is_faster and self.difference <= thresholds.ROUNDING_DIFFERENCE

    @property
    def status(self) -> str:
        """For a change that serves the goal. A problem needs an interval well clear of noise."""
        sure = (self.estimate.low or 0) >= thresholds.WORTHWHILE_SPEEDUP
        return PROBLEM if sure and self.loss >= thresholds.PROBLEM_LOSS else WARNING

    @property
    def status_at_a_price(self) -> str:
        return WARNING if self.loss >= thresholds.PROBLEM_LOSS else NOTE

    @property
    def measured(self) -> str:
        return f"{interval(self.estimate)}, {before_and_after(self.comparison, self.metric)}"

    @property
    def price(self) -> str:
        parts = []
        slowdown = 1 / (self.comparison.latency.speedup or 1)
        if self.metric != LATENCY and slowdown >= thresholds.NOTABLE_LATENCY_RISE:
            parts.append(f"latency rises, {before_and_after(self.comparison, LATENCY)}")
        before_bytes, after_bytes = self.before.summary.rss_bytes, self.after.summary.rss_bytes
        grown_bytes = after_bytes - before_bytes if before_bytes and after_bytes else 0
        if grown_bytes >= thresholds.NOTABLE_MEMORY_BYTES:
            parts.append(f"memory rises by {figures.size(grown_bytes)}")
        more_cores = (self.after.summary.cpu_cores or 0) - (self.before.summary.cpu_cores or 0)
        if more_cores >= thresholds.NOTABLE_CORES:
            parts.append(f"CPU use rises by {more_cores:.1f} cores")
        if self.comparison.output_difference is None:
            parts.append("outputs could not be compared")
        elif self.difference <= thresholds.SAME_DIFFERENCE:
            parts.append("outputs are the same")
        else:
            parts.append(f"outputs differ by {figures.percent(self.difference)}")
        if self.comparison.loaded_in_turn:
            parts.append("memory was short, so the two were loaded in turn")
        return figures.sentence("; ".join(parts))
