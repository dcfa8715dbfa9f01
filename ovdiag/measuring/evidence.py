"""A check's typed evidence, to and from the `Evidence` that a report stores.

A field is stored by its type, under its own name. A field without a default is required.
"""

import dataclasses
import typing
from dataclasses import dataclass, replace
from typing import Any, NewType, TypeVar

from ovdiag.errors import MissingEvidenceError
from ovdiag.records.agreement import Agreement
from ovdiag.records.finding import Evidence, Finding, Layer

T = TypeVar("T")
# Indexes a report's runs.
RunRef = NewType("RunRef", int)


@dataclass(frozen=True)
class Trial:
    """A run that was set against another. It has no comparison if it failed."""

    run: RunRef
    comparison: int | None = None


# One field of this type takes every run that no other field names.
TrialsByName = dict[str, Trial]
_PARTS: dict[Any, str] = {
    RunRef: "runs", float: "figures", int: "figures", str: "facts", tuple[float, ...]: "series",
}  # fmt: skip
_WHOLE: dict[Any, str] = {
    tuple[Layer, ...]: "layers",
    tuple[Finding, ...]: "findings",
    Agreement: "agreement",
}


def stored_as(key: str) -> dict[str, str]:
    """Returns the metadata of a field whose key is not its name."""
    return {"key": key}


def needed(value: T | None, what: str) -> T:
    if value is None:
        raise MissingEvidenceError(f"A figure is missing: {what}.")
    return value


def store(check: str, found: Any) -> Evidence:
    evidence = Evidence(check)
    for field, key, kind in _fields(type(found)):
        value = getattr(found, field.name)
        if kind in _WHOLE:
            evidence = replace(evidence, **{_WHOLE[kind]: value})
        elif kind in _PARTS and value not in (None, ()):
            getattr(evidence, _PARTS[kind])[key] = value
        elif value:
            for name, trial in ({key: value} if kind is Trial else value).items():
                evidence.runs[name] = trial.run
                if trial.comparison is not None:
                    evidence.comparisons[name] = trial.comparison
    return evidence


def figures_of(found: Any) -> dict[str, float | None]:
    return store("", found).figures


def load(record: type[T], evidence: Evidence) -> T:
    trials = {
        name: Trial(RunRef(run), evidence.comparisons.get(name))
        for name, run in evidence.runs.items()
    }
    fields, given = _fields(record), {}
    for field, key, kind in fields:
        value: Any = trials.get(key)
        if kind in _WHOLE:
            value = getattr(evidence, _WHOLE[kind])
        elif kind in _PARTS:
            value = getattr(evidence, _PARTS[kind]).get(key)
        elif kind == TrialsByName:
            named = {key for _, key, _ in fields}
            value = {name: trial for name, trial in trials.items() if name not in named}
        if value not in (None, (), {}):
            given[field.name] = int(value) if kind is int else value
        elif field.default is field.default_factory is dataclasses.MISSING:
            needed(None, key.replace("_", " "))
    return record(**given)


def _fields(record: Any) -> list[tuple[dataclasses.Field[Any], str, Any]]:
    """Returns each field with its key and its type, less `None`."""
    found = []
    for field in dataclasses.fields(record):
        kind = field.type
        if type(None) in typing.get_args(kind):
            kind = typing.get_args(kind)[0]
        found.append((field, field.metadata.get("key", field.name), kind))
    return found
