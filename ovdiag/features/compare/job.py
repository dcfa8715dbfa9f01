"""Two sets of settings, each in its own engine."""

import math
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from ovdiag.errors import BadInputError
from ovdiag.measuring.alternation import MOST_STARTS, SLICE_S, Alternation
from ovdiag.measuring.job import Job, Progress
from ovdiag.measuring.statistics import LEAST_PAIRS
from ovdiag.records.comparison import LATENCY, THROUGHPUT, TOKENS
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.runner.catalog import replayable_source
from ovdiag.runner.session import Session
from ovdiag.settings import Settings, differences
from ovdiag.system.box.survey import has_cpu_quota
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.captions import PHASE_NAMES, settings_caption

DEFAULT_SECONDS = 10.0
# A virtual machine's speed swings within a tenth of a second, and shorter slices cancel more of it.
# A CPU quota is handed out by the tenth, so under one a slice must last that long to feel it.
_SHORT_SLICE_S = 0.02


def natural_metric(a: Settings, b: Settings) -> str:
    """Returns latency if both sides make one like call at a time, and else throughput."""
    same_pace = not differences(a, b).keys() & {"batch", "rate"}
    alone = not (a.has_pipeline or b.has_pipeline)
    return LATENCY if a.mode == b.mode == "sync" and same_pace and alone else THROUGHPUT


class CompareJob(Job):
    def __init__(
        self,
        a: Settings,
        b: Settings,
        seconds: float = DEFAULT_SECONDS,
        goal: str | None = None,
        names: tuple[str, str] = ("A", "B"),
        machine: Machine | None = None,
    ) -> None:
        super().__init__(machine)
        self._asked, self._seconds, self._names = (a, b), seconds, names
        self._metric, self._has_goal = goal or natural_metric(a, b), goal is not None
        self._sides: list[Session] = []

    def _known(self) -> Report:
        runs = tuple(replace(side.snapshot(), trial=True) for side in self._sides)
        if not runs or not self._alternation.pairs[0].a:
            return replace(self._empty, runs=runs)
        comparison = self._alternation.comparison(self._alternation.pairs[0], 0, 1)
        named = replace(comparison, a_name=self._names[0], b_name=self._names[1])
        return replace(self._empty, runs=runs, comparisons=(named,))

    def _prepare(self) -> None:
        a, b = (
            Session(each, self._cancel, settings_caption(each), guard=self._guard)
            for each in [*map(self._accepted, self._asked)]
        )
        self._alternation, self._sides = Alternation(a, [b], self._metric), [a, b]
        self._alternation.slice_s = SLICE_S if has_cpu_quota() else _SHORT_SLICE_S

    def _measure(self) -> None:
        (a, b), alternation = self._sides, self._alternation
        with ExitStack() as stack, closing(a), closing(b):
            self._open_sources(stack)
            self._tell(Progress("Compiling"))
            a.fill_driver_cache()
            b.fill_driver_cache()
            begun = time.monotonic()
            self._load_sides()
            starts = min(MOST_STARTS, 1 + int(self._seconds / (time.monotonic() - begun + 1e-9)))
            alternation.on_round = lambda pairs: self._tell(
                Progress("Alternating", f"{pairs} pairs")
            )
            for start in range(starts):
                if start and not b.failure:
                    alternation.restart()
                alternation.run(
                    self._seconds / starts, least_rounds=math.ceil(LEAST_PAIRS / starts)
                )
        if b.failure:
            message = f"{self._names[1]}: {b.failure}"
            raise type(b.failure)(message, b.failure.detail, b.failure.failure)

    def _load_sides(self) -> None:
        def tell(name: str, side: Session) -> None:
            self._tell(Progress(f"Loading {name}", PHASE_NAMES[side.phase]))

        for name, side in zip(self._names, self._sides, strict=True):
            side.on_change = partial(tell, name, side)
        self._alternation.prepare()
        for side in self._sides:
            side.on_change = lambda: None
        kinds = {run.is_language for side in self._sides if (run := side.snapshot()).model}
        if len(kinds) > 1:
            raise BadInputError("Only one side is a language model, so they have no common figure.")
        if kinds == {True} and not self._has_goal:
            self._alternation.metric = TOKENS

    def _open_sources(self, stack: ExitStack) -> None:
        files: dict[str, str] = {}
        for side in self._sides:
            if source := side.settings.source:
                self._tell(Progress("Opening the source"))
                if source not in files:
                    folder = stack.enter_context(scratch_folder())
                    files[source] = replayable_source(side.settings, folder, self._cancel)
                side.recording = files[source]
