"""Measures each change within a budget, confirms a plan, and saves its model."""

import copy
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ovdiag.diagnosis.evidence import needed
from ovdiag.diagnosis.planning import Attempt, Combination, Planner
from ovdiag.diagnosis.snippets import make_fix
from ovdiag.errors import (
    FILE_CHANGED,
    BadInputError,
    CancelledError,
    MeasureError,
    OvdiagError,
)
from ovdiag.jobs.job import Job, Progress
from ovdiag.jobs.optimize import frames, races, results, saving
from ovdiag.jobs.optimize.candidates import candidates
from ovdiag.jobs.optimize.races import memory_of
from ovdiag.jobs.optimize.workshop import Built, Workshop
from ovdiag.measuring.budget import Budget
from ovdiag.measuring.engines import Engines
from ovdiag.records import optimization as ids
from ovdiag.records.finding import FAILED, NO_TIME, SPEED, Gap
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import LEAST_FRAMES, Optimization, Option, Pixels, Plan
from ovdiag.records.protocol import Data
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.catalog import model_path, replayable_source
from ovdiag.system.scratch import scratch_folder
from ovdiag.wording import faster
from ovdiag.wording.figures import count, listed

DEFAULT_BUDGET_S = 110.0
_STARTING_RUN_S = 1.0
_MOST_ATTEMPTS = 4
_NOT_YET = Gap(NO_TIME, "It was not measured: the run ended first.")
_DID_NOT_FIT = Gap(NO_TIME, "It did not fit in the time. Allow more with --budget.")


class OptimizeJob(Job):
    def __init__(
        self,
        asked: Optimization,
        budget_s: float = DEFAULT_BUDGET_S,
        save_as: str | None = None,
        machine: Machine | None = None,
    ) -> None:
        super().__init__(machine)
        # The most that it can do is asked for, so nothing paces it.
        settings = replace(asked.settings, rate=None, cache=False, cache_dir=None)
        self._asked = replace(asked, settings=settings, wants_saving=save_as is not None)
        self._budget_s, self._save_as = budget_s, save_as
        self._start = Run(settings, trial=True)
        self._options: list[Option] = []
        self._plan: Plan | None = None
        self._planned: tuple[Combination, Built, Run] | None = None
        # It holds the quantized model, which may be saved later.
        self._scratch = ExitStack()

    def _known(self) -> Report:
        runs = (self._start, *([self._planned[2]] if self._planned else []))
        return replace(
            self._empty,
            runs=runs,
            optimization=self._asked,
            options=tuple(self._options),
            plan=self._plan,
        )

    def saving(self, save_as: str) -> "OptimizeJob":
        """Returns a job that only saves the plan's model."""
        job = copy.copy(self)
        job._save_as, job._asked = save_as, replace(self._asked, wants_saving=True)
        return job

    def close(self) -> None:
        self._scratch.close()

    def _prepare(self) -> None:
        self._begun = time.monotonic()
        settings = self._accepted(self._asked.settings)
        if settings.model.lower().endswith(".blob"):
            raise BadInputError("A blob is already compiled. Give the model that it was made from.")
        self._asked = replace(self._asked, settings=settings)
        self._target = (
            None if self._save_as is None else saving.checked_target(self._save_as, settings)
        )

    def _measure(self) -> None:
        if not self._asked.finished:
            self._budget = Budget(self._cancel)
            self._engines = Engines(self._asked.settings, (), self._budget, self._guard)
            with closing(self._engines):
                self._run_baseline()
                with closing(self._workshop):
                    self._try_options()
                    self._make_plan()
            self._asked = replace(self._asked, finished=True)
        if self._target and not faster.why_not_saved(self.report()):
            self._save(self._target)
        gaps = [option.gap for option in self._options]
        if all(gaps) and any(gap and gap.reason == FAILED for gap in gaps):
            raise MeasureError("no change could be measured.")

    @property
    def _left_s(self) -> float:
        return self._begun + self._budget_s - time.monotonic()

    def _say(self, stage: str, detail: str = "") -> None:
        self._tell(Progress(stage, detail, min(1.0, 1 - self._left_s / self._budget_s)))

    def _run_baseline(self) -> None:
        settings, base = self._asked.settings, self._engines.base
        folder = self._scratch.enter_context(scratch_folder())
        self._say("Timing your settings")
        try:
            if settings.source:
                base.recording = replayable_source(settings, folder, self._cancel)
            base.fill_driver_cache()
            begun = time.monotonic()
            base.make_ready()
            self._engine_s = time.monotonic() - begun
            base.run(_STARTING_RUN_S)
        finally:
            self._start = start = replace(base.snapshot(), trial=True)
        self._call_s = (start.summary.seconds or 0) / start.summary.iterations
        self._options = [
            option if option.gap else replace(option, gap=_NOT_YET)
            for option in candidates(start, self._empty.machine, self._asked.only)
        ]
        self._open_workshop(base.recording, folder)

    def _open_workshop(self, video: str | None, folder: Path) -> None:
        asked, start = self._asked, self._start
        info = needed(start.model, "the model")
        frames.check_pixels(asked.pixels, start)
        footage = start.pipeline.footage if start.pipeline else None
        is_real = frames.are_real(start)
        wanted = frames.for_calibration(start, self._call_s) if is_real else LEAST_FRAMES
        path = str(model_path(asked.settings, self._cancel))
        data = Data(asked.settings, path, info, video, asked.pixels, wanted)
        self._workshop = Workshop(data, footage.even_size if footage else (), folder)
        self._workshop.stop = self._budget
        self._workshop.on_calibrated = lambda n: self._say(
            "Quantizing to INT8", f"({n} frames read)"
        )
        self._say("Reading frames")
        counts = self._workshop.count_frames()
        self._asked = replace(
            asked, memory_bytes=memory_of(start), reads_pictures=counts.are_pictures
        )
        if is_real and counts.calibrating + counts.judging >= LEAST_FRAMES:
            self._asked = replace(
                self._asked, calibration_frames=counts.calibrating, judging_frames=counts.judging
            )

    @property
    def _turn_s(self) -> float:
        requests = self._start.effective.requests or 1
        return max(
            0.3 if self._asked.settings.source else 0.12,
            min(0.6, 5 * self._call_s),
            3 * requests * self._call_s,
        )

    @property
    def _confirming_s(self) -> float:
        return (2 * races.PLAN_STARTS + 1) * self._engine_s + 16 * max(0.35, self._turn_s)

    def _try_options(self) -> None:
        while waiting := [i for i, option in enumerate(self._options) if option.gap == _NOT_YET]:
            # A target may need a second plan, but only once there is a choice.
            has_choice = self._asked.target_fps and sum(o.is_faster for o in self._options) > 1
            left_s = self._left_s - self._confirming_s * (2 if has_choice else 1)
            each_s = 2 * self._engine_s + 9 * self._turn_s
            has_begun = any(option.speedup for option in self._options)
            # The first is always tried: an answer that is late beats none.
            fitting = max(int(left_s / each_s), not has_begun)
            group = waiting[: min(fitting, races.room_for(self._engines))]
            try:
                with self._budget.allowing(
                    0, max(0, left_s) + self._budget_s / 4 if has_begun else math.inf
                ):
                    self._try_group(group, left_s * len(group) / len(waiting) / 3)
            except CancelledError:
                if self._cancel.is_set():
                    raise
                self._engines.tidy()
            for index in group or waiting:
                if self._options[index].gap == _NOT_YET:
                    self._options[index] = replace(self._options[index], gap=_DID_NOT_FIT)
            self._tell(Progress("", is_result=True))

    def _try_group(self, group: Sequence[int], seconds: float) -> None:
        built: dict[int, Built] = {}
        for index in group:
            option = self._options[index]
            if option.gap != _NOT_YET:
                continue
            self._say(f"Preparing to {faster.step(option, self._asked.settings)}")
            try:
                built[index] = self._workshop.build((option,))
                difference = self._difference((option,), built[index])
                self._options[index] = replace(option, output_difference=difference)
            except OvdiagError as error:
                self._guard.check()
                built.pop(index, None)
                self._options[index] = replace(option, gap=results.gap_of(option, error))
        if built:
            self._say(f"Timing {count(len(built), 'change')}")
            raced = races.race(self._engines, list(built.values()), seconds)
            self._guard.check()
            for index, result in zip(built, raced, strict=True):
                self._options[index] = results.as_measured(self._options[index], result)
                self._workshop.discard(built[index])

    def _difference(self, combination: Combination, built: Built) -> float | None:
        """Made-up frames say nothing of INT8, or of a smaller picture."""
        names = {option.id for option in combination}
        is_blind = (
            names & {ids.INT8, ids.INPUT_SIZE, ids.SOURCE_SIZE} and not self._asked.has_real_data
        )
        if is_blind or names <= results.SAME_MODEL:
            return None
        return self._workshop.output_difference(built)

    def _make_plan(self) -> None:
        # Over the whole run, which has seen more of the box's moods than its first second.
        fps = needed(self._engines.base.snapshot().summary.fps, "the speed")
        planner, found = Planner(self._asked, self._options, self._empty.machine, fps), {}
        while (combination := planner.next_combination()) is not None:
            if planner.attempts and (len(planner.attempts) >= _MOST_ATTEMPTS or self._left_s < 0):
                self._asked = replace(
                    self._asked, gap=Gap(NO_TIME, "Time ran out before every plan was tried.")
                )
                break
            steps = (faster.step(option, self._asked.settings) for option in combination)
            self._say(f"Confirming the plan: {listed(steps)}")
            try:
                plan, built, run = self._confirm(combination)
                found[len(planner.attempts)] = (combination, built, run)
            except OvdiagError as error:
                if error.failure == FILE_CHANGED:
                    raise
                plan = Plan(fps=fps)
                self._asked = replace(
                    self._asked, gap=Gap(FAILED, f"A plan failed its test. {error}")
                )
            planner.attempts.append(Attempt(combination, plan))
        target_fps = self._asked.target_fps
        self._plan = Plan((), fps, None if target_fps is None else fps >= target_fps, fps)
        if best := planner.best():
            self._plan, self._planned = best.plan, found[planner.attempts.index(best)]
            self._options = [replace(o, in_plan=o in best.combination) for o in self._options]
            name = saving.suggested_name(self._asked.settings) if best.plan.changes_model else None
            self._name_plans_model(self._target or (Path(name) if name else None))

    def _confirm(self, combination: Combination) -> tuple[Plan, Built, Run]:
        built = self._workshop.build(combination)
        difference = self._difference(combination, built)
        result = races.confirm(self._engines, built)
        self._workshop.discard(built)
        plan = results.as_plan(combination, result, difference, self._asked.target_fps)
        return plan, built, replace(result.run, trial=True, label="the plan")

    def _name_plans_model(self, path: Path | None) -> None:
        """Its run and its code then name the file that the user gets, and not a temporary one."""
        assert self._planned
        assert self._plan
        combination, built, run = self._planned
        if path:
            settings = replace(run.settings, model=str(path))
            run = replace(
                run, settings=settings, model=run.model and replace(run.model, file=path.name)
            )
        summary = faster.code_heading(self._asked, combination, run)
        pixels = Pixels() if built.variant.takes_u8 else self._asked.pixels
        fix = make_fix(SPEED, self._asked.settings, run.settings, run, summary, pixels)
        self._planned, self._plan = (combination, built, run), replace(self._plan, fix=fix)

    def _save(self, path: Path) -> None:
        self._name_plans_model(path)
        assert self._planned
        self._tell(Progress("Saving the model", done=1.0))
        variant, example = (
            self._planned[1].variant,
            self._plan and self._plan.fix and self._plan.fix.python,
        )
        self._workshop.stop = self._cancel
        with closing(self._workshop):
            saving.save(path, lambda draft: self._workshop.write(variant, draft), example or "")
        self._asked = replace(self._asked, saved_model=str(path))
