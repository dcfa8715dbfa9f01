"""Do dynamic shapes cost time or memory? Fixing a shape narrows what the model accepts."""

import statistics
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from ovdiag.features.diagnose.changes import at_largest_shape
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import Trial, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NOT_APPLICABLE, NOTE, OK, SPEED, TRADE, WARNING, Finding
from ovdiag.records.protocol import FindShapes, InferEachShape, TimeShapes
from ovdiag.records.run import ModelInput, Run
from ovdiag.records.thresholds import PROBLEM_LOSS
from ovdiag.settings import Settings
from ovdiag.settings.devices import device_kind
from ovdiag.settings.inputs import is_rule, split_entry
from ovdiag.settings.shapes import spell_shapes
from ovdiag.views.comparisons import factor
from ovdiag.views.figures import MIB, duration, percent, sentences, size

# A first call at a shape that takes this many steady ones shows as a stutter.
_STUTTER_RATIO = 3.0
_LEAST_SHAPES, _MOST_SHAPES, _NEW_SHAPES_S = 8, 32, 1.5
# At this much, a thousand text lengths or picture widths keep a quarter of a gigabyte.
_KEPT_BYTES_PER_SHAPE = MIB / 4
# Less than this in all may be the allocator's own steps.
_KEPT_BYTES = 2 * MIB
_NO_CACHE = {"CPU_RUNTIME_CACHE_CAPACITY": "0"}
# Other caches fill over the first shapes too, so even a cure that works saves only a part here.
_CURED_SHARE = 0.95
ShapeSets = Sequence[Mapping[str, tuple[int, ...]]]


@dataclass(frozen=True)
class Shapes:
    static: Trial | None = None
    # For each shape that was timed: its first call, one after another shape, and one after itself.
    first_ms: tuple[float, ...] = ()
    switched_ms: tuple[float, ...] = ()
    held_ms: tuple[float, ...] = ()
    # How many other shapes the model took, and the memory that they kept.
    new_shapes: int | None = None
    kept_bytes: float | None = None
    uncached_kept_bytes: float | None = None


def _dynamic_inputs(run: Run) -> list[ModelInput]:
    return [port for port in needed(run.model, "the model's inputs").inputs if port.dynamic]


def _changes_shape(run: Run) -> bool:
    return needed(run.model, "the model's inputs").changes_shape


def _shape_count(lab: Lab) -> int:
    return max(_LEAST_SHAPES, min(_MOST_SHAPES, int(_NEW_SHAPES_S / lab.pace.call_s)))


def measure(lab: Lab) -> Shapes:
    ports, found = _dynamic_inputs(lab.start), Shapes()
    if not ports:
        return found
    with lab.optional("The cost of new shapes"):
        sets = lab.engines.sync_session().call(FindShapes(_shape_count(lab)))
        found = _measure_memory(lab, needed(sets or None, "the shapes that the model takes"))
        found = _measure_times(lab, found, sets)
    static = at_largest_shape(lab.settings, lab.start)
    with lab.optional("The speed at a fixed shape"):
        # A median over unlike shapes says little, so changing ones are compared by throughput.
        metric = THROUGHPUT if _changes_shape(lab.start) else lab.goal
        found = replace(found, static=lab.trials.one(static, metric))
    return found


def _fed(lab: Lab, sets: ShapeSets) -> Settings:
    by_input = {name: [each[name] for each in sets] for name in sets[0]}
    # A file of data fits only its own shape.
    rules = tuple(entry for entry in lab.settings.inputs if is_rule(split_entry(entry)[1]))
    return replace(lab.engines.sync_settings, data_shape=spell_shapes(by_input), inputs=rules)


def _measure_memory(lab: Lab, sets: ShapeSets) -> Shapes:
    def kept_bytes(settings: Settings) -> int:
        """Returns the memory that new shapes keep.

        The largest shape goes first, so that growing buffers are not counted.
        """
        session = lab.engines.load_alone(settings)
        session.infer_once()
        before_bytes = session.rss_bytes()
        session.call(InferEachShape())
        with closing(session):
            return session.rss_bytes() - before_bytes

    if len(sets) < 2:
        return Shapes(new_shapes=0)
    settings = _fed(lab, sets)
    found = Shapes(new_shapes=len(sets) - 1, kept_bytes=kept_bytes(settings))
    is_set = _NO_CACHE.items() <= settings.properties.items()
    if _kept_per_shape(found) and device_kind(settings.device) == "CPU" and not is_set:
        uncached = replace(settings, properties=settings.properties | _NO_CACHE)
        return replace(found, uncached_kept_bytes=kept_bytes(uncached))
    return found


def _measure_times(lab: Lab, found: Shapes, sets: ShapeSets) -> Shapes:
    settings = lab.engines.sync_settings
    if not _changes_shape(lab.start):
        if len(sets) < 2:
            return found
        settings = _fed(lab, [sets[i] for i in sorted({0, len(sets) // 2, len(sets) - 1})])
    with closing(lab.engines.load_alone(settings, "changing shapes")) as session:
        times = session.call(TimeShapes())
    needed(times.held_ms or None, "the times of changing shapes")
    return replace(found, **vars(times))


def _kept_per_shape(found: Shapes) -> float:
    """Returns 0 where it is too little to matter."""
    if not found.new_shapes:
        return 0.0
    kept_bytes = needed(found.kept_bytes, "the memory that new shapes keep")
    is_notable = kept_bytes >= max(_KEPT_BYTES, _KEPT_BYTES_PER_SHAPE * found.new_shapes)
    return kept_bytes / found.new_shapes if is_notable else 0.0


def judge(found: Shapes, case: Case) -> Finding:
    if not _dynamic_inputs(case.start):
        inputs = needed(case.start.model, "the model's inputs").inputs
        shapes = ", ".join(port.shape for port in inputs[:3]) or "none"
        return case.skipped(NOT_APPLICABLE, f"The input size is fixed: {shapes}.")
    # A video's frames all get one size, so what new shapes would keep is no fault of this set-up.
    has_one_size = case.settings.source and not needed(case.start.model, "the model").changes_shape
    if has_one_size or not (per_shape := _kept_per_shape(found)):
        return _judge_speed(found, case)
    speed = _judge_speed(found, case) if case.gains([found.static]) else None
    title = f"Each new input shape keeps {size(per_shape)} of memory."
    evidence = f"{found.new_shapes} new shapes kept {size(found.kept_bytes)}."
    action = "Pad or resize the inputs to a few fixed shapes."
    if found.uncached_kept_bytes is not None:
        evidence += (
            " With OpenVINO's runtime cache off they kept "
            f"{size(max(0, found.uncached_kept_bytes))}."
        )
        if found.uncached_kept_bytes <= _CURED_SHARE * per_shape * (found.new_shapes or 0):
            action += " Or set CPU_RUNTIME_CACHE_CAPACITY=0, which makes changes of shape slower."
        else:
            action += " Setting CPU_RUNTIME_CACHE_CAPACITY=0 did not help here."
    figures = (speed.figures if speed else {}) | {"kept_bytes_per_shape": per_shape}
    if speed and speed.is_fault:
        title, detail = f"{speed.title} {title}", f"{evidence} {speed.detail}"
        return replace(speed, title=title, detail=detail, action=action, figures=figures)
    detail = f"{speed.title} {speed.evidence}" if speed else ""
    return case.finding(WARNING, title, evidence, action, figures=figures, detail=detail)


def _judge_speed(found: Shapes, case: Case) -> Finding:
    changing = _changes_shape(case.start)
    static = needed(found.static, "the speed at a fixed shape")
    gain = case.gain(static, THROUGHPUT if changing else None)
    switch_loss, stutter, changes = _cost_of_changes(found)
    which = "the largest" if changing else "this"
    evidence = f"With the input fixed at {which} size, it is {gain.effect}."
    # Only a user who feeds one shape, and has said which, gives nothing up.
    free = not changing and not any(port.guessed for port in _dynamic_inputs(case.start))
    doubt = case.open_question("A fixed input size", gain)
    stalls = switch_loss >= PROBLEM_LOSS or stutter >= _STUTTER_RATIO
    if gain.is_advisable:
        finding = case.finding_with_fix(
            gain.status if free else gain.status_at_a_price,
            f"The dynamic input size costs {percent(gain.loss)} of the time.",
            evidence,
            "Reshape the model before compiling. Pad or resize the inputs to that size.",
            gain,
            SPEED if free else TRADE,
        )
    elif stalls and (changing or not doubt):
        title = (
            f"After a change of input size, {percent(switch_loss)} of the next call is extra work."
        )
        if switch_loss < PROBLEM_LOSS:
            title = f"Each new input size makes one call take {factor(stutter)} as long."
        action = "Use a few fixed sizes, and run each once at start."
        status, cost = (WARNING, switch_loss) if changing else (NOTE, 0.0)
        finding = case.finding(status, title, changes, action, gain, cost=cost)
        changes = evidence
    else:
        finding = doubt or case.finding(
            OK, "The dynamic input size costs little here.", evidence, gain=gain
        )
    figures = finding.figures | {"switch_loss": switch_loss}
    return replace(finding, figures=figures, detail=sentences(changes, finding.detail))


def _cost_of_changes(found: Shapes) -> tuple[float, float, str]:
    """Returns the loss after a change of shape, how a new shape stalls, and both in words."""
    if not found.held_ms:
        return (
            0.0,
            0.0,
            "The model refused every smaller input size." if found.new_shapes == 0 else "",
        )
    held_ms, switched_ms = statistics.fmean(found.held_ms), statistics.fmean(found.switched_ms)
    # The very first call is the model's warm-up, not the shape's.
    first_ms = statistics.fmean(found.first_ms[1:])
    text = (
        f"A call takes {duration(held_ms)} at a repeated size, "
        f"{duration(switched_ms)} after a change and {duration(first_ms)} at a new size."
    )
    return max(0.0, 1 - held_ms / switched_ms), first_ms / statistics.fmean(found.held_ms[1:]), text


CHECK = Check("dynamic-shape", Shapes, measure, judge, compares=True)
