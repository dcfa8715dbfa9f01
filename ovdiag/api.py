"""The Python interface. Settings are the command line's flags as keywords: `feed="shared"`."""

import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.experiments import compare as comparing
from ovdiag.experiments.checks import CHECKS, choose
from ovdiag.experiments.diagnose import DEFAULT_BUDGET_S, Investigation, new_diagnosis
from ovdiag.export.reading import load_report
from ovdiag.records.comparison import GOALS
from ovdiag.records.report import Report, now_utc
from ovdiag.runner.catalog import describe_machine, with_device
from ovdiag.runner.session import DEFAULT_RUN_S, Session
from ovdiag.settings import Settings
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import parse_count, parse_positive

__all__ = ["Report", "compare", "diagnose", "load_report", "run"]
Model = str | os.PathLike[str]


def run(
    model: Model, *, seconds: float | None = None, iterations: int | None = None, **settings: Any
) -> Report:
    """Runs a model. If the engine fails, the report's run has the error and what came before."""
    if seconds is not None and iterations is not None:
        raise BadInputError("Give seconds or iterations, not both.")
    calls = None if iterations is None else parse_count(str(iterations))
    length_s = None if calls else parse_positive(str(DEFAULT_RUN_S if seconds is None else seconds))
    asked, cancel = _settings({"model": model, **settings}), threading.Event()
    machine = describe_machine(asked, cancel)
    with closing(Session(with_device(asked, machine), cancel)) as session, suppress(MeasureError):
        session.make_ready()
        session.run(length_s, calls)
    return Report(created=now_utc(), machine=machine, runs=(session.snapshot(),))


def compare(
    model: Model,
    a: Mapping[str, Any],
    b: Mapping[str, Any],
    *,
    seconds: float = comparing.DEFAULT_SECONDS,
    goal: str | None = None,
    **settings: Any,
) -> Report:
    """Sets side `b` against side `a`. Both start from `settings`."""
    sides = [_settings({"model": model, **settings, **side}) for side in (a, b)]
    length_s, cancel = parse_positive(str(seconds)), threading.Event()
    machine = describe_machine(sides[0], cancel)
    contest = comparing.Contest(sides[0], sides[1], machine, cancel, _goal(goal))
    with suppress(MeasureError):
        contest.run(length_s, lambda stage, detail: None)
    return contest.report()


def diagnose(
    model: Model,
    *,
    only: str | Iterable[str] | None = None,
    budget: float = DEFAULT_BUDGET_S,
    goal: str | None = None,
    **settings: Any,
) -> Report:
    """Runs the checks, or those in `only`, within `budget` seconds."""
    checks = choose(only.split(",") if isinstance(only, str) else CHECKS if only is None else only)
    budget_s, cancel = parse_positive(str(budget)), threading.Event()
    asked = _settings({"model": model, **settings})
    machine = describe_machine(asked, cancel)
    investigation = Investigation(
        new_diagnosis(asked, machine, _goal(goal), only is None), checks, cancel
    )
    with suppress(MeasureError):
        investigation.run(budget_s)
    return investigation.report


def _settings(keywords: dict[str, Any]) -> Settings:
    properties = keywords.pop("properties", None) or {}
    repeated = {key: keywords.pop(key, None) or [] for key in ("input", "also")}
    pairs = [(key, str(value)) for key, value in keywords.items() if value is not None]
    for key, given in repeated.items():
        pairs += [
            (key, str(each)) for each in (given if isinstance(given, list | tuple) else [given])
        ]
    pairs += [("property", f"{key}={value}") for key, value in properties.items()]
    return apply_options(Settings(), pairs)


def _goal(goal: str | None) -> str | None:
    if goal not in (None, *GOALS):
        raise BadInputError(f"The goal '{goal}' is not one of {', '.join(GOALS)}.")
    return goal
