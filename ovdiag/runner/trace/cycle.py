"""Finds a program's frame in its latest calls: which model begins one, and how many calls it takes.

The evidence is the time that a thread spends between its calls. Reading a frame, or waiting for it,
takes much longer than going from one crop or tile to the next.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ovdiag.runner.trace.ring import IS_ASYNC, Events

# A gap that parts two groups of calls is this much longer than those within a group.
_LONG_GAP, _LEAST_LONG_NS, _LEAST_GAP_NS = 5, 1_000_000, 20_000
# Such gaps must take this much of the time. Less may be a log line now and then.
_LEAST_PARTING_SHARE = 0.1
_REGULAR_SHARE, _MOST_CALLS_A_FRAME, _LEAST_GROUPS = 0.85, 16, 4
_SAME_RATE = 0.03
# A model with fewer of the calls than this is a warm-up or a rare extra.
_LEAST_CALL_SHARE = 0.01
# Calls whose intervals scatter less than this follow a camera of their own.
_EVEN_INTERVALS = 0.25


class Cycle(NamedTuple):
    # The place of the model whose pictures are the frames.
    model: int
    calls: int


class _Calls(NamedTuple):
    """Sorted by thread and time. A thread's first call is left out, since it has no gap."""

    model: NDArray[np.int64]
    previous: NDArray[np.int64]
    thread: NDArray[np.int64]
    pid: NDArray[np.int64]
    begin_ns: NDArray[np.int64]
    gap_ns: NDArray[np.int64]
    sleep_ns: NDArray[np.int64]
    is_async: NDArray[np.bool_]

    def repeats(self, model: int) -> NDArray[np.bool_]:
        return (self.model == model) & (self.previous == model)  # type: ignore[no-any-return]


def find_cycle(
    events: Events,
    places: NDArray[np.int64],
    picture_sizes: Mapping[int, int | None],
    files: Mapping[int, str] | None = None,
) -> Cycle | None:
    """Takes finished calls and their models. Returns None where the frame cannot be told."""
    calls = _with_gaps(events, places)
    models, counts = np.unique(places, return_counts=True)
    rates = {
        model: count
        for model, count in zip(models.tolist(), counts.tolist(), strict=True)
        if count >= max(2, _LEAST_CALL_SHARE * len(places))
    }
    lead = _leading_model(calls, rates, picture_sizes) if rates else None
    # A batch of changing size may as well hold the crops of one frame.
    if lead is None or not _is_regular(events["amount"][places == lead]):
        return None
    twins = (model for model in rates if files and files.get(model, "") == files.get(lead))
    if any(_stands_in(calls, model, lead) for model in twins if model != lead):
        return None
    size = _calls_in_a_frame(calls, lead)
    return Cycle(lead, size) if size else None


def _stands_in(calls: _Calls, twin: int, lead: int) -> bool:
    """Says whether the lead's file, compiled for another size, takes some frames in its place.

    In a pyramid of sizes, each is called once for every frame, and so never twice in a row.
    """
    return bool(min(calls.repeats(twin).sum(), calls.repeats(lead).sum()) >= _LEAST_GROUPS)


def _with_gaps(events: Events, places: NDArray[np.int64]) -> _Calls:
    order = np.lexsort((events["begin_ns"], events["thread"]))
    events, places = events[order], places[order]
    is_async = events["flags"] & IS_ASYNC > 0
    left_ns = np.where(is_async, events["begin_ns"], events["end_ns"])
    follows = np.flatnonzero(events["thread"][1:] == events["thread"][:-1]) + 1
    own, gaps_ns = events[follows], (events["begin_ns"][follows] - left_ns[follows - 1]).clip(0)
    sleeps_ns = np.minimum(gaps_ns, own["gap_ns"] - own["busy_ns"])
    return _Calls(
        places[follows], places[follows - 1], own["thread"], own["pid"], own["begin_ns"],
        gaps_ns, sleeps_ns, is_async[follows],
    )  # fmt: skip


def _leading_model(
    calls: _Calls, rates: Mapping[int, int], sizes: Mapping[int, int | None]
) -> int | None:
    def is_as_often(a: int, b: int) -> bool:
        return abs(rates[a] - rates[b]) <= max(2, _SAME_RATE * rates[a])

    outer = [model for model in rates if not _is_inner(calls, model)] or list(rates)
    # A detector sees a larger picture than the models that see its crops.
    outer.sort(key=lambda model: (-(sizes.get(model) or 0), rates[model]))
    lead, *others = outer
    # The larger model may run only on some frames, as a detector does beside a tracker.
    for other in (model for model in rates if rates[model] > rates[lead]):
        if _sleeps_between(calls, other, lead):
            return other if _regular_size(_calls_between_sleeps(calls, other)) else None
    for other in (model for model in others if not is_as_often(lead, model)):
        if not np.isin(calls.thread[calls.model == other], calls.thread[calls.model == lead]).any():
            if not _is_fed_by(calls, other, lead):
                return None
        elif (
            rates[other] > rates[lead]
            and _is_frame_between(calls, other)
            and _regular_size(_group_sizes(calls.model == lead, calls.thread))
        ):
            return None
        if not (sizes.get(lead) and sizes.get(other)) and rates[other] < 2 * rates[lead]:
            return None
    return lead


def _is_inner(calls: _Calls, model: int) -> bool:
    """Says whether it is called again much sooner than another model is, as for each crop."""
    repeats = calls.repeats(model)
    others = (calls.previous == model) & (calls.model != model)
    if min(repeats.sum(), others.sum()) < _LEAST_GROUPS:
        return False
    least_ns = max(2 * np.median(calls.gap_ns[repeats]), 10 * _LEAST_GAP_NS)
    return bool(np.median(calls.gap_ns[others]) > least_ns)


def _sleeps_between(calls: _Calls, model: int, lead: int) -> bool:
    """Says whether the lead's thread often waits for a frame between two calls of this model."""
    leading = calls.thread[calls.model == lead]
    is_own = calls.repeats(model) & ~calls.is_async & np.isin(calls.thread, leading)
    sleeps_ns = calls.sleep_ns[is_own]
    sleeps_ns = sleeps_ns[sleeps_ns >= _LEAST_LONG_NS]
    has_weight = sleeps_ns.sum() >= _LEAST_PARTING_SHARE * np.ptp(calls.begin_ns)
    return bool(has_weight and 2 * len(sleeps_ns) >= len(leading))


def _calls_between_sleeps(calls: _Calls, model: int) -> NDArray[np.int64]:
    own = np.flatnonzero(calls.model == model)
    slept_ns = np.diff(np.cumsum(calls.sleep_ns)[own], prepend=0)
    return _group_sizes(slept_ns >= _LEAST_LONG_NS, calls.thread[own])


def _is_frame_between(calls: _Calls, model: int) -> bool:
    repeats = calls.repeats(model)
    return bool(repeats.any() and np.median(calls.gap_ns[repeats]) >= _LEAST_LONG_NS)


def _is_fed_by(calls: _Calls, model: int, lead: int) -> bool:
    """Says whether a model on threads of its own is a later stage of the same frames.

    Such a stage gets its work in bursts, or else it holds the first one up.
    """
    own, leading = calls.model == model, calls.model == lead
    if own.sum() < _LEAST_GROUPS or not np.isin(calls.pid[own], calls.pid[leading]).any():
        return False
    intervals = np.diff(np.sort(calls.begin_ns[own]))
    is_even = np.std(intervals) < _EVEN_INTERVALS * np.mean(intervals)
    sleeps, lead_sleeps = (calls.sleep_ns[each].mean() >= _LEAST_LONG_NS for each in (own, leading))
    return bool(not is_even if sleeps else lead_sleeps)


def _calls_in_a_frame(calls: _Calls, lead: int) -> int | None:
    """Returns 1 unless its calls come in groups. Only equal groups between waits are a cycle."""
    own = np.flatnonzero(calls.model == lead)
    if len(own) < 2 * _LEAST_GROUPS:
        return 1
    threads, is_async = calls.thread[own], bool(calls.is_async[own].any())
    span_ns = np.ptp(calls.begin_ns[own]) * len(np.unique(threads))

    def groups(gaps_ns: NDArray[np.int64]) -> NDArray[np.int64] | None:
        between_ns = np.diff(np.cumsum(gaps_ns)[own], prepend=0)
        short_ns, long_ns = np.quantile(between_ns, (0.25, 0.97))
        short_ns = max(short_ns, _LEAST_GAP_NS)
        is_long = between_ns > math.sqrt(short_ns * long_ns)
        is_parted = long_ns >= max(_LONG_GAP * short_ns, _LEAST_LONG_NS)
        has_weight = between_ns[is_long].sum() >= _LEAST_PARTING_SHARE * span_ns
        return _group_sizes(is_long, threads) if is_parted and has_weight else None

    # An async thread also sleeps until a request is free, and several may end together.
    whole = None if is_async else groups(calls.sleep_ns)
    if whole is not None and (size := _regular_size(whole)):
        return size if size <= _MOST_CALLS_A_FRAME else None
    # A camera's frames may arrive in clumps, but each still needs its own work. Long work between
    # groups may be the reading of a frame, or a snapshot that it saves of every tenth.
    return 1 if groups(calls.gap_ns - calls.sleep_ns) is None else None


def _group_sizes(begins_group: NDArray[np.bool_], threads: NDArray[np.int64]) -> NDArray[np.int64]:
    firsts = np.flatnonzero(begins_group)
    return np.compress(threads[firsts[1:]] == threads[firsts[:-1]], np.diff(firsts))


def _regular_size(sizes: NDArray[np.int64]) -> int | None:
    is_regular = len(sizes) >= _LEAST_GROUPS and _is_regular(sizes)
    return int(np.median(sizes)) if is_regular else None


def _is_regular(sizes: NDArray[np.int64]) -> bool:
    return bool(np.mean(sizes == np.median(sizes)) >= _REGULAR_SHARE)
