"""Which changes are worth trying in a program, and which of them to make together."""

from collections.abc import Iterable, Mapping, Sequence

from ovdiag.features.program.rules.effects import took_effect
from ovdiag.features.program.rules.gains import helps
from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import Finding
from ovdiag.records.metrics import START_UP
from ovdiag.records.report import Report
from ovdiag.records.thresholds import NEAR_TIE_SPEEDUP, WORTHWHILE_SPEEDUP
from ovdiag.records.traced_model import TracedModel
from ovdiag.records.tries import Try
from ovdiag.settings import ZERO_COPY, Settings, differences
from ovdiag.settings import changes as keys

MOST_CANDIDATES = 5
ASYNC = "async"
_TUNING = (keys.STREAMS, keys.THREADS, keys.PRECISION)
# Another device frees the CPU for the program, so it may help even if it is a little slower alone.
_DEVICE_WORTH_A_TRY = 0.7
_WORTH_A_CACHE_MS = 700
# A model that is busy for less of the time than this may keep up on half its threads.
_HALF_IDLE = 0.35


def _as_changes(before: Settings, after: Settings, model: TracedModel) -> dict[str, str]:
    """Returns nothing for a change that needs new code."""
    changed = differences(before, after)
    properties = changed.pop("properties", {})
    if keys.SHAPE in changed and model.shapes and model.shapes.count == 1:
        changed = {k: v for k, v in changed.items() if k not in ("data_shape", "inputs")}
    if not changed.keys() <= {keys.DEVICE, keys.HINT, keys.SHAPE, keys.WEIGHTS, *_TUNING}:
        return {}
    found = {key: str(value or keys.DEFAULT) for key, value in changed.items()}
    if keys.HINT in found:
        found[keys.HINT] = after.hint_in_use
    if keys.DEVICE in found:
        found = {key: value for key, value in found.items() if value != keys.DEFAULT}
    new = properties.items() - before.properties.items()
    return found | {keys.PROPERTY + name: value for name, value in sorted(new)}


def _timed(diagnosed: Report) -> Iterable[tuple[Settings, Settings, float]]:
    for each in diagnosed.comparisons:
        before, after = (diagnosed.runs[place].settings for place in (each.a, each.b))
        is_worse = after.weights and each.agreement and each.agreement.falls_short
        if (speedup := each.on(THROUGHPUT).speedup) and not is_worse:
            yield before, after, speedup


def from_diagnosis(diagnosed: Report, model: TracedModel, case: Traced) -> list[Try]:
    """Returns the changes that make this model faster alone."""
    found = []
    for before, after, speedup in _timed(diagnosed):
        # The model alone may have had a setting spelled out that the program has anyway.
        changes = {
            key: value
            for key, value in _as_changes(before, after, model).items()
            if not took_effect({key: value}, [model]) or key.startswith(keys.PROPERTY)
        }
        least = _DEVICE_WORTH_A_TRY if keys.DEVICE in changes else WORTHWHILE_SPEEDUP
        if changes and speedup >= least:
            found.append(Try(case.for_model(model, changes), alone_speedup=speedup))
    return found


def gains_needing_code(diagnosed: Report) -> dict[str, float]:
    """Returns what the model alone gains by each change that only the program's code can make."""
    found: dict[str, float] = {}
    for before, after, speedup in _timed(diagnosed):
        is_async = (before.mode, after.mode) == ("sync", ASYNC)
        is_shared = before.feed == "copy" and after.feed in (ZERO_COPY, "shared", "host")
        if is_async != is_shared and before.device == after.device:
            name = ASYNC if is_async else ZERO_COPY
            found[name] = max(speedup, found.get(name, 0))
    return {name: speedup for name, speedup in found.items() if speedup >= WORTHWHILE_SPEEDUP}


def candidates(case: Traced, findings: Sequence[Finding], alone: Sequence[Try]) -> list[Try]:
    """Returns the cures for what the trace shows, and then what helps a model alone."""
    by_gain = sorted(alone, key=lambda each: -(each.alone_speedup or 0))
    seen = [Try(finding.changes) for finding in findings if finding.changes]
    found: list[Try] = []
    for each in (*seen, *_unraised(case), *by_gain):
        twins = [i for i, known in enumerate(found) if _has_same_aim(known, each)]
        if not twins:
            found.append(each)
        elif found[twins[0]].alone_speedup is None:
            found[twins[0]] = Try(found[twins[0]].changes, alone_speedup=each.alone_speedup)
    return found[:MOST_CANDIDATES]


def _has_same_aim(one: Try, other: Try) -> bool:
    """A shape has many spellings, and the latency hint gathers no batches either."""

    def aim(tried: Try) -> set[tuple[str, str, str]]:
        aims = set()
        for key, value in tried.changes.items():
            model, setting = keys.split_key(key)
            if setting == f"{keys.PROPERTY}ALLOW_AUTO_BATCHING":
                setting, value = keys.HINT, "latency"
            if value != keys.DEFAULT:
                aims.add((model, setting, "" if setting == keys.SHAPE else value))
        return aims

    return aim(one) == aim(other)


def _unraised(case: Traced) -> list[Try]:
    """Returns those that no finding names, since a trace alone cannot tell if they matter."""
    models, found = case.trace.models, []
    uncached_ms = sum(model.compile_ms or 0 for model in models if model.has_cache is False)
    if uncached_ms >= _WORTH_A_CACHE_MS:
        found.append(Try({keys.CACHE: keys.ON}))
    busiest = case.trace.main_model
    threads = busiest.properties.get(keys.PROPERTIES[keys.THREADS], "") if busiest else ""
    is_idle = case.is_paced and (case.trace.inside_share or 1) < _HALF_IDLE
    if busiest and is_on_cpu(busiest) and is_idle and threads.isdecimal() and int(threads) > 1:
        found.append(Try({keys.THREADS: str(int(threads) // 2)}))
    asked = busiest.asked.get(keys.PROPERTIES[keys.THREADS], "") if busiest else ""
    is_held = asked.isdecimal() and 0 < int(asked) < (case.program.allowed_cores or 0)
    if is_held and not case.is_paced:
        found.append(Try({keys.THREADS: keys.DEFAULT}))
    return found


def combinations(promising: Sequence[Try]) -> list[dict[str, str]]:
    """Returns what to confirm: all of them together, and failing that the best with the cache."""
    in_order = sorted(promising, key=lambda each: (each.goal == START_UP, -(each.speedup or 0)))
    # One that may be luck must not ride along with a clear gain.
    in_order = [
        each
        for each in in_order
        if each is in_order[0] or helps(each) or (each.alone_speedup or 0) >= NEAR_TIE_SPEEDUP
    ]
    together: dict[str, str] = {}
    for each in in_order:
        if not _clash(together, each.changes):
            together |= each.changes
    caches = [pair for each in in_order if each.goal == START_UP for pair in each.changes.items()]
    best = dict([*in_order[0].changes.items(), *caches]) if in_order else {}
    return [each for each in (together, best if best != together else {}) if each]


def _clash(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Tuning that was found on one device means nothing on another."""
    for first in map(keys.split_key, one):
        for second in map(keys.split_key, other):
            settings = {first[1], second[1]}
            is_same_model = first[0] == second[0] or not (first[0] and second[0])
            is_moved = keys.DEVICE in settings and bool(settings & {*_TUNING})
            if is_same_model and (len(settings) == 1 or is_moved):
                return True
    return False
