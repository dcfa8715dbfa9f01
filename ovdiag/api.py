"""The Python interface. Settings are the command line's flags as keywords: `feed="shared"`."""

import os
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.features.capacity.job import CapacityJob
from ovdiag.features.compare.job import DEFAULT_SECONDS, CompareJob
from ovdiag.features.diagnose.job import DiagnoseJob
from ovdiag.features.optimize import job as optimizing
from ovdiag.features.optimize.candidates import choose_options
from ovdiag.features.program.job import TraceJob
from ovdiag.features.program.traced_model import Scope
from ovdiag.features.run.job import DEFAULT_RUN_S, RunJob
from ovdiag.measuring.job import Job
from ovdiag.records.capacity import DEFAULT_CONFIRM_S, Capacity
from ovdiag.records.comparison import GOALS
from ovdiag.records.optimization import Optimization
from ovdiag.records.report import Report
from ovdiag.runner.trace.launch import Command
from ovdiag.settings import Settings
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.settings.options import apply_options
from ovdiag.settings.parsing import (
    parse_camera_fps,
    parse_cameras,
    parse_count,
    parse_milliseconds,
    parse_rate,
    parse_seconds,
    parse_source,
)
from ovdiag.storage.reading import load_report
from ovdiag.storage.targets import Target, is_someone_elses
from ovdiag.storage.timeline_format import timeline_file

__all__ = ["Report", "capacity", "compare", "diagnose", "load_report", "optimize", "run", "trace"]
# None takes the model from `like`, a benchmark_app command.
Model = str | os.PathLike[str] | None


def run(
    model: Model, *, seconds: float | None = None, iterations: int | None = None, **settings: Any
) -> Report:
    """Runs a model. If the engine fails, the report's run has the error and what came before."""
    if seconds is not None and iterations is not None:
        raise BadInputError("Give seconds or iterations, not both.")
    calls = None if iterations is None else parse_count(str(iterations))
    length_s = None if calls else parse_seconds(str(DEFAULT_RUN_S if seconds is None else seconds))
    return _report_of(RunJob(_settings({"model": model, **settings}), length_s, calls))


def compare(
    model: Model,
    a: Mapping[str, Any],
    b: Mapping[str, Any],
    *,
    seconds: float = DEFAULT_SECONDS,
    goal: str | None = None,
    **settings: Any,
) -> Report:
    """Sets side `b` against side `a`. Both start from `settings`."""
    sides = [_settings({"model": model, **settings, **side}) for side in (a, b)]
    return _report_of(CompareJob(sides[0], sides[1], parse_seconds(str(seconds)), _goal(goal)))


def diagnose(
    model: Model,
    *,
    only: str | Iterable[str] | None = None,
    budget: float | None = None,
    goal: str | None = None,
    **settings: Any,
) -> Report:
    """Runs the checks, or those in `only`. It stops after `budget` seconds, if given."""
    checks = only.split(",") if isinstance(only, str) else only
    asked = _settings({"model": model, **settings})
    budget_s = None if budget is None else parse_seconds(str(budget))
    return _report_of(DiagnoseJob(asked, checks, budget_s, _goal(goal)))


def optimize(
    model: Model,
    *,
    target_fps: float | None = None,
    only: str | Iterable[str] | None = None,
    budget: float = optimizing.DEFAULT_BUDGET_S,
    save_model: str | os.PathLike[str] | None = None,
    accuracy_control: bool = False,
    **settings: Any,
) -> Report:
    """Measures each change that could make the model faster, and confirms a plan."""
    asked = Optimization(
        _settings({"model": model, **settings}),
        None if target_fps is None else parse_rate(str(target_fps)),
        () if only is None else choose_options(only.split(",") if isinstance(only, str) else only),
        controls_accuracy=bool(accuracy_control),
    )
    save_as = None if save_model is None else os.fspath(save_model)
    with closing(optimizing.OptimizeJob(asked, parse_seconds(str(budget)), save_as)) as job:
        return _report_of(job)


def capacity(
    model: Model,
    *,
    fps: float,
    camera_fps: float | None = None,
    cameras: int | None = None,
    max_latency: float | None = None,
    seconds: float = DEFAULT_CONFIRM_S,
    source: Model | Sequence[Model] = None,
    **settings: Any,
) -> Report:
    """Finds the most cameras that can be inferred at `fps`. `max_latency` is in ms."""
    given = source if isinstance(source, list | tuple) else [] if source is None else [source]
    asked = Capacity(
        _settings({"model": model, **settings}),
        parse_camera_fps(str(fps)),
        None if cameras is None else parse_cameras(str(cameras)),
        max_latency_ms=None if max_latency is None else parse_milliseconds(str(max_latency)),
        sources=tuple(parse_source(str(each)) for each in given),
        camera_fps=None if camera_fps is None else parse_camera_fps(str(camera_fps)),
        keeps_mode=settings.get("mode") is not None,
        confirm_s=parse_seconds(str(seconds)),
    )
    return _report_of(CapacityJob(asked))


def trace(
    command: Sequence[str | os.PathLike[str]],
    *,
    seconds: float | None = None,
    diagnose: bool = False,
    timeline: str | os.PathLike[str] | None = None,
) -> Report:
    """Starts a program, given as its words, and records what it does with OpenVINO."""
    if isinstance(command, str):
        raise BadInputError('Give the command as a list of words, such as ["python", "app.py"].')
    length_s = None if seconds is None else parse_seconds(str(seconds))
    if timeline and is_someone_elses(Path(timeline)):
        raise BadInputError(f"timeline would overwrite {timeline}, which ovdiag did not write.")
    target = Target(os.fspath(timeline), is_beside_program=True) if timeline else None
    with timeline_file(target, hides_names=False) as writer:
        words = Command([os.fspath(word) for word in command])
        return _report_of(
            TraceJob(
                words,
                length_s,
                Scope() if diagnose else None,
                on_events=writer.add if writer else None,
            )
        )


def _report_of(job: Job) -> Report:
    try:
        job.run(threading.Event())
    except MeasureError:
        # What was measured is kept, and the report's `failure` says why it ended.
        if not job.has_begun:
            raise
    report = job.report()
    if report.failure:
        warnings.warn(f"ovdiag ended early: {report.failure}", RuntimeWarning, stacklevel=3)
    return report


def _settings(keywords: dict[str, Any]) -> Settings:
    properties, pairs = keywords.pop("properties", None) or {}, []
    if (like := keywords.pop("like", None)) is not None:
        pasted = parse_benchmark_app(str(like))
        pairs += pasted.options
        if pasted.remark:
            warnings.warn(pasted.remark, stacklevel=3)
    for key, given in keywords.items():
        if key in ("mean", "scale") and isinstance(given, Iterable) and not isinstance(given, str):
            given = ",".join(map(str, given))
        is_repeated = key in ("input", "also") and isinstance(given, list | tuple)
        for each in given if is_repeated else [] if given is None else [given]:
            if key in ("model", "input", "also") and not isinstance(each, str | os.PathLike):
                raise BadInputError(
                    f"{key}: give a file's path, not {type(each).__name__}. Save it first."
                )
            pairs += [(key, str(each))] * (each != "" or key not in ("input", "also"))
    if "model" not in dict(pairs):
        raise BadInputError("Name a model: a file, or builtin:squeezenet for instance.")
    pairs += [("property", f"{key}={value}") for key, value in properties.items()]
    return apply_options(Settings(), pairs)


def _goal(goal: str | None) -> str | None:
    if goal not in (None, *GOALS):
        raise BadInputError(f"The goal '{goal}' is not one of {', '.join(GOALS)}.")
    return goal
