"""Reads the events that the probe writes. probe/ring.cpp has the same layout.

The program can write anything here, so nothing that is read is trusted.
"""

import os
import struct
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ovdiag.errors import MeasureError

CORE, READ, COMPILE, REQUEST, CALL, RELEASE, DETAILS, PLACE, CALLBACK, SAMPLE, TEXT = range(1, 12)
# An attach may see an async call begin, and not its end.
IS_ASYNC, HAS_FAILED, IS_UNTIMED = 1, 2, 8
# What details are about. It stands in their flags.
TENSORS, FAILED_LOAD, INTRODUCTION, NEW_SHAPES, QUERY = 0, 2, 4, 5, 6
FAILED_CHANGE, RECORDING, OUTPUTS = 8, 12, 13
SLOTS = 1 << 16
EVENT = np.dtype([
    ("sequence", "u8"), ("kind", "u2"), ("flags", "u2"), ("pid", "u4"),
    ("begin_ns", "i8"), ("end_ns", "i8"), ("gap_ns", "i8"), ("busy_ns", "i8"),
    ("thread", "u4"), ("model", "u4"), ("request", "u4"), ("amount", "u4"),
])  # fmt: skip
Events = NDArray[Any]

_MAGIC = 0x3167616964766F21
# The magic number, our process, and the slots written, read and dropped. Then the calls dropped.
_HEADER = struct.Struct("6Q16x")
_READ_AT, _BODY_AT = 24, 16
_MOST_TEXT_SLOTS = 200
# A writer that was killed leaves its slot empty for good.
_ABANDONED_S = 2.0
_MOST_DROPS = 2**53


class Batch(NamedTuple):
    events: Events
    # The lines of each event that has text, by its index.
    texts: dict[int, dict[str, str]]


def compile_keys(events: Events) -> NDArray[np.uint64]:
    """Returns a number for each event's compiled model, which tells processes apart too."""
    keys: NDArray[np.uint64] = events["pid"].astype(np.uint64) << np.uint64(32) | events["model"]
    return keys


class Ring:
    def __init__(self) -> None:
        # On a disk, writing pages back could hold the program up.
        folder = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        try:
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            # Memory that ran out later would end the program with SIGBUS.
            os.posix_fallocate(self._file.fileno(), 0, _HEADER.size + SLOTS * EVENT.itemsize)
        except OSError as error:
            raise MeasureError(f"There is no room for the trace: {error.strerror}.") from error
        os.pwrite(self._file.fileno(), _HEADER.pack(_MAGIC, os.getpid(), 0, 0, 0, 0), 0)
        self.path = Path(f"/proc/{os.getpid()}/fd/{self._file.fileno()}")
        self.dropped = self.dropped_calls = self._position = self._unusable = 0
        self._begun_ns = time.monotonic_ns()
        self._stuck_since: float | None = None

    def close(self) -> None:
        self._file.close()

    def take(self, is_last: bool = False) -> Batch:
        """Returns the new events. Unless it is the last time, it waits for half-written ones."""
        _, _, written, _, dropped, dropped_calls = _HEADER.unpack(self._bytes(0, _HEADER.size))
        count = min(max(0, written - self._position), SLOTS)
        expected = np.arange(count, dtype="u8") + np.uint64(self._position + 1)
        is_whole = self._slots(count)["sequence"] == expected
        count = self._count_to_take(is_whole, is_last)
        # Read again: a slot is known to be whole only after its sequence was seen.
        slots = self._slots(count)
        self._position += count
        os.pwrite(self._file.fileno(), struct.pack("Q", self._position), _READ_AT)
        batch = self._sound(slots, is_whole[:count])
        self.dropped = min(dropped, _MOST_DROPS) + self._unusable
        self.dropped_calls = min(dropped_calls, _MOST_DROPS)
        return batch

    def _count_to_take(self, is_whole: NDArray[np.bool_], is_last: bool) -> int:
        if is_last or is_whole.all():
            self._stuck_since = None
            return len(is_whole)
        if is_whole[0] or self._stuck_since is None:
            self._stuck_since = time.monotonic()
        if time.monotonic() - self._stuck_since < _ABANDONED_S:
            return int(is_whole.argmin())
        self._stuck_since = None
        return int(is_whole.argmax()) or len(is_whole)

    def _bytes(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset).ljust(size, b"\0")

    def _slots(self, count: int) -> Events:
        first = self._position % SLOTS
        before_end = min(count, SLOTS - first)
        parts = ((first, before_end), (0, count - before_end))
        size = EVENT.itemsize
        whole = b"".join(self._bytes(_HEADER.size + at * size, n * size) for at, n in parts)
        return np.frombuffer(whole, EVENT)

    def _sound(self, slots: Events, is_whole: NDArray[np.bool_]) -> Batch:
        kinds, begins, ends = slots["kind"], slots["begin_ns"], slots["end_ns"]
        has_thrown = (kinds == CALL) & (slots["flags"] & HAS_FAILED > 0)
        is_text, now_ns = is_whole & (kinds == TEXT), time.monotonic_ns()
        is_sound = is_whole & (kinds >= CORE) & (kinds < TEXT) & (begins >= self._begun_ns)
        is_sound &= ((begins <= ends) | has_thrown) & (ends <= now_ns) & (begins <= now_ns)
        is_sound &= (slots["busy_ns"] >= 0) & (slots["busy_ns"] <= slots["gap_ns"])
        is_sound &= slots["gap_ns"] <= now_ns - self._begun_ns
        self._unusable += int((~is_sound & ~is_text).sum())
        places = np.flatnonzero(is_sound)
        with_text = np.flatnonzero(np.isin(kinds[places], (DETAILS, PLACE)))
        texts = {int(index): _lines(slots, is_text, int(places[index]) + 1) for index in with_text}
        return Batch(slots[places], texts)


def _lines(slots: Events, is_text: NDArray[np.bool_], first: int) -> dict[str, str]:
    last = first + int(np.append(is_text[first : first + _MOST_TEXT_SLOTS], False).argmin())
    parts = (slot.tobytes()[_BODY_AT:][: slot["flags"]] for slot in slots[first:last])
    # What follows the last line's end was cut short.
    *lines, _ = b"".join(parts).decode(errors="replace").split("\n")
    return dict(line.partition("\t")[::2] for line in lines)
