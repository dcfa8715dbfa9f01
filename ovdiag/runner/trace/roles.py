"""Tells a program's processes apart: who starts it, who does its work, and who only helps."""

import re
import signal
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from ovdiag.system.facts import read_text
from ovdiag.system.programs import has_openvino

_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "busybox")


def handles(process: psutil.Process, number: int) -> bool:
    return _is_in_mask(process, "SigCgt", number)


def ignores(process: psutil.Process, number: int) -> bool:
    return _is_in_mask(process, "SigIgn", number)


def _is_in_mask(process: psutil.Process, mask: str, number: int) -> bool:
    found = re.search(rf"(?m)^{mask}:\s*([0-9a-f]+)", read_text(f"/proc/{process.pid}/status"))
    return bool(found and int(found[1], 16) >> (number - 1) & 1)


def is_shell(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return Path(process.exe()).name in _SHELLS
    return False


def is_python(process: psutil.Process) -> bool:
    return bool(re.search(r"(?m)/(lib)?python[^/]*$", read_text(f"/proc/{process.pid}/maps")))


class Family:
    """The processes of a program that are running at one moment."""

    def __init__(self, members: Collection[psutil.Process]) -> None:
        self._children: dict[int, list[psutil.Process]] = {each.pid: [] for each in members}
        # Those whose parent is ovdiag, or has gone.
        self.roots: list[psutil.Process] = []
        for each in members:
            with suppress(psutil.Error):
                self._children.get(each.ppid(), self.roots).append(each)

    def children(self, process: psutil.Process) -> list[psutil.Process]:
        return self._children[process.pid]

    def descendants(self, process: psutil.Process) -> Iterator[psutil.Process]:
        for child in self.children(process):
            yield child
            yield from self.descendants(child)

    def those_that_infer(self, processes: list[psutil.Process]) -> list[psutil.Process]:
        """Returns those that have loaded OpenVINO, or whose descendants have."""
        return [p for p in processes if any(map(has_openvino, (p, *self.descendants(p))))]

    def is_launcher(self, process: psutil.Process) -> bool:
        """Says whether it only runs another program, as a script, timeout or subprocess.run do."""
        children = self.children(process)
        if not children or has_openvino(process):
            return False
        if is_shell(process):
            return True
        # With a handler or with workers, a Python program ends its children in its own way.
        if is_python(process) and (
            handles(process, signal.SIGTERM) or any(_is_worker(each, process) for each in children)
        ):
            return False
        return bool(self.those_that_infer(children))


def _is_worker(child: psutil.Process, parent: psutil.Process) -> bool:
    """Says whether multiprocessing started it, by a fork or afresh."""
    with suppress(psutil.Error):
        words = child.cmdline()
        return words == parent.cmdline() or any("from multiprocessing" in word for word in words)
    return False
