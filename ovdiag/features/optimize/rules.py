"""Which of the measured changes to combine."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ovdiag.records import optimization as ids
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import Optimization, Option, Plan
from ovdiag.records.thresholds import WORTHWHILE_SPEEDUP, is_within_rounding
from ovdiag.settings import Settings, combined

Combination = tuple[Option, ...]
# Gains seldom multiply exactly, so one that should fall just short of the target is tried too.
_NEAR_SHARE = 0.92
# A combination this far short of a part of it has another part that hurts.
_SHARE_OF_PART = 0.9
# A smaller input is a fixed one too, and a precision is tried for one device.
_EXCLUSIVE = ({ids.STATIC_SHAPE, ids.INPUT_SIZE}, {ids.DEVICE, ids.PRECISION}, {*ids.QUANTIZING})


@dataclass(frozen=True)
class Attempt:
    combination: Combination
    plan: Plan


def combined_settings(start: Settings, combination: Combination) -> Settings:
    return combined(start, [option.settings for option in combination])


def are_alternatives(one: Option, other: Option) -> bool:
    """Says whether no plan can have both."""
    return one.id == other.id or any({one.id, other.id} <= each for each in _EXCLUSIVE)


def _expected(combination: Combination) -> float:
    return math.prod(option.speedup or 1 for option in combination)


def _harm(combination: Combination) -> float:
    """Returns how much it may change the answers. One that was not compared counts as the worst."""

    def of(option: Option) -> float:
        if option.agreement and option.agreement.share is not None:
            return 1 - option.agreement.share + 1e-6 * option.trades_accuracy
        if option.output_difference is None:
            # Of two smaller inputs, the faster is the smaller.
            return 1 + (option.speedup or 0) / 100
        is_free = not option.trades_accuracy and is_within_rounding(option.output_difference)
        return 0.0 if is_free else max(option.output_difference, 1e-6)

    return sum(map(of, combination))


def _milder(reached: Attempt, left: list[Combination], target_fps: float) -> Combination | None:
    """Returns a less harmful combination that may reach the target too."""
    unit_fps = (reached.plan.fps or 0) / _expected(reached.combination)
    enough = (each for each in left if unit_fps * _expected(each) >= target_fps)
    return min(
        (e for e in enough if _harm(e) < _harm(reached.combination)), key=_harm, default=None
    )


class Planner:
    def __init__(
        self, asked: Optimization, options: Sequence[Option], machine: Machine, fps: float
    ) -> None:
        self._asked, self._machine, self._fps = asked, machine, fps
        self._faster = [
            o for o in options if o.is_faster and (o.speedup or 0) >= WORTHWHILE_SPEEDUP
        ]
        self.attempts: list[Attempt] = []

    def next_combination(self) -> Combination | None:
        """Returns None once there is nothing better to try."""
        tried = [attempt.combination for attempt in self.attempts]
        left = [each for each in self._combinations() if each and each not in tried]
        if self._asked.target_fps is None:
            return self._fastest(left)
        return self._least_harmful(left, self._asked.target_fps)

    def best(self) -> Attempt | None:
        usable = [attempt for attempt in self.attempts if self._is_usable(attempt)]
        reaching = (attempt for attempt in usable if attempt.plan.reaches_target)
        least_harmful = min(reaching, key=lambda attempt: _harm(attempt.combination), default=None)
        return least_harmful or max(usable, key=lambda a: a.plan.speedup or 0, default=None)

    def _is_usable(self, attempt: Attempt) -> bool:
        plan = attempt.plan
        is_faster = (plan.low or 0) > 1 or bool(plan.reaches_target)
        return is_faster and (plan.is_harmless(attempt.combination) or bool(self._asked.only))

    def _fastest(self, left: list[Combination]) -> Combination | None:
        best, reached = self.best(), 1.0
        if best:
            # Only a part that was measured alone can show that the whole falls short.
            left, reached = [each for each in left if len(each) == 1], best.plan.speedup or 1
            reached /= _SHARE_OF_PART
        return max(
            (each for each in left if _expected(each) > reached), key=_expected, default=None
        )

    def _least_harmful(self, left: list[Combination], target_fps: float) -> Combination | None:
        if self._fps >= target_fps:
            return None
        last = self.attempts[-1] if self.attempts else None
        if (best := self.best()) and best.plan.reaches_target:
            return _milder(best, left, target_fps) if best is last else None
        usable = (attempt.plan.fps or 0 for attempt in self.attempts if self._is_usable(attempt))
        reached = max(usable, default=self._fps)
        # The last attempt shows how far the gains really multiply.
        unit_fps = (last.plan.fps or 0) / _expected(last.combination) if last else self._fps
        left = [each for each in left if unit_fps * _expected(each) > reached * WORTHWHILE_SPEEDUP]
        near = [each for each in left if unit_fps * _expected(each) >= _NEAR_SHARE * target_fps]
        if near:
            return min(near, key=lambda each: (_harm(each), -_expected(each)))
        return max(left, key=_expected, default=None)

    def _combinations(self) -> Iterator[Combination]:
        choices = [[None, *self._allowed(name)] for name in ids.OPTION_IDS]
        for picked in itertools.product(*choices):
            combination = tuple(filter(None, picked))
            if self._goes_together(combination):
                yield combination

    def _allowed(self, name: str) -> list[Option]:
        """Returns the options of this kind that a plan may use. A harmful one must be named."""
        options = [option for option in self._faster if option.id == name]
        is_named, harmless = name in self._asked.only, [o for o in options if o.is_harmless]
        if is_named and self._asked.target_fps:
            return options
        return harmless or (sorted(options, key=lambda o: _harm((o,)))[:1] if is_named else [])

    def _goes_together(self, combination: Combination) -> bool:
        names = {option.id for option in combination}
        device = self._machine.device(combined_settings(self._asked.settings, combination).device)
        # Compressed weights need no INT8 arithmetic.
        quantizes = names & {*ids.QUANTIZING} and not any(o.settings.weights for o in combination)
        lacks_int8 = quantizes and device is not None and "INT8" in device.lacks
        pairs = itertools.combinations(combination, 2)
        return not lacks_int8 and not any(are_alternatives(*pair) for pair in pairs)
