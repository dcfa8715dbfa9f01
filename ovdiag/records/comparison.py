"""Two runs, measured against each other."""

from dataclasses import dataclass, field, replace

from ovdiag.records.agreement import Agreement

THROUGHPUT, LATENCY = GOALS = ("throughput", "latency")
# A language model has these two in their place.
TOKENS, FIRST_TOKEN = LANGUAGE_GOALS = ("tokens", "first-token")
FASTER, SLOWER, SAME, INCONCLUSIVE = ("faster", "slower", "same", "inconclusive")


def goals_beside(metric: str) -> tuple[str, str]:
    """Returns the speed and the wait of the kind of model that has this metric."""
    return LANGUAGE_GOALS if metric in LANGUAGE_GOALS else GOALS


def goal_among(goals: tuple[str, str], goal: str) -> str:
    """Returns the one that stands for this goal of any kind of model."""
    return goals[goal in (LATENCY, FIRST_TOKEN)]


@dataclass(frozen=True)
class Estimate:
    """Above 1, b is faster. `low` and `high` bound a 95% interval."""

    speedup: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = INCONCLUSIVE
    # In fps or in ms: a's median over the slices, and that figure sped up.
    a_value: float | None = None
    b_value: float | None = None


@dataclass(frozen=True)
class Comparison:
    """`a` and `b` index the report's runs. `speedup` to `verdict` repeat the metric's estimate."""

    a: int
    b: int
    metric: str
    speedup: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = INCONCLUSIVE
    # For a language model: tokens a second, and the time to the first token.
    throughput: Estimate = field(default_factory=Estimate)
    latency: Estimate = field(default_factory=Estimate)
    pairs: int = 0
    # The sides' letters. A diagnosis gives none.
    a_name: str = ""
    b_name: str = ""
    # Two engines did not fit in memory, so each slice had a new one.
    loaded_in_turn: bool = False
    # As a share of the outputs' size; see `output_difference`.
    output_difference: float | None = None
    # Of b from the CPU at f32. It is measured when b's outputs differ from a's.
    reference_difference: float | None = None
    # Of b with a, on the user's frames. It is measured where the outputs are not the same.
    agreement: Agreement | None = None

    def on(self, metric: str) -> Estimate:
        by_name = zip(goals_beside(metric), (self.throughput, self.latency), strict=True)
        estimate = dict(by_name).get(metric, Estimate())
        if metric != self.metric:
            return estimate
        return replace(
            estimate, speedup=self.speedup, low=self.low, high=self.high, verdict=self.verdict
        )
