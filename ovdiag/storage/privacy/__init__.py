"""Takes out of a report whatever should not be posted, by the kind of each field."""

import re
from collections.abc import Callable
from dataclasses import is_dataclass, replace
from functools import partial
from typing import Any

from ovdiag import errors
from ovdiag.features.optimize.words import why_not_saved
from ovdiag.features.program.words import program_failure
from ovdiag.records.finding import BOX_CHECKS, FAILED, Evidence, Finding, Gap
from ovdiag.records.matrix import Cell
from ovdiag.records.program import PROGRAM_CHECKS
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings import Settings
from ovdiag.settings.inputs import parse_by_input, spell_by_input
from ovdiag.settings.shapes import parse_shapes, spell_shapes
from ovdiag.storage.privacy.identity import SUFFIX, without_secrets
from ovdiag.storage.privacy.kinds import KINDS, Kind
from ovdiag.storage.privacy.names import HIDDEN, Names, replace_exactly, suffix_of
from ovdiag.storage.privacy.rewording import reworded
from ovdiag.views.captions import changes

LEFT_OUT = "The message is left out, since it may hold names."
_PLAIN = {
    errors.BAD_INPUT: "A file or a setting cannot be used.",
    errors.NOT_COMPILED: "The model does not compile for this device.",
    errors.FILE_CHANGED: "The model's file changed while it was being measured.",
    errors.NO_MEMORY: "There is not enough memory.",
}
# These failures are told in our own words alone.
_NAMELESS = (errors.CRASHED, errors.HUNG, errors.NO_MEMORY)


class Redactor:
    """It learns from every record that it is given, and uses that on later texts."""

    def __init__(self, hide_names: bool = False, keeps_folders: bool = False) -> None:
        """Only the history, which stays on this box, keeps the folders of the user's files."""
        self._names = names = Names(hide_names, keeps_folders)
        self._errors: set[str] = set()
        self._reworded: dict[str, str] = {}
        self._runs: dict[int, tuple[Run, Run]] = {}
        self._by_kind: dict[Kind, Callable[[str], str]] = {
            Kind.WORDED: self._worded,
            Kind.MESSAGE: self.message,
            Kind.SYSTEM: lambda text: names.remember(text, names.identity.in_sentence(text)),
            Kind.FOREIGN: self._foreign,
            Kind.UNQUOTED: self.log,
            Kind.MODEL: names.model,
            Kind.SOURCE: names.source,
            Kind.PYTHON: names.python,
            Kind.EXTENSION: partial(names.file, "extension"),
            Kind.CACHE: partial(names.unshown_path, "cache"),
            Kind.INPUT: partial(names.name, "input"),
            Kind.LAYER: partial(names.name, "layer"),
            Kind.PROGRAM: partial(names.name, "program"),
            Kind.FOLDER: partial(names.name, "folder"),
            Kind.PLACE: names.place,
            Kind.SAVED_MODEL: names.saved_model,
            Kind.HABIT: self._habit,
            Kind.ALSO: names.also,
            Kind.ENTRY: names.entry,
            Kind.VALUES: names.values,
            Kind.SHAPES: partial(names.by_input, parse_shapes, spell_shapes),
            Kind.BY_INPUT: partial(names.by_input, parse_by_input, spell_by_input),
            Kind.PROGRAMS: names.programs,
        }

    def report(self, report: Report) -> Report:
        return self._with_runs(report, self._safe_runs(report))

    def growing_report(self, report: Report) -> Report:
        """Redacts a report that comes again and again. Its sentences change, so none is kept."""
        runs = self._safe_runs(report)
        with self._names.learning_nothing():
            return self._with_runs(report, runs)

    def _safe_runs(self, report: Report) -> tuple[Run, ...]:
        """Redacts the runs. One that was in the last report too is not done again."""
        self._runs = {id(r): self._runs.get(id(r)) or (r, self._run(r)) for r in report.runs}
        return tuple(self._runs[id(run)][1] for run in report.runs)

    def _with_runs(self, report: Report, runs: tuple[Run, ...]) -> Report:
        # These come late in a report, and its findings quote them.
        self._walk((report.box, report.trace))
        # The first pass learns every path and name. The second words what is made of them.
        rest = replace(report, runs=())
        first = replace(self._walk(rest), runs=runs)
        self._reworded = reworded(report, first, self._names.hides)
        self._names.whole |= self._reworded
        safe: Report = replace(self._walk(rest), runs=runs)
        # These are worded from the report's figures alone, so they hold no name.
        nameless = (why_not_saved(safe), safe.trace and program_failure(safe.trace))
        if report.failure in nameless:
            return replace(safe, failure=report.failure)
        return replace(safe, failure=report.failure and self._copied(report.failure, True))

    def settings(self, settings: Settings) -> Settings:
        safe: Settings = self._walk(settings)
        return safe

    def model_name(self, name: str) -> str:
        """Redacts the last parts of a model's path, once its settings have been seen."""
        if not self._names.hides:
            # The matrix shows these folders, since they tell models of one name apart.
            return self._names.identity.without_people(name)
        return self._names.whole.get(name) or self._names.model(name)

    def log(self, text: str) -> str:
        return self._names.identity.in_log(text)

    def _walk(self, value: Any, kind: Kind = Kind.FOREIGN) -> Any:
        if kind in (Kind.OURS, Kind.BY_RECORD) or not value:
            return value
        if isinstance(value, str):
            return self._by_kind[kind](value)
        if isinstance(value, tuple):
            return tuple(self._walk(item, kind) for item in value)
        if isinstance(value, dict):
            if kind is Kind.CHANGES:
                return dict(self._names.change(key, item) for key, item in value.items())
            if kind is Kind.PROPERTY:
                return {key: self._names.property(key, item) for key, item in value.items()}
            return {k: self._walk(item, KINDS.get(("facts", k), kind)) for k, item in value.items()}
        return self._record(value, kind) if is_dataclass(value) else value

    def _record(self, record: Any, kind: Kind) -> Any:
        if isinstance(record, Finding) and record.id in (*BOX_CHECKS, *PROGRAM_CHECKS):
            # These know nothing of the model, so an input called `device` is not in them.
            kind = Kind.MESSAGE if record.id in BOX_CHECKS else Kind.HABIT
        elif isinstance(record, Settings):
            kind = Kind.FOREIGN
        own = type(record).__name__
        fields = {k: self._walk(v, KINDS.get((own, k), kind)) for k, v in vars(record).items()}
        if isinstance(record, Evidence) and record.skipped:
            fields["skipped"] = self._copied(record.skipped, record.failed)
        elif isinstance(record, Gap):
            fields["text"] = self._copied(record.text, record.reason == FAILED)
        elif isinstance(record, Cell):
            fields["model"] = record.model and self.model_name(record.model)
            fields["error"] = record.error and self._copied(record.error, True)
        return replace(record, **fields)

    def _run(self, run: Run) -> Run:
        names = self._names
        safe: Run = self._walk(run)
        model = safe.model
        if model and model.file and not run.settings.is_builtin:
            stem = safe.settings.model.partition(".")[0]
            file = stem + suffix_of(model.file) if names.hides else self.log(model.file)
            model = replace(model, file=names.remember(model.file, file))
        error = run.error and self._error(run.error, run.failure)
        log = None if names.hides else safe.log
        return replace(safe, model=model, label=self._label(run, safe), error=error, log=log)

    def _label(self, run: Run, safe: Run) -> str:
        names = self._names
        if run.machine and run.label:
            # Side by side, it is the name of the report's file.
            return names.file("report", run.label)
        old, new = (changes(Settings(model=""), each.settings) for each in (run, safe))
        captions = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}
        captions.pop("", None)
        label = names.identity.in_sentence(replace_exactly(run.label, names.quoted | captions))
        return names.remember(run.label, label)

    def _error(self, text: str, failure: str | None) -> str:
        new = self.message(text)
        if self._names.hides and (failure not in _NAMELESS or new == LEFT_OUT):
            new = f"{_PLAIN.get(failure or '', 'It failed.')} {LEFT_OUT}"
        self._errors.add(text)
        return self._names.remember(text, new)

    def _copied(self, text: str, is_failure: bool) -> str:
        """Redacts a message. A failure that no run holds may have any name in it."""
        if is_failure and not text.endswith(tuple(self._errors)):
            return self._error(text, None)
        return self.message(text)

    def message(self, text: str) -> str:
        names = self._names
        new = without_secrets(names.identity.in_sentence(replace_exactly(text, names.quoted)))
        if names.hides and re.search(SUFFIX, text):
            # Where the name of an unknown file begins cannot be told.
            rest = replace_exactly(text, dict.fromkeys(names.quoted, ""))
            new = LEFT_OUT if re.search(SUFFIX, rest) else new
        return names.remember(text, new)

    def _habit(self, text: str) -> str:
        """Redacts a sentence about a program. One from another release has each name replaced."""
        return self._reworded.get(text) or self.message(
            replace_exactly(text, self._names.of_program)
        )

    def _foreign(self, text: str) -> str:
        return self._names.remember(text, HIDDEN if self._names.hides else self.log(text))

    def _worded(self, text: str) -> str:
        names = self._names
        if text in names.whole:
            return names.whole[text]
        return names.identity.in_sentence(replace_exactly(text, names.bare | names.quoted))


def safe_to_post(report: Report, hide_names: bool = False) -> Report:
    return Redactor(hide_names).report(report)
