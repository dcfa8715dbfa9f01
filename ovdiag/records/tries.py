"""A change that was tried in the user's own program, against the program as it is."""

from dataclasses import dataclass, field

from ovdiag.records.agreement import Agreement, keeps_answers, proves_same_answers
from ovdiag.records.comparison import INCONCLUSIVE, THROUGHPUT, Estimate
from ovdiag.records.thresholds import SAME_DIFFERENCE, is_within_rounding
from ovdiag.records.traced_model import TracedModel


@dataclass(frozen=True)
class Answers:
    """A changed model's answers to the recorded inputs, set against those that it gave before."""

    model: str
    # None where they could not be compared.
    difference: float | None = None
    agreement: Agreement | None = None
    # From the CPU's at f32. It is measured where they differ by more than rounding.
    reference_difference: float | None = None
    # The change gives it other weights, another device or another precision.
    may_differ: bool = False
    has_other_weights: bool = False

    @property
    def is_same(self) -> bool:
        is_close = self.difference is not None and self.difference <= SAME_DIFFERENCE
        return is_close and self.agreement is None

    @property
    def are_mended(self) -> bool:
        """Says whether the new answers are right, and the program's own were not."""
        return is_within_rounding(self.reference_difference) and not self.are_kept

    @property
    def are_kept(self) -> bool:
        if self.difference is None and self.agreement is None:
            return not self.may_differ
        is_counted = self.has_other_weights and self.agreement is not None
        judge = proves_same_answers if is_counted else keeps_answers
        return judge(self.agreement, self.difference)


@dataclass(frozen=True)
class Try:
    # As `--try` takes them.
    changes: dict[str, str]
    # Read back from OpenVINO. None where it does not tell.
    took_effect: bool | None = None
    # Of the goal, with its 95% interval.
    speedup: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = INCONCLUSIVE
    goal: str = THROUGHPUT
    # Of the model whose answers changed most.
    agreement: Agreement | None = None
    output_difference: float | None = None
    answers: tuple[Answers, ...] = ()
    # By the names in the table of metrics.
    figures: dict[str, Estimate] = field(default_factory=dict)
    pairs: int = 0
    # It was timed in full. The others only showed which changes are worth that.
    is_final: bool = False
    # False if it was stopped before it had all its pairs.
    is_finished: bool = False
    # The user named it, so its result leads whatever it is.
    is_asked: bool = False
    failure: str | None = None
    # The models that it is about, as the changed program compiled them.
    models: tuple[TracedModel, ...] = ()
    # What a diagnosis measured for the model alone.
    alone_speedup: float | None = None

    @property
    def estimate(self) -> Estimate:
        return self.figures.get(self.goal, Estimate())

    @property
    def has_result(self) -> bool:
        return self.speedup is not None or bool(self.failure) or self.took_effect is False

    @property
    def keeps_answers(self) -> bool:
        return all(each.are_kept or each.are_mended for each in self.answers)
