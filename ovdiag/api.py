"""The Python interface. Each function takes its command's flags as keywords: `feed="shared"`."""

import os
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.features.capacity.request import CapacityRequest
from ovdiag.features.compare.request import CompareRequest
from ovdiag.features.diagnose.request import DiagnoseRequest
from ovdiag.features.optimize.request import OptimizeRequest
from ovdiag.features.program.request import TraceRequest
from ovdiag.features.request import Request
from ovdiag.features.run.request import RunRequest
from ovdiag.measuring.job import Job
from ovdiag.records.report import Report
from ovdiag.settings.changes import as_words
from ovdiag.settings.like import parse_benchmark_app
from ovdiag.storage.reading import load_report as load_report
from ovdiag.storage.targets import Target, is_someone_elses
from ovdiag.storage.timeline_format import timeline_file

R = TypeVar("R", bound=Request)
# None takes the model from `like`, a benchmark_app command.
Model = str | os.PathLike[str] | None


def run(model: Model, **flags: Any) -> Report:
    """Runs a model for `seconds` or `iterations`."""
    return _report_of(_request(RunRequest, model=model, **flags).job())


def compare(model: Model, a: Mapping[str, Any], b: Mapping[str, Any], **flags: Any) -> Report:
    """Sets side `b` against side `a` for `seconds`. Both start from the settings in `flags`."""
    first, second = ([f"{key}={text}" for key, text in _options(side)] for side in (a, b))
    model = model or a.get("model")
    return _report_of(_request(CompareRequest, model=model, a=first, b=second, **flags).job())


def diagnose(model: Model, **flags: Any) -> Report:
    """Runs the checks, or those in `only`. It stops after `budget` seconds, if given."""
    return _report_of(_request(DiagnoseRequest, model=model, **flags).job())


def optimize(model: Model, **flags: Any) -> Report:
    """Measures each change, or those in `only`, and confirms a plan. `save_model` saves it."""
    return _report_of(_request(OptimizeRequest, model=model, **flags).job())


def capacity(model: Model, **flags: Any) -> Report:
    """Finds the most cameras that can be inferred at `fps`. `max_latency` is in ms."""
    return _report_of(_request(CapacityRequest, model=model, **flags).job())


def trace(command: Sequence[str | os.PathLike[str]], **flags: Any) -> Report:
    """Starts a program, given as its words, and records what it does with OpenVINO.

    `try_` takes the changes of `--try`, as a dict or as a list of "KEY=VALUE".
    """
    if isinstance(command, str):
        raise BadInputError('Give the command as a list of words, such as ["python", "app.py"].')
    tried = flags.pop("try", None) or flags.get("try_")
    flags["try_"] = as_words(tried) if isinstance(tried, Mapping) else tried
    request = _request(TraceRequest, command=command, **flags)
    job, path = request.job(), request.timeline
    if path and is_someone_elses(Path(path)):
        raise BadInputError(f"timeline would overwrite {path}, which ovdiag did not write.")
    with timeline_file(Target(path, is_beside_program=True) if path else None, False) as writer:
        job.on_events = writer.add if writer else None
        return _report_of(job)


def _report_of(job: Job) -> Report:
    try:
        with closing(job):
            job.run(threading.Event())
    except MeasureError:
        # What was measured is kept, and the report's `failure` says why it ended.
        if not job.has_begun:
            raise
    report = job.report()
    if report.failure:
        warnings.warn(f"ovdiag ended early: {report.failure}", RuntimeWarning, stacklevel=3)
    return report


def _request(kind: type[R], **keywords: Any) -> R:
    texts = {}
    for name, flag in kind.flags().items():
        if (given := keywords.pop(name, None)) is not None:
            is_many = flag.is_list and isinstance(given, Iterable) and not isinstance(given, str)
            texts[name] = [*map(str, given if is_many else [given])]
    if keywords and not kind.takes_settings:
        raise BadInputError(f"There is no keyword '{min(keywords)}'.")
    return kind.read(texts, str, options=_options(keywords))


def _options(given: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Returns settings as the command line would have them."""
    keywords = dict(given)
    properties, pairs = keywords.pop("properties", None) or {}, []
    if (like := keywords.pop("like", None)) is not None:
        pasted = parse_benchmark_app(str(like))
        pairs += pasted.options
        if pasted.remark:
            warnings.warn(pasted.remark, stacklevel=4)
    for key, value in keywords.items():
        if key in ("mean", "scale") and isinstance(value, Iterable) and not isinstance(value, str):
            value = ",".join(map(str, value))
        is_repeated = key in ("input", "also", "source") and isinstance(value, list | tuple)
        for each in value if is_repeated else [] if value is None else [value]:
            if key in ("model", "input", "also") and not isinstance(each, str | os.PathLike):
                raise BadInputError(
                    f"{key}: give a file's path, not {type(each).__name__}. Save it first."
                )
            if each != "" or key not in ("input", "also"):
                pairs.append((key, str(each)))
    return pairs + [("property", f"{key}={value}") for key, value in properties.items()]
