"""Follows a program, judges its habits, and diagnoses its models."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ovdiag.errors import BadInputError, CancelledError, MeasureError, OvdiagError
from ovdiag.features.diagnose.checks import CHECK_IDS
from ovdiag.features.diagnose.job import DiagnoseJob
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.rules.alone import can_be_timed_alone
from ovdiag.features.program.rules.promising import gains_needing_code
from ovdiag.features.program.rules.reach import reach_chart
from ovdiag.features.program.rules.slowed import is_suspect
from ovdiag.features.program.rules.verdict import case_of, judge_program, outcome_of
from ovdiag.features.program.traced_model import place_of, settings_of, under_its_name
from ovdiag.features.program.words import name_of, program_failure
from ovdiag.features.run.job import RunJob
from ovdiag.measuring.job import Job, Progress
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import CLEAR, UNSETTLED, worst_first
from ovdiag.records.language import MODEL_FILE
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, joined, now_utc
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.runner.attach.tracer import AttachedTracer, unseen_model
from ovdiag.runner.catalog import describe_machine, inspect_model
from ovdiag.runner.model_digest import digest_of
from ovdiag.runner.trace.ending import Stops
from ovdiag.runner.trace.tracer import Tracer
from ovdiag.settings import Settings
from ovdiag.settings.language import is_tokenizer
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.captions import short_version
from ovdiag.views.figures import elapsed, fps, size, tokens_per_s

# Surfaces are zero-copy already, come one at a time, and stay on their GPU.
_NOT_FOR_SURFACES = ("zero-copy", "batch", "device")
_ALONE_S, _MOST_TIMED_ALONE = 1.5, 2


class ProgramJob(Job):
    """It can be run again, to diagnose a model of the program that it has followed."""

    _tracer: Tracer
    _STAGE = _NO_FILE = ""

    def __init__(
        self,
        seconds: float | None,
        diagnoses: Scope | None,
        model: str | None,
        machine: Machine | None,
    ) -> None:
        """`model` names the one to diagnose. Without `seconds`, it goes on until it is stopped."""
        super().__init__(machine)
        self._seconds, self.diagnoses, self._model = seconds, diagnoses, model
        self.stops = Stops()
        self._seen: tuple[Run, Trace] | None = None
        self._diagnosis: DiagnoseJob | None = None

    def diagnose_next(self, model: str | None) -> None:
        """Makes the next run a diagnosis of this model, or of each in turn."""
        self.diagnoses, self._model = self.diagnoses or Scope(), model

    def run(
        self, cancel: threading.Event, on_progress: Callable[[Progress], None] = lambda _: None
    ) -> None:
        with scratch_folder() as self._scratch:
            super().run(cancel, on_progress)

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _follow(self) -> None: ...

    def _known(self) -> Report:
        if not self.has_begun:
            return self._empty
        run, trace = self._seen or (self._tracer.run(), self._tracer.trace())
        trace = self._completed(trace)
        diagnosed = self._diagnosis.report() if self._diagnosis else Report()
        if diagnosed.runs:
            trace = replace(trace, is_diagnosed=True, reach=reach_chart(trace, diagnosed))
        findings = judge_program(run, trace, self._empty.machine)
        own = replace(
            self._empty,
            created=now_utc(),
            runs=(run,),
            findings=findings,
            trace=replace(trace, outcome=outcome_of(trace, findings)),
            failure=program_failure(trace),
        )
        if not diagnosed.runs:
            return own
        whole = joined([diagnosed, own])
        # What was proven in the program comes before what its model does alone.
        first = [*whole.program_findings, *whole.model_findings] if trace.tries else whole.findings
        return replace(whole, findings=worst_first(first))

    def _prepare(self) -> None:
        if self._seen is None:
            self._begin()

    def _measure(self) -> None:
        if self._seen is None:
            try:
                self._follow()
            finally:
                self._seen = self._tracer.run(), self._tracer.trace()
                for place, model in enumerate(self._trace.models):
                    self._change(place, digest=digest_of(Path(model.replacement or model.name)))
        if self._cancel.is_set():
            raise CancelledError
        self._note_language_models()
        self._examine()

    def _note_language_models(self) -> None:
        """Reads their weights' type. For an attached program, only the file tells what it is."""
        for place, model in enumerate(self._trace.models):
            may_be_one = model.attention or (
                self._trace.is_attached and model.name.endswith(MODEL_FILE)
            )
            if not (may_be_one and model.weight_type is None and Path(model.name).is_file()):
                continue
            # Nothing is then said of its weights, and a diagnosis tells why it cannot be read.
            with suppress(OvdiagError):
                info = inspect_model(Settings(model.name), self._cancel)
                if info.language and self._seen:
                    self._change(
                        place, weight_type=info.weight_type, calls_per_frame=None, ms_per_frame=None
                    )
                    self._seen = self._seen[0], replace(self._trace, fps=None)

    def _completed(self, trace: Trace) -> Trace:
        """Adds what was found out after the program's first start."""
        return trace

    def _with_own_inputs(self, place: int, settings: Settings) -> Settings:
        return settings

    def _examine(self) -> None:
        if self.diagnoses:
            self._diagnose_models(self.diagnoses)
        else:
            self._time_suspects()

    def _on_sample(self) -> None:
        if self._cancel.is_set():
            self.stops.ask()
        run = self._tracer.run()
        show = fps if self._tracer.ledger.cycle else tokens_per_s
        speed = f" · {show(run.samples[-1].fps)}" if run.samples and run.samples[-1].frames else ""
        detail = f"{elapsed(run.duration_s)}{speed} · {size(run.summary.rss_bytes)}"
        self._tell(Progress(self._STAGE, detail))

    @property
    def _trace(self) -> Trace:
        assert self._seen
        return self._seen[1]

    def _change(self, place: int, **fields: Any) -> None:
        assert self._seen
        models = list(self._trace.models)
        models[place] = replace(models[place], **fields)
        self._seen = self._seen[0], replace(self._trace, models=tuple(models))

    def _file_of(self, place: int, folder: Path) -> Path | None:
        return self._tracer.model_file(place, folder)

    def _time_suspects(self) -> None:
        assert self._seen
        case = case_of(*self._seen, self._empty.machine)
        for place, model in enumerate(self._trace.models[:_MOST_TIMED_ALONE]):
            with scratch_folder() as folder:
                is_wanted = not self._trace.is_attached and is_suspect(model, case)
                if is_wanted and (file := self._tracer.model_file(place, folder)):
                    # The finding then says that it was not timed.
                    with suppress(MeasureError, BadInputError):
                        self._time_alone(place, *self._as_in_program(place, file, folder))

    def _time_alone(self, place: int, settings: Settings, machine: Machine) -> None:
        self._tell(Progress("Timing the model alone"))
        feed = "device" if settings.feed == "device" else "none"
        job = RunJob(replace(settings, feed=feed, cache=False), _ALONE_S, machine=machine)
        job.run(self._cancel)
        self._change(place, alone_ms=job.report().runs[0].summary.latency_ms.p50)

    def _as_in_program(self, place: int, file: Path, folder: Path) -> tuple[Settings, Machine]:
        assert self._seen
        model, program, machine = (
            self._trace.models[place],
            self._seen[0].program,
            self._empty.machine,
        )
        if model.attention and not model.weight_type:
            raise MeasureError(
                f"{name_of(model)} is part of a pipeline, or takes its past as inputs, so ovdiag "
                "cannot run it alone. --try and --prove still test changes in the program."
            )
        settings = settings_of(model, under_its_name(file, model, folder), machine)
        settings = self._with_own_inputs(place, settings)
        if self._tracer.python and program and program.openvino != short_version(machine.openvino):
            # A framework's own OpenVINO cannot be imported. The report then names both.
            with suppress(OvdiagError):
                theirs = replace(settings, python=self._tracer.python)
                return theirs, describe_machine(theirs, self._cancel)
        return settings, machine

    def _diagnose_models(self, scope: Scope) -> None:
        """Diagnoses the chosen model, or else one after another until it finds a fault."""
        first = place_of(self._trace, self._model)
        others = [
            i
            for i, model in enumerate(self._trace.models)
            if model.is_notable and i != first and not is_tokenizer(model.name)
        ]
        for place in [first] if self._model else [first, *others]:
            with scratch_folder() as folder:
                file = self._file_of(place, folder)
                if file is None and place == first:
                    raise MeasureError(self._NO_FILE.format(name_of(self._trace.models[place])))
                if (
                    file
                    and self._diagnose(place, scope, *self._as_in_program(place, file, folder))
                    != CLEAR
                ):
                    return

    def _diagnose(
        self, place: int, scope: Scope, settings: Settings, machine: Machine, is_brief: bool = False
    ) -> str:
        assert self._seen
        if can_be_timed_alone(self._trace.models[place]) and not self._trace.is_attached:
            # The diagnosis tells why a model does not run.
            with suppress(MeasureError, BadInputError):
                self._time_alone(place, settings, machine)
        only = scope.only
        if self._trace.models[place].takes_surfaces:
            only = tuple(check for check in only or CHECK_IDS if check not in _NOT_FOR_SURFACES)
        self._diagnosis = DiagnoseJob(settings, only, scope.budget, THROUGHPUT, machine)
        self._diagnosis.is_brief = is_brief
        self._seen = self._seen[0], replace(self._trace, diagnosed_model=place)
        self._diagnosis.run(self._cancel, self._tell)
        self._change(place, gains_alone=gains_needing_code(self._diagnosis.report()))
        found = self._diagnosis.report().diagnosis
        outcome = found.outcome if found and found.outcome else UNSETTLED
        # A few checks that pass do not clear a model.
        self._change(place, outcome=UNSETTLED if outcome == CLEAR and scope.only else outcome)
        return self._trace.models[place].outcome or UNSETTLED


class WatchJob(ProgramJob):
    _tracer: AttachedTracer
    _STAGE = "Watching"
    _NO_FILE = (
        "{} cannot be diagnosed, since the program has no file of it mapped. "
        "Name its file with --model, or open that as a model."
    )

    def __init__(
        self,
        pid: int,
        seconds: float | None = None,
        diagnoses: Scope | None = None,
        model: str | None = None,
        machine: Machine | None = None,
    ) -> None:
        """`model` may also be the file of its busiest model."""
        self._file = Path(model).absolute() if model and Path(model).is_file() else None
        super().__init__(seconds, diagnoses, model, machine)
        self._pid = pid

    def _begin(self) -> None:
        self._tracer = AttachedTracer(self._pid)
        self._try_to_list_devices()

    def _follow(self) -> None:
        self._tracer.follow(self._seconds, self.stops.asked, self._on_sample)
        if not (self._tracer.run().samples or self.stops.asked.is_set()):
            raise MeasureError(f"Process {self._pid} ended before anything was measured.")

    def _diagnose_models(self, scope: Scope) -> None:
        assert self._seen
        if self._file:
            names = [name_of(model) for model in self._trace.models]
            if not names:
                self._seen = (
                    self._seen[0],
                    replace(self._trace, models=(unseen_model(str(self._file)),)),
                )
            self._model = self._file.name if self._file.name in names else "1"
        super()._diagnose_models(scope)

    def _file_of(self, place: int, folder: Path) -> Path | None:
        return self._file or super()._file_of(place, folder)
