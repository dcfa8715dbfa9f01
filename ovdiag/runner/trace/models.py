"""Adds up the events of each model. Compiles with the same settings count as one model."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ovdiag.records.histogram import LOG_BIN_WIDTH, Histogram
from ovdiag.records.language import PAGED, STATEFUL
from ovdiag.records.traced_model import (
    KMP,
    OPENMP_BINDINGS,
    PROC_BIND,
    Shapes,
    TracedInput,
    TracedModel,
    sizes_of,
)
from ovdiag.runner.trace.generation import GenerationTally
from ovdiag.runner.trace.ring import EVENT, HAS_FAILED, IS_ASYNC, IS_UNTIMED, Events, compile_keys

_MOST_INPUTS, _MOST_SHAPES, _MOST_THREADS, _MOST_PROPERTIES = 16, 8, 1000, 40
# A model that is built in code gets a new number each time.
_NUMBERED_NAME = re.compile(r"Model\d+")
_RECENT_CALLS = 256
_MOST_KNOWN_SHAPES, _MOST_CHANNELS, _MOST_COMPILES_AT_ONCE = 4096, 4, 64
# With more untimed calls than this, the timed ones are no fair sample.
_MOST_UNTIMED_SHARE = 0.1
# AUTO lists these of each of its devices, as in {CPU:{NUM_STREAMS:2,…}}.
_OF_A_DEVICE = (
    "PERFORMANCE_HINT", "INFERENCE_PRECISION_HINT", "EXECUTION_MODE_HINT", "NUM_STREAMS",
    "INFERENCE_NUM_THREADS", "ENABLE_CPU_PINNING", "AUTO_BATCH_TIMEOUT", "GPU_QUEUE_THROTTLE",
)  # fmt: skip
UNKNOWN = "an unknown model"
THE_REST = TracedModel("other models", "", is_the_rest=True)


def cache_folder(lines: Mapping[str, str]) -> str:
    keys = ("asked.CACHE_DIR", "asked.CACHE_PATH", "core.CACHE_DIR", "cache")
    # An empty folder in the compile turns the Core's cache off.
    return "" if lines.get(keys[0]) == "" else next(filter(None, map(lines.get, keys)), "")


def _bindings(variables: Mapping[str, str]) -> Iterator[str]:
    """Yields those of OpenMP's variables that make it bind its threads to cores."""
    is_off = variables.get(PROC_BIND, "").lower() == "false"
    for name in OPENMP_BINDINGS:
        words = set(re.findall(r"\w+", variables.get(name, "").lower()))
        if words - {"verbose"} and not words & {"none", "disabled"} and (name == KMP or not is_off):
            yield name


def described(lines: Mapping[str, str]) -> TracedModel:
    def group(prefix: str) -> dict[str, str]:
        pairs = [(k.removeprefix(prefix), v) for k, v in lines.items() if k.startswith(prefix)]
        return dict(pairs[:_MOST_PROPERTIES])

    properties, asked = group("is."), group("asked.")
    # GenAI passes this by itself, to name its cache's entry.
    asked.pop("CACHE_MODEL_PATH", None)
    own_name = _NUMBERED_NAME.sub("Model", properties.pop("NETWORK_NAME", ""))
    inputs = (group(f"input.{index}.") for index in range(_MOST_INPUTS))
    has_cache = bool(cache_folder(lines))
    cores = lines.get("cores", "")
    is_from_cache = properties.get("LOADED_FROM_CACHE") == "YES"
    return TracedModel(
        name=lines.get("file") or own_name or UNKNOWN,
        device=properties.pop("EXECUTION_DEVICES", "") or lines.get("device", ""),
        asked_device=lines.get("device", ""),
        properties=properties,
        asked=asked,
        on_core={key: value for key, value in group("core.").items() if key != "CACHE_DIR"},
        is_compiled_from_path=bool(lines.get("file")) and lines.get("copy") == lines.get("file"),
        attention=lines.get("generates") if lines.get("generates") in (PAGED, STATEFUL) else None,
        replacement=lines.get("replacement", ""),
        variables=group("variable."),
        bound_by=next(_bindings(group("binding.")), ""),
        is_imported=lines.get("imported") == "YES",
        has_cache=has_cache or is_from_cache or (False if "cache" in lines else None),
        allowed_cores=int(cores) if re.fullmatch("[1-9][0-9]{0,4}", cores) else None,
        inputs=tuple(
            TracedInput(port.get("name", ""), port["type"], port.get("shape", ""))
            for port in inputs
            if "type" in port
        ),
    )


class ModelTally:
    def __init__(self, model: TracedModel, outputs_digest: str | None) -> None:
        self.first, self.model, self._outputs_digest = model, model, outputs_digest
        # A file that holds the model as it was compiled.
        self.copy: str | None = None
        # What names it in every start of the program, and names the folder of its recordings.
        self.key = ""
        self.pids: set[int] = set()
        self._threads: set[int] = set()
        self._recent, self._known_shapes = np.empty(0, EVENT), set[str]()
        self._all, self._stands_in_from_s = Histogram(), math.inf
        self._shapes: Shapes | None = Shapes()
        self.generation = GenerationTally()
        self.begin_steady()

    def is_same(self, other: TracedModel, outputs_digest: str | None) -> bool:
        fields = ("name", "asked_device", "asked", "inputs")
        is_alike = all(getattr(self.first, name) == getattr(other, name) for name in fields)
        return is_alike and self._outputs_digest == outputs_digest

    def begin_steady(self) -> None:
        self.steady_calls = self.steady_pictures = self.steady_ns = self._untimed = 0
        self._latencies = Histogram()
        self._shapes = self._shapes and Shapes(self._shapes.count)

    def add(self, **counts: int) -> None:
        totals = {name: getattr(self.model, name) + count for name, count in counts.items()}
        self.model = replace(self.model, **totals)

    @property
    def _first_sizes(self) -> list[int | None]:
        ports = self.model.inputs
        return sizes_of(next(iter(ports[0].fed), ports[0].shape)) if ports else [None]

    @property
    def picture_size(self) -> int | None:
        """Returns the values in its first input, for one of a batch."""
        sizes = self._first_sizes
        return None if None in sizes else math.prod(filter(None, sizes[len(sizes) > 1 :]))

    def pictures_in(self, calls: Events) -> int:
        """Counts a batch of pictures as that many. Any other call counts as one."""
        batch, *rest = self._first_sizes
        channels = [size for size in rest[::2] if size and size <= _MOST_CHANNELS]
        if len(rest) != 3 or not channels:
            return len(calls)
        return int(np.where(calls["amount"] > 0, calls["amount"], batch or 1).sum())

    def add_tensors(self, lines: Mapping[str, str], at_s: float) -> bool:
        """Returns whether it has moved to another device."""
        answers, before = {"YES": True, "NO": False}, self.model
        inputs = tuple(
            replace(
                port,
                is_remote=answers.get(lines.get(f"input.{i}.remote", ""), port.is_remote),
                is_surface=answers.get(lines.get(f"input.{i}.surface", ""), port.is_surface),
            )
            for i, port in enumerate(before.inputs)
        )
        device = lines.get("is.EXECUTION_DEVICES") or before.device
        own = lines.get("devices", "").partition(device.strip("()") + ":{")[2]
        found = {name: re.search(rf"\b{name}:([\w.-]+)", own) for name in _OF_A_DEVICE}
        properties = before.properties | {name: each[1] for name, each in found.items() if each}
        self.model = replace(before, inputs=inputs, device=device, properties=properties)
        if device.startswith("("):
            self._stands_in_from_s = min(self._stands_in_from_s, at_s)
        if device.startswith("(") or (before.device.startswith("(") and before.calls):
            self.model = replace(self.model, stand_in_s=max(0.0, at_s - self._stands_in_from_s))
        self._shapes = None if "unread" in lines else self._shapes
        return bool(before.calls) and device.strip("()") != before.device.strip("()")

    def add_outputs(self, lines: Mapping[str, str]) -> None:
        found = re.fullmatch(
            r"(\d{1,18}) ([0-9,]{0,200})", f"{lines.get('bytes')} {lines.get('largest')}"
        )
        if found and int(found[1]) > (self.model.output_bytes or 0):
            shape = f"[{found[2]}]"
            self.model = replace(self.model, output_bytes=int(found[1]), largest_output=shape)

    def add_shapes(self, lines: Mapping[str, str], gained_bytes: int, at_s: float | None) -> None:
        """Takes shapes that are new to one compile. `at_s` is None during the start-up."""
        fed = [f"[{lines.get(f'input.{i}.fed', '')}]" for i in range(len(self.model.inputs))]
        if not (self._shapes and all(re.fullmatch(r"\[[0-9,]{0,200}\]", each) for each in fed)):
            return
        inputs = tuple(
            replace(port, fed=tuple(dict.fromkeys([*port.fed, shape]))[:_MOST_SHAPES])
            for port, shape in zip(self.model.inputs, fed, strict=True)
        )
        if len(self._known_shapes) < _MOST_KNOWN_SHAPES:
            self._known_shapes.add(" ".join(fed))
        self.model, shapes = replace(self.model, inputs=inputs), self._shapes
        self._shapes = replace(shapes, count=len(self._known_shapes))
        if at_s is None or self._shapes.count == shapes.count:
            return
        first_s, total = shapes.first_s or at_s, shapes.gained_bytes + gained_bytes
        self._shapes = replace(self._shapes, first_s=first_s, last_s=at_s, gained_bytes=total)
        if gained_bytes > shapes.costliest_bytes:
            self._shapes = replace(
                self._shapes,
                costliest=" ".join(fed),
                costliest_bytes=gained_bytes,
                costliest_s=at_s,
            )

    def add_calls(self, events: Events, steady_from_ns: int) -> None:
        done = events[events["flags"] & HAS_FAILED == 0]
        is_async = done["flags"] & IS_ASYNC > 0
        self.add(
            calls=len(done), async_calls=int(is_async.sum()), failed_calls=len(events) - len(done)
        )
        if self.model.attention:
            self.generation.add(done)
        if len(self._threads) < _MOST_THREADS:
            self._threads.update(np.unique(done["thread"]).tolist())
        _count_latencies(self._all, done)
        steady = done[done["end_ns"] > steady_from_ns]
        _count_latencies(self._latencies, steady)
        self.steady_calls += len(steady)
        self.steady_pictures += self.pictures_in(steady)
        self.steady_ns += int((steady["end_ns"] - steady["begin_ns"].clip(steady_from_ns)).sum())
        self._untimed += int((steady["flags"] & IS_UNTIMED > 0).sum())
        calls = np.concatenate([self._recent, done])
        self._recent, keys = calls[-_RECENT_CALLS:], compile_keys(calls)
        each = (calls[keys == key] for key in np.unique(keys)[-_MOST_COMPILES_AT_ONCE:])
        self.model = replace(
            self.model,
            most_in_flight=max(self.model.most_in_flight or 0, _most_at_once(calls)),
            most_in_flight_each=max(
                [self.model.most_in_flight_each or 0, *map(_most_at_once, each)]
            ),
            threads=len(self._threads),
        )

    @property
    def is_timed(self) -> bool:
        return self._untimed <= _MOST_UNTIMED_SHARE * self.steady_calls

    def snapshot(self, begun_ns: int, steady_s: float | None, fps: float | None) -> TracedModel:
        shapes = self._shapes if self._shapes and self._shapes.count else None
        model = replace(self.model, shapes=shapes, generation=self.generation.snapshot(begun_ns))
        if steady_s and self.steady_calls:
            rate = self.steady_calls / steady_s
            model = replace(model, fps=rate, calls_per_frame=fps and rate / fps)
        if not self.is_timed:
            return replace(model, most_in_flight=None, most_in_flight_each=None)
        latencies = self._latencies if self._latencies.total else self._all
        model = replace(
            model, latency_ms=latencies.percentile_ms(50), p90_ms=latencies.percentile_ms(90)
        )
        if not (steady_s and self.steady_calls):
            return model
        in_flight = self.steady_ns / 1e9 / steady_s
        return replace(model, in_flight=in_flight, ms_per_frame=fps and 1000 * in_flight / fps)


def _most_at_once(calls: Events) -> int:
    begins, ends = np.sort(calls["begin_ns"]), np.sort(calls["end_ns"])
    at_once = np.arange(1, len(begins) + 1) - np.searchsorted(ends, begins, "right")
    return int(at_once.max(initial=0))


def _count_latencies(histogram: Histogram, calls: Events) -> None:
    timed = calls[calls["flags"] & IS_UNTIMED == 0]
    times_ms = (timed["end_ns"] - timed["begin_ns"]).clip(1) / 1e6
    bins, counts = np.unique(np.floor(np.log(times_ms) / LOG_BIN_WIDTH), return_counts=True)
    histogram.add(bins.astype(int).tolist(), counts.tolist())
