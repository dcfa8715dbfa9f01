"""Tries changes in a program: checks each in an untimed start, and then times them in turns."""

import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ovdiag.errors import BadInputError, MeasureError, OvdiagError
from ovdiag.features.program import text_models, try_words
from ovdiag.features.program.changing import orders_for
from ovdiag.features.program.recordings import Recordings
from ovdiag.features.program.rules import gains, promising
from ovdiag.features.program.rules.effects import took_effect
from ovdiag.features.program.rules.traced import PRECISION, Traced
from ovdiag.features.program.words import ending, failed_change_sentence, name_of
from ovdiag.measuring.job import Progress
from ovdiag.measuring.restarts import Restarts, Turn
from ovdiag.records.comparison import THROUGHPUT, TOKENS
from ovdiag.records.metrics import START_UP, WHOLE_RUN
from ovdiag.records.protocol import Judgement
from ovdiag.records.traced_model import TracedModel
from ovdiag.records.tries import Answers, Try
from ovdiag.runner.trace.orders import Orders
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes


def most_starts(tries: Sequence[Changes], proves: bool) -> int:
    """Counts three unchanged starts that are not timed, and all those for each change."""

    def untimed(changes: Changes) -> int:
        return 1 + any(map(keys.is_about_cache, changes))

    own = sum(map(untimed, tries)) + gains.MOST_PAIRS * (1 + len(tries)) * bool(tries)
    # One candidate is a cache, and so may be a part of both combinations.
    looks = promising.MOST_CANDIDATES + 1 + gains.SCREENING_PAIRS * (1 + promising.MOST_CANDIDATES)
    return 3 + own + proves * (looks + 2 * (2 + 2 * gains.MOST_PAIRS))


@dataclass
class _Contender:
    tried: Try
    orders: Orders = field(default_factory=Orders)
    pairs: list[tuple[gains.Figures, gains.Figures]] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        is_out = self.tried.failure or self.tried.took_effect is False
        return not (is_out or self.tried.is_finished)


class Prover:
    def __init__(
        self,
        restarts: Restarts,
        recordings: Recordings,
        case: Traced,
        files: dict[str, Path | None],
        tell: Callable[[Progress], None],
    ) -> None:
        """`files` has each model as the program compiled it, by its key."""
        self._restarts, self._recordings, self._case = restarts, recordings, case
        self._files, self._tell, self._models = files, tell, restarts.first.models
        self._contenders: list[_Contender] = []
        self._own_answers: Path | None = None
        # The INT8 file of each model, by its name.
        self.quantized: dict[str, Path] = {}

    @property
    def tries(self) -> tuple[Try, ...]:
        return tuple(each.tried for each in self._contenders)

    def try_each(self, tries: Sequence[Changes]) -> None:
        self._race(
            [self._checked(Try(dict(changes), is_final=True, is_asked=True)) for changes in tries]
        )

    def prove(self, candidates: Sequence[Try]) -> None:
        """Has a first look at each, and confirms the promising ones together in new starts."""
        known = [each.tried.changes for each in self._contenders]
        new = [each for each in candidates if each.changes not in known]
        is_alone = len(new) == 1 and not known
        self._race([self._checked(replace(each, is_final=is_alone)) for each in new])
        looked = [each for each in self.tries if gains.is_promising(each)]
        for changes in promising.combinations(looked):
            confirmed = self._confirmed(changes)
            parts = [each for each in looked if each.goal == confirmed.goal != START_UP]
            best = max((each.speedup or 0 for each in parts), default=0)
            is_only_quicker_to_start = confirmed.goal == START_UP and len(changes) > 1
            # Where the others add nothing to the best part, that part is tested alone.
            holds = len(parts) < 2 or (confirmed.speedup or 0) >= best
            if gains.is_advisable(confirmed) and holds and not is_only_quicker_to_start:
                return

    def leave_as_it_is(self) -> None:
        """Ends with an unchanged start, so that the program's files hold its own results."""
        if self._restarts.was_last_changed:
            self._tell(Progress("Starting the program once more as it is"))
            self._restarts.look(Orders(), ())

    def _confirmed(self, changes: dict[str, str]) -> Try:
        contender = next((each for each in self._contenders if each.tried.changes == changes), None)
        if contender is None:
            contender = self._checked(Try(changes, is_final=True))
        elif not contender.tried.is_final:
            # The turns that chose it would flatter it.
            unmeasured = gains.with_figures(contender.tried, [], False)
            contender.tried, contender.pairs = (
                replace(unmeasured, is_final=True, is_finished=False),
                [],
            )
        self._race([contender])
        return contender.tried

    def _checked(self, tried: Try) -> _Contender:
        """Starts the changed program, reads back what took effect, and judges its answers."""
        self._contenders.append(contender := _Contender(tried))
        touched = {
            key: model
            for key, model in self._models.items()
            if model.calls
            and (keys.variables_of(tried.changes) or keys.of_model(tried.changes, model.name))
        }
        try:
            self._quantize(tried.changes, touched)
        except OvdiagError as error:
            contender.tried = replace(tried, failure=str(error))
            return contender
        recordings, case = self._recordings, self._case
        contender.orders = orders_for(
            tried.changes, case.trace, case.machine, recordings.new_folder(), self.quantized
        )
        own_answers, answers = self._answers_as_it_is(), recordings.new_folder()
        self._tell(Progress(f"Checking {try_words.changes_phrase(tried.changes)}"))
        if any(map(keys.is_about_cache, tried.changes)):
            self._restarts.look(contender.orders, touched)
        turn = self._restarts.look(
            self._answering(contender.orders, list(touched), answers), touched
        )
        after = {key: turn.models[key] for key in touched if key in turn.models}
        tried = replace(tried, failure=self._failure_of(turn), models=tuple(after.values()))
        tried = replace(
            tried, took_effect=not tried.failure and took_effect(tried.changes, tried.models)
        )
        if tried.took_effect is not False:
            judged = [
                self._judged(key, model, own_answers, answers) for key, model in after.items()
            ]
            tried = _with_answers(tried, judged)
        shutil.rmtree(answers, ignore_errors=True)
        contender.tried = tried
        self._tell(Progress("", is_result=True))
        return contender

    def _quantize(self, changes: Changes, touched: dict[str, TracedModel]) -> None:
        for key, model in touched.items():
            own = keys.of_model(changes, model.name)
            if kind := own.get(keys.WEIGHTS):
                self._tell(Progress(f"Compressing the weights of {name_of(model)}"))
                made = text_models.compressed(model, kind, self._restarts.cancel)
                self.quantized[model.name] = made
            if own.get(keys.PRECISION) != keys.INT8 or model.name in self.quantized:
                continue
            if not ((compiled := self._files.get(key)) and Path(model.name).is_file()):
                raise BadInputError(
                    f"The program does not give OpenVINO a file of {name_of(model)}, "
                    "so no other file can take its place."
                )
            self._tell(Progress(f"Quantizing {name_of(model)} on what the program sent"))
            self.quantized[model.name] = self._recordings.quantize(key, model, compiled)

    def _answering(self, orders: Orders, models: Sequence[str], answers: Path) -> Orders:
        recorded, most_bytes = self._recordings.only(models), self._recordings.most_bytes
        return replace(orders, recorded=recorded, answers=answers, most_bytes=most_bytes)

    def _answers_as_it_is(self) -> Path:
        if self._own_answers is None:
            self._own_answers = self._recordings.new_folder()
            if recorded := list(filter(self._recordings.frames, self._models)):
                self._tell(Progress("Noting what the program answers as it is"))
                orders = self._answering(Orders(), recorded, self._own_answers)
                self._as_it_is(self._restarts.look(orders, recorded))
        return self._own_answers

    def _as_it_is(self, turn: Turn, is_timed: bool = False) -> Turn:
        if failure := self._failure_of(turn, is_timed):
            raise MeasureError(f"The program cannot be started again, even unchanged. {failure}")
        return turn

    def _failure_of(self, turn: Turn, is_timed: bool = False) -> str | None:
        trace, first = turn.trace, self._case.trace
        if trace.failed_changes:
            return failed_change_sentence(trace.failed_changes[0], self._case.machine)
        if trace.has_failed:
            return f"The program failed. {ending(trace)}"
        if not any(model.calls for model in trace.models):
            return "The program made no inference."
        if is_timed and not (turn.figures.keys() & {THROUGHPUT, TOKENS, WHOLE_RUN}):
            return "The program made too few calls to be timed."
        has_thrown = [any(model.failed_calls for model in each.models) for each in (first, trace)]
        return "Inferences of the program failed." if has_thrown == [False, True] else None

    def _judged(self, key: str, after: TracedModel, own: Path, changed: Path) -> Answers:
        before, judged = self._models[key], Judgement()
        try:
            if before.weight_type:
                judged = text_models.judge(before, after, self._case.machine, self._restarts.cancel)
            elif self._recordings.frames(key):
                judged = self._recordings.judge(
                    key, own, changed, self._files.get(key), after.replacement
                )
        except OvdiagError as error:
            said = f"The outputs of {name_of(before)} were not compared. {error}"
            self._tell(Progress("", remark=said))
        sides = [(each.device, each.properties.get(PRECISION)) for each in (before, after)]
        has_other_weights = bool(after.replacement)
        return Answers(
            before.name,
            judged.difference,
            judged.agreement,
            None if has_other_weights else judged.reference_difference,
            has_other_weights or sides[0] != sides[1],
            has_other_weights,
        )

    def _race(self, contenders: Sequence[_Contender]) -> None:
        """Each round starts the program as it is and with each change, in random order."""
        while active := [each for each in contenders if each.is_open]:
            about = try_words.changes_phrase(active[0].tried.changes)
            about = about if len(active) == 1 else f"{len(active)} changes"
            self._tell(Progress(f"Timing the program with and without {about}"))
            sides = [Orders(), *(each.orders for each in active)]
            order = random.sample(range(len(sides)), len(sides))
            turns = {place: self._restarts.time(sides[place]) for place in order}
            base = self._as_it_is(turns[0], is_timed=True)
            for place, each in enumerate(active, 1):
                if failure := self._failure_of(turns[place], is_timed=True):
                    each.tried = replace(each.tried, failure=failure)
                else:
                    each.pairs.append((base.figures, turns[place].figures))
                    tried = gains.with_figures(each.tried, each.pairs, self._case.is_paced)
                    each.tried = replace(tried, is_finished=gains.is_settled(tried, each.pairs))
            self._tell(Progress(""))
        self._tell(Progress("", is_result=True))


def _with_answers(tried: Try, answers: Sequence[Answers]) -> Try:
    counted = [each.agreement for each in answers if each.agreement and each.agreement.of]
    differences = [each.difference for each in answers]
    return replace(
        tried,
        answers=tuple(answers),
        agreement=min(counted, key=lambda each: each.share or 0, default=None),
        output_difference=None
        if None in differences
        else max(filter(None, differences), default=0.0 if answers else None),
    )
