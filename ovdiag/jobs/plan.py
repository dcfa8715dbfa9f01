"""Shares a diagnosis's time among its checks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Estimates run a little short, so only this share of spare time is handed out.
_SPARE_SHARE = 0.6
# In a whole diagnosis, an open comparison may take this many times its estimate. Other checks
# get no more than theirs, so that a diagnosis ends when it knows enough.
_MOST_STRETCH = 3
# A check that overruns is cut off, once it has had this many times its plan and half of the rest.
_OVERRUN_FACTOR = 3


@dataclass(frozen=True)
class Turn:
    planned_s: float
    limit_s: float


def next_turn(
    needs_s: Sequence[float], left_s: float, kept_s: float, by_name: bool, compares: bool
) -> Turn | None:
    """Plans the first of the checks that remain. Returns None if it does not fit.

    Of `left_s`, `kept_s` are not planned for, but may be used in an overrun. A check that was
    asked for `by_name` is tried even if it looks too long, and may use spare time.
    """
    own_s, rest_s = needs_s[0], sum(needs_s[1:])
    if not own_s:
        return Turn(0.0, math.inf)
    if left_s <= 0 or (own_s > left_s and not by_name):
        return None
    spare_s = max(0.0, left_s - kept_s - own_s - rest_s) * _SPARE_SHARE
    # A comparison hands back what it does not need, so it is offered all of it.
    planned_s = own_s + spare_s * (1 if compares else own_s / (own_s + rest_s))
    if not by_name:
        planned_s = min(planned_s, own_s * (_MOST_STRETCH if compares else 1))
    limit_s = min(left_s, max(_OVERRUN_FACTOR * planned_s, left_s / 2)) if rest_s else left_s
    return Turn(planned_s, limit_s)
