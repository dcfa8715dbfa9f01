"""What three ways of decoding a video give, and why zero-copy gains what it does."""

from dataclasses import dataclass, replace
from functools import partial

from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import TrialsByName, needed
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NO_ACTION, NOTE, SPEED, TRADE, Chart, Finding, Point
from ovdiag.records.run import Run
from ovdiag.records.thresholds import FILLING_SHARE, NEAR_TIE_SPEEDUP, WORTHWHILE_SPEEDUP
from ovdiag.records.video import Pipeline
from ovdiag.settings import SURFACE, differences
from ovdiag.views.advice import steps
from ovdiag.views.figures import (
    capital,
    duration,
    fps,
    listed,
    number,
    percent,
    sentence,
    sentences,
)
from ovdiag.views.pipeline import STAGE_NOUNS, stages_line, stages_overlap, what_helps

IN_SOFTWARE, COPIED_BACK, ON_SURFACES = "software", "copied_back", "surfaces"
_NAMES = {
    IN_SOFTWARE: "software decoding",
    COPIED_BACK: "GPU decoding with a copy back",
    ON_SURFACES: "surfaces",
}
# Less of a saving than this is not worth new code.
_WORTH_CORES = 0.05


@dataclass(frozen=True)
class _Way:
    run: Run
    # Told from the user's own figure.
    fps: float
    # None for the user's own way.
    gain: Gain | None = None

    @property
    def pipeline(self) -> Pipeline:
        return needed(self.run.pipeline, "the stages")

    @property
    def cpu_ms(self) -> float:
        """The CPU time of one frame, on all threads."""
        summary = self.run.summary
        return 1000 * needed(summary.cpu_cores, "the CPU time") / needed(summary.fps, "the fps")


def way_of(run: Run) -> str:
    if run.effective.feed == SURFACE:
        return ON_SURFACES
    footage = run.pipeline.footage if run.pipeline else None
    return COPIED_BACK if footage and footage.decoder else IN_SOFTWARE


def judge_ways(case: Case, own: Run, trials: TrialsByName) -> Finding:
    refusals = dict.fromkeys(filter(None, map(case.refusal, trials.values())))
    gains = {name: g for name, each in trials.items() for g in case.gains([each], THROUGHPUT)}
    if not gains:
        why = needed(next(iter(refusals), None), "the speed of another way to decode")
        return case.finding(NOTE, "This video cannot be decoded on the GPU.", why)
    own_fps = needed(next(iter(gains.values())).values(THROUGHPUT)[0], "the fps")
    # A confirmation may have taken a trial's place, and its runs have no stages.
    found = {n: _Way(case.run(trials[n].run), own_fps * g.speedup, g) for n, g in gains.items()}
    found[way_of(own)] = _Way(own, own_fps)
    ways = {name: found[name] for name in _NAMES if name in found}
    finding = _fix(case, ways, way_of(own)) or _explanation(case, ways, way_of(own))
    stages = (f"{capital(_NAMES[n])}: {stages_line(w.pipeline.alone)}." for n, w in ways.items())
    unused = (f"Surfaces were not tried. {why}" for why in refusals if ON_SURFACES not in ways)
    return replace(
        finding,
        evidence=sentences(finding.evidence, *unused),
        detail=sentences("Each stage alone.", *stages, finding.detail),
        figures=finding.figures | _figures(ways),
        charts=_charts(ways),
    )


def _fix(case: Case, ways: dict[str, _Way], own: str) -> Finding | None:
    """Returns a finding if another way is faster, or may be."""
    gains = {name: way.gain for name, way in ways.items() if way.gain}
    name = max(gains, key=lambda each: (gains[each].is_advisable, gains[each].speedup))
    best, wanted_fps = gains[name], case.camera_fps(ways[own].pipeline)
    if wanted_fps and ways[own].fps >= wanted_fps:
        return None
    slowest_ms = max(ways[own].pipeline.alone.measured.values())
    would_catch_up = 1000 / slowest_ms * NEAR_TIE_SPEEDUP >= ways[name].fps
    if name == IN_SOFTWARE and not stages_overlap(ways[own].run) and would_catch_up:
        # A software decoder only wins by its threads. The video check tries one for this way.
        return None
    if not best.is_advisable:
        doubt = case.open_question(f"Using {_NAMES[name]}", best)
        return doubt and replace(doubt, evidence=sentences(doubt.evidence, _speeds(ways)))
    waste = {
        ON_SURFACES: "Decoding and resizing on the CPU"
        if own == IN_SOFTWARE
        else "Copying frames back and resizing them on the CPU",
        COPIED_BACK: "Decoding on the CPU" if own == IN_SOFTWARE else "Resizing on the GPU",
        IN_SOFTWARE: "Using the GPU's decoder",
    }[name]
    reason = _limit(ways[own], ways[name]) if best.speedup < NEAR_TIE_SPEEDUP else None
    evidence = sentences(
        f"With {_NAMES[name]} it is {best.effect}.",
        reason and f"The gain is small, since {reason}.",
        _speeds(ways),
        _cpu_times(ways),
    )
    title = f"{waste} costs {percent(best.loss)} of the speed."
    action = sentence(steps(best.before.settings, best.after.settings))
    kind = SPEED if case.goal == THROUGHPUT else TRADE
    return case.finding_with_fix(best.status, title, evidence, action, best, kind)


def _explanation(case: Case, ways: dict[str, _Way], own: str) -> Finding:
    """Says what the GPU's decoder gains over software, and what it saves in CPU time instead."""
    name = ON_SURFACES if ON_SURFACES in ways else COPIED_BACK
    plain, best = needed(ways.get(IN_SOFTWARE), "software decoding"), needed(ways.get(name), name)
    gain, speedup = plain.gain if name == own else best.gain, best.fps / plain.fps
    reason = _limit(plain, best) if speedup < NEAR_TIE_SPEEDUP else None
    subject = "Zero-copy" if name == ON_SURFACES else "The GPU's decoder"
    title = f"{subject} {_effect(plain, best, gain, name == own)}"
    rate = min(plain.fps, case.camera_fps(plain.pipeline) or plain.fps)
    saved_cores = (plain.cpu_ms - best.cpu_ms) * rate / 1000
    saves = saved_cores >= _WORTH_CORES
    saving = f"{subject} frees {number(saved_cores, 2)} CPU cores at {fps(rate)}."
    finding = partial(
        case.finding,
        NOTE,
        f"{title}, since {reason}." if reason else f"{title}.",
        sentences(_speeds(ways), _cpu_times(ways), saving * saves),
        gain=gain,
    )
    slowest = best.pipeline.alone.slowest
    more = f"For more speed: {what_helps(best.pipeline, slowest)}" if reason and slowest else ""
    if reason and _is_waited_for(best, speedup):
        more = "Read frames on another thread, so that the GPU decodes during inference."
    is_free = best.gain and best.gain.keeps_outputs and speedup * WORTHWHILE_SPEEDUP >= 1
    if not (saves and is_free and best.gain):
        return finding(more or NO_ACTION)
    before, after = best.gain.before.settings, best.run.settings
    fix = case.fix(TRADE, best.run, **differences(before, after))
    return finding(sentences(f"To free the CPU, {steps(before, after)}.", more), fix=fix)


def _effect(plain: _Way, best: _Way, gain: Gain | None, is_in_use: bool) -> str:
    """Such as "gains only 0.9 fps (12%)"."""
    speedup = best.fps / plain.fps
    verb = ("gain", "cost")[speedup < 1]
    amount = f"{number(abs(best.fps - plain.fps), 2)} fps ({percent(abs(speedup - 1))})"
    if gain and (gain.estimate.low or 0) <= 1 <= (gain.estimate.high or 1):
        verb, amount = "gain", "no clear speed"
    elif 1 < speedup < NEAR_TIE_SPEEDUP:
        amount = f"only {amount}"
    return f"{verb}s {amount}" if is_in_use else f"would {verb} {amount}"


def _is_waited_for(way: _Way, speedup: float) -> bool:
    """Says whether it clearly loses to software, by no more than its wait for the decoder."""
    waiting_share = (way.pipeline.alone.decode_ms or 0) * way.fps / 1000
    is_slower = speedup * NEAR_TIE_SPEEDUP < 1 and not stages_overlap(way.run)
    return is_slower and waiting_share * NEAR_TIE_SPEEDUP >= 1 - speedup


def _limit(plain: _Way, better: _Way) -> str | None:
    """Names what the better way cannot shorten, if that fills the plain way's frame."""
    stages = better.pipeline.alone
    if stages.slowest is None:
        return None
    share, decode_share = (
        stages.measured.get(stage, 0) * plain.fps / 1000 for stage in (stages.slowest, "decode_ms")
    )
    waits = f"the loop waits {duration(stages.decode_ms)} for the GPU's decoder"
    if _is_waited_for(better, better.fps / plain.fps):
        return waits
    takes = f"{STAGE_NOUNS[stages.slowest]} takes {percent(min(1, share))} of each frame"
    if share >= FILLING_SHARE:
        return takes
    is_waited_for = stages.slowest != "decode_ms" and not stages_overlap(better.run)
    if is_waited_for and share + decode_share >= FILLING_SHARE:
        return f"{takes} and {waits}"
    return None


def _speeds(ways: dict[str, _Way]) -> str:
    each = (f"{fps(way.fps, 3)} with {_NAMES[name]}" for name, way in ways.items())
    return f"It runs at {listed(each)}."


def _cpu_times(ways: dict[str, _Way]) -> str:
    each = (f"{duration(way.cpu_ms)} with {_NAMES[name]}" for name, way in ways.items())
    return f"A frame's CPU time is {listed(each)}."


def _figures(ways: dict[str, _Way]) -> dict[str, float | None]:
    return {
        f"{name}_{key}": value
        for name, way in ways.items()
        for key, value in {
            "fps": way.fps,
            "cpu_ms": way.cpu_ms,
            **way.pipeline.alone.measured,
        }.items()
    }


def _charts(ways: dict[str, _Way]) -> tuple[Chart, ...]:
    speeds, cpu_times = [], []
    for name, way in ways.items():
        label, speed = capital(_NAMES[name]), Point(way.fps, capital(_NAMES[name]), tone="base")
        if way.gain:
            estimate, own_fps = way.gain.estimate, way.fps / way.gain.speedup
            low, high = (end and own_fps * end for end in (estimate.low, estimate.high))
            speed = Point(way.fps, label, 0, low, high, estimate.verdict)
        speeds.append(speed)
        cpu_times.append(Point(way.cpu_ms, label, tone="" if way.gain else "base"))
    return (
        Chart("Throughput with each way to decode", "bars", "fps", tuple(speeds)),
        Chart("CPU time for each frame", "bars", "ms", tuple(cpu_times)),
    )
