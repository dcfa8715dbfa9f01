"""A GPU's or NPU's counters while a program runs on it. Each system has a module of its own."""

import sys
from dataclasses import dataclass
from typing import Protocol

from ovdiag.records.run import Counters
from ovdiag.system.box.tree import Tree
from ovdiag.system.counters.linux import LinuxMeter


class CounterMeter(Protocol):
    pids: list[int]

    @property
    def knows_card(self) -> bool: ...

    @property
    def why_no_busy_share(self) -> str | None: ...

    def latest(self) -> Counters | None: ...


@dataclass
class _NoMeter:
    pids: list[int]
    knows_card: bool = True
    why_no_busy_share: str | None = "no counters on this system"

    def latest(self) -> None:
        return None


def open_meter(
    kind: str, address: str | None, pids: list[int], tree: Tree | None = None
) -> CounterMeter:
    """`kind` is GPU or NPU. Without a PCI address, it takes the card that the processes use."""
    return (
        LinuxMeter(kind, address, pids, tree) if tree or sys.platform == "linux" else _NoMeter(pids)
    )
