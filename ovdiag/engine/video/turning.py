"""Turns a video's frames upright. A phone stores them sideways, with a note to turn them."""

from typing import Any

from ovdiag.engine.pyav import pyav

# FFmpeg's filters, by the quarter turns to the left.
_FILTERS = {
    1: (("transpose", "cclock"),),
    2: (("hflip", None), ("vflip", None)),
    3: (("transpose", "clock"),),
}


class Turner:
    def __init__(self, degrees: int) -> None:
        # Quarter turns to the left.
        self.turns = round(degrees / 90) % 4
        self._graph: Any = None

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.turns % 2 else (width, height)

    def upright(self, frame: Any) -> Any:
        if not self.turns:
            return frame
        if self._graph is None:
            self._graph = graph = pyav().filter.Graph()
            # OpenCV turns a frame on the thread that reads it.
            graph.threads = 1
            given = graph.add_buffer(
                width=frame.width,
                height=frame.height,
                format=frame.format,
                time_base=frame.time_base,
            )
            steps = (graph.add(name, words) for name, words in _FILTERS[self.turns])
            graph.link_nodes(given, *steps, graph.add("buffersink")).configure()
        self._graph.vpush(frame)
        return self._graph.vpull()
