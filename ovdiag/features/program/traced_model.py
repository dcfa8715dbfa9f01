"""Diagnoses a traced program's busiest model, as the program compiled it and calls it."""

import re
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import BadInputError, CancelledError, MeasureError, OvdiagError
from ovdiag.features.diagnose.job import DiagnoseJob
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.rules.reach import reach_chart
from ovdiag.features.program.words import name_of
from ovdiag.measuring.job import Job, Progress
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.report import Report, joined
from ovdiag.records.trace import TracedModel
from ovdiag.runner.catalog import describe_machine
from ovdiag.runner.trace.ending import Stops
from ovdiag.runner.trace.launch import Command, usable_probe
from ovdiag.runner.trace.tracer import Tracer
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.repeating import safe_to_repeat
from ovdiag.settings.shapes import spell_name
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.captions import short_version

_OWN_OPTIONS = {
    "PERFORMANCE_HINT": "hint",
    "INFERENCE_PRECISION_HINT": "precision",
    "NUM_STREAMS": "streams",
    "INFERENCE_NUM_THREADS": "threads",
}
_NO_COPY = (
    "{} cannot be diagnosed: no copy of it could be made. "
    "A model that is imported, or compiled from memory, has none."
)


def settings_of(model: TracedModel, copy: Path) -> Settings:
    """Takes what was read back, since a program may set properties on its Core too."""
    in_flight = max(1, round(model.most_in_flight / max(1, model.compiles - model.releases)))
    options = [
        ("device", model.asked_device or model.device or "AUTO"),
        ("mode", "async" if in_flight > 1 else "sync"),
    ]
    if in_flight > 1:
        options.append(("requests", str(in_flight)))
    if model.has_cache:
        options.append(("cache", "on"))
    for name, option in _OWN_OPTIONS.items():
        value = model.properties.get(name) or model.asked.get(name, "")
        is_chosen = (
            name in model.asked or option == "hint" or (option, value) == ("precision", "f32")
        )
        if is_chosen:
            options.append((option, value.lower()))
    options += [("property", f"{k}={v}") for k, v in model.asked.items() if k not in _OWN_OPTIONS]
    is_batching = "AUTO_BATCH_TIMEOUT" in model.properties or "ALLOW_AUTO_BATCHING" in model.asked
    if (
        ("hint", "throughput") in options
        and model.asked_device.startswith("GPU")
        and not is_batching
    ):
        # OpenVINO gathers no batches for a model that is compiled from its file's name.
        options.append(("property", "ALLOW_AUTO_BATCHING=NO"))
    if any(port.is_dynamic for port in model.inputs) and all(port.fed for port in model.inputs):
        names = [spell_name(port.name) if len(model.inputs) > 1 else "" for port in model.inputs]
        shapes = (name + "".join(port.fed) for name, port in zip(names, model.inputs, strict=True))
        options.append(("data-shape", ",".join(shapes)))
    settings = Settings(str(copy))
    for pair in options:
        # OpenVINO takes values that are no setting of ours, such as AUTO for the streams.
        with suppress(BadInputError):
            settings = apply_options(settings, [pair])
    # The program's records are not trusted with folders or libraries.
    return replace(safe_to_repeat(settings)[0], model=str(copy))


class TracedDiagnoseJob(Job):
    def __init__(self, traced: Report, copy: Path | None, python: str | None, scope: Scope) -> None:
        super().__init__(traced.machine)
        self._scope = scope
        self._traced, self._copy, self._python = traced, copy, python
        self._diagnosis: DiagnoseJob | None = None

    def _known(self) -> Report:
        diagnosed = self._diagnosis.report() if self._diagnosis else None
        if not (diagnosed and diagnosed.runs and self._traced.trace):
            return self._traced
        trace = replace(
            self._traced.trace, is_diagnosed=True, reach=reach_chart(self._traced.trace, diagnosed)
        )
        return joined([diagnosed, replace(self._traced, trace=trace)])

    def _prepare(self) -> None:
        trace = self._traced.trace
        if trace is None or not trace.models:
            raise MeasureError("There is no model to diagnose: the program compiled none.")
        self._model = trace.models[0]

    def _measure(self) -> None:
        if self._copy is None or not self._copy.exists():
            raise MeasureError(_NO_COPY.format(name_of(self._model)))
        with scratch_folder() as folder:
            settings = settings_of(self._model, _under_its_name(self._copy, self._model, folder))
            program, machine = self._traced.runs[0].program, self._traced.machine
            if self._python and program and program.openvino != short_version(machine.openvino):
                # A framework's own OpenVINO cannot be imported. The report then names both.
                with suppress(OvdiagError):
                    theirs = replace(settings, python=self._python)
                    machine, settings = describe_machine(theirs, self._cancel), theirs
            only, budget_s = self._scope.only, self._scope.budget
            self._diagnosis = DiagnoseJob(settings, only, budget_s, THROUGHPUT, machine)
            self._diagnosis.run(self._cancel, self._tell)


class RerunAndDiagnoseJob(TracedDiagnoseJob):
    """For a trace that kept no copy. It runs the program again, until the model is compiled."""

    def __init__(self, traced: Report, command: Command, stops: Stops) -> None:
        super().__init__(traced, None, None, Scope())
        self._stops = stops
        self._command = replace(command, output=subprocess.DEVNULL, is_detached=True)

    def _measure(self) -> None:
        with scratch_folder() as folder:
            self._tell(Progress("Starting the program again, to copy its model"))
            self._make_copy(folder)
            if self._cancel.is_set():
                raise CancelledError
            super()._measure()

    def _make_copy(self, folder: Path) -> None:
        tracer = Tracer(self._command, usable_probe(folder), folder, folder, None)
        wanted = replace(
            self._model,
            inputs=tuple(replace(port, fed=(), is_remote=None) for port in self._model.inputs),
        )

        def look() -> None:
            same = [tally for tally in tracer.ledger.models if tally.is_same(wanted)]
            self._copy = Path(same[0].copy) if same and same[0].copy else None
            if same or self._cancel.is_set():
                self._stops.ask()

        tracer.run_to_end(None, self._stops, look, lambda stage: self._tell(Progress(stage)))
        look()
        self._python = tracer.python


def _under_its_name(copy: Path, model: TracedModel, folder: Path) -> Path:
    """Links a copy under the model's own name. The program's own file is used where it lies."""
    if str(copy) == model.name:
        return copy
    stem = re.sub(r"[^\w.-]", "_", Path(name_of(model)).stem)[:100] or "model"
    for suffix in (".xml", ".bin"):
        (folder / f"{stem}{suffix}").symlink_to(copy.with_suffix(suffix))
    return folder / f"{stem}.xml"
