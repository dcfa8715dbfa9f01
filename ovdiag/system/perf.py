"""The kernel's perf events on one thread: where it runs, and when it passes a uprobe.

The layouts are those of linux/perf_event.h. The kernel removes an event when its descriptor is
closed, so nothing stays behind if ovdiag is killed.
"""

import mmap
import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ovdiag.system import rights, root_helper

SAMPLE_NS = 10_000_000
STACK_BYTES = 256
_SOFTWARE, _TASK_CLOCK = 1, 1
_IP, _TIME, _READ, _REGISTERS, _STACK, _ID = (1 << bit for bit in (0, 2, 4, 12, 13, 16))
_WHOLE_GROUP = 1 << 3
_NO_KERNEL, _NO_HYPERVISOR, _TELLS_FORKS, _OWN_CLOCK = (1 << bit for bit in (5, 6, 13, 25))
_LOST, _FORK, _SAMPLE = 2, 7, 9
_ENABLE, _DISABLE, _SET_OUTPUT, _GET_ID = 0x2400, 0x2401, 0x2405, 0x80082407
_HEAD_AT, _TAIL_AT = 1024, 1032
# Of x86-64: si, di and sp.
_REGISTER_MASK = 0xB0
_PAGES = (64, 16, 4)


class Sample(NamedTuple):
    at_ns: int
    address: int


class Hit(NamedTuple):
    at_ns: int
    thread: int
    probe: str
    # How long the thread has run on a core so far.
    cpu_ns: int
    # The first two arguments.
    first: int
    second: int
    stack_at: int
    stack: bytes


class ThreadEvents:
    """Samples the thread a hundred times in each second that it runs."""

    def __init__(self, thread: int, may_get_probes: bool) -> None:
        # It counts the records that were lost, and the threads that it has started.
        self.thread, self.lost, self.started = thread, 0, 0
        self._probes: dict[int, str] = {}
        self._descriptors: list[int] = []
        flags = _NO_KERNEL | _NO_HYPERVISOR | _TELLS_FORKS
        self._open("", _attributes(_SOFTWARE, _TASK_CLOCK, SAMPLE_NS, _IP, flags))
        try:
            self._memory = self._mapped(_PAGES if may_get_probes else _PAGES[-1:])
        except OSError:
            os.close(self._descriptors[0])
            raise

    def _mapped(self, choices: tuple[int, ...]) -> mmap.mmap:
        """Maps the largest buffer that the limit on locked memory allows."""
        try:
            return mmap.mmap(self._descriptors[0], (1 + choices[0]) * mmap.PAGESIZE)
        except PermissionError:
            if len(choices) == 1:
                raise
            return self._mapped(choices[1:])

    def _open(self, path: str, attributes: bytearray) -> int:
        arguments, group = (path, attributes.hex(), self.thread), self._descriptors[:1]
        made = rights.perform(root_helper.open_event, *arguments, passing=group)[1]
        assert made is not None
        self._descriptors.append(made)
        return made

    def add_probe(self, name: str, path: str, offset: int, stack_bytes: int) -> None:
        """Puts a plain uprobe there. A return probe would abort a program that throws past it."""
        # Windows has none.
        import fcntl

        kind = int(Path("/sys/bus/event_source/devices/uprobe/type").read_text())
        attributes = _attributes(kind, 0, 1, _READ | _REGISTERS | _STACK, 0)
        struct.pack_into("Q8xQI", attributes, 64, offset, _REGISTER_MASK, stack_bytes)
        made = self._open(path, attributes)
        fcntl.ioctl(made, _SET_OUTPUT, self._descriptors[0])
        self._probes[struct.unpack("Q", fcntl.ioctl(made, _GET_ID, bytes(8)))[0]] = name
        # Otherwise it would begin only when the thread next leaves its core.
        for request in (_DISABLE, _ENABLE):
            fcntl.ioctl(self._descriptors[0], request)

    def take(self) -> Iterator[Sample | Hit]:
        data, at = self._new_bytes(), 0
        while at < len(data):
            kind, _, size = struct.unpack_from("IHH", data, at)
            if kind == _SAMPLE:
                yield self._read_sample(data, at + 8)
            elif kind == _LOST:
                self.lost += struct.unpack_from("Q", data, at + 16)[0]
            elif kind == _FORK:
                pid, parent = struct.unpack_from("II", data, at + 8)
                self.started += pid == parent
            at += size

    def _new_bytes(self) -> bytes:
        head, tail = struct.unpack_from("QQ", self._memory, _HEAD_AT)
        first = mmap.PAGESIZE + tail % (len(self._memory) - mmap.PAGESIZE)
        data = self._memory[first : first + head - tail]
        data += self._memory[mmap.PAGESIZE : mmap.PAGESIZE + head - tail - len(data)]
        self._memory[_TAIL_AT : _TAIL_AT + 8] = struct.pack("Q", head)
        return data

    def _read_sample(self, data: bytes, at: int) -> Sample | Hit:
        number, first, second = struct.unpack_from("3Q", data, at)
        if number not in self._probes:
            return Sample(second, first)
        # The group's counts come next, and the first is the thread's clock.
        (cpu_ns,), at = struct.unpack_from("Q", data, at + 24), at + 32 + 8 * second
        si, di, sp, size = struct.unpack_from("4Q", data, at)
        stack = data[at + 32 : at + 32 + size]
        return Hit(first, self.thread, self._probes[number], cpu_ns, di, si, sp, stack)

    def close(self) -> None:
        self._memory.close()
        while self._descriptors:
            os.close(self._descriptors.pop())


def _attributes(kind: int, config: int, period: int, fields: int, flags: int) -> bytearray:
    made, fields = bytearray(128), fields | _ID | _TIME
    values = (kind, len(made), config, period, fields, _WHOLE_GROUP, flags | _OWN_CLOCK)
    struct.pack_into("II5Q", made, 0, *values)
    struct.pack_into("i", made, 92, time.CLOCK_MONOTONIC)
    return made
