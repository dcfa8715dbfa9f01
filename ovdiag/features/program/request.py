"""What `ovdiag trace` and `ovdiag watch` are asked."""

import argparse
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.features.diagnose.checks import choose
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.optimize.saving import checked_target, files_of_saved
from ovdiag.features.program.job import WatchJob
from ovdiag.features.program.process_words import listing_caption, listing_line, program_name
from ovdiag.features.program.trace_job import TraceJob, Trying
from ovdiag.features.program.words import NEVER_RESTARTED
from ovdiag.features.request import Request, flag
from ovdiag.records.machine import Machine
from ovdiag.runner.trace.launch import Command, check
from ovdiag.settings import Settings
from ovdiag.settings.change_parsing import as_tries, parse_change
from ovdiag.settings.changes import MODEL, as_words, split_key
from ovdiag.settings.parsing import parse_count, parse_seconds, parse_switch
from ovdiag.system import programs

_WATCH_S = 20.0
_OFFERS = "needs a restart, so it only prints the trace command that does this"


@dataclass(frozen=True, kw_only=True)
class _ProgramRequest(Scope, Request):
    takes_model = takes_settings = False

    diagnose: bool = flag(
        parse_switch, None, "then diagnose its busiest model, with its settings", False
    )
    model: str | None = flag(
        str,
        "NAME",
        "diagnose or change only this model: its name, its number in the table, or its file",
    )
    try_: Sequence[tuple[str, str]] = flag(
        parse_change,
        "KEY=VALUE",
        "start it with and without this change, alternately: device, hint, streams, threads, "
        "precision, weights, cache, cache-dir, shape, model, property or env.NAME; "
        "MODEL:KEY changes one model",
        (),
        is_list=True,
    )
    prove: bool = flag(
        parse_switch, None, "diagnose it, try what promises most, and confirm the fix in it", False
    )

    def _scope(self, is_trying: bool = False) -> Scope | None:
        is_asked = self.diagnose or (self.prove and bool(self.only or self.budget))
        if not is_asked and (self.only or self.budget or (self.model and not is_trying)):
            raise BadInputError(
                "--only, --budget and --model are for the diagnosis. Add --diagnose or --prove."
            )
        # A mistyped check is refused before the program starts.
        scope = Scope(only=self.only and choose(self.only), budget=self.budget)
        return scope if is_asked else None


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
    timeline: str | None = flag(str, "FILE", "write the first million calls, for Perfetto")
    save_model: str | None = flag(
        str, "FILE", "quantize its model on what it sends, try that in it, and write it as IR"
    )

    def job(self, machine: Machine | None = None) -> TraceJob:
        words = self.command[1:] if "--" in self.command[:1] else self.command
        check(command := Command(words))
        trying = Trying(as_tries(self.try_), self.prove, self.save_model)
        scope = self._scope(bool(trying))
        return TraceJob(command, self.seconds, scope, self.model, machine, trying)

    def files(self) -> list[Path]:
        named = [Path(word) for word in self.command if os.path.isfile(word)]  # noqa: PTH113
        named += [Path(value) for key, value in self.try_ if split_key(key)[1] == MODEL]
        if self.save_model is not None:
            named += files_of_saved(checked_target(self.save_model, Settings("program")))
        return named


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
    try_: Sequence[tuple[str, str]] = flag(parse_change, "KEY=VALUE", _OFFERS, (), is_list=True)
    prove: bool = flag(parse_switch, None, _OFFERS, False)

    def job(self, machine: Machine | None = None) -> WatchJob:
        if self.pid is None:
            found, unreadable = programs.with_openvino()
            lines = [f"  {program_name(each)}: {listing_line(each)}" for each in found]
            caption = listing_caption(len(found), unreadable)
            raise BadInputError("\n".join([f"Give a process's number. {caption}", *lines]))
        if self.try_ or self.prove:
            tries = [word for pair in self.try_ for word in ("--try", *as_words(dict([pair])))]
            raise BadInputError(_offer(self.pid, [*tries, *["--prove"] * self.prove]))
        return WatchJob(self.pid, self.seconds, self._scope(), self.model, machine)


def _offer(pid: int, flags: list[str]) -> str:
    words, folder = programs.command_of(pid)
    line = shlex.join(["ovdiag", "trace", *flags, "--", *(words or ["YOUR_COMMAND"])])
    moving = f"cd {shlex.quote(folder)} && " if folder else ""
    return f"{NEVER_RESTARTED} Stop it yourself, and run:\n  {moving}{line}"
