"""Starts a program under the probe. On request it starts it again, to try changes in it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ovdiag.errors import BadInputError, CancelledError, MeasureError, OvdiagError
from ovdiag.features.diagnose.job import DiagnoseJob
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.optimize import saving
from ovdiag.features.program import try_words
from ovdiag.features.program.changing import orders_for, resolved
from ovdiag.features.program.job import ProgramJob
from ovdiag.features.program.proving import Prover, most_starts
from ovdiag.features.program.recordings import Recordings
from ovdiag.features.program.rules import gains, promising
from ovdiag.features.program.rules.verdict import case_of, judge_program
from ovdiag.features.program.traced_model import place_of
from ovdiag.features.program.words import name_of
from ovdiag.measuring.job import Progress
from ovdiag.measuring.restarts import LONGEST_START_S, Restarts
from ovdiag.records.finding import BOX_CHECKS, OUTPUTS
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.trace import FORCED, Trace
from ovdiag.records.tries import Try
from ovdiag.runner import model_cache
from ovdiag.runner.trace.ending import Stops
from ovdiag.runner.trace.launch import Command, check, usable_probe
from ovdiag.runner.trace.launched_tracer import LaunchedTracer
from ovdiag.runner.trace.orders import Orders
from ovdiag.runner.trace.tracer import OnEvents
from ovdiag.settings import Settings
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.figures import count, sentences

# Without `seconds`, a program that is to be started again is first traced for this steady time.
_STEADY_S = 15.0
# A box drifts within seconds, so many short turns tell more than a few long ones.
_LEAST_TURN_S, _TURNS_IN_A_TRACE = 1.5, 12
_MOST_DIAGNOSED = 3
# These find what can be changed from outside, and what would make such a change wrong.
_FOR_A_PROOF = (
    *BOX_CHECKS, OUTPUTS, "auto-batch", "fallback", "contention", "device", "zero-copy",
    "precision", "async",
)  # fmt: skip


@dataclass(frozen=True)
class Trying:
    """What is to be tried in the program after its first start."""

    tries: Sequence[Changes] = ()
    proves: bool = False
    save_as: str | None = None

    def __bool__(self) -> bool:
        return bool(self.tries or self.proves or self.save_as)

    @property
    def names_int8(self) -> bool:
        return any(keys.INT8 in changes.values() for changes in self.tries)

    @property
    def most_starts(self) -> int:
        int8 = [{keys.PRECISION: keys.INT8}] if self.save_as and not self.names_int8 else []
        return most_starts([*self.tries, *int8], self.proves)

    @property
    def warning(self) -> str:
        return (
            f"This starts the program up to {self.most_starts} times, one copy at a time. "
            "Whatever it writes or sends, it does each time, also with the changes."
        )


@dataclass(frozen=True)
class Rerun:
    """A start that joins the program's earlier runs on the charts."""

    # Each has its trace.
    earlier: Sequence[Run] = ()
    changes: Changes = field(default_factory=dict)

    @property
    def unchanged(self) -> Trace | None:
        """Returns the latest trace that shows the program's own settings."""
        traces = (run.trace for run in reversed(self.earlier) if run.trace)
        return next((trace for trace in traces if trace.models and not trace.changes), None)


class TraceJob(ProgramJob):
    _tracer: LaunchedTracer
    _STAGE = "Tracing"
    _NO_FILE = "{} cannot be diagnosed: no copy of it could be made. An imported model has none."

    def __init__(
        self,
        command: Command,
        seconds: float | None = None,
        diagnoses: Scope | None = None,
        model: str | None = None,
        machine: Machine | None = None,
        trying: Trying | None = None,
        rerun: Rerun | None = None,
    ) -> None:
        """With a proof and no `diagnoses`, only the checks that lead to a change are run."""
        super().__init__(seconds, diagnoses, model, machine)
        self.command, self.trying, self.rerun = command, trying or Trying(), rerun or Rerun()
        self.on_events: OnEvents | None = None
        self._prover: Prover | None = None
        self._restarts: Restarts | None = None
        self._recordings: Recordings | None = None
        self._starts, self._is_proved, self._saved = 1, False, ""
        self._target: Path | None = None

    def send(self, number: int) -> None:
        if self.has_begun:
            self._running.launched.send(number)

    def _begin(self) -> None:
        check(self.command)
        self._hooks, orders = usable_probe(self._scratch), Orders()
        if self.trying.save_as:
            self._target = saving.checked_target(self.trying.save_as, Settings("program"))
        self._try_to_list_devices()
        if self.diagnoses or self.trying:
            self._recordings = own = Recordings(self._scratch, self._cancel)
            orders = Orders(copies=own.new_folder(), inputs=own.inputs, most_bytes=own.most_bytes)
        elif self.rerun.changes and (first := self.rerun.unchanged):
            cache = model_cache.folder_for(Settings())
            orders = orders_for(self.rerun.changes, first, self._empty.machine, cache, {})
        if self.trying:
            self._tell(Progress("", remark=self.trying.warning))
        if self._cancel.is_set():
            raise CancelledError
        self._tracer = self._running = LaunchedTracer(self.command, self._hooks, orders)
        self._tracer.on_events = self.on_events

    def _follow(self) -> None:
        self._tracer.run_to_end(self._seconds, self.stops, self._on_sample, self._tell_stage)

    def _on_sample(self) -> None:
        super()._on_sample()
        if self.trying and self._seconds is None:
            steady = self._tracer.ledger.steady
            steady_s = steady.seconds if steady else None
            is_late = self._tracer.run().duration_s > LONGEST_START_S
            if (steady_s or 0) >= _STEADY_S or is_late:
                self.stops.ask()

    def _tell_stage(self, stage: str) -> None:
        self._tell(Progress(stage))

    def _completed(self, trace: Trace) -> Trace:
        return replace(
            trace,
            changes=dict(self.rerun.changes),
            tries=self._prover.tries if self._prover else (),
            starts=self._starts,
            is_proved=self._is_proved,
            was_last_changed=bool(self._restarts and self._restarts.was_last_changed),
            saved_model=self._saved or None,
        )

    def _known(self) -> Report:
        known = super()._known()
        return replace(known, runs=(*known.runs, *self.rerun.earlier)) if known.runs else known

    def _key_of(self, place: int) -> str:
        ledger = self._tracer.ledger
        return ledger.models[ledger.by_work[place]].key

    def _with_own_inputs(self, place: int, settings: Settings) -> Settings:
        if self._recordings is None:
            return settings
        names = [port.name for port in self._trace.models[place].inputs]
        fed = self._recordings.fed(settings, self._key_of(place), names)
        frames = self._recordings.frames(self._key_of(place)) if fed != settings else ()
        self._change(place, recorded_frames=len(frames))
        return fed

    def _examine(self) -> None:
        if not self.trying:
            super()._examine()
            return
        trace = self._trace
        place_of(trace, self._model)
        if trace.has_failed or trace.stopped == FORCED or not any(m.calls for m in trace.models):
            why = (
                "made no inference"
                if not any(m.calls for m in trace.models)
                else "did not end well"
            )
            raise MeasureError(f"Nothing was tried, since the program {why}.")
        tries = self._own_tries()
        alone = self._survey() if self.trying.proves else []
        if not self.trying.proves:
            super()._examine()
        self._prover = prover = self._new_prover()
        prover.try_each(tries)
        if self.trying.proves:
            assert self._seen
            findings = judge_program(*self._seen, self._empty.machine)
            prover.prove(
                promising.candidates(case_of(*self._seen, self._empty.machine), findings, alone)
            )
            self._is_proved = True
        prover.leave_as_it_is()
        if self._target:
            self._save(self._target, prover)

    def _own_tries(self) -> list[dict[str, str]]:
        """Returns what the user has asked for. It refuses what does not fit the program."""
        trace, machine = self._trace, self._empty.machine
        tries = [resolved(changes, trace, self._model) for changes in self.trying.tries]
        if self.trying.save_as and trace.generation:
            raise BadInputError(
                "To save a language model with smaller weights, use ovdiag optimize."
            )
        if self.trying.save_as:
            files = [model.name for model in trace.models if Path(model.name).is_file()]
            for file in files:
                saving.checked_target(self.trying.save_as, Settings(file))
        if self.trying.save_as and not self.trying.names_int8:
            tries.append(resolved({keys.PRECISION: keys.INT8}, trace, self._model or "1"))
        for changes in tries:
            orders_for(changes, trace, machine, self._scratch, {})
        return tries

    def _survey(self) -> list[Try]:
        """Diagnoses each model that matters. Returns what makes one of them faster alone."""
        assert self._seen
        trace, found, kept = self._trace, [], None
        notable = [model for model in trace.working_models if model.is_notable]
        # A file that is compiled for several sizes is diagnosed at its busiest.
        places = sorted({m.name: trace.models.index(m) for m in reversed(notable)}.values()) or [0]
        scope = self.diagnoses or Scope(only=_FOR_A_PROOF)
        for place in [place_of(trace, self._model)] if self._model else places[:_MOST_DIAGNOSED]:
            with scratch_folder() as folder:
                if (file := self._file_of(place, folder)) is None:
                    continue
                try:
                    settings, machine = self._as_in_program(place, file, folder)
                    self._diagnose(place, scope, settings, machine, is_brief=not self.diagnoses)
                except OvdiagError as error:
                    said = f"{name_of(trace.models[place])} does not run alone. {error}"
                    self._tell(Progress("", remark=said))
                    continue
            assert self._diagnosis
            diagnosed, case = self._diagnosis.report(), case_of(*self._seen, self._empty.machine)
            found += promising.from_diagnosis(diagnosed, trace.models[place], case)
            kept = kept if kept and _has_fault(kept[1]) else (place, self._diagnosis)
        place, self._diagnosis = kept or (0, None)
        self._seen = self._seen[0], replace(self._trace, diagnosed_model=place)
        return found

    def _new_prover(self) -> Prover:
        assert self._seen
        assert self._recordings
        turn_s = max(_LEAST_TURN_S, (self._seconds or 0) / _TURNS_IN_A_TRACE)
        self._restarts = restarts = Restarts(
            self.command, self._hooks, self._tracer, self._trace, turn_s
        )
        restarts.cancel, restarts.on_start = self._cancel, self._on_start
        restarts.tell = self._tell
        files = {
            self._key_of(place): self._tracer.model_file(place, self._scratch)
            for place in range(len(self._trace.models))
        }
        case = case_of(*self._seen, self._empty.machine)
        return Prover(restarts, self._recordings, case, files, self._tell)

    def _on_start(self, tracer: LaunchedTracer, stops: Stops) -> None:
        self._running, self.stops, self._starts = tracer, stops, self._starts + 1
        self._tell(Progress("", f"({count(self._starts, 'start')} so far)"))

    def _save(self, target: Path, prover: Prover) -> None:
        trace = self._completed(self._trace)
        tried = next(each for each in trace.tries if keys.INT8 in each.changes.values())
        result = try_words.result_sentence(tried, trace)
        answers = try_words.answers_sentence(tried, trace)
        if tried.failure or tried.speedup is None or len(prover.quantized) != 1:
            why = tried.failure or "Exactly one model must be quantized and tried."
            raise MeasureError(f"No model was saved. {why}")
        if not (self.trying.names_int8 or gains.is_advisable(tried)):
            why = answers if gains.helps(tried) else result
            raise MeasureError(
                f"No model was saved. {why} To save it all the same, add --try precision=int8."
            )
        ((name, made),) = prover.quantized.items()

        def write(path: Path) -> None:
            for suffix in (".xml", ".bin"):
                shutil.copyfile(made.with_suffix(suffix), path.with_suffix(suffix))

        said = sentences(f"Load this model in place of {Path(name).name}.", result, answers)
        code = f"import openvino as ov\n\nmodel = ov.Core().read_model({target.name!r})"
        saving.save(target, write, f"# {' '.join(said.split())}\n{code}")
        self._saved = str(target)


def _has_fault(diagnosis: DiagnoseJob) -> bool:
    return any(finding.is_fault for finding in diagnosis.report().findings)
