"""What one measured change would bring the user, and at what price."""

from dataclasses import dataclass

from ovdiag.measuring.evidence import needed
from ovdiag.measuring.statistics import is_gain
from ovdiag.records import thresholds
from ovdiag.records.agreement import keeps_answers
from ovdiag.records.comparison import (
    FIRST_TOKEN,
    LANGUAGE_GOALS,
    LATENCY,
    SAME,
    TOKENS,
    Comparison,
    Estimate,
)
from ovdiag.records.finding import CONFIRMATION, NOTE, PROBLEM, WARNING
from ovdiag.records.metrics import METRICS
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings.devices import traits
from ovdiag.views import figures
from ovdiag.views.answers import answers_phrase
from ovdiag.views.comparisons import from_to, method, speed_change

# If the box's speed has moved by more, a confirmed fix is told in that test's own figures.
_MOST_DRIFT = 1.1


@dataclass(frozen=True)
class Gain:
    index: int
    comparison: Comparison
    before: Run
    after: Run
    metric: str
    # The run whose figures the report shows. Every gain is told from there.
    baseline: Run
    # Whether the box's speed had moved by this test, so that it is its own baseline.
    has_drifted: bool = False

    @property
    def estimate(self) -> Estimate:
        return self.comparison.on(self.metric)

    @property
    def speedup(self) -> float:
        return needed(self.estimate.speedup, "the speed-up")

    @property
    def loss(self) -> float:
        """The share of the user's time that the change would save."""
        return max(0.0, 1 - 1 / self.speedup)

    @property
    def mends_outputs(self) -> bool:
        """Whether its outputs are the CPU's at f32, while the user's are not."""
        is_right = thresholds.is_within_rounding(self.comparison.reference_difference)
        return is_right and not self.keeps_outputs

    @property
    def keeps_outputs(self) -> bool:
        return keeps_answers(self.comparison.agreement, self.comparison.output_difference)

    @property
    def changes_outputs(self) -> bool:
        """False also where they could not be compared."""
        return self.comparison.output_difference is not None and not self.keeps_outputs

    @property
    def is_faster(self) -> bool:
        return is_gain(self.estimate)

    @property
    def is_advisable(self) -> bool:
        return self.is_faster and (self.keeps_outputs or self.mends_outputs)

    def rules_out(self, speedup: float) -> bool:
        return self.estimate.high is not None and self.estimate.high <= speedup

    @property
    def status(self) -> str:
        """Returns `problem` if the gain is large and well clear of noise, and else `warning`."""
        sure = (self.estimate.low or 0) >= thresholds.WORTHWHILE_SPEEDUP
        return PROBLEM if sure and self.loss >= thresholds.PROBLEM_LOSS else WARNING

    @property
    def status_at_a_price(self) -> str:
        return WARNING if self.loss >= thresholds.PROBLEM_LOSS else NOTE

    @property
    def effect(self) -> str:
        """Such as "20% faster (66 → 79 fps)". It states no change that the interval leaves open."""
        low, high = self.estimate.low, self.estimate.high
        if low and high and low <= 1 <= high:
            how = "about as fast" if self.estimate.verdict == SAME else "not clearly faster"
            return f"{how} ({speed_change(low)} to {speed_change(high)})"
        return f"{speed_change(self.speedup)} ({self._before_and_after(self.metric)})"

    @property
    def detail(self) -> str:
        return (
            f"The change was: {self.after.label or 'none'}. "
            f"{method(self.comparison, self.estimate)}"
        )

    @property
    def price(self) -> str:
        return figures.sentences(self.costs, self.outputs)

    @property
    def latency_cost(self) -> str:
        if self.metric not in LANGUAGE_GOALS:
            return "" if self.metric == LATENCY else latency_rise(*self.values(LATENCY))
        other = FIRST_TOKEN if self.metric == TOKENS else TOKENS
        if (self.comparison.on(other).speedup or 1) * thresholds.NOTABLE_LATENCY_RISE > 1:
            return ""
        what = "The first token comes later" if other == FIRST_TOKEN else "Later tokens are slower"
        return f"{what} ({self._before_and_after(other)})."

    @property
    def costs(self) -> str:
        return figures.sentences(self.latency_cost, self.other_costs)

    @property
    def other_costs(self) -> str:
        parts = []
        before, after = self.before.summary, self.after.summary
        sizes = (before.rss_bytes, after.rss_bytes)
        if traits(self.after.settings.device).driver_cache:
            # There, RSS says more of who compiled first than of the change.
            sizes = (before.gpu_bytes, after.gpu_bytes)
        if sizes[0] and sizes[1] and sizes[1] - sizes[0] >= thresholds.NOTABLE_MEMORY_BYTES:
            parts.append(f"It needs {figures.size(sizes[1] - sizes[0])} more memory.")
        if before.cpu_cores is not None and after.cpu_cores is not None:
            more_cores = after.cpu_cores - before.cpu_cores
            if more_cores >= thresholds.NOTABLE_CORES:
                parts.append(f"It uses {more_cores:.1f} more CPU cores.")
        return " ".join(parts)

    @property
    def outputs(self) -> str:
        difference = self.comparison.output_difference
        if difference is None:
            return "The outputs could not be compared."
        if self.mends_outputs:
            return "The new outputs match the CPU's at f32. Your present ones do not."
        if (agreement := self.comparison.agreement) and agreement.of:
            has_new_weights = self.after.settings.weights != self.before.settings.weights
            other = "the original at f32" if has_new_weights else "your settings"
            return f"Set against {other}, it {answers_phrase(agreement, difference)}."
        if difference <= thresholds.SAME_DIFFERENCE:
            return "The outputs are the same as with your settings."
        return f"The outputs differ by {figures.percent(difference)} from those of your settings."

    def _before_and_after(self, metric: str) -> str:
        return from_to(*self.values(metric), metric)

    def values(self, metric: str) -> tuple[float | None, float | None]:
        """Returns the figure before and after."""
        estimate = self.comparison.on(metric)
        before = METRICS[metric].of_run(self.baseline) or estimate.a_value
        after = before and estimate.speedup and METRICS[metric].sped_up(before, estimate.speedup)
        return before, after


def latency_rise(before_ms: float | None, after_ms: float | None) -> str:
    """Returns a sentence if the latency rises by enough to be a price."""
    if not (before_ms and after_ms) or after_ms < thresholds.NOTABLE_LATENCY_RISE * before_ms:
        return ""
    return f"Latency rises ({from_to(before_ms, after_ms, LATENCY)})."


def gain_of(report: Report, index: int, metric: str) -> Gain:
    """Returns the gain that one of a diagnosis's comparisons measured."""
    comparison, runs = report.comparisons[index], report.runs
    before, after = runs[comparison.a], runs[comparison.b]
    evidence = report.diagnosis.evidence if report.diagnosis else ()
    owners = [each for each in evidence if index in each.comparisons.values()]
    start = owners[0].start if owners else 0
    baseline = (report.pipeline_run or before) if before.settings.has_pipeline else runs[start]
    first, now = (METRICS[metric].of_run(run) for run in (baseline, before))
    drift = max(first / now, now / first) if first and now else 1
    has_drifted = drift > _MOST_DRIFT and any(each.check == CONFIRMATION for each in owners)
    # A paced run's latency is not the starting run's.
    baseline = before if before.settings.rate or has_drifted else baseline
    return Gain(index, comparison, before, after, metric, baseline, has_drifted)
