"""Times changes against the user's settings: a few at a time, and then a plan by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from ovdiag.errors import OvdiagError
from ovdiag.features.optimize.workshop import Built
from ovdiag.measuring.alternation import SLICE_S, Alternation, has_room_beside
from ovdiag.measuring.engines import Engines
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import THROUGHPUT, Comparison
from ovdiag.records.run import Run

# They share the turns of the user's settings. Each takes an engine's memory.
_MOST_AT_ONCE = 3
_MOST_ROUNDS = 10
# Short turns hide heat, and the power limit that a CPU shares with its integrated GPU.
_PLAN_TURN_S = 3 * SLICE_S
PLAN_STARTS, _PLAN_ROUNDS_A_START = 2, 4


@dataclass(frozen=True)
class Result:
    run: Run
    # None if it failed.
    comparison: Comparison | None
    failure: OvdiagError | None


def memory_of(run: Run) -> int | None:
    return run.summary.rss_bytes and run.summary.rss_bytes + run.hidden_bytes


def room_for(engines: Engines) -> int:
    return next((n for n in range(_MOST_AT_ONCE, 1, -1) if has_room_beside(engines.base, n)), 1)


def race(engines: Engines, challengers: Sequence[Built], seconds: float) -> list[Result]:
    alternation = _alternation(engines, challengers)
    alternation.prepare()
    alternation.run(seconds, _MOST_ROUNDS, LEAST_PAIRS)
    return _results(engines, alternation)


def confirm(engines: Engines, plan: Built) -> Result:
    """Both sides get new processes, more than once."""
    alternation = _alternation(engines, [plan])
    alternation.slice_s = _PLAN_TURN_S
    engines.base.close()
    for start in range(PLAN_STARTS):
        (alternation.restart if start else alternation.prepare)()
        alternation.run(0, least_rounds=_PLAN_ROUNDS_A_START)
    return _results(engines, alternation)[0]


def _alternation(engines: Engines, challengers: Sequence[Built]) -> Alternation:
    sessions = [engines.session_of_copy(built.settings) for built in challengers]
    for session, built in zip(sessions, challengers, strict=True):
        session.recording = built.video
    return Alternation(engines.base, sessions, THROUGHPUT)


def _results(engines: Engines, alternation: Alternation) -> list[Result]:
    results = [
        Result(
            pairs.session.snapshot(),
            None if pairs.session.failure else alternation.comparison(pairs, 0, 1),
            pairs.session.failure,
        )
        for pairs in alternation.pairs
    ]
    engines.tidy()
    return results
