"""Times models on devices, one engine at a time, so that memory is that of the largest model."""

import os
import statistics
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from ovdiag.errors import OvdiagError
from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.records.machine import Machine
from ovdiag.records.matrix import Cell
from ovdiag.records.protocol import TimeSlice
from ovdiag.records.report import Report, now_utc
from ovdiag.records.run import Run
from ovdiag.runner.catalog import with_device
from ovdiag.runner.session import OnRows, Session
from ovdiag.settings import Settings

DEFAULT_ROUNDS, DEFAULT_ITERATIONS = 3, 50
# Fresh, none, none, fresh: a steady drift cancels out.
_FEED_TURNS = (0, 1, 1, 0)


@dataclass
class _Entry:
    name: str
    session: Session
    error: str | None = None
    # A value for each round, by the cell's field.
    rounds: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    run: Run | None = None


def distinct_names(models: Sequence[str]) -> list[str]:
    paths = [PurePath(model).parts for model in models]

    def shortest(own: tuple[str, ...]) -> str:
        lengths = range(1, len(own) + 1)
        length = next((n for n in lengths if sum(p[-n:] == own[-n:] for p in paths) == 1), len(own))
        return os.path.join(*own[-length:])  # noqa: PTH118

    return [shortest(parts) for parts in paths]


class Matrix:
    """`report` holds what is known at any moment."""

    def __init__(
        self,
        settings: Settings,
        models: Sequence[str],
        devices: Sequence[str],
        machine: Machine,
        cancel: threading.Event,
    ) -> None:
        self.on_progress: Callable[[str, float], None] = lambda stage, done: None
        self.on_change: Callable[[], None] = lambda: None
        # Takes the settings, the model's name and the round; gives what receives the times.
        self.rows_for: Callable[[Settings, str, int], OnRows] | None = None
        self._empty, self._cancel = Report(created=now_utc(), machine=machine), cancel
        self._entries = [
            _Entry(
                name,
                Session(
                    replace(settings, model=model, device=device), cancel, f"{name} on {device}"
                ),
            )
            for model, name in zip(models, distinct_names(models), strict=True)
            for device in devices
        ]

    def run(self, rounds: int, iterations: int) -> None:
        """The order rotates, so that no cell always runs cold or always follows the same one."""
        count = len(self._entries)
        for step in range(rounds * count):
            number, place = divmod(step, count)
            entry = self._entries[(place + number * max(1, count // rounds)) % count]
            if entry.error is None:
                device = entry.session.settings.device
                stage = f"Round {number + 1} of {rounds}: {entry.name} on {device}"
                self.on_progress(stage, step / (rounds * count))
                try:
                    self._time(entry, number + 1, iterations)
                except OvdiagError as error:
                    entry.error = str(error)
                finally:
                    entry.run = entry.session.snapshot()
                self.on_change()

    def report(self) -> Report:
        runs = tuple(
            replace(entry.run, trial=True, error=entry.error)
            for entry in self._entries
            if entry.run
        )
        return replace(self._empty, runs=runs, matrix=tuple(map(_cell, self._entries)))

    def _time(self, entry: _Entry, number: int, iterations: int) -> None:
        session = entry.session
        with_device(session.settings, self._empty.machine)
        session.on_rows = (
            self.rows_for(session.settings, entry.name, number) if self.rows_for else None
        )
        with closing(session):
            session.make_ready()
            median_ms = session.run(iterations=iterations)
            summary = session.snapshot().summary
            entry.rounds["median_ms"].append(median_ms or 0.0)
            entry.rounds["compile_ms"].append(summary.compile_ms or 0.0)
            entry.rounds["first_inference_ms"].append(summary.first_inference_ms or 0.0)
            entry.rounds["feed_cost_ms"].append(self._feed_cost_ms(session))

    def _feed_cost_ms(self, host: Session) -> float:
        feeds = (host.settings.feed, "none")
        guests = [Session(replace(host.settings, feed=f), self._cancel, host=host) for f in feeds]
        times_ms: tuple[list[float], list[float]] = ([], [])
        for guest in guests:
            guest.load()
        for turn in _FEED_TURNS:
            times_ms[turn].append(
                guests[turn].call(TimeSlice(SLICE_S, COMPLETIONS_PER_REQUEST)).latency_ms
            )
        return statistics.fmean(times_ms[0]) - statistics.fmean(times_ms[1])


def _cell(entry: _Entry) -> Cell:
    medians_ms = entry.rounds.get("median_ms", [])
    medians = {name: statistics.median(values) for name, values in entry.rounds.items() if values}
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
    )
