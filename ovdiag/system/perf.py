"""The kernel's perf events on one thread: where it runs, and when it passes a uprobe.

The layouts are those of linux/perf_event.h. The kernel removes an event when its descriptor is
closed, so nothing stays behind if ovdiag is killed.
"""

import errno
import mmap
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ovdiag.system import rights, root_helper

# An odd period, so that it does not keep step with a camera. The probe has the same.
SAMPLE_NS = 17_000_000
STACK_BYTES = 256
# The size of a buffer that holds only samples.
LEAST_PAGES = 4
_SOFTWARE, _TASK_CLOCK = 1, 1
_IP, _TIME, _READ, _REGISTERS, _STACK, _ID = (1 << bit for bit in (0, 2, 4, 12, 13, 16))
_WHOLE_GROUP = 1 << 3
_NO_KERNEL, _NO_HYPERVISOR, _TELLS_FORKS, _OWN_CLOCK = (1 << bit for bit in (5, 6, 13, 25))
_LOST, _FORK, _SAMPLE = 2, 7, 9
_ENABLE, _DISABLE, _SET_OUTPUT, _GET_ID = 0x2400, 0x2401, 0x2405, 0x80082407
_HEAD_AT, _TAIL_AT = 1024, 1032
# Of x86-64: si, di and sp.
_REGISTER_MASK = 0xB0
_RECORD, _REGISTERS_AND_LENGTH = struct.Struct("I2xH4Q"), struct.Struct("4Q")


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


@contextmanager
def _if_it_ends() -> Iterator[None]:
    """Newer kernels answer "No such device" for an open event whose thread has ended."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENODEV:
            raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH)) from error
        raise


class ThreadEvents:
    """Samples the thread about sixty times in each second that it runs."""

    def __init__(self, thread: int, pages: int = LEAST_PAGES) -> None:
        # It counts the records that were lost, and the threads that it has started.
        self.thread, self.lost, self.started = thread, 0, 0
        # How full its buffer was when it was last read.
        self.filled = 0.0
        self._probes: dict[int, str] = {}
        self._descriptors: list[int] = []
        flags = _NO_KERNEL | _NO_HYPERVISOR | _TELLS_FORKS
        self._open("", _attributes(_SOFTWARE, _TASK_CLOCK, SAMPLE_NS, _IP, flags))
        try:
            self._memory = self._mapped(pages)
        except OSError:
            os.close(self._descriptors[0])
            raise

    def _mapped(self, pages: int) -> mmap.mmap:
        """Maps a smaller buffer if the limit on locked memory allows no more."""
        try:
            return mmap.mmap(self._descriptors[0], (1 + pages) * mmap.PAGESIZE)
        except PermissionError:
            if pages <= LEAST_PAGES:
                raise
            return self._mapped(pages // 2)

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
        with _if_it_ends():
            made = self._open(path, attributes)
            fcntl.ioctl(made, _SET_OUTPUT, self._descriptors[0])
            self._probes[struct.unpack("Q", fcntl.ioctl(made, _GET_ID, bytes(8)))[0]] = name
            # Otherwise it would begin only when the thread next leaves its core.
            for request in (_DISABLE, _ENABLE):
                fcntl.ioctl(self._descriptors[0], request)

    def take(self) -> list[Sample | Hit]:
        data, at, found = self._new_bytes(), 0, list[Sample | Hit]()
        self.filled = len(data) / (len(self._memory) - mmap.PAGESIZE)
        # A short record may be the last.
        end, data = len(data), data + bytes(_RECORD.size)
        while at < end:
            kind, size, number, first, second, cpu_ns = _RECORD.unpack_from(data, at)
            if kind == _SAMPLE and (probe := self._probes.get(number)):
                # The counts of the whole group come first. The first is the thread's clock.
                rest = at + 40 + 8 * second
                si, di, sp, length = _REGISTERS_AND_LENGTH.unpack_from(data, rest)
                stack = data[rest + 32 : rest + 32 + length]
                found.append(Hit(first, self.thread, probe, cpu_ns, di, si, sp, stack))
            elif kind == _SAMPLE:
                found.append(Sample(second, first))
            elif kind == _LOST:
                self.lost += first
            elif kind == _FORK:
                # The new one's process, and its parent's.
                self.started += number >> 32 == number & 0xFFFFFFFF
            at += size
        return found

    def _new_bytes(self) -> bytes:
        head, tail = struct.unpack_from("QQ", self._memory, _HEAD_AT)
        first = mmap.PAGESIZE + tail % (len(self._memory) - mmap.PAGESIZE)
        data = self._memory[first : first + head - tail]
        data += self._memory[mmap.PAGESIZE : mmap.PAGESIZE + head - tail - len(data)]
        self._memory[_TAIL_AT : _TAIL_AT + 8] = struct.pack("Q", head)
        return data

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
