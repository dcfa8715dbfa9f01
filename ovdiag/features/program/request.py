"""What `ovdiag trace` and `ovdiag watch` are asked."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.features.diagnose.checks import choose
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.job import TraceJob, WatchJob
from ovdiag.features.program.process_words import listing_caption, listing_line, program_name
from ovdiag.features.request import Request, flag
from ovdiag.records.machine import Machine
from ovdiag.runner.trace.launch import Command, check
from ovdiag.settings.parsing import parse_count, parse_seconds, parse_switch
from ovdiag.system import programs

_WATCH_S = 20.0


@dataclass(frozen=True, kw_only=True)
class _ProgramRequest(Scope, Request):
    takes_model = takes_settings = False

    diagnose: bool = flag(
        parse_switch, None, "then diagnose its busiest model, with its settings", False
    )
    model: str | None = flag(
        str, "NAME", "diagnose this model instead: its name, its number in the table, or its file"
    )

    def _scope(self) -> Scope | None:
        if not self.diagnose and (self.only or self.budget or self.model):
            raise BadInputError(
                "--only, --budget and --model are for the diagnosis. Add --diagnose."
            )
        # A mistyped check is refused before the program starts.
        scope = Scope(only=self.only and choose(self.only), budget=self.budget)
        return scope if self.diagnose else None


@dataclass(frozen=True, kw_only=True)
class TraceRequest(_ProgramRequest):
    command: Sequence[str] = flag(
        str,
        "-- COMMAND",
        "the program, with its arguments",
        (),
        is_list=True,
        is_positional=True,
        words=argparse.REMAINDER,
    )
    seconds: float | None = flag(
        parse_seconds,
        "S",
        "end the program after this time (default: at its own end, or at Ctrl+C)",
    )
    timeline: str | None = flag(str, "FILE", "write every call, for Perfetto")

    def job(self, machine: Machine | None = None) -> TraceJob:
        words = self.command[1:] if "--" in self.command[:1] else self.command
        check(command := Command(words))
        return TraceJob(command, self.seconds, self._scope(), self.model, machine)

    def files(self) -> list[Path]:
        return [Path(word) for word in self.command if os.path.isfile(word)]  # noqa: PTH113


@dataclass(frozen=True, kw_only=True)
class WatchRequest(_ProgramRequest):
    pid: int | None = flag(
        parse_count,
        "PID",
        "the process; without it, those with OpenVINO loaded are listed",
        is_positional=True,
        words="?",
    )
    seconds: float | None = flag(
        parse_seconds, "S", f"time to watch (default {_WATCH_S:g})", _WATCH_S
    )

    def job(self, machine: Machine | None = None) -> WatchJob:
        if self.pid is None:
            found, unreadable = programs.with_openvino()
            lines = [f"  {program_name(each)}: {listing_line(each)}" for each in found]
            caption = listing_caption(len(found), unreadable)
            raise BadInputError("\n".join([f"Give a process's number. {caption}", *lines]))
        return WatchJob(self.pid, self.seconds, self._scope(), self.model, machine)
