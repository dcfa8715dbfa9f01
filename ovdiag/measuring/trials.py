"""Sets changed settings against the user's, and keeps the comparisons."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

from ovdiag.measuring.alternation import MOST_STARTS, SLICE_S, Alternation, Pairs
from ovdiag.measuring.budget import Budget
from ovdiag.measuring.engines import Engines
from ovdiag.measuring.evidence import RunRef, Trial, TrialsByName
from ovdiag.measuring.referee import Referee, exact
from ovdiag.measuring.statistics import LEAST_PAIRS, is_conclusive, is_roughly_known
from ovdiag.records.agreement import Agreement
from ovdiag.records.comparison import FASTER, Comparison
from ovdiag.records.outputs import FrameOutputs, output_difference, token_agreement
from ovdiag.records.protocol import Contender, Judgement
from ovdiag.records.thresholds import ROUNDING_DIFFERENCE, SAME_DIFFERENCE
from ovdiag.runner.session import Session
from ovdiag.settings import ZERO_COPY, Settings, differences

# More pairs would narrow the interval below what two processes differ by anyway.
_ROUNDS_A_START = 12
# A comparison that is still open may take this long, even where its check has no time to spare.
_PATIENCE_S = 9.0
REFERENCE_FRAMES = 3
# Short turns hide heat, and the power limit that a CPU shares with its integrated GPU.
_CONFIRMING_SLICE_S = 3 * SLICE_S


@dataclass(frozen=True)
class Reference:
    """The outputs of the CPU at f32, and how much they differ from one call to the next."""

    run: RunRef
    outputs: Sequence[FrameOutputs]
    self_difference: float | None


def can_share(host: Session, settings: Settings) -> bool:
    """Says whether it may use the host's compiled model. Feeds of a dynamic model must not mix."""
    model = host.snapshot().model
    return settings.feed == host.settings.feed or (model is not None and not model.dynamic)


class Trials:
    def __init__(self, engines: Engines, budget: Budget, earlier: Sequence[Comparison]) -> None:
        self._engines, self._budget = engines, budget
        self.comparisons = list(earlier)
        # It has the user's frames, if there are any.
        self.referee: Referee | None = None
        # Whether a difference in outputs is followed up. A caller may judge the answers itself.
        self.explains_outputs = True
        self._judged: list[tuple[tuple[Contender, Contender], Judgement]] = []

    def against_base(
        self, candidates: Mapping[str, Settings], metric: str, is_rough: bool = False
    ) -> TrialsByName:
        base = self._engines.base
        sessions = {}
        for name, settings in candidates.items():
            is_feed = differences(base.settings, settings).keys() == {"feed"}
            shares = is_feed and can_share(base, settings)
            sessions[name] = self._engines.session(settings, name, base if shares else None)
        trials = self.alternate(base, sessions, metric, is_rough=is_rough)
        for session in sessions.values():
            session.close()
        return trials

    def one(self, settings: Settings, metric: str, is_rough: bool = False) -> Trial:
        return self.against_base({"again": settings}, metric, is_rough)["again"]

    def alternate(
        self,
        base: Session,
        challengers: Mapping[str, Session],
        metric: str,
        slice_s: float = SLICE_S,
        least_pairs: int = 1,
        is_rough: bool = False,
    ) -> TrialsByName:
        """Times each challenger against the base. One that fails gets no comparison.

        `is_rough` is for a result that can only be a note. It stops sooner, with a wider interval.
        """
        if not challengers:
            return {}
        alternation = Alternation(base, list(challengers.values()), metric)
        alternation.stops_when_clear_from, alternation.slice_s = least_pairs, slice_s
        self._settle(alternation, is_rough)
        trials = {}
        for name, pairs in zip(challengers, alternation.pairs, strict=True):
            trials[name] = trial = Trial(self._engines.ref(pairs.session))
            if pairs.a and not pairs.session.failure:
                comparison = alternation.comparison(pairs, self._engines.ref(base), trial.run)
                self.comparisons.append(self._with_answers(comparison, base, pairs))
                trials[name] = Trial(trial.run, len(self.comparisons) - 1)
        return trials

    def confirm(self, before: Session, after: Session, metric: str) -> Trial:
        """Times a fix or a plan a second time. Both sides get new processes, and longer turns."""
        self._engines.base.close()
        # This gives the figure that is reported, so it needs more than a clear sign.
        return self.alternate(before, {"": after}, metric, _CONFIRMING_SLICE_S, LEAST_PAIRS)[""]

    def known(self, before: Settings, after: Settings) -> Trial | None:
        """Returns the latest trial that has timed this change well enough."""
        runs = self._engines.runs()
        feed = "host" if after.device_has_own_memory else "shared"
        alike = (after, replace(after, feed=feed)) if after.feed == ZERO_COPY else (after,)
        for index, each in reversed(list(enumerate(self.comparisons))):
            is_same = runs[each.a].settings == before and runs[each.b].settings in alike
            if is_same and (each.pairs >= LEAST_PAIRS or is_conclusive(each.throughput)):
                return Trial(RunRef(each.b), index)
        return None

    def comparison(self, trial: Trial | None) -> Comparison | None:
        index = trial.comparison if trial else None
        return None if index is None else self.comparisons[index]

    @cached_property
    def reference(self) -> Reference:
        session = self._engines.load_alone(exact(self._engines.sync_settings), "reference")
        outputs = session.outputs(REFERENCE_FRAMES)
        self_difference = output_difference(outputs, session.outputs(REFERENCE_FRAMES))
        session.close()
        return Reference(self._engines.ref(session), outputs, self_difference)

    def agreement(self, original: Settings, changed: Settings) -> Agreement | None:
        """Returns None without the user's frames and pixels, or for outputs of no known kind."""
        referee = self.referee
        if not (referee and referee.data.can_judge):
            return None
        sides = (referee.contender(original), referee.contender(changed))
        if sides[0] == sides[1]:
            return None
        if not any(known == sides for known, _ in self._judged):
            with closing(referee):
                self._judged.append((sides, referee.compare(*sides, stops_when_same=False)))
        return next(judged.agreement for known, judged in self._judged if known == sides)

    def _settle(self, alternation: Alternation, is_rough: bool) -> None:
        """Goes on while a comparison is open, within reason, in new processes if those count."""
        begun = time.monotonic()
        alternation.prepare()
        start_s = time.monotonic() - begun
        end = time.monotonic() + max(self._budget.left_s, _PATIENCE_S)
        rounds = LEAST_PAIRS if is_rough else _ROUNDS_A_START
        is_known = is_roughly_known if is_rough else is_conclusive
        alternation.run(end - time.monotonic(), rounds)
        for _ in range(MOST_STARTS - 1):
            for pairs in alternation.open_pairs:
                pairs.is_settled = is_known(alternation.estimate(pairs, alternation.metric))
            has_guests = any(pairs.session.is_guest for pairs in alternation.pairs)
            left_s = min(end - time.monotonic(), self._budget.until_cut_off_s / 2)
            if not alternation.open_pairs or left_s <= (0 if has_guests else 2 * start_s):
                return
            if not has_guests:
                alternation.restart()
            alternation.run(left_s, rounds, least_rounds=2)

    def _with_answers(self, comparison: Comparison, base: Session, pairs: Pairs) -> Comparison:
        """Says what a difference in outputs means. It may be the user's side that is wrong."""
        difference, changed = comparison.output_difference, pairs.session.settings
        if comparison.agreement and changed.weights != base.settings.weights:
            # The user's own precision may be wrong in the same way as the new weights are.
            original = self.reference.outputs
            return replace(
                comparison,
                agreement=token_agreement(original, pairs.outputs),
                output_difference=output_difference(original, pairs.outputs),
            )
        if difference is None or difference <= SAME_DIFFERENCE or not self.explains_outputs:
            return comparison
        is_large = difference > ROUNDING_DIFFERENCE
        # The referee's frames are single, and prepared on the CPU.
        can_judge = not differences(base.settings, changed).keys() & {"batch", "prepare"}
        if can_judge and not comparison.agreement and (is_large or comparison.verdict == FASTER):
            comparison = replace(comparison, agreement=self.agreement(base.settings, changed))
        if is_large and not (changed.source or changed.weights != base.settings.weights):
            difference = output_difference(self.reference.outputs[:1], pairs.outputs)
            comparison = replace(comparison, reference_difference=difference)
        return comparison
