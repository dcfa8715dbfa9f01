"""The differences that can explain a change of speed, likeliest first, and how to try them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import eq

from ovdiag.features.compare import facts
from ovdiag.features.compare.facts import FACTS, Fact, Side
from ovdiag.records.run import Run
from ovdiag.records.thresholds import WORTHWHILE_SPEEDUP
from ovdiag.settings import Settings, differences
from ovdiag.settings import changes as keys
from ovdiag.settings.sources import source_name
from ovdiag.views import captions
from ovdiag.views.figures import count, duration, listed, printable, sentences, shortened

_MOST_CHARS = 120
_MOST_OF_A_CHANGE = 0.6
# One set-up, run twice on a shared box, can differ by this factor.
_DRIFT = 1.25
# Settings that have a fact of their own, or that only name a place on one box.
_TOLD_ELSEWHERE = ("model", "device", "cores", "variables", "python", "cache_dir")


@dataclass(frozen=True)
class Difference:
    name: str
    text: str
    # False if it should have made the speed change the other way.
    can_explain: bool = True
    # It is a setting that changed nothing which OpenVINO reports.
    is_idle: bool = False

    @property
    def in_a_sentence(self) -> str:
        is_a_name = self.name.startswith(("CPU", "GPU", "BIOS", "Linux"))
        name = self.name if is_a_name else self.name[0].lower() + self.name[1:]
        return f"{self.name if self.name == facts.OPENVINO else f'the {name}'}: {self.text}"


def between(before: Run, after: Run, speedup: float | None) -> list[Difference]:
    sides = Side(before), Side(after)
    found = (_difference(fact, *sides, speedup) for fact in FACTS if any(map(fact.matters, sides)))
    return sorted(filter(None, found), key=lambda each: (not each.can_explain, each.is_idle))


def is_only_the_cache(before: Run, after: Run) -> bool:
    names = [each.name for each in between(before, after, None)]
    changed = differences(before.settings, after.settings).keys() - {*_TOLD_ELSEWHERE}
    return names == [facts.SETTINGS] and changed == {"cache"}


def _changed_nothing(before: Run, after: Run) -> bool:
    changed = differences(before.settings, after.settings).keys() - {*_TOLD_ELSEWHERE}
    # Fewer cores change the threads too, so only what was asked for is looked up.
    asked = changed - {"cache", "properties"}
    read_back = ([getattr(run.effective, key, run) for key in asked] for run in (before, after))
    return not before.program and asked <= keys.PROPERTIES.keys() and eq(*read_back)


def _difference(fact: Fact, before: Side, after: Side, speedup: float | None) -> Difference | None:
    if fact.name in _OWN_WORDS:
        text = _OWN_WORDS[fact.name](before, after)
        is_idle = fact.name == facts.SETTINGS and _changed_nothing(before.run, after.run)
        said = shortened(printable(text), _MOST_CHARS)
        return Difference(fact.name, said, is_idle=is_idle) if text else None
    was, now, ranks = fact.say(before), fact.say(after), (fact.rank(before), fact.rank(after))
    if was is None or now is None or was == now:
        return None
    if fact.identity(before) and fact.identity(before) == fact.identity(after):
        return None
    ratio = ranks[1] / ranks[0] if ranks[0] and ranks[1] else 1.0
    if 1 / fact.noise < ratio < fact.noise:
        return None
    is_against = speedup is not None and (ratio - 1) * (speedup - 1) < 0 and has_changed(speedup)
    return Difference(
        fact.name, shortened(printable(f"{was} → {now}"), _MOST_CHARS), not is_against
    )


def has_changed(speedup: float) -> bool:
    return max(speedup, 1 / speedup) >= WORTHWHILE_SPEEDUP


def _names(side: Side) -> str:
    paths = [model.name for model in side.models] or [side.run.settings.model]
    return listed(captions.model_name(Settings(path)) for path in paths)


def _model(before: Side, after: Side) -> str:
    names, digests = [_names(before), _names(after)], [FACTS[0].say(before), FACTS[0].say(after)]
    if not all(names) or (None not in digests and digests[0] == digests[1]):
        return ""
    if names[0] != names[1]:
        return " → ".join(names)
    known = [side.run.model and captions.model_caption(side.run.model) for side in (before, after)]
    if None not in known and known[0] != known[1] and not _settings(before, after):
        return f"another under the same name ({known[0]} → {known[1]})"
    return "" if None in digests else "another file under the same name"


def _settings(before: Side, after: Side) -> str:
    if before.run.program or after.run.program:
        sizes = [
            [(p.shape, p.fed[:1]) for m in s.models for p in m.inputs if not m.attention]
            for s in (before, after)
        ]
        return "other input sizes" if all(sizes) and sizes[0] != sizes[1] else ""
    was, now = before.run.settings, after.run.settings
    told = {name: getattr(was, name) for name in _TOLD_ELSEWHERE}
    if source_name(was.source or "") == source_name(now.source or ""):
        # Two boxes keep the same video in different folders.
        told["source"] = was.source
    return ", ".join(captions.changes(was, replace(now, **told)))


def _kernels(before: Side, after: Side) -> str:
    old = {layer.name: layer.kernel for layer in before.run.layers}
    moved = [
        layer for layer in after.run.layers if old.get(layer.name, layer.kernel) != layer.kernel
    ]
    if moved:
        first = f"{moved[0].name} ({old[moved[0].name]} → {moved[0].kernel})"
        return f"other ones in {count(len(moved), 'layer')}, the slowest being {first}"
    was, now = before.run.effective.kernels, after.run.effective.kernels
    gone, new = ([name for name in a if name not in b] for a, b in ((was, now), (now, was)))
    if not (was and now and (gone or new)):
        return ""
    lost, added = ", ".join(gone[:2]), ", ".join(new[:2])
    return f"{lost} → {added}" if gone and new else f"also {added}" if new else f"no {lost}"


def _own_time(before: Side, after: Side) -> str:
    """Tells of a program's time outside OpenVINO, if most of the change in its frame is there."""
    traces = [side.run.trace for side in (before, after)]
    timed = [each for each in traces if each and each.fps and each.inside_share is not None]
    if len(timed) < 2 or not has_changed(timed[0].frame_ms / timed[1].frame_ms):
        return ""
    was, now = (each.outside_share * each.frame_ms for each in timed)
    is_most = (now - was) / (timed[1].frame_ms - timed[0].frame_ms) >= _MOST_OF_A_CHANGE
    return f"{duration(was)} → {duration(now)} a frame" if is_most else ""


_OWN_WORDS = {
    facts.MODEL: _model,
    facts.SETTINGS: _settings,
    facts.OWN_TIME: _own_time,
    facts.KERNELS: _kernels,
}


def unrecorded(runs: Sequence[Run]) -> str:
    """Names what a report lacks because it is older, which may hide the cause."""
    said = (
        f"{printable(side.run.label)} does not record its cores, quota, power settings, variables, "
        "instruction set or model's digest."
        for side in map(Side, runs)
        if side.conditions is None
    )
    return sentences(*dict.fromkeys(said))


def cause_sentence(found: Sequence[Difference], speedup: float | None) -> str:
    """Names the likeliest cause, if the speed has changed."""
    if not found:
        return "Nothing that both reports record, and that bears on speed, differs."
    lead = found[0].in_a_sentence
    if speedup is None or not has_changed(speedup):
        return f"They differ in {lead}."
    if not found[0].can_explain:
        return "What differs should have had the opposite effect."
    may_be_drift = max(speedup, 1 / speedup) < _DRIFT
    return f"The likeliest cause is {lead}." + " A box can also drift that much." * may_be_drift


def sides_to_try(before: Run, after: Run, lead: Difference) -> tuple[Settings, Settings] | None:
    """Returns settings that have just this difference, if one box can have both."""
    sides, start = (Side(before), Side(after)), replace(before.settings, python=None)
    own = [side.conditions for side in sides]
    if lead.name in (facts.SETTINGS, facts.DEVICE):
        other = replace(after.settings, model=start.model, python=None, cache_dir=start.cache_dir)
        return (start, other) if differences(start, other) else None
    if lead.name == facts.CORES and own[0] and own[1]:
        fewer = min(own[0].allowed_cores or 0, own[1].allowed_cores or 0)
        a, b = (
            replace(start, cores=fewer if c and c.allowed_cores == fewer else None) for c in own
        )
        return a, b
    if lead.name in (facts.LIMIT, facts.VARIABLES):
        was, now = ((each and each.variables) or {} for each in own)
        names = [name for name in {**was, **now} if was.get(name) != now.get(name)]
        a, b = (replace(start, variables={n: v.get(n, "") for n in names}) for v in (was, now))
        return a, b
    if lead.name == facts.PRECISION and not before.program:
        a, b = (replace(start, precision=run.effective.precision) for run in (before, after))
        return a, b
    return None


def changes_to_try(before: Run, after: Run, lead: Difference) -> list[str]:
    """Returns what gives the later program the earlier one's side of it, as `--try` takes it."""
    side = Side(before)
    if lead.name in (facts.LIMIT, facts.VARIABLES) and (pair := sides_to_try(before, after, lead)):
        return [f"{keys.VARIABLE}{name}={value}" for name, value in pair[0].variables.items()]
    setting = {facts.PRECISION: keys.PRECISION, facts.THREADS: keys.THREADS, "Hint": keys.HINT}
    value = side.took_effect(setting[lead.name]) if lead.name in setting else None
    if lead.name == facts.DEVICE and len({*side.devices}) == 1:
        return [f"{keys.DEVICE}={side.devices[0]}"]
    return [f"{setting[lead.name]}={value}"] if value and value.isalnum() else []
