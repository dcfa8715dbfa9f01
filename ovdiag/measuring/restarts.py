"""Starts a traced program again and again, one copy at a time, and times each start."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ovdiag.errors import CancelledError, MeasureError
from ovdiag.measuring.job import Progress
from ovdiag.records.comparison import FIRST_TOKEN, LATENCY, THROUGHPUT, TOKENS
from ovdiag.records.metrics import CPU, MEMORY, START_UP, WHOLE_RUN
from ovdiag.records.trace import FORCED, Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.ending import WAITING, Stops
from ovdiag.runner.trace.kept_output import KeptOutput
from ovdiag.runner.trace.launch import Command
from ovdiag.runner.trace.launched_tracer import LaunchedTracer
from ovdiag.runner.trace.ledger import Ledger
from ovdiag.runner.trace.orders import Orders
from ovdiag.runner.trace.ring import Events

# A compile for a GPU can take minutes.
LONGEST_START_S = 300.0
# A change that is much faster is still timed for this long.
_SHORTEST_S = 1.0
_LEAST_CALLS = 4
# This share of a turn's calls comes first, and is not timed.
_WARM_UP_SHARE = 0.2
# A change that is much slower is cut off after so many times a turn's length.
_MOST_TURNS = 3
# A model that comes later than this in the steady time is not waited for.
_LATE_MODEL_S = 5.0
_SHOWN_LINES = 8


@dataclass(frozen=True)
class Turn:
    """One start of the program."""

    trace: Trace
    # By the key that names a model in every start.
    models: dict[str, TracedModel]
    # By the names in the table of metrics. One that could not be measured is missing.
    figures: dict[str, float] = field(default_factory=dict)


def models_by_key(tracer: LaunchedTracer, trace: Trace) -> dict[str, TracedModel]:
    keys = (tracer.ledger.models[place].key for place in tracer.ledger.by_work)
    return {key: model for key, model in zip(keys, trace.models, strict=True) if key}


class _Calls:
    """The start and the end of each finished call, by its model's key."""

    def __init__(self) -> None:
        self._parts = defaultdict[str, list[NDArray[np.int64]]](list)

    def add(self, events: Events, places: NDArray[np.int64], ledger: Ledger) -> None:
        is_done = (events["kind"] == ring.CALL) & (events["flags"] & ring.HAS_FAILED == 0)
        for place in np.unique(places[is_done & (places >= 0)]).tolist():
            own = events[is_done & (places == place)]
            self._parts[ledger.models[place].key].append(
                np.stack([own["begin_ns"], own["end_ns"]], 1)
            )

    def between(self, key: str, from_ns: float, until_ns: float) -> NDArray[np.int64]:
        """Returns those that end in this time, in the order of their ends."""
        calls = np.concatenate([np.empty((0, 2), np.int64), *self._parts[key]])
        calls = calls[(calls[:, 1] > from_ns) & (calls[:, 1] <= until_ns)]
        return calls[np.argsort(calls[:, 1])]

    @property
    def keys(self) -> list[str]:
        return list(self._parts)


class Restarts:
    """Every turn times the same frames, so that what a video shows cannot favour a side."""

    def __init__(
        self, command: Command, hooks: Path, first: LaunchedTracer, trace: Trace, turn_s: float
    ) -> None:
        """Takes the program's first start, and about how long a turn should be timed."""
        self._command, self._hooks, self._turn_s = command, hooks, turn_s
        self.cancel = threading.Event()
        # What the program has written last came from a start with a change.
        self.was_last_changed = False
        self.on_start: Callable[[LaunchedTracer, Stops], None] = lambda tracer, stops: None
        self.tell: Callable[[Progress], None] = lambda progress: None
        ledger, self.first = first.ledger, Turn(trace, models_by_key(first, trace))
        self._key = ledger.models[ledger.cycle.model if ledger.cycle else ledger.by_work[0]].key
        lead = self.first.models.get(self._key, trace.models[0])
        self._calls_a_frame, self._whole_calls = lead.calls_per_frame or 1.0, lead.calls or 0
        self._wanted = max(
            _LEAST_CALLS, 3 * (lead.most_in_flight or 1), math.ceil((lead.fps or 0) * turn_s)
        )
        self._longest_s = _MOST_TURNS * max(turn_s, self._wanted / (lead.fps or math.inf))
        self._is_whole = trace.has_ended_by_itself
        self._whole_s = LONGEST_START_S + _MOST_TURNS * first.run().duration_s

    def look(self, orders: Orders, keys: Collection[str]) -> Turn:
        """Starts it untimed, until it has compiled these models and has made a few calls."""

        def is_enough(tracer: LaunchedTracer, calls: _Calls) -> bool:
            ledger = tracer.ledger
            steady_s = ledger.steady and ledger.steady.seconds
            has_all = {tally.key for tally in ledger.models} >= {*keys}
            return bool(steady_s and (has_all or steady_s > _LATE_MODEL_S))

        tracer, trace, _, _ = self._run(orders, is_enough)
        return Turn(trace, models_by_key(tracer, trace))

    def time(self, orders: Orders) -> Turn:
        tracer, trace, calls, until_ns = self._run(orders, self._has_timed_enough)
        figures = self._of_frames(tracer, calls, until_ns)
        if self.first.trace.is_told_in_tokens and (found := trace.generation):
            figures = {name: figures[name] for name in (CPU, MEMORY) if name in figures}
            figures |= {TOKENS: found.tokens_per_s or 0, FIRST_TOKEN: found.first_token_ms or 0}
        if trace.start_up_s:
            figures[START_UP] = 1000 * trace.start_up_s
        made = calls.between(self._key, 0, math.inf)
        if self._is_whole and trace.has_ended_by_itself and len(made):
            # Its work may go on in the background.
            ended_ns = max(tracer.launched.ended_ns or time.monotonic_ns(), made[-1, 1])
            whole_ms = float(ended_ns - tracer.ledger.begun_ns) / 1e6
            figures[WHOLE_RUN] = whole_ms * self._whole_calls / len(made)
        return Turn(
            trace, models_by_key(tracer, trace), {k: v for k, v in figures.items() if v > 0}
        )

    def _run(
        self, orders: Orders, is_enough: Callable[[LaunchedTracer, _Calls], bool]
    ) -> tuple[LaunchedTracer, Trace, _Calls, float]:
        """Returns also when the program was asked to end."""
        if self.cancel.is_set():
            raise CancelledError
        stops, calls, asked_ns = Stops(), _Calls(), math.inf
        limit_s = self._whole_s if self._is_whole else LONGEST_START_S + self._longest_s

        def on_sample() -> None:
            nonlocal asked_ns
            if self.cancel.is_set() or (not self._is_whole and is_enough(tracer, calls)):
                asked_ns = min(asked_ns, time.monotonic_ns())
                stops.ask()

        def on_ending(stage: str) -> None:
            if stage == WAITING and self.cancel.is_set():
                self.tell(Progress(stage))

        # A terminal would fill with the same lines at each start. The window keeps them itself.
        with closing(KeptOutput()) as output:
            quiet = replace(self._command, output=output.pipe, joins_errors=True)
            command = self._command if self._command.is_detached else quiet
            tracer = LaunchedTracer(command, self._hooks, orders, only_times=True)
            tracer.on_events = calls.add
            self.was_last_changed = bool(orders.rules or orders.variables)
            self.on_start(tracer, stops)
            tracer.run_to_end(limit_s, stops, on_sample, on_ending)
        if self.cancel.is_set():
            raise CancelledError
        trace = tracer.trace()
        if trace.has_failed and (last := output.latest().splitlines()[-_SHOWN_LINES:]):
            self.tell(Progress("", remark="\n  ".join(["The program failed. It printed:", *last])))
        if trace.stopped == FORCED:
            raise MeasureError(
                "The program did not end when asked, so it was killed, and is not started again."
            )
        return tracer, trace, calls, asked_ns

    def _timed_ends(
        self, tracer: LaunchedTracer, calls: _Calls, until_ns: float
    ) -> NDArray[np.int64]:
        steady = tracer.ledger.steady
        ends_ns = calls.between(self._key, steady.from_ns if steady else math.inf, until_ns)[:, 1]
        return ends_ns[int(_WARM_UP_SHARE * min(len(ends_ns), self._wanted)) :]

    def _has_timed_enough(self, tracer: LaunchedTracer, calls: _Calls) -> bool:
        ends_ns = self._timed_ends(tracer, calls, math.inf)
        # While AUTO compiles for its device, the CPU stands in.
        stands_in = any(tally.model.device.startswith("(") for tally in tracer.ledger.models)
        if len(ends_ns) < _LEAST_CALLS or stands_in:
            return False
        took_s = float(ends_ns[-1] - ends_ns[0]) / 1e9
        return took_s >= (_SHORTEST_S if len(ends_ns) > self._wanted else self._longest_s)

    def _of_frames(
        self, tracer: LaunchedTracer, calls: _Calls, until_ns: float
    ) -> dict[str, float]:
        ends_ns, run = self._timed_ends(tracer, calls, until_ns), tracer.run()
        figures: dict[str, float] = {MEMORY: run.summary.rss_peak_bytes or 0}
        if len(ends_ns) < _LEAST_CALLS:
            return figures
        if not self._is_whole:
            in_shortest = int(np.searchsorted(ends_ns, ends_ns[0] + _SHORTEST_S * 1e9))
            ends_ns = ends_ns[: max(self._wanted, in_shortest) + 1]
        first, last = _between_bursts(ends_ns)
        from_ns, to_ns = int(ends_ns[first]), int(ends_ns[last])
        frames = (last - first) / self._calls_a_frame
        figures[THROUGHPUT] = frames / (max(1, to_ns - from_ns) / 1e9)
        spans = [np.diff(calls.between(key, from_ns, to_ns)) for key in calls.keys]
        inferring_ns = sum(float(np.median(each)) * len(each) for each in spans if len(each))
        figures[LATENCY] = inferring_ns / 1e6 / frames
        from_s, to_s = ((at_ns - tracer.ledger.begun_ns) / 1e9 for at_ns in (from_ns, to_ns))
        if inside := [s for s in run.samples if s.t_s - s.span_s >= from_s and s.t_s <= to_s]:
            cpu_s = sum((sample.cpu_cores or 0) * sample.span_s for sample in inside)
            figures[CPU] = cpu_s / sum(sample.span_s for sample in inside)
            figures[MEMORY] = max(sample.rss_bytes or 0 for sample in inside)
        return figures


def _between_bursts(ends_ns: NDArray[np.int64]) -> tuple[int, int]:
    """Returns a first and a last call that each end a burst, since a batch ends many together."""
    gaps_ns = np.diff(ends_ns)
    places = np.flatnonzero(gaps_ns >= gaps_ns.mean() / 2)
    has_few = len(places) < 2 or places[-1] - places[0] < len(ends_ns) / 3
    return (0, len(ends_ns) - 1) if has_few else (int(places[0]), int(places[-1]))
