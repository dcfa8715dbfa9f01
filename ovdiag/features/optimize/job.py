"""Measures each change, confirms a plan, and saves its model."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from ovdiag.errors import FILE_CHANGED, BadInputError, CancelledError, MeasureError, OvdiagError
from ovdiag.features.diagnose.changes import candidates, memory_of
from ovdiag.features.optimize import results, saving, words
from ovdiag.features.optimize.results import Result
from ovdiag.features.optimize.rules import Attempt, Combination, Planner, combined_settings
from ovdiag.features.optimize.workshop import Built, Workshop
from ovdiag.measuring.alternation import has_room_beside
from ovdiag.measuring.budget import Budget
from ovdiag.measuring.engines import Engines
from ovdiag.measuring.evidence import Trial, needed
from ovdiag.measuring.job import Job, Progress
from ovdiag.measuring.referee import Referee, exact
from ovdiag.measuring.trials import Trials
from ovdiag.records import optimization as ids
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import FAILED, NO_TIME, NOT_APPLICABLE, Gap
from ovdiag.records.machine import Machine
from ovdiag.records.optimization import LEAST_FRAMES, Optimization, Option, Plan, Variant
from ovdiag.records.outputs import output_difference, token_agreement
from ovdiag.records.protocol import Judgement
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.catalog import model_path, replayable_source
from ovdiag.runner.language_files import compressed_copy
from ovdiag.runner.session import Session
from ovdiag.snippets import example_for, plan_fix
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.changes import step
from ovdiag.views.figures import count, listed

# Two in three of these judge. With 300, two samples of one scene agree within a few points.
_FRAMES, _JUDGING_S = 450, 10.0
# NNCF runs each frame twice, and more slowly than a plain call.
_CALIBRATION_S, _LEAST_CALIBRATING = 4.0, 24
_STARTING_RUN_S = 1.0
# They share the turns of the user's settings. Each takes an engine's memory.
_MOST_AT_ONCE = 3
_MOST_ATTEMPTS = 4
_NOT_YET = Gap(NO_TIME, "Its turn has not come.")
_NOTHING_TO_GO_BY = Gap(NOT_APPLICABLE, "It needs your frames, and how their pixels are prepared.")
_DID_NOT_FIT = Gap(NO_TIME, "It did not fit in the time. Allow more with --budget.")


class OptimizeJob(Job):
    def __init__(
        self,
        asked: Optimization,
        budget_s: float | None = None,
        save_as: str | None = None,
        machine: Machine | None = None,
        diagnosed: Report | None = None,
    ) -> None:
        """Takes from `diagnosed` each change that it has timed with the same settings."""
        super().__init__(machine)
        self._diagnosed = diagnosed or Report()
        # The most that it can do is asked for, so nothing paces it.
        settings = replace(asked.settings, rate=None, cache=False, cache_dir=None)
        self._asked = replace(asked, settings=settings, wants_saving=save_as is not None)
        self._budget_s, self._save_as = budget_s or math.inf, save_as
        self._start = Run(settings, trial=True)
        self._options: list[Option] = []
        self._plan: Plan | None = None
        self._workshop: Workshop | None = None
        self._planned: tuple[Combination, Built, Run] | None = None
        # It holds the quantized model, which may be saved later.
        self._scratch = ExitStack()
        # What is left to do. A job that goes on from an earlier one has less.
        self._stages: list[Callable[[OptimizeJob], None]] = [
            OptimizeJob._run_baseline, OptimizeJob._try_options, OptimizeJob._make_plan,
        ]  # fmt: skip

    def _known(self) -> Report:
        runs = (self._start, *([self._planned[2]] if self._planned else []))
        return replace(
            self._empty,
            runs=runs,
            optimization=self._asked,
            options=tuple(self._options),
            plan=self._plan,
        )

    def saving(self, save_as: str, places: Sequence[int] = ()) -> "OptimizeJob":
        """Returns a job that saves the plan's model, or that of the options at these places."""
        stages = [partial(OptimizeJob._take_choice, places=places)] if places else []
        job = self._going_on(*stages)
        job._save_as, job._asked = save_as, replace(self._asked, wants_saving=True)
        return job

    def choosing(self, places: Sequence[int]) -> "OptimizeJob":
        """Returns a job that confirms the options that the user has ticked, whatever their harm."""
        return self._going_on(partial(OptimizeJob._confirm_choice, places=places))

    def controlling_accuracy(self) -> "OptimizeJob":
        """Returns a job that adds INT8 with accuracy control, and plans again."""
        job = self._going_on(OptimizeJob._try_accuracy_control, OptimizeJob._make_plan)
        job._asked = replace(job._asked, controls_accuracy=True, only=())
        return job

    def _going_on(self, *stages: Callable[["OptimizeJob"], None]) -> "OptimizeJob":
        job = copy.copy(self)
        job._stages, job._options, job._save_as = list(stages), list(self._options), None
        job._asked = replace(self._asked, wants_saving=False, saved_model=None)
        return job

    def close(self) -> None:
        self._scratch.close()

    def _prepare(self) -> None:
        self._begun = time.monotonic()
        settings = self._accepted(self._asked.settings)
        if settings.model.lower().endswith(".blob"):
            raise BadInputError("A blob is already compiled. Give the model that it was made from.")
        self._asked = replace(self._asked, settings=settings)
        self._target = None if self._save_as is None else saving.target_for(self._save_as, settings)

    def _measure(self) -> None:
        self._budget = Budget(self._cancel)
        self._engines = Engines(
            self._asked.settings, self._diagnosed.runs, self._budget, self._guard
        )
        self._trials = Trials(self._engines, self._budget, self._diagnosed.comparisons)
        self._trials.explains_outputs = False
        if self._workshop:
            self._engines.base.recording = self._workshop.referee.data.video
            self._workshop.referee.stop = self._budget
        try:
            for stage in self._stages:
                stage(self)
            self._asked = replace(self._asked, finished=True)
            self._engines.close()
            gaps = [option.gap for option in self._options]
            if all(gaps) and any(gap and gap.reason == FAILED for gap in gaps):
                raise MeasureError("No change could be measured.")
            if self._target:
                self._save(self._target)
        finally:
            self._engines.close()
            if self._workshop:
                self._workshop.referee.close()

    @property
    def _left_s(self) -> float:
        return self._begun + self._budget_s - time.monotonic()

    def _say(self, stage: str, detail: str = "") -> None:
        done = sum(option.gap != _NOT_YET for option in self._options)
        self._tell(Progress(stage, detail, done / (len(self._options) + 2)))

    def _run_baseline(self) -> None:
        settings, base = self._asked.settings, self._engines.base
        folder = self._scratch.enter_context(scratch_folder())
        self._say("Timing your settings")
        try:
            if settings.source:
                base.recording = replayable_source(settings, folder, self._cancel)
            base.fill_driver_cache()
            base.make_ready()
            base.run(_STARTING_RUN_S)
        finally:
            self._start = replace(base.snapshot(), trial=True)
        self._add_options(self._asked.only)
        if self._start.is_language:
            self._say("Checking the outputs of your settings")
            own = base.outputs(1)
            sides = (self._trials.reference.outputs, own)
            self._asked = replace(
                self._asked,
                memory_bytes=memory_of(self._start),
                own_difference=output_difference(*sides),
                own_agreement=token_agreement(*sides),
            )
            return
        self._read_frames(base.recording, folder)
        self._check_own_outputs()

    def _add_options(self, names: tuple[str, ...]) -> None:
        found = candidates(self._start, self._empty.machine, names)
        self._options += [
            option if option.gap else replace(option, gap=_NOT_YET) for option in found
        ]

    def _read_frames(self, video: str | None, folder: Path) -> None:
        self._say("Reading frames")
        start = self._start
        referee = Referee(self._asked.settings, folder, self._budget, _JUDGING_S)
        call_s = (start.summary.seconds or 0) / start.summary.iterations
        model_s = start.pipeline.alone.model_ms / 1000 if start.pipeline else call_s
        most = max(_LEAST_CALIBRATING, int(_CALIBRATION_S / max(model_s, 1e-6)))
        try:
            data = referee.gather(video, _FRAMES)
        finally:
            # Decoding leaves it large.
            referee.close()
        self._workshop = Workshop(referee, start.pipeline.footage if start.pipeline else None, most)
        has_enough = data.is_real and len(data.judging) + len(data.calibrating) >= LEAST_FRAMES
        self._asked = replace(
            self._asked,
            memory_bytes=memory_of(start),
            pixels=data.info.pixels,
            reads_pictures=data.pictures is not None,
            near_copies=data.near_copies if data.is_real else 0,
            calibration_frames=min(most, len(data.calibrating)) if has_enough else 0,
            judging_frames=len(data.judging) if has_enough else 0,
        )

    def _check_own_outputs(self) -> None:
        """Sets the user's settings against the CPU, since every change is set against them."""
        effective, referee = self._start.effective, self._shop.referee
        if (effective.devices, effective.precision) == (("CPU",), "f32"):
            return
        self._say("Checking the outputs of your settings")
        own = self._asked.settings
        try:
            judged = referee.compare(referee.contender(exact(own)), referee.contender(own), True)
        except OvdiagError as error:
            self._guard.check()
            gap = Gap(FAILED, f"Your settings' outputs could not be set against the CPU's. {error}")
            self._asked = replace(self._asked, gap=gap)
        else:
            self._asked = replace(
                self._asked, own_difference=judged.difference, own_agreement=judged.agreement
            )

    @property
    def _shop(self) -> Workshop:
        workshop = needed(self._workshop, "the frames")
        workshop.on_calibrated = lambda frames: self._say(
            "Quantizing to INT8", f"({frames} frames read)"
        )
        return workshop

    def _build(self, combination: Combination) -> Built:
        if not self._start.is_language:
            return self._shop.build(combination)
        # Each of its changes is a setting.
        settings = combined_settings(self._asked.settings, combination)
        return Built(settings, Variant(), settings.model, None)

    def _discard(self, built: Built) -> None:
        if self._workshop:
            self._workshop.discard(built)

    def _try_options(self) -> None:
        while waiting := [i for i, option in enumerate(self._options) if option.gap == _NOT_YET]:
            # The first is always tried: an answer that is late beats none.
            has_begun = any(option.speedup for option in self._options)
            sizes = range(_MOST_AT_ONCE, 1, -1) if has_begun or self._left_s == math.inf else ()
            group = waiting[: next((n for n in sizes if has_room_beside(self._engines.base, n)), 1)]
            try:
                with self._budget.allowing(0, self._left_s if has_begun else math.inf):
                    self._try_group(group)
            except CancelledError:
                if self._cancel.is_set():
                    raise
                self._engines.tidy()
            for index in waiting if has_begun and self._left_s < 0 else group:
                if self._options[index].gap == _NOT_YET:
                    self._options[index] = replace(self._options[index], gap=_DID_NOT_FIT)
            self._tell(Progress("", is_result=True))
        if self._asked.controls_accuracy:
            self._try_accuracy_control()

    def _try_accuracy_control(self) -> None:
        """Tries INT8 with accuracy control. It was asked for, so no time limit cuts it off."""
        known = len(self._options)
        if all(option.id != ids.CONTROLLED_INT8 for option in self._options):
            self._add_options((ids.CONTROLLED_INT8,))
        if not self._start.is_language and not (
            self._asked.has_real_data and self._shop.referee.data.can_judge
        ):
            self._options[known:] = [
                replace(o, gap=_NOTHING_TO_GO_BY) for o in self._options[known:]
            ]
        self._try_group(range(known, len(self._options)))
        self._begun = time.monotonic()

    def _try_group(self, group: Sequence[int]) -> None:
        built: dict[int, Built] = {}
        for index in group:
            option = self._options[index]
            if option.gap != _NOT_YET:
                continue
            self._say(f"Preparing to {step(option, self._asked.settings)}")
            try:
                built[index] = self._build((option,))
                judged = self._judged((option,), built[index])
                self._options[index] = replace(
                    option, output_difference=judged.difference, agreement=judged.agreement
                )
            except OvdiagError as error:
                self._guard.check()
                built.pop(index, None)
                self._options[index] = replace(option, gap=results.gap_of(option, error))
        if built:
            self._say(f"Timing {count(len(built), 'change')}")
            self._make_room(len(built))
            raced = self._race(list(built.values()))
            self._guard.check()
            for index, result in zip(built, raced, strict=True):
                self._options[index] = results.as_measured(self._options[index], result)
                self._discard(built[index])

    def _race(self, challengers: Sequence[Built]) -> list[Result]:
        """Times each against the user's settings, unless the diagnosis has done that."""
        own = self._asked.settings
        known = {
            str(place): trial
            for place, built in enumerate(challengers)
            if built.settings.model == own.model and built.video == self._engines.base.recording
            if (trial := self._trials.known(own, built.settings))
        }
        new = {str(i): self._session(b) for i, b in enumerate(challengers) if str(i) not in known}
        known |= self._trials.alternate(self._engines.base, new, THROUGHPUT)
        return self._results(known[str(place)] for place in range(len(challengers)))

    def _time_again(self, built: Built) -> Result:
        trial = self._trials.confirm(self._engines.base, self._session(built), THROUGHPUT)
        return self._results([trial])[0]

    def _session(self, built: Built) -> Session:
        session = self._engines.session_of_copy(built.settings)
        session.recording = built.video
        return session

    def _results(self, trials: Iterable[Trial]) -> list[Result]:
        runs, failures = self._engines.runs(), self._engines.failures()
        self._engines.tidy()
        return [
            Result(runs[t.run], self._trials.comparison(t), failures.get(t.run)) for t in trials
        ]

    def _make_room(self, engines: int) -> None:
        if self._workshop and not has_room_beside(self._engines.base, engines + 1):
            self._workshop.referee.close()

    def _judged(self, combination: Combination, built: Built) -> Judgement:
        """Returns no figures where they would mislead, or where the timed loop gives them."""
        asked, names = self._asked, {option.id for option in combination}
        is_blind = names & {*ids.NEED_REAL_FRAMES} and (
            asked.lacks_pixels or not asked.has_real_data
        )
        if (
            is_blind
            or self._start.is_language
            or names <= results.SAME_MODEL
            or (ids.U8_INPUT in names and not asked.pixels.is_known)
        ):
            return Judgement()
        return self._shop.judge(built, any(option.trades_accuracy for option in combination))

    def _make_plan(self) -> None:
        # Over the whole run, which has seen more of the box's moods than its first second.
        fps = self._engines.base.snapshot().speed or needed(self._start.speed, "the speed")
        planner, found = Planner(self._asked, self._options, self._empty.machine, fps), {}
        while (combination := planner.next_combination()) is not None:
            if planner.attempts and (len(planner.attempts) >= _MOST_ATTEMPTS or self._left_s < 0):
                self._asked = replace(
                    self._asked, gap=Gap(NO_TIME, "Time ran out before every plan was tried.")
                )
                break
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
        self._planned, self._options = None, [replace(o, in_plan=False) for o in self._options]
        if best := planner.best():
            self._adopt(best.plan, *found[planner.attempts.index(best)])

    def _confirm_choice(self, places: Sequence[int]) -> None:
        combination = tuple(self._options[place] for place in places)
        plan, built, run = self._confirm(combination)
        self._asked = replace(self._asked, only=plan.options)
        self._adopt(plan, combination, built, run)

    def _take_choice(self, places: Sequence[int]) -> None:
        """Makes the ticked options the plan. Several are judged together, but nothing is timed."""
        combination = tuple(self._options[place] for place in places)
        self._say("Putting your choice together")
        built, (first, *others) = self._build(combination), combination
        alone = Judgement(difference=first.output_difference, agreement=first.agreement)
        judged = self._judged(combination, built) if others else alone
        with closing(self._session(built)) as session:
            session.load()
        self._discard(built)
        fps = (self._plan and self._plan.fps_before) or needed(self._start.speed, "the speed")
        plan = results.as_ticked(combination, fps, judged)
        self._asked = replace(self._asked, only=plan.options)
        run = replace(session.snapshot(), trial=True, label="the plan")
        self._adopt(plan, combination, built, run)

    def _adopt(self, plan: Plan, combination: Combination, built: Built, run: Run) -> None:
        self._plan, self._planned = plan, (combination, built, run)
        chosen = [replace(option, in_plan=False) for option in combination]
        plain = (replace(option, in_plan=False) for option in self._options)
        self._options = [replace(option, in_plan=option in chosen) for option in plain]
        # A language model's code says how to make its copy, until that is saved.
        name = None if run.is_language else Path(saving.suggested_name(self._asked.settings))
        self._name_plans_model((self._target or name) if plan.changes_model else None)

    def _confirm(self, combination: Combination) -> tuple[Plan, Built, Run]:
        steps = (step(option, self._asked.settings) for option in combination)
        self._say(f"Confirming the plan: {listed(steps)}")
        built = self._build(combination)
        judged = self._judged(combination, built)
        self._make_room(1)
        result = self._time_again(built)
        self._discard(built)
        plan = results.as_plan(combination, result, judged, self._asked.target_fps)
        return plan, built, replace(result.run, trial=True, label="the plan")

    def _name_plans_model(self, path: Path | None) -> None:
        """Makes the plan's run and code name the user's file, in place of the temporary one."""
        assert self._planned
        assert self._plan
        combination, built, run = self._planned
        if path:
            settings = replace(run.settings, model=str(path), weights=None)
            run = replace(
                run, settings=settings, model=run.model and replace(run.model, file=path.name)
            )
        summary = words.code_heading(self._asked, combination, run)
        fix = plan_fix(self._asked, run.settings, run, summary)
        self._planned, self._plan = (combination, built, run), replace(self._plan, fix=fix)

    def _save(self, path: Path) -> None:
        # A script must not go on to use a file that is missing or old.
        if reason := words.why_not_saved(self.report()):
            raise MeasureError(reason)
        self._name_plans_model(path)
        assert self._planned
        self._tell(Progress("Saving the model", done=1.0))
        combination, built, run = self._planned
        example = example_for(self._asked, run, words.code_heading(self._asked, combination, run))
        answers = f"# {words.answers_sentence(needed(self._plan, 'the plan'))}\n"
        if run.is_language:
            original = model_path(built.settings, self._cancel)
            made = compressed_copy(original, built.settings, self._cancel)
            saving.save_folder(path, made, original.parent, answers + example)
        else:
            saving.save(path, partial(self._shop.write, built.variant), answers + example)
        self._asked = replace(self._asked, saved_model=str(path))
