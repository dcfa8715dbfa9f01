"""A trace's calls in the Trace Event format, which Perfetto and chrome://tracing open."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ovdiag.errors import MeasureError
from ovdiag.features.program.words import STEP_NAMES, name_of
from ovdiag.records.trace import ASYNC_CALL, CALL, RELEASE
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.ledger import Ledger, kind_names
from ovdiag.runner.trace.ring import Events
from ovdiag.storage.targets import Target

# Perfetto slows down badly beyond this.
MOST_EVENTS = 1_000_000
_NAMES = {**STEP_NAMES, CALL: "Inference", ASYNC_CALL: "Inference", RELEASE: "Release"}


class TimelineWriter:
    """Writes as the events come, so that a long trace takes no memory."""

    def __init__(self, target: Target, hides_names: bool) -> None:
        self._target, self._hides_names, self._separator = target, hides_names, ""
        self._stream: BinaryIO | None = None
        self._lines: list[str] = []
        self.events = self.left_out = 0
        # A full disk must not end the program, so it is told afterwards.
        self.error: str | None = None

    def add(self, events: Events, places: NDArray[np.int64], ledger: Ledger) -> None:
        is_wanted = (events["kind"] <= ring.RELEASE) & (events["flags"] & ring.HAS_FAILED == 0)
        room = MOST_EVENTS - self.events
        self.left_out += max(0, int(is_wanted.sum()) - room)
        events, places = events[is_wanted][:room], places[is_wanted][:room]
        names = [
            f"model {i + 1}" if self._hides_names else name_of(t.model)
            for i, t in enumerate(ledger.models)
        ]
        columns = events[["kind", "pid", "thread", "begin_ns", "end_ns", "amount"]].tolist()
        for row, kind, place in zip(columns, kind_names(events), places.tolist(), strict=True):
            number, pid, thread, begin_ns, end_ns, heap_kib = row
            self.events += 1
            name = _NAMES[RELEASE if number == ring.RELEASE else kind] + (
                f": {names[place]}" if place >= 0 else ""
            )
            begin_us, end_us = ((at - ledger.begun_ns) / 1000 for at in (begin_ns, end_ns))
            event = {"name": name, "cat": "openvino", "pid": pid, "tid": thread, "ts": begin_us}
            if kind == ASYNC_CALL:
                self._write({**event, "ph": "b", "id": self.events})
                self._write({**event, "ph": "e", "id": self.events, "ts": end_us})
            else:
                self._write({**event, "ph": "X", "dur": round(end_us - begin_us, 3)})
            if heap_kib and number in (ring.COMPILE, ring.RELEASE):
                self._write({**event, "name": "Heap", "ph": "C", "args": {"MiB": heap_kib / 1024}})
        self._flush()

    def close(self) -> None:
        if self._stream:
            self._flush(is_last=True)
            with suppress(OSError):
                self._stream.close()

    def _write(self, event: dict[str, Any]) -> None:
        self._lines.append(f"{self._separator}\n{json.dumps(event)}")
        self._separator = ","

    def _flush(self, is_last: bool = False) -> None:
        """Opens the file only once the program runs, so that a refusal leaves it alone.

        A file is whole JSON after each write, in case ovdiag is killed.
        """
        text, self._lines = "".join(self._lines), []
        if self._target.is_taken:
            self.error = "another program wrote that file meanwhile, so that was kept"
        if self.error:
            return
        end = f'\n], "otherData": {{"events_left_out": {self.left_out}}}}}\n'
        try:
            if not self._stream:
                self._stream = self._target.open()
                text = '{"displayTimeUnit": "ms", "traceEvents": [' + text
            self._stream.write((text + end if is_last or self._target.is_file else text).encode())
            self._stream.flush()
            if self._target.is_file:
                self._stream.seek(-len(end), os.SEEK_CUR)
            self._target.note_own_change()
        except OSError as error:
            self.error = error.strerror


@contextmanager
def timeline_file(target: Target | None, hides_names: bool) -> Iterator[TimelineWriter | None]:
    if target is None:
        yield None
        return
    writer = TimelineWriter(target.growing, hides_names)
    try:
        yield writer
    finally:
        writer.close()
        try:
            target.finish_growing()
        except OSError as error:
            writer.error = error.strerror
    if writer.error:
        raise MeasureError(f"{target.path} could not be written: {writer.error}.")
