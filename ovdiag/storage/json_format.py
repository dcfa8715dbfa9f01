"""The Report to and from JSON. What is read is untrusted."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ovdiag.errors import BadInputError
from ovdiag.records.codec import decode, encode
from ovdiag.records.finding import STATUSES
from ovdiag.records.report import FORMAT, Report
from ovdiag.records.run import Run
from ovdiag.records.timeline import coarsen

MOST_BYTES = 32 * 2**20
# Far above anything that ovdiag writes, and low enough to draw.
MOST_RUNS = 5000
MOST_FINDINGS = 500
# Samples are merged until a report has about this many, so that ours stay within MOST_BYTES.
MOST_SAMPLES = 60_000
_OPENING_BYTES = 16


def to_json(report: Report) -> str:
    """Writes ASCII only, so that no console or editor can change a name in it."""
    return _dumps(_bounded(report)) + "\n"


class GrowingJson:
    """For a report that is written again and again: a run that has not changed is not redone."""

    def __init__(self, redact: Callable[[Report], Report]) -> None:
        self._redact = redact
        self._runs: dict[int, tuple[Run, str]] = {}

    def text(self, report: Report) -> str:
        report = _bounded(self._redact(report))
        runs = report.runs
        self._runs = {id(run): self._runs.get(id(run)) or (run, _dumps(run)) for run in runs}
        listed = ", ".join(self._runs[id(run)][1] for run in runs)
        rest = to_json(replace(report, runs=()))
        return rest.replace('"runs": []', f'"runs": [{listed}]', 1)


def _dumps(record: object) -> str:
    try:
        # Several times faster than encoding first, but it cannot turn NaN into null.
        return json.dumps(record, default=vars, allow_nan=False)
    except ValueError:
        return json.dumps(encode(record))


def from_json(content: bytes) -> Report:
    if len(content) > MOST_BYTES:
        raise BadInputError(f"it holds more than the {MOST_BYTES // 2**20} MiB that a report may.")
    try:
        # It takes PowerShell's UTF-16 too, and Notepad's BOM.
        document = json.loads(content)
    except RecursionError as error:
        raise BadInputError("it is nested deeper than a report can be.") from error
    except ValueError as error:
        if b"{" not in content[:_OPENING_BYTES]:
            raise BadInputError(
                "it is neither an ovdiag report nor one of its pictures."
            ) from error
        raise BadInputError(f"its JSON is damaged or cut short ({error}).") from error
    _check_outline(document)
    report = decode(Report, document)
    _check_references(report)
    return report


def _bounded(report: Report) -> Report:
    total = sum(len(run.samples) for run in report.runs)
    if total <= MOST_SAMPLES:
        return report
    runs = (
        replace(
            run, samples=tuple(coarsen(run.samples, len(run.samples) * MOST_SAMPLES // total // 2))
        )
        for run in report.runs
    )
    return replace(report, runs=tuple(runs))


def _check_outline(document: Any) -> None:
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise BadInputError(
            f"it has report format {version}, and this ovdiag reads up to {FORMAT}. "
            "Open it with a newer ovdiag."
        )
    if type(version) is not int or version < 1 or "runs" not in document:
        raise BadInputError("it is JSON, but not an ovdiag report.")
    for key, most in (("runs", MOST_RUNS), ("comparisons", MOST_RUNS), ("findings", MOST_FINDINGS)):
        if isinstance(document.get(key), list) and len(document[key]) > most:
            raise BadInputError(f"it has more than the {most} {key} that a report may.")


def _check_references(report: Report) -> None:
    runs = range(len(report.runs))
    if any(each.a not in runs or each.b not in runs for each in report.comparisons):
        raise BadInputError("a comparison refers to a run that is not there.")
    trace = report.trace
    if trace and trace.is_diagnosed and trace.diagnosed_model not in range(len(trace.models) or 1):
        raise BadInputError("its diagnosis refers to a model that is not there.")
    if any(finding.status not in STATUSES for finding in report.findings):
        raise BadInputError("a finding has an unknown status.")
