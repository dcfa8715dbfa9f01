"""Times sessions against each other in short slices, in random order."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from ovdiag.errors import OvdiagError
from ovdiag.measuring import statistics
from ovdiag.records.comparison import Comparison, Estimate, goal_among, goals_beside
from ovdiag.records.metrics import METRICS
from ovdiag.records.outputs import FrameOutputs, output_difference, same_shapes, token_agreement
from ovdiag.records.protocol import Slice
from ovdiag.runner.session import Session
from ovdiag.settings import differences
from ovdiag.system import memory

SLICE_S = 0.1
# Each side runs in up to this many processes in turn, so that no single one's luck decides.
MOST_STARTS = 4
COMPLETIONS_PER_REQUEST = 4
# Compiling takes more memory than running, and the box needs some for itself.
_ROOM_FACTOR = 1.5


@dataclass
class Pairs:
    """One challenger's slices, each with the base's slice of the same round."""

    session: Session
    a: list[Slice] = field(default_factory=list)
    b: list[Slice] = field(default_factory=list)
    outputs: Sequence[FrameOutputs] = ()
    is_settled: bool = False

    @property
    def spread(self) -> float:
        return statistics.REQUEST_SPREAD if self.session.is_guest else statistics.PROCESS_SPREAD

    def values(self, metric: str) -> tuple[list[float], list[float], bool]:
        of_slice = attrgetter(METRICS[metric].slice_field)
        return [*map(of_slice, self.a)], [*map(of_slice, self.b)], METRICS[metric].more_is_better


def has_room_beside(session: Session, engines: int = 1) -> bool:
    run = session.snapshot()
    needed = ((run.summary.rss_peak_bytes or 0) + run.hidden_bytes) * _ROOM_FACTOR * engines
    return session.pid is None or memory.free_bytes() > needed


class Alternation:
    """A challenger that fails drops out; its Run has the error. The base's failure is raised."""

    def __init__(self, base: Session, challengers: Sequence[Session], metric: str) -> None:
        self.metric, self.slice_s = metric, SLICE_S
        # From this many pairs on, a challenger whose result is clear takes no more turns.
        self.stops_when_clear_from = math.inf
        self.on_round: Callable[[int], None] = lambda rounds: None
        self.pairs = [Pairs(session) for session in challengers]
        self._base, self._in_turn = base, False
        self._base_outputs: Sequence[FrameOutputs] = []
        self._starts, self._goals = [0], goals_beside(metric)

    def prepare(self) -> None:
        self._base.make_ready()
        self._goals = self._base.snapshot().goals
        self.metric = goal_among(self._goals, self.metric)
        self._base_outputs = self._base_outputs or self._base.outputs(1)
        own_engines = sum(not pairs.session.is_guest for pairs in self.pairs)
        self._in_turn = own_engines > 0 and not has_room_beside(self._base, own_engines)
        self._park(self._base)
        for pairs in self.open_pairs:
            try:
                pairs.session.make_ready()
                pairs.outputs = pairs.outputs or pairs.session.outputs(1)
                self._park(pairs.session)
            except OvdiagError:
                continue

    @property
    def open_pairs(self) -> list[Pairs]:
        return [pairs for pairs in self.pairs if not pairs.is_settled and not pairs.session.failure]

    def restart(self) -> None:
        """Gives the base and each open challenger a new process."""
        self._starts.append(max(len(pairs.a) for pairs in self.pairs))
        for session in (self._base, *(pairs.session for pairs in self.open_pairs)):
            session.close()
        self.prepare()

    def estimate(self, pairs: Pairs, metric: str) -> Estimate:
        # Loaded in turn, every slice has processes of its own.
        starts = range(len(pairs.a)) if self._in_turn else self._starts
        return statistics.estimate(*pairs.values(metric), pairs.spread, starts)

    def run(
        self,
        seconds: float,
        most_rounds: float = math.inf,
        least_rounds: int = statistics.LEAST_PAIRS,
    ) -> None:
        """Goes on past `seconds` until there are enough pairs for a verdict."""
        deadline, rounds = time.monotonic() + seconds, 0
        while active := self.open_pairs:
            if rounds >= most_rounds or (time.monotonic() >= deadline and rounds >= least_rounds):
                return
            self._round(active)
            rounds += 1
            self.on_round(len(active[0].a))

    def comparison(self, pairs: Pairs, a: int, b: int) -> Comparison:
        estimates = {metric: self.estimate(pairs, metric) for metric in self._goals}
        main = estimates[self.metric]
        return Comparison(
            a, b, self.metric, main.speedup, main.low, main.high, main.verdict,
            throughput=estimates[self._goals[0]],
            latency=estimates[self._goals[1]],
            pairs=len(pairs.a),
            loaded_in_turn=self._in_turn,
            output_difference=self._output_difference(pairs),
            agreement=token_agreement(self._base_outputs, pairs.outputs),
        )  # fmt: skip

    def _output_difference(self, pairs: Pairs) -> float | None:
        """Returns None unless both sides saw the same frame and answer in the same form."""
        sides = [session.snapshot() for session in (self._base, pairs.session)]
        ours, theirs = (sorted(p.data_shapes[0] for p in s.model.inputs) for s in sides if s.model)
        changed = differences(self._base.settings, pairs.session.settings)
        same_frame = ours == theirs or "batch" in changed
        same_form = "model" not in changed or same_shapes(self._base_outputs, pairs.outputs)
        if same_frame and same_form:
            return output_difference(self._base_outputs, pairs.outputs)
        return None

    def _round(self, active: list[Pairs]) -> None:
        sessions = [self._base, *(pairs.session for pairs in active)]
        slices = {}
        for session in random.sample(sessions, len(sessions)):
            try:
                session.make_ready()
                slices[session] = session.time_slice(self.slice_s, COMPLETIONS_PER_REQUEST)
                self._park(session)
            except OvdiagError:
                if session is self._base:
                    raise
        for pairs in active:
            if pairs.session in slices:
                pairs.a.append(slices[self._base])
                pairs.b.append(slices[pairs.session])
                if len(pairs.a) >= self.stops_when_clear_from:
                    logs = statistics.log_speedups(*pairs.values(self.metric))
                    pairs.is_settled = statistics.is_clear(logs, pairs.spread)

    def _park(self, session: Session) -> None:
        if self._in_turn:
            session.close()
