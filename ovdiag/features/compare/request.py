"""What `ovdiag compare` is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ovdiag.features.compare.job import DEFAULT_SECONDS, CompareJob
from ovdiag.features.request import Request, flag, goal_flag
from ovdiag.records.machine import Machine
from ovdiag.runner.input_files import input_files
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import parse_seconds

_SIDE = "settings of side {} alone, such as feed=shared"


@dataclass(frozen=True, kw_only=True)
class CompareRequest(Request):
    a: Sequence[str] = flag(str, "KEY=VALUE", _SIDE.format("A"), (), is_list=True, words="+")
    b: Sequence[str] = flag(str, "KEY=VALUE", _SIDE.format("B"), (), is_list=True, words="+")
    seconds: float = flag(
        parse_seconds,
        "S",
        f"time to alternate (default {DEFAULT_SECONDS:g}; at least six runs of each)",
        DEFAULT_SECONDS,
    )
    goal: str | None = goal_flag()

    def job(self, machine: Machine | None = None) -> CompareJob:
        a, b = self._sides()
        return CompareJob(a, b, self.seconds, self.goal, machine=machine)

    def files(self) -> list[Path]:
        return input_files(self._sides())

    def _sides(self) -> list[Settings]:
        sides = ([word.partition("=")[::2] for word in side] for side in (self.a, self.b))
        return [apply_options(self.settings, side) for side in sides]
