"""Sets changed settings against the user's, and keeps the comparisons."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ovdiag.diagnosis.evidence import RunRef, Trial, TrialsByName
from ovdiag.measuring.alternation import MOST_STARTS, SLICE_S, Alternation, Pairs
from ovdiag.measuring.budget import Budget
from ovdiag.measuring.engines import Engines
from ovdiag.measuring.statistics import is_conclusive
from ovdiag.records.comparison import FASTER, Comparison
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.records.thresholds import ROUNDING_DIFFERENCE
from ovdiag.runner.session import Session
from ovdiag.settings import TUNING, Settings, differences, without

# More pairs would narrow the interval below what two processes differ by anyway.
_ROUNDS_A_START = 12
REFERENCE_FRAMES = 3


@dataclass(frozen=True)
class Reference:
    """The outputs of the CPU at f32, and how much they differ from one call to the next."""

    run: RunRef
    outputs: Sequence[FrameOutputs]
    self_difference: float | None


class Trials:
    def __init__(self, engines: Engines, budget: Budget, earlier: Sequence[Comparison]) -> None:
        self._engines, self._budget = engines, budget
        self.comparisons = list(earlier)

    def against_base(self, candidates: Mapping[str, Settings], metric: str) -> TrialsByName:
        base = self._engines.base
        model = base.snapshot().model
        # On a dynamic model, a copying request can overwrite another request's shared array.
        can_share = model is not None and not model.dynamic
        sessions = {}
        for name, settings in candidates.items():
            shares = can_share and differences(base.settings, settings).keys() == {"feed"}
            sessions[name] = self._engines.session(settings, name, base if shares else None)
        trials = self.alternate(base, sessions, metric)
        for session in sessions.values():
            session.close()
        return trials

    def one(self, settings: Settings, metric: str) -> Trial:
        return self.against_base({"again": settings}, metric)["again"]

    def alternate(
        self,
        base: Session,
        challengers: Mapping[str, Session],
        metric: str,
        slice_s: float = SLICE_S,
    ) -> TrialsByName:
        """A challenger that fails gets a trial with no comparison. Its run has the error."""
        alternation = Alternation(base, list(challengers.values()), metric)
        alternation.stop_when_clear, alternation.slice_s = True, slice_s
        self._settle(alternation)
        trials = {}
        for name, pairs in zip(challengers, alternation.pairs, strict=True):
            trials[name] = trial = Trial(self._engines.ref(pairs.session))
            if pairs.a and not pairs.session.failure:
                comparison = alternation.comparison(pairs, self._engines.ref(base), trial.run)
                self.comparisons.append(self._with_reference(comparison, pairs))
                trials[name] = Trial(trial.run, len(self.comparisons) - 1)
        return trials

    def comparison(self, trial: Trial | None) -> Comparison | None:
        index = trial.comparison if trial else None
        return None if index is None else self.comparisons[index]

    @cached_property
    def reference(self) -> Reference:
        exact = replace(
            without(self._engines.sync_settings, TUNING), device="CPU", precision="f32", feed="copy"
        )
        session = self._engines.load_alone(exact, "reference")
        outputs = session.outputs(REFERENCE_FRAMES)
        self_difference = output_difference(outputs, session.outputs(REFERENCE_FRAMES))
        session.close()
        return Reference(self._engines.ref(session), outputs, self_difference)

    def _settle(self, alternation: Alternation) -> None:
        """Goes on while a comparison is open and time allows, in new processes if those count."""
        begun = time.monotonic()
        alternation.prepare()
        start_s = time.monotonic() - begun
        alternation.run(self._budget.left_s, _ROUNDS_A_START)
        for _ in range(MOST_STARTS - 1):
            for pairs in alternation.open_pairs:
                pairs.is_settled = is_conclusive(alternation.estimate(pairs, alternation.metric))
            has_guests = any(pairs.session.is_guest for pairs in alternation.pairs)
            if not alternation.open_pairs or self._budget.left_s <= (
                0 if has_guests else 3 * start_s
            ):
                return
            if not has_guests:
                alternation.restart()
            alternation.run(self._budget.left_s, _ROUNDS_A_START, least_rounds=2)

    def _with_reference(self, comparison: Comparison, pairs: Pairs) -> Comparison:
        """When a faster side's outputs differ, it may be the user's side that is wrong."""
        difference = comparison.output_difference
        differs = difference is not None and difference > ROUNDING_DIFFERENCE
        if not differs or comparison.verdict != FASTER or pairs.session.settings.source:
            return comparison
        difference = output_difference(self.reference.outputs[:1], pairs.outputs)
        return replace(comparison, reference_difference=difference)
