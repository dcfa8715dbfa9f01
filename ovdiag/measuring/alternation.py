"""Times sessions against each other in short slices, in random order."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ovdiag.errors import OvdiagError
from ovdiag.measuring import statistics
from ovdiag.records.comparison import LATENCY, Comparison
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.records.protocol import Slice, TimeSlice
from ovdiag.runner.session import Session
from ovdiag.system import memory

SLICE_S = 0.1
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

    def values(self, metric: str) -> tuple[list[float], list[float], bool]:
        if metric == LATENCY:
            return [s.latency_ms for s in self.a], [s.latency_ms for s in self.b], False
        return [s.fps for s in self.a], [s.fps for s in self.b], True


def has_room_beside(session: Session, engines: int = 1) -> bool:
    needed = (session.snapshot().summary.rss_peak_bytes or 0) * _ROOM_FACTOR * engines
    return session.pid is None or memory.free_bytes() > needed


class Alternation:
    """A challenger that fails drops out; its Run has the error. The base's failure is raised."""

    def __init__(self, base: Session, challengers: Sequence[Session], metric: str) -> None:
        self.metric, self.slice_s, self.stop_when_clear = metric, SLICE_S, False
        self.on_round: Callable[[int], None] = lambda rounds: None
        self.pairs = [Pairs(session) for session in challengers]
        self._base, self._in_turn = base, False
        self._base_outputs: Sequence[FrameOutputs] = []

    def prepare(self) -> None:
        self._base.make_ready()
        self._base_outputs = self._base.outputs(1)
        own_engines = sum(not pairs.session.is_guest for pairs in self.pairs)
        self._in_turn = own_engines > 0 and not has_room_beside(self._base, own_engines)
        self._park(self._base)
        for pairs in self.pairs:
            try:
                pairs.session.make_ready()
                pairs.outputs = pairs.session.outputs(1)
                self._park(pairs.session)
            except OvdiagError:
                continue

    def run(self, seconds: float, most_rounds: float = float("inf")) -> None:
        """Goes on past `seconds` until there are enough pairs for a verdict."""
        deadline, rounds = time.monotonic() + seconds, 0
        while active := [pairs for pairs in self.pairs if self._wants_more(pairs)]:
            late = time.monotonic() >= deadline
            if rounds >= most_rounds or (late and rounds >= statistics.LEAST_PAIRS):
                return
            self._round(active)
            rounds += 1
            self.on_round(rounds)

    def comparison(self, pairs: Pairs, a: int, b: int) -> Comparison:
        estimates = {m: statistics.estimate(*pairs.values(m)) for m in ("throughput", LATENCY)}
        main = estimates[self.metric]
        ports = [s.snapshot().model for s in (self._base, pairs.session)]
        batch_differs = self._base.settings.batch != pairs.session.settings.batch
        first_shapes = [[p.data_shapes[0] for p in model.inputs] for model in ports if model]
        same_work = self._base.settings.model == pairs.session.settings.model and (
            batch_differs or first_shapes[0] == first_shapes[-1]
        )
        return Comparison(
            a, b, self.metric, main.speedup, main.low, main.high, main.verdict,
            throughput=estimates["throughput"],
            latency=estimates[LATENCY],
            pairs=len(pairs.a),
            loaded_in_turn=self._in_turn,
            output_difference=(
                output_difference(self._base_outputs, pairs.outputs) if same_work else None
            ),
        )  # fmt: skip

    def _wants_more(self, pairs: Pairs) -> bool:
        if not pairs.outputs or pairs.session.failure:
            return False
        logs = statistics.log_speedups(*pairs.values(self.metric))
        return not (self.stop_when_clear and statistics.is_clear(logs))

    def _round(self, active: list[Pairs]) -> None:
        sessions = [self._base, *(pairs.session for pairs in active)]
        slices = {}
        for session in random.sample(sessions, len(sessions)):
            try:
                session.make_ready()
                slices[session] = session.call(TimeSlice(self.slice_s, COMPLETIONS_PER_REQUEST))
                self._park(session)
            except OvdiagError:
                if session is self._base:
                    raise
        for pairs in active:
            if pairs.session in slices:
                pairs.a.append(slices[self._base])
                pairs.b.append(slices[pairs.session])

    def _park(self, session: Session) -> None:
        if self._in_turn:
            session.close()
