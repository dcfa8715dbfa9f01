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
    BAD_INPUT,
    FILE_CHANGED,
    NOT_COMPILED,
    BadInputError,
    CancelledError,
    MeasureError,
    OvdiagError,
)
from ovdiag.jobs.job import Job, Progress
from ovdiag.jobs.optimize import races, saving
from ovdiag.jobs.optimize.candidates import candidates
from ovdiag.jobs.optimize.races import Result, memory_of
from ovdiag.jobs.optimize.workshop import Built, Workshop
from ovdiag.measuring.budget import Budget
from ovdiag.measuring.engines import Engines
from ovdiag.records import optimization as ids
from ovdiag.records.finding import FAILED, NO_TIME, NOT_APPLICABLE, SPEED, Gap
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import LEAST_FRAMES, Optimization, Option, Pixels, Plan
from ovdiag.records.protocol import Data
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.catalog import model_path, replayable_source
from ovdiag.settings.inputs import RANDOM, RANGE, is_rule
from ovdiag.settings.sources import CLIP
from ovdiag.system.scratch import scratch_folder
from ovdiag.wording import faster

DEFAULT_BUDGET_S = 110.0
_STARTING_RUN_S = 1.0
# NNCF runs each frame twice, and more slowly than a plain call.
_CALIBRATION_S, _LEAST_CALIBRATING, _MOST_CALIBRATING = 4.0, 24, 300
_MOST_ATTEMPTS = 4
_NOT_YET = Gap(NO_TIME, "It was not measured: the run ended first.")
_DID_NOT_FIT = Gap(NO_TIME, "It did not fit in the time. Allow more with --budget.")
_FIXED_INSIDE = "The model has its input size built in. Export it again at a smaller size."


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

    def report(self) -> Report:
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
        _check_pixels(asked.pixels, start)
        footage = start.pipeline.footage if start.pipeline else None
        is_real = _has_real_data(start)
        model_s = start.pipeline.alone.model_ms / 1000 if start.pipeline else self._call_s
        frames = min(
            _MOST_CALIBRATING, max(_LEAST_CALIBRATING, int(_CALIBRATION_S / max(model_s, 1e-6)))
        )
        path = str(model_path(asked.settings, self._cancel))
        data = Data(
            asked.settings, path, info, video, asked.pixels, frames if is_real else LEAST_FRAMES
        )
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
                self._options[index] = replace(option, gap=_gap_of(option, error))
        if built:
            self._say(f"Timing {', '.join(dict.fromkeys(self._options[i].id for i in built))}")
            results = races.race(self._engines, list(built.values()), seconds)
            self._guard.check()
            for index, result in zip(built, results, strict=True):
                self._options[index] = _as_measured(self._options[index], result)
                self._workshop.discard(built[index])

    def _difference(self, combination: Combination, built: Built) -> float | None:
        """Made-up frames say nothing of INT8, or of a smaller picture."""
        names = {option.id for option in combination}
        is_blind = (
            names & {ids.INT8, ids.INPUT_SIZE, ids.SOURCE_SIZE} and not self._asked.has_real_data
        )
        return None if is_blind or names <= _SAME_MODEL else self._workshop.output_difference(built)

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
            self._say(f"Confirming the plan: {', '.join(option.id for option in combination)}")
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
        if result.comparison is None:
            raise result.failure or MeasureError("Nothing was compared.")
        speed, latency, target_fps = (
            result.comparison.throughput,
            result.comparison.latency,
            self._asked.target_fps,
        )
        if {option.id for option in combination} <= _SAME_MODEL:
            difference = result.comparison.output_difference
        plan = Plan(
            options=tuple(option.id for option in combination),
            fps=speed.b_value,
            reaches_target=None if target_fps is None else (speed.b_value or 0) >= target_fps,
            fps_before=speed.a_value,
            speedup=speed.speedup,
            low=speed.low,
            high=speed.high,
            latency_ms=latency.b_value,
            latency_before_ms=latency.a_value,
            memory_bytes=memory_of(result.run),
            output_difference=difference,
        )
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


# These change only how frames get to the model, so the timed loop itself shows their outputs.
_SAME_MODEL = {ids.REQUESTS, ids.ZERO_COPY, ids.DECODING}


def _has_real_data(start: Run) -> bool:
    if start.settings.source:
        return start.settings.source != CLIP
    values = [port.values for port in start.model.inputs] if start.model else []
    is_made_up = any(text == RANDOM or RANGE.fullmatch(text) for text in values)
    return not is_made_up and not all(map(is_rule, values))


def _check_pixels(pixels: Pixels, start: Run) -> None:
    port = start.model.picture if start.model else None
    if pixels != Pixels() and port is None:
        raise BadInputError(
            "A mean, a scale and RGB apply to a picture, and this model has no such input."
        )
    if port and max(len(pixels.mean), len(pixels.scale), 3 * pixels.is_rgb) > port.sizes["C"]:
        raise BadInputError(
            "The model's picture has one channel. Give one mean and one scale, and no RGB."
        )


def _gap_of(option: Option, error: OvdiagError) -> Gap:
    if error.failure == BAD_INPUT and option.id == ids.INPUT_SIZE:
        return Gap(NOT_APPLICABLE, _FIXED_INSIDE)
    if error.failure == NOT_COMPILED:
        return Gap(NOT_APPLICABLE, f"{option.settings.device} cannot compile the model that way.")
    return Gap(FAILED, str(error))


def _as_measured(option: Option, result: Result) -> Option:
    comparison, effective = result.comparison, result.run.effective
    if comparison is None:
        return replace(
            option, gap=_gap_of(option, result.failure or MeasureError("Nothing was compared."))
        )
    if option.id == ids.PRECISION and effective.precision != option.settings.precision:
        return replace(
            option, gap=Gap(NOT_APPLICABLE, f"The device used {effective.precision} instead.")
        )
    return replace(
        option,
        speedup=comparison.speedup,
        low=comparison.low,
        high=comparison.high,
        verdict=comparison.verdict,
        latency_speedup=comparison.latency.speedup,
        output_difference=comparison.output_difference
        if option.id in _SAME_MODEL
        else option.output_difference,
        memory_bytes=memory_of(result.run),
        gap=None,
    )
