"""Adds up the events of each model. Compiles with the same settings count as one model."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ovdiag.records.histogram import LOG_BIN_WIDTH, Histogram
from ovdiag.records.trace import TracedInput, TracedModel
from ovdiag.runner.trace.ring import HAS_FAILED, IS_ASYNC, Events

_MOST_INPUTS, _MOST_SHAPES, _MOST_THREADS, _MOST_PROPERTIES = 16, 8, 1000, 40
# A model that is built in code gets a new number each time.
_NUMBERED_NAME = re.compile(r"Model\d+")
_RECENT_CALLS = 256
UNKNOWN = "an unknown model"


def described(lines: Mapping[str, str]) -> TracedModel:
    def group(prefix: str) -> dict[str, str]:
        pairs = [(k.removeprefix(prefix), v) for k, v in lines.items() if k.startswith(prefix)]
        return dict(pairs[:_MOST_PROPERTIES])

    properties, asked = group("is."), group("asked.")
    own_name = _NUMBERED_NAME.sub("Model", properties.pop("NETWORK_NAME", ""))
    inputs = (group(f"input.{index}.") for index in range(_MOST_INPUTS))
    has_cache = bool(lines.get("cache") or asked.get("CACHE_DIR"))
    cores = lines.get("cores", "")
    is_from_cache = properties.get("LOADED_FROM_CACHE") == "YES"
    return TracedModel(
        name=lines.get("file") or own_name or UNKNOWN,
        device=properties.pop("EXECUTION_DEVICES", "") or lines.get("device", ""),
        asked_device=lines.get("device", ""),
        properties=properties,
        asked=asked,
        has_cache=has_cache or is_from_cache or (False if "cache" in lines else None),
        allowed_cores=int(cores) if re.fullmatch("[1-9][0-9]{0,4}", cores) else None,
        inputs=tuple(
            TracedInput(port.get("name", ""), port["type"], port.get("shape", ""))
            for port in inputs
            if "type" in port
        ),
    )


class ModelTally:
    def __init__(self, model: TracedModel) -> None:
        self.first, self.model = model, model
        # A file that holds the model as it was compiled.
        self.copy: str | None = None
        self.pids: set[int] = set()
        self._threads: set[int] = set()
        self._recent = np.empty((0, 2), np.int64)
        self._all = Histogram()
        self.begin_steady()

    def is_same(self, other: TracedModel) -> bool:
        fields = ("name", "asked_device", "asked", "inputs")
        return all(getattr(self.first, name) == getattr(other, name) for name in fields)

    def begin_steady(self) -> None:
        self.steady_calls, self.steady_ns, self._latencies = 0, 0, Histogram()

    def add(self, **counts: int) -> None:
        totals = {name: getattr(self.model, name) + count for name, count in counts.items()}
        self.model = replace(self.model, **totals)

    def add_tensors(self, lines: Mapping[str, str]) -> None:
        def seen(port: TracedInput, key: str) -> TracedInput:
            fed = [f"[{lines[key + 'fed']}]"] if key + "fed" in lines else []
            is_remote = {"YES": True, "NO": False}.get(
                lines.get(key + "remote", ""), port.is_remote
            )
            shapes = tuple(dict.fromkeys([*port.fed, *fed]))[:_MOST_SHAPES]
            return replace(port, fed=shapes, is_remote=is_remote)

        inputs = tuple(seen(port, f"input.{i}.") for i, port in enumerate(self.model.inputs))
        device = lines.get("is.EXECUTION_DEVICES") or self.model.device
        self.model = replace(self.model, inputs=inputs, device=device)

    def add_calls(self, events: Events, steady_from_ns: int) -> None:
        done = events[events["flags"] & HAS_FAILED == 0]
        is_async = done["flags"] & IS_ASYNC > 0
        self.add(
            calls=len(done), async_calls=int(is_async.sum()), failed_calls=len(events) - len(done)
        )
        if len(self._threads) < _MOST_THREADS:
            self._threads.update(np.unique(done["thread"]).tolist())
        _count_latencies(self._all, done)
        steady = done[done["end_ns"] > steady_from_ns]
        _count_latencies(self._latencies, steady)
        self.steady_calls += len(steady)
        self.steady_ns += int((steady["end_ns"] - steady["begin_ns"].clip(steady_from_ns)).sum())
        spans = np.concatenate([self._recent, np.stack([done["begin_ns"], done["end_ns"]], 1)])
        self._recent = spans[-_RECENT_CALLS:]
        begins, ends = np.sort(spans[:, 0]), np.sort(spans[:, 1])
        at_once = np.arange(1, len(begins) + 1) - np.searchsorted(ends, begins, "right")
        most = max(self.model.most_in_flight, int(at_once.max(initial=0)))
        self.model = replace(self.model, most_in_flight=most, threads=len(self._threads))

    def snapshot(self, steady_s: float | None) -> TracedModel:
        latencies = self._latencies if self._latencies.total else self._all
        model = replace(
            self.model, latency_ms=latencies.percentile_ms(50), p90_ms=latencies.percentile_ms(90)
        )
        if not steady_s or not self.steady_calls:
            return model
        return replace(
            model, fps=self.steady_calls / steady_s, in_flight=self.steady_ns / 1e9 / steady_s
        )


def _count_latencies(histogram: Histogram, calls: Events) -> None:
    times_ms = (calls["end_ns"] - calls["begin_ns"]).clip(1) / 1e6
    bins, counts = np.unique(np.floor(np.log(times_ms) / LOG_BIN_WIDTH), return_counts=True)
    histogram.add(bins.astype(int).tolist(), counts.tolist())
