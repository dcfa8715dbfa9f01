"""Gets decoded frames to the loop: on its own thread, or from another."""

import threading
from collections import deque
from typing import Any

from ovdiag.engine.video.source import Source
from ovdiag.engine.video.streams import SILENCE_S, LiveSource
from ovdiag.errors import MeasureError

# One frame may wait while another arrives, so that a network's jitter alone drops none.
_WAITING_FRAMES = 2


class Supply:
    """Serial: each frame is decoded when it is wanted."""

    def __init__(self, source: Source) -> None:
        self._frames = source.frames()
        self.dropped = 0

    def next(self) -> Any:
        return next(self._frames)

    def close(self) -> None:
        return


class ThreadedSupply(Supply):
    """A file waits for the loop. A live source cannot, so its oldest frame is dropped."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._name, self._is_live = source.name, isinstance(source, LiveSource)
        self._ready: deque[Any] = deque(maxlen=_WAITING_FRAMES)
        self._changed = threading.Condition()
        self._failure: Exception | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._decode, name="decoder", daemon=True)
        self._thread.start()

    def next(self) -> Any:
        with self._changed:
            # Packets may keep coming while none of them can be decoded.
            if not self._changed.wait_for(lambda: self._ready or self._failure, 4 * SILENCE_S):
                raise MeasureError(f"{self._name} gave no frame for {4 * SILENCE_S:.0f} s.")
            if self._failure and not self._ready:
                raise self._failure
            self._changed.notify()
            return self._ready.popleft()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def _decode(self) -> None:
        try:
            for frame in self._frames:
                with self._changed:
                    self._changed.wait_for(self._may_go_on)
                    if self._closing:
                        return
                    self.dropped += len(self._ready) == _WAITING_FRAMES
                    self._ready.append(frame)
                    self._changed.notify()
        except Exception as error:
            with self._changed:
                self._failure = error
                self._changed.notify()

    def _may_go_on(self) -> bool:
        return self._closing or self._is_live or len(self._ready) < _WAITING_FRAMES
