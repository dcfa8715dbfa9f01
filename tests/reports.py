"""Reports for tests: the stored ones, and any that the format allows."""

import dataclasses
import gzip
import types
import typing
from pathlib import Path

from hypothesis import strategies as st

from ovdiag.features import views_of
from ovdiag.records.finding import STATUSES
from ovdiag.records.report import Report
from ovdiag.records.run import Latency, Run, Sample, Summary
from ovdiag.settings import Settings
from ovdiag.storage.json_format import from_json

FIXTURES = Path(__file__).parent / "fixtures"


def stored_bytes(name):
    return gzip.decompress((FIXTURES / f"{name}.json.gz").read_bytes())


def stored(name):
    return from_json(stored_bytes(name))


def _values(kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return st.none() | _values(arguments[0])
    if origin is tuple:
        return st.lists(_values(arguments[0]), max_size=2).map(tuple)
    if origin is dict:
        return st.dictionaries(st.text(max_size=4), _values(arguments[1]), max_size=2)
    if dataclasses.is_dataclass(kind):
        return st.builds(kind, **{k: _values(v) for k, v in typing.get_type_hints(kind).items()})
    return {
        str: st.text(max_size=8) | st.just("\x1b[2J"),
        bool: st.booleans(),
        int: st.integers(-5, 10**12),
        float: st.floats(-1e15, 1e15, width=64).map(lambda value: round(value, 40)),
    }[kind]


def _made_valid(report):
    replace = dataclasses.replace
    comparisons = tuple(replace(c, a=0, b=len(report.runs) - 1) for c in report.comparisons)
    return replace(
        report,
        format=1,
        trace=report.trace and replace(report.trace, diagnosed_model=0),
        comparisons=comparisons if report.runs else (),
        findings=tuple(replace(f, status=STATUSES[len(f.id) % 5]) for f in report.findings),
    )


any_report = _values(Report).map(_made_valid)


def live_run(fps=100, seconds=10, start_s=1.0, **settings):
    """A finished run. `fps` may be a function of the time, and memory grows by 1 MiB a second."""
    fps_at = fps if callable(fps) else lambda t_s: fps
    steady = [
        Sample(
            t,
            "steady",
            fps_at(t),
            1000 / fps_at(t),
            2000 / fps_at(t),
            (100 + t) * 2**20,
            span_s=1,
            cpu_cores=1.5,
        )
        for t in range(2, seconds + 1)
    ]
    frames = sum(sample.frames for sample in steady)
    summary = Summary(
        frames,
        len(steady),
        frames / len(steady),
        Latency(1000 * len(steady) / frames),
        read_ms=0,
        compile_ms=1000 * start_s,
        first_inference_ms=0.01,
        rss_bytes=steady[-1].rss_bytes,
    )
    asked = Settings(**{"model": "builtin:tiny", "device": "CPU", **settings})
    return Run(asked, summary=summary, samples=(Sample(1, "compile", span_s=1), *steady))


def lead_view(report):
    return views_of(report)[0]
