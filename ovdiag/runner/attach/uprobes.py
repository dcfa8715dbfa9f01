"""Keeps uprobes on OpenVINO's entries in every thread of a running program. It needs root."""

import os
import platform
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ovdiag.runner.attach import calls
from ovdiag.runner.attach.calls import Calls, Row
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.native_code import ThreadSamplers
from ovdiag.runner.trace.places import Places
from ovdiag.runner.trace.ring import Batch
from ovdiag.runner.trace.tracer import Samples
from ovdiag.system import rights
from ovdiag.system.code_files import Mapping
from ovdiag.system.perf import STACK_BYTES, Hit, ThreadEvents

_ENTRIES = {
    calls.INFER: "_ZN2ov12InferRequest5inferEv",
    calls.START: "_ZN2ov12InferRequest11start_asyncEv",
}
# Each probe takes a while to remove, so only the calling threads get these.
_FOR_CALLERS = {
    calls.WAIT: "_ZN2ov12InferRequest4waitEv",
    calls.CREATE: "_ZN2ov13CompiledModel20create_infer_requestEv",
}
# The check of the stack's guard, the jump if it fails, and the instructions that then return.
_ENDING = re.compile(
    rb"\x64\x48[\x2b\x33]\x04\x25\x28\0\0\0(?P<jump>\x75.)\x48\x81\xc4....(\x41?[\x58-\x5f])*\xc3",
    re.S,
)
_RUNTIME = ("libopenvino.so", "libopenvino-")
# A name, a file under /proc and an offset in it.
_Probe = tuple[str, str, int]


def why_no_uprobes() -> str:
    if platform.machine() != "x86_64" or platform.system() != "Linux":
        return "Its calls can be seen only on Linux on x86-64."
    if not Path("/sys/bus/event_source/devices/uprobe").exists():
        return "Its calls cannot be seen, since this kernel has no uprobes."
    return "" if rights.has_root() else NEEDS_ROOT


NEEDS_ROOT = "Root's rights would add its fps, and each model's calls and latency."


class Uprobes:
    def __init__(self, places: Places, is_wanted: bool) -> None:
        """Without `is_wanted` it only samples where the threads run."""
        self._places, self.is_on = places, is_wanted
        self.samplers = ThreadSamplers(may_get_probes=is_wanted)
        self.error = ""
        # The hits that were lost, the threads that were started, and those that made calls.
        self.lost = self.started_threads = self.calling_threads = 0
        self._calls: dict[int, Calls] = {}
        self._for_all: dict[int, list[_Probe]] = {}
        self._for_callers: dict[int, list[_Probe]] = {}
        self._callers: set[int] = set()
        self._rows: list[Row] = []
        self._samples: Samples = []

    def poll(self, pids: Iterable[int]) -> None:
        """Reads the kernel's buffers, and probes what is new. It must be called often."""
        taken = self.samplers.take()
        for pid, thread, each in sorted(taken, key=lambda found: found[2].at_ns):
            if not isinstance(each, Hit):
                self._samples.append((pid, thread, each))
            elif pid in self._calls:
                if each.probe in _ENTRIES and thread not in self._callers:
                    self._callers.add(thread)
                    self.calling_threads += 1
                    self._put(pid, self._for_callers[pid], self.samplers.open[pid, thread])
                self._calls[pid].add(each)
        for process in self._calls.values():
            self._rows += process.take()
        for events in self.samplers.open.values():
            self.lost, events.lost = self.lost + events.lost, 0
            self.started_threads, events.started = self.started_threads + events.started, 0
        for pid, events in self.samplers.follow(pids):
            if self.is_on and self._open(pid):
                self._put(pid, self._for_all[pid], events)
        self._callers &= {thread for _, thread in self.samplers.open}
        if self.samplers.error and self.is_on:
            self._give_up(self.samplers.error)
        self._close_later(self.samplers.ended)

    def take(self) -> tuple[Batch, Samples]:
        rows, samples, self._rows, self._samples = self._rows, self._samples, [], []
        events = np.array([fields for fields, _ in rows], ring.EVENT)
        is_text = np.isin(events["kind"], (ring.DETAILS, ring.PLACE))
        return Batch(
            events, {index: rows[index][1] for index in np.flatnonzero(is_text).tolist()}
        ), samples

    @property
    def ended_callers(self) -> int:
        return self.calling_threads - len(self._callers)

    def _open(self, pid: int) -> bool:
        if pid not in self._calls:
            try:
                process = Calls(pid, self._places, partial(self._add_probe, pid))
                runtimes = (m for m in process.objects.mappings if m.name.startswith(_RUNTIME))
                code = list({each.path: each for each in runtimes if "x" in each.access}.values())
                exits = self._exits(pid, code)
            except (FileNotFoundError, ProcessLookupError):
                return False
            except OSError as error:
                self._give_up(error)
                return False
            self._calls[pid], process.sees_exits = process, bool(exits)
            self._for_all[pid] = self._entries(pid, code, _ENTRIES)
            self._for_callers[pid] = self._entries(pid, code, _FOR_CALLERS) + exits
        return True

    def _entries(self, pid: int, code: list[Mapping], symbols: dict[str, str]) -> list[_Probe]:
        found = []
        for mapping in code:
            file = self._places.code_file(mapping.path, partial(mapping.open, pid))
            spans = {name: file and file.span_of(symbol) for name, symbol in symbols.items()}
            found += [(name, mapping.in_proc(pid), at[0]) for name, at in spans.items() if at]
        return found

    def _exits(self, pid: int, code: list[Mapping]) -> list[_Probe]:
        """Returns the jump with which `infer` ends, in each runtime. Or none, if one lacks it.

        The kernel only imitates a jump. At a return address it must step through an instruction,
        which costs a virtual machine 20 µs or more.
        """
        found = []
        for mapping in code:
            file = self._places.code_file(mapping.path, partial(mapping.open, pid))
            at, length = (file and file.span_of(_ENTRIES[calls.INFER])) or (0, 0)
            with mapping.open(pid) as stream:
                ends = list(_ENDING.finditer(os.pread(stream.fileno(), length, at)))
            if len(ends) != 1:
                return []
            found.append((calls.RETURN, mapping.in_proc(pid), at + ends[0].start("jump")))
        return found

    def _add_probe(self, pid: int, name: str, address: int, thread: int | None) -> None:
        objects = self._calls[pid].objects
        objects.look_again()
        mapping = objects.mapping_at(address)
        if not (mapping and "x" in mapping.access and mapping.path.startswith("/")):
            return
        probe = (name, mapping.in_proc(pid), address - mapping.low + mapping.offset)
        if thread is None and any(each[::2] == probe[::2] for each in self._for_all[pid]):
            return
        self._for_all[pid] += [] if thread else [probe]
        for key, events in self.samplers.open.items():
            if key[0] == pid and thread in (None, key[1]):
                self._put(pid, [probe], events)

    def _put(self, pid: int, probes: list[_Probe], events: ThreadEvents) -> None:
        try:
            with suppress(ProcessLookupError, FileNotFoundError):
                for name, path, offset in probes:
                    needs_stack = name not in (calls.RETURN, calls.CALLBACK)
                    events.add_probe(name, path, offset, STACK_BYTES if needs_stack else 8)
        except OSError as error:
            self._give_up(error)
        self._calls[pid].probed_ns = time.monotonic_ns()

    def _give_up(self, error: OSError) -> None:
        self.is_on, self.error = False, f"The kernel refused to show its calls: {error.strerror}."

    def _close_later(self, ended: list[ThreadEvents]) -> None:
        """The kernel takes tens of milliseconds to remove each probe."""
        while ended:
            threading.Thread(target=ended.pop().close, daemon=True).start()

    def close(self) -> None:
        self.samplers.close()
        for process in self._calls.values():
            process.objects.close()
