"""Finds a Python program's hot lines with py-spy, which reads it without pausing it."""

import os
import re
import select
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ovdiag.records.trace import ASYNC_CALL, CALL
from ovdiag.runner.trace.python_stacks import (
    Frame,
    Stack,
    kind_of,
    lines_of,
    own_frame,
    stack_in_sample,
)
from ovdiag.system import rights, root_helper

# The first result comes soon. Later ones are longer, since each start of py-spy costs time.
_FIRST_S, _LATER_S, _ENDING_S = 2, 5, 2.0
_MOST_STACKS = 5000
# Before Python 3.11, py-spy gives no system id, but an address.
_THREAD = re.compile(r"thread \((\d+)\)")


class HotLine(NamedTuple):
    where: str
    samples: int
    # The place of the model that is called next.
    before: int | None


class PythonLines:
    def __init__(self) -> None:
        self.error = ""
        # These are sampled asleep too. Without any, every running thread counts.
        self.threads: Collection[int] = ()
        self._sampler, self._output, self._text = 0, -1, b""
        self._all: Counter[tuple[str, Stack]] = Counter()

    @property
    def is_idle(self) -> bool:
        self._read(0)
        return self._output < 0 and not self.error

    def sample(self, pid: int, sleepers: Collection[int]) -> None:
        if (program := rights.py_spy()) is None:
            self.error = "py-spy is not installed."
            return
        if bool(sleepers) != bool(self.threads) or not set(sleepers) >= set(self.threads):
            # Samples of other threads would not add up with these.
            self._all.clear()
        self.threads, seconds = sleepers, _LATER_S if self._all else _FIRST_S
        try:
            started = rights.perform(
                root_helper.sample_python, program, pid, seconds, bool(sleepers)
            )
        except OSError as error:
            self.error = f"py-spy could not be started: {error.strerror}."
        else:
            self._sampler, self._output = started[0], started[1] or -1

    def finish(self) -> None:
        if self._output >= 0:
            rights.perform(root_helper.end_sampling, self._sampler, False)
            self._read(_ENDING_S)
        if self._output >= 0:
            self._close()

    def _close(self) -> None:
        os.close(self._output)
        self._output = -1
        rights.perform(root_helper.end_sampling, self._sampler, True)

    def _read(self, seconds: float) -> None:
        end, waiting = time.monotonic() + seconds, select.poll()
        if self._output >= 0:
            waiting.register(self._output)
        while self._output >= 0 and waiting.poll(max(0, 1000 * (end - time.monotonic()))):
            self._text += (more := os.read(self._output, 2**16))
            if not more:
                self._close()
                text, self._text = self._text.decode(errors="replace"), b""
                self._add(text)

    def _add(self, text: str) -> None:
        for line in text.splitlines():
            frames, _, samples = line.rpartition(" ")
            thread, *parts = frames.split(";")
            key = (thread, stack_in_sample(parts))
            if (
                key[1]
                and samples.isdecimal()
                and (key in self._all or len(self._all) < _MOST_STACKS)
            ):
                self._all[key] += int(samples)
        said = re.search(r"(?im)^(?:error: )?(.*(?:denied|failed|error:|unsupported).*)", text)
        if said and not self._all:
            self.error = f"py-spy could not read it: {said[1][:200]}"

    @property
    def calling_threads(self) -> set[str]:
        return {thread for thread, stack in self._all if kind_of(stack) in (CALL, ASYNC_CALL)}

    @property
    def calling_ids(self) -> set[int]:
        return {int(found[1]) for found in map(_THREAD.match, self.calling_threads) if found}

    @property
    def stacks(self) -> Counter[Stack]:
        """Returns the samples of the threads that count.

        Where py-spy's ids are not the system's, those are the threads that it saw in a call.
        """
        ids = {thread: _THREAD.match(thread) for thread, _ in self._all}
        wanted = {
            thread
            for thread, found in ids.items()
            if found and (not self.threads or int(found[1]) in self.threads)
        }
        wanted, found_stacks = wanted or self.calling_threads, Counter[Stack]()
        for (thread, stack), samples in self._all.items():
            if thread in wanted:
                found_stacks[stack] += samples
        return found_stacks

    def places(self) -> dict[str, str]:
        """Returns the line that makes each kind of call, where one was caught in it."""
        lines: defaultdict[str, Counter[Frame]] = defaultdict(Counter)
        for stack, samples in self.stacks.items():
            if kind := kind_of(stack):
                lines[CALL if kind == ASYNC_CALL else kind][own_frame(stack)] += samples
        return {kind: str(counted.most_common(1)[0][0]) for kind, counted in lines.items()}

    def hot_lines(self, call_lines: Mapping[int, tuple[int, ...]]) -> list[HotLine]:
        """Returns the samples outside OpenVINO. A function counts as a whole, unless it infers."""
        stacks = self.stacks
        inferring = {frame[:2] for stack in stacks if kind_of(stack) for frame in stack}
        groups: defaultdict[tuple[object, ...], Counter[Stack]] = defaultdict(Counter)
        for stack, samples in stacks.items():
            if not kind_of(stack):
                own = own_frame(stack)
                by_line = own[:2] in inferring or own.function == "<module>" or not inferring
                groups[own if by_line else own[:2]][stack] += samples
        found = []
        for group in groups.values():
            ((stack, _),) = group.most_common(1)
            found.append(HotLine(str(own_frame(stack)), group.total(), _next(stack, call_lines)))
        return found


def _next(stack: Stack, call_lines: Mapping[int, tuple[int, ...]]) -> int | None:
    """Returns the model whose call comes next in the program's text, or else the loop's first."""
    calls, own = sorted((lines, place) for place, lines in call_lines.items()), lines_of(stack)
    if not calls or (len(calls) > 1 and not calls[0][0]):
        return None
    return next((place for lines, place in calls if own[: len(lines)] <= lines), calls[0][1])
