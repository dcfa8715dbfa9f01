"""Does a changed model still find the same things as the original?"""

import math
from dataclasses import dataclass

from ovdiag.records.thresholds import is_within_rounding

CLASSES, BOXES, MASK, NEXT_TOKENS = "classes", "boxes", "mask", "tokens"
LEAST_SHARE = 0.95
# With fewer frames that hold something, even no miss would not rule out 90%.
LEAST_TELLING_FRAMES = 25
_BOUND_BELOW_LEAST, _Z_ONE_SIDED = 0.05, 1.645
# Many places of a text are near ties. Computing in bf16 alone changes 3 tokens in 100.
_LEAST_TOKEN_SHARE = 0.90
# Fewer misses than this may be detections that lie on the threshold.
_LEAST_MISSES = 3


@dataclass(frozen=True)
class Agreement:
    """`same` of the original's `of` pictures, boxes, mask pixels or tokens came out the same."""

    same: int
    of: int
    kind: str = CLASSES
    # Boxes that the original does not find.
    added: int = 0
    frames: int = 0
    # Frames in which the original finds something. A classifier's must also differ in class.
    telling_frames: int = 0
    # A class that the original is sure of, and that the change finds less than half the time.
    lost_class: int | None = None
    # False if the model has further outputs, such as key points, which this does not judge.
    covers_all: bool = True

    @property
    def share(self) -> float | None:
        """None if there was nothing to find."""
        return self.same / self.of if self.of > 0 else None

    @property
    def least_share(self) -> float:
        return _LEAST_TOKEN_SHARE if self.kind == NEXT_TOKENS else LEAST_SHARE

    @property
    def falls_short(self) -> bool:
        misses = max(self.of - self.same, self.added)
        is_many = misses >= _LEAST_MISSES and misses > (1 - self.least_share) * self.of + 1e-9
        return is_many or self.lost_class is not None

    def is_surely_below(self, share: float) -> bool:
        """Says whether there are more misses than the luck of these frames explains."""
        if self.lost_class is not None:
            return True
        missed = min(1.0, max(self.of - self.same, self.added) / max(1, self.of))
        return self.falls_short and _lower_bound(missed, self._draws) > 1 - share

    @property
    def _draws(self) -> int:
        """The pixels of one mask are not independent, so there the frames count."""
        return self.frames if self.kind == MASK else self.of

    @property
    def is_proven(self) -> bool:
        if self.falls_short or self.telling_frames < LEAST_TELLING_FRAMES:
            return False
        share = self.share or 0
        bound = _lower_bound(share, self._draws)
        return share >= self.least_share and bound >= self.least_share - _BOUND_BELOW_LEAST


def _lower_bound(share: float, count: int) -> float:
    """Returns Wilson's one-sided 95% bound."""
    spread = _Z_ONE_SIDED**2 / max(1, count)
    root = math.sqrt(max(0.0, spread * share * (1 - share) + spread**2 / 4))
    return (share + spread / 2 - root) / (1 + spread)


def proves_same_answers(agreement: Agreement | None, difference: float | None) -> bool:
    """Says whether a change that trades accuracy is proven to be harmless."""
    is_proven = agreement is not None and agreement.is_proven
    return bool(
        agreement and is_proven and (agreement.covers_all or is_within_rounding(difference))
    )


def keeps_answers(agreement: Agreement | None, difference: float | None) -> bool:
    """Says the same of a change that should only round differently."""
    is_refuted = agreement is not None and agreement.falls_short
    return proves_same_answers(agreement, difference) or (
        is_within_rounding(difference) and not is_refuted
    )


def shows_no_fault(agreement: Agreement | None, difference: float | None) -> bool:
    """Says whether the user's own settings pass. Rounding may flip a few near ties."""
    is_refuted = agreement is not None and agreement.is_surely_below(agreement.least_share)
    return proves_same_answers(agreement, difference) or (
        is_within_rounding(difference) and not is_refuted
    )
