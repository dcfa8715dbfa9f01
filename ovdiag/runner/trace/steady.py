"""Adds up where the steady time goes: inferences, steps, the program's own code, or sleep."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ovdiag.records.trace import SPARE_SHARE
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.ring import Events

# A long call ends after many short ones that it overlaps.
_RECENT_SPANS = 4096
_LEAST_CALLS = 3
_MOST_THREADS = 256


class SteadyTime:
    def __init__(self, from_ns: int) -> None:
        self.from_ns = self.until_ns = from_ns
        self.calls = self.async_calls = self._inside_ns = self._gap_ns = 0
        # The time in which the calling threads ran the program's own code, added up.
        self.busy_ns = 0
        # The probe spent this on recording inputs.
        self.recording_ns = 0
        # By the kind of step.
        self.repeats: Counter[int] = Counter()
        self.steps_ns: Counter[int] = Counter()
        self.last_ns: dict[int, int] = {}
        # By thread: the time in long callbacks, and the CPU time in them.
        self._callback_ns: Counter[int] = Counter()
        self._callback_cpu_ns: Counter[int] = Counter()
        self._spans = np.empty((0, 2), np.int64)
        # What comes after the last call may be the program's ending, so it waits for the next.
        self._waiting = np.empty(0, ring.EVENT)

    @property
    def seconds(self) -> float | None:
        has_enough = self.calls >= _LEAST_CALLS and self.until_ns > self.from_ns
        return (self.until_ns - self.from_ns) / 1e9 if has_enough else None

    def share(self, nanoseconds: int) -> float:
        return min(1.0, nanoseconds / max(1, self.until_ns - self.from_ns))

    @property
    def inside_share(self) -> float:
        return self.share(self._inside_ns)

    def work_share(self, outside_share: float) -> float:
        """A thread's sleep between blocking calls is spare time, however many threads there are."""
        share = min(outside_share, self.share(self.busy_ns))
        if self.async_calls or not self._gap_ns:
            return share
        return min(share, outside_share * self.busy_ns / self._gap_ns)

    @property
    def is_working_between_calls(self) -> bool:
        """Says whether the calling threads hardly sleep, so that they wait for no other thread."""
        outside_share = 1 - self.inside_share
        return outside_share - self.work_share(outside_share) < SPARE_SHARE

    @property
    def callback_thread(self) -> int | None:
        return next((thread for thread, _ in self._callback_ns.most_common(1)), None)

    @property
    def callback_shares(self) -> tuple[float, float]:
        """Returns those of the thread with the most: in callbacks, and on a core in them."""
        thread, spent_ns = (self._callback_ns.most_common(1) or [(0, 0)])[0]
        return self.share(spent_ns), self.share(self._callback_cpu_ns[thread])

    def add_callbacks(self, events: Events) -> None:
        events = events[events["begin_ns"] >= self.from_ns]
        for thread in np.unique(events["thread"])[:_MOST_THREADS].tolist():
            if thread in self._callback_ns or len(self._callback_ns) < _MOST_THREADS:
                own = events[events["thread"] == thread]
                self._callback_ns[thread] += int(own["gap_ns"].sum())
                self._callback_cpu_ns[thread] += int(own["busy_ns"].sum())

    def add_gaps(self, events: Events) -> None:
        """Counts the program's own time before each event."""
        since_ns = (events["begin_ns"] - self.from_ns).clip(0)
        self._gap_ns += int(np.minimum(events["gap_ns"], since_ns).sum())
        self.busy_ns += int(np.minimum(events["busy_ns"], since_ns).sum())

    def add(self, events: Events) -> None:
        """Takes finished calls and steps."""
        events = np.concatenate([self._waiting, events[events["end_ns"] > self.from_ns]])
        calls = events[events["kind"] == ring.CALL]
        self.until_ns = int(calls["end_ns"].max(initial=self.until_ns))
        is_over = events["end_ns"] <= self.until_ns
        events, self._waiting = events[is_over], events[~is_over][-ring.SLOTS :]
        self.calls += len(calls)
        self.async_calls += int((calls["flags"] & ring.IS_ASYNC > 0).sum())
        begins_ns = events["begin_ns"].clip(self.from_ns)
        self.add_gaps(events)
        for kind in np.unique(events["kind"]).tolist():
            is_kind = events["kind"] == kind
            self.repeats[kind] += int(is_kind.sum())
            self.steps_ns[kind] += int((events["end_ns"] - begins_ns)[is_kind].sum())
            self.last_ns[kind] = int(events["end_ns"][is_kind].max())
        new = np.stack([calls["begin_ns"].clip(self.from_ns), calls["end_ns"]], 1)
        spans = _merged(np.concatenate([self._spans, new]))
        self._inside_ns += int(np.diff(spans).sum() - np.diff(self._spans).sum())
        self._spans = spans[-_RECENT_SPANS:]


def _merged(spans: NDArray[np.int64]) -> NDArray[np.int64]:
    """Returns the times that at least one span covers, as spans that do not overlap."""
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    reach = np.maximum.accumulate(spans[:, 1])
    is_first = np.append(True, spans[1:, 0] > reach[:-1])
    return np.stack([spans[is_first, 0], reach[np.append(is_first[1:], True)]], 1)
