"""The Report to and from JSON. What is read is untrusted."""

import codecs
import itertools
import json
import re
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
MOST_DEPTH = 32
# Far above anything that ovdiag writes, and low enough to draw.
MOST_RUNS = 5000
MOST_FINDINGS = 500
# Samples are merged until a report has about this many, so that ours stay within MOST_BYTES.
MOST_SAMPLES = 60_000
_STRINGS = re.compile(r'"(?:[^"\\]++|\\.?)*+"?', re.DOTALL)
_NOT_BRACKETS = re.compile(r"[^\[\]{}]+")


def to_json(report: Report) -> str:
    """ASCII only, so that no console or editor can change a name in it."""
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
        # PowerShell's redirection writes UTF-16, and Notepad adds a BOM.
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
        if not text.lstrip().startswith("{"):
            raise BadInputError("it is neither an ovdiag report nor one of its pictures.")
        _check_depth(text)
        document = json.loads(text)
    except ValueError as error:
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


def _check_depth(text: str) -> None:
    brackets = _NOT_BRACKETS.sub("", _STRINGS.sub("", text))
    depths = itertools.accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
    if any(depth > MOST_DEPTH for depth in depths):
        raise BadInputError(f"it is nested deeper than the {MOST_DEPTH} levels that a report may.")


def _check_outline(document: dict[str, Any]) -> None:
    version = document.get("format")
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
    if any(finding.status not in STATUSES for finding in report.findings):
        raise BadInputError("a finding has an unknown status.")
