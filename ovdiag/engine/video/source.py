"""Decoded frames without end."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from ovdiag.records.video import Footage
from ovdiag.settings.sources import source_name


class Source(ABC):
    footage: Footage

    def __init__(self, address: str) -> None:
        self.name = source_name(address)
        self.damage: str | None = None
        self.remark: str | None = None
        # Of the decoder alone, without waiting for data.
        self.decode_s, self.decoded = 0.0, 0

    @abstractmethod
    def frames(self) -> Iterator[Any]:
        """From the start, where there is one."""

    def spread(self, count: int) -> Iterator[Any]:
        """Up to this many frames, from all over it."""
        return itertools.islice(self.frames(), count)

    @abstractmethod
    def close(self) -> None: ...
