"""Times models on devices, one engine at a time, so that memory is that of the largest model."""

import os
import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from ovdiag.errors import FILE_CHANGED, MeasureError, OvdiagError
from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.measuring.evidence import needed
from ovdiag.measuring.job import Job, Progress
from ovdiag.records.language import Generation, named_part
from ovdiag.records.machine import Machine
from ovdiag.records.matrix import Cell
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.catalog import with_device
from ovdiag.runner.file_guard import FileGuard
from ovdiag.runner.model_files import expand_folders
from ovdiag.runner.session import Session
from ovdiag.settings import Settings

DEFAULT_ROUNDS, DEFAULT_ITERATIONS = 3, 50
# Fresh, none, none, fresh: a steady drift cancels out.
_FEED_TURNS = (0, 1, 1, 0)


@dataclass
class _Entry:
    name: str
    session: Session
    guard: FileGuard
    error: str | None = None
    # A value for each round, by the cell's field.
    rounds: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    run: Run | None = None


def distinct_names(models: Sequence[str]) -> list[str]:
    paths = [PurePath(named_part(model)).parts for model in models]

    def shortest(own: tuple[str, ...]) -> str:
        lengths = range(1, len(own) + 1)
        length = next((n for n in lengths if sum(p[-n:] == own[-n:] for p in paths) == 1), len(own))
        return os.path.join(*own[-length:])  # noqa: PTH118

    return [shortest(parts) for parts in paths]


class MatrixJob(Job):
    def __init__(
        self,
        settings: Settings,
        models: Sequence[str],
        devices: Sequence[str] = (),
        rounds: int = DEFAULT_ROUNDS,
        iterations: int = DEFAULT_ITERATIONS,
        machine: Machine | None = None,
    ) -> None:
        """`models` may hold folders. Without `devices`, it takes the settings' or else all."""
        super().__init__(machine)
        self._settings, self._models, self._devices = settings, list(models), devices
        self._rounds, self._iterations = rounds, iterations
        self._entries: list[_Entry] = []

    def _known(self) -> Report:
        runs = tuple(
            replace(entry.run, trial=True, error=entry.error)
            for entry in self._entries
            if entry.run
        )
        return replace(self._empty, runs=runs, matrix=tuple(map(_cell, self._entries)))

    def _prepare(self) -> None:
        models, present = expand_folders(self._models), self._list_devices(self._settings).devices
        own = [self._settings.device] if self._settings.device else [d.name for d in present]
        for model, name in zip(models, distinct_names(models), strict=True):
            guard = FileGuard()
            for device in self._devices or own:
                settings = replace(self._settings, model=model, device=device)
                session = Session(settings, self._cancel, f"{name} on {device}", guard=guard)
                self._entries.append(_Entry(name, session, guard))

    def _measure(self) -> None:
        """Times each cell. The order rotates, so that none always runs cold."""
        count, rounds = len(self._entries), self._rounds
        for step in range(rounds * count):
            number, place = divmod(step, count)
            entry = self._entries[(place + number * max(1, count // rounds)) % count]
            if entry.error is None:
                stage = f"Round {number + 1} of {rounds}: {entry.session.snapshot().label}"
                done = step / (rounds * count)
                self._tell(Progress(stage, f"({done:.0%})", done, is_result=True))
                try:
                    self._time(entry, number + 1)
                except OvdiagError as error:
                    entry.error = str(error)
                    if error.failure == FILE_CHANGED:
                        raise
                finally:
                    entry.run = entry.session.snapshot()
        if not any(entry.rounds for entry in self._entries):
            raise MeasureError("No model ran on any device.")

    def _time(self, entry: _Entry, number: int) -> None:
        session = entry.session
        with_device(session.settings, self._empty.machine)
        session.on_rows = (
            self.rows_for(session.settings, entry.name, number) if self.rows_for else None
        )
        if number == 1:
            session.fill_driver_cache()
        with closing(session):
            session.make_ready()
            figures = {"median_ms": session.run(iterations=self._iterations)}
            summary = session.snapshot().summary
            figures |= {
                "compile_ms": summary.compile_ms,
                "first_inference_ms": summary.first_inference_ms,
            }
            for name, value in figures.items():
                entry.rounds[name].append(needed(value, name))
            if not session.snapshot().is_language:
                entry.rounds["feed_cost_ms"].append(self._feed_cost_ms(session, entry.guard))

    def _feed_cost_ms(self, host: Session, guard: FileGuard) -> float:
        guests = [
            Session(replace(host.settings, feed=feed), self._cancel, host=host, guard=guard)
            for feed in (host.settings.feed, "none")
        ]
        times_ms: tuple[list[float], list[float]] = ([], [])
        for guest in guests:
            guest.load()
        for turn in _FEED_TURNS:
            times_ms[turn].append(
                guests[turn].time_slice(SLICE_S, COMPLETIONS_PER_REQUEST).latency_ms
            )
        return statistics.fmean(times_ms[0]) - statistics.fmean(times_ms[1])


def _cell(entry: _Entry) -> Cell:
    medians_ms = entry.rounds.get("median_ms", [])
    medians = {name: statistics.median(values) for name, values in entry.rounds.items() if values}
    generation = (entry.run and entry.run.generation) or Generation()
    return Cell(
        entry.name,
        entry.session.settings.device or "",
        rounds=len(medians_ms),
        median_ms=medians.get("median_ms"),
        low_ms=min(medians_ms, default=None),
        high_ms=max(medians_ms, default=None),
        first_inference_ms=medians.get("first_inference_ms"),
        compile_ms=medians.get("compile_ms"),
        rss_peak_bytes=entry.run.summary.rss_peak_bytes if entry.run and medians_ms else None,
        feed_cost_ms=medians.get("feed_cost_ms"),
        error=entry.error,
        tokens_per_s=generation.tokens_per_s,
        first_token_ms=generation.first_token_ms,
    )
