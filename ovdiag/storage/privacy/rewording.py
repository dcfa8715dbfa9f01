"""Words a report's findings, fixes and verdict again, from its redacted fields."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from ovdiag.features.capacity.snippet import cameras_program
from ovdiag.features.diagnose.checks import RULES
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.records.finding import Fix
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.snippets import make_fix, plan_fix


def reworded(report: Report, safe: Report, hides_names: bool) -> dict[str, str]:
    """Returns each text with what it becomes. Only words are taken, so nothing is judged anew.

    A text that another release worded is missing, unless it is a fix's code.
    """
    texts = {}
    for fix, safe_fix in zip(_fixes(report), _fixes(safe), strict=True):
        place = next((i for i, run in enumerate(report.runs) if run.settings == fix.settings), 0)
        old, new = _code_anew(report, fix, place), _code_anew(safe, safe_fix, place)
        for stored, before, after in zip(_code(fix), old, new, strict=True):
            texts[stored] = stored if before == after != "" and not hides_names else after
    if report.diagnosis and report.diagnosis.outcome:
        # An opened report may be too damaged to conclude from.
        with contextlib.suppress(Exception):
            a, b = conclude(report, RULES), conclude(safe, RULES)
            if [(f.id, f.status) for f in a.findings] == [(f.id, f.status) for f in b.findings]:
                texts.update(_pairs((a.findings, a.diagnosis), (b.findings, b.diagnosis)))
    if report.capacity and safe.capacity and (code := report.capacity.python):
        texts[code] = ""
        with contextlib.suppress(Exception):
            texts[code] = cameras_program(safe.capacity, safe.runs)
    if report.trace and report.watched and safe.watched:
        with contextlib.suppress(Exception):
            judged = (
                judge_program(r.watched, r.trace, r.machine) for r in (report, safe) if r.watched
            )
            texts.update(_pairs(*judged))
    return texts


def _fixes(report: Report) -> list[Fix]:
    advice = report.diagnosis.advice if report.diagnosis else None
    planned = report.plan.fix if report.plan else None
    return [fix for fix in (advice, planned, *(f.fix for f in report.findings)) if fix]


def _code(fix: Fix) -> tuple[str, ...]:
    return fix.python, fix.cpp, fix.benchmark_app


def _code_anew(report: Report, fix: Fix, place: int) -> tuple[str, ...]:
    """Writes the fix's code again. It is empty where the report does not tell enough."""
    start = report.diagnosis.settings if report.diagnosis else fix.settings
    run = report.runs[place] if report.runs else Run(fix.settings)
    try:
        if asked := report.optimization:
            return _code(plan_fix(asked, fix.settings, run, fix.summary))
        return _code(make_fix(fix.kind, start, fix.settings, run))
    except Exception:
        return _code(Fix(fix.kind, fix.settings, ""))


def _pairs(old: Any, new: Any) -> Iterator[tuple[str, str]]:
    if isinstance(old, str) and isinstance(new, str):
        yield old, new
    elif isinstance(old, tuple) and isinstance(new, tuple):
        for pair in zip(old, new, strict=False):
            yield from _pairs(*pair)
    elif dataclasses.is_dataclass(old) and type(old) is type(new):
        yield from _pairs(tuple(vars(old).values()), tuple(vars(new).values()))
