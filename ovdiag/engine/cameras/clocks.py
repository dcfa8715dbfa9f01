"""When a camera's frames are due, and which of them are inferred."""

import math


def is_inferred(number: int, stride: float) -> bool:
    """One in `stride` frames is, as evenly as whole frames allow."""
    return math.floor(number / stride + 1e-9) > math.floor((number - 1) / stride + 1e-9)


class StreamClock:
    """Turns a live camera's timestamps into our time. They may drift, or jump."""

    def __init__(self, period_s: float, frame_s: float) -> None:
        """Takes the time between inferred frames, and between all frames."""
        self._period_s, self._frame_s = period_s, frame_s
        self._offset_s, self._stamp_s, self._wanted = math.inf, -math.inf, -math.inf

    def due(self, stamp_s: float, arrived: float, waited_s: float) -> float:
        """A frame was due when it would have come, had it been as quick as the quickest."""
        if stamp_s < self._stamp_s:
            self._offset_s += self._stamp_s - stamp_s + self._frame_s
        if waited_s > self._frame_s / 4:
            # Nothing was queued, so it is the camera that is late, and not the box.
            self._offset_s += waited_s
        self._offset_s, self._stamp_s = min(self._offset_s, arrived - stamp_s), stamp_s
        return stamp_s + self._offset_s

    def takes(self, due: float) -> bool:
        """Thins out a stream that is faster than the rate asked for."""
        if due < self._wanted - self._period_s / 4:
            return False
        self._wanted = max(self._wanted + self._period_s, due + self._period_s / 2)
        return True
