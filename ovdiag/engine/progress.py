"""Counts finished calls for the heartbeat, at no cost inside the timed loops."""


class Progress:
    def __init__(self) -> None:
        self._earlier = 0
        self._times: list[float] = []

    @property
    def calls(self) -> int:
        return self._earlier + len(self._times) // 3

    def follow(self, times: list[float]) -> None:
        """`times` is a loop's own list, which gains three values with each call."""
        self._earlier, self._times = self.calls, times

    def add_call(self) -> None:
        self._earlier += 1


PROGRESS = Progress()
