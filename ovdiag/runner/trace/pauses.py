"""Takes the time in which a program was stopped, as by Ctrl+Z, out of its events."""

import time

import numpy as np

from ovdiag.runner.trace.ring import Events

# A shorter hole in the events may be the program's own wait.
LEAST_PAUSE_S = 0.5


class Pauses:
    def __init__(self) -> None:
        self._total_ns = self._latest_ns = self._noticed_ns = 0

    def notice(self) -> None:
        """Call it when the program is, or may have been, stopped. Its events show for how long."""
        self._noticed_ns = time.monotonic_ns()

    def taken_out_of(self, events: Events) -> Events:
        """Returns the events on a clock that stands still during a pause."""
        if not len(events):
            return events
        from_ns, length_ns = self._hole_in(events) if self._noticed_ns else (0, 0)
        self._latest_ns = max(self._latest_ns, int(events["end_ns"].max()))
        if length_ns or self._latest_ns > self._noticed_ns:
            self._noticed_ns = 0
        if not self._total_ns + length_ns:
            return events
        moved = events.copy()
        for name in ("begin_ns", "end_ns"):
            moved[name] -= self._total_ns + length_ns * (events[name] > from_ns)
        moved["gap_ns"] -= length_ns * (events["gap_ns"] >= length_ns)
        self._total_ns += length_ns
        return moved

    def _hole_in(self, events: Events) -> tuple[int, int]:
        """Returns the start and the length of the longest time in which nothing happened."""
        moments = np.concatenate([[self._latest_ns], events["begin_ns"], events["end_ns"]])
        moments = np.sort(moments[moments >= max(1, self._latest_ns)])
        lengths = np.diff(moments)
        if not len(lengths) or lengths.max() < LEAST_PAUSE_S * 1e9:
            return 0, 0
        return int(moments[lengths.argmax()]), int(lengths.max())
