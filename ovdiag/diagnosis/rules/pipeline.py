"""Which stage limits the video, the most that zero-copy could gain, and what would help."""

from dataclasses import replace
from typing import Any

from ovdiag.diagnosis.case import NO_ACTION, Case
from ovdiag.diagnosis.gain import Gain
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NOTE, SPEED, TRADE, WARNING, Chart, Finding, Point
from ovdiag.records.run import Run
from ovdiag.records.video import Pipeline, Stages
from ovdiag.settings import differences
from ovdiag.settings.sources import is_live
from ovdiag.wording.captions import changes
from ovdiag.wording.comparisons import interval
from ovdiag.wording.figures import duration, fps, percent, sentence
from ovdiag.wording.pipeline import STAGE_NAMES, STAGE_NOUNS, stages_line

_VARIANTS = ("decode", "prepare", "both", "zero-copy", "copy")
# Stages are timed alone for a fraction of a second, so a smaller lead may be noise.
_CLEAR_LEAD = 1.25
# A change that brings less than this beyond a simpler one is not worth making too.
_WORTH_BOTH = 1.05
_NOTABLE_SHARE = 0.02
_WHAT_HELPS = {
    "decode_ms": "Ask the camera for a smaller picture or a lower bit rate, or decode on the GPU.",
    "prepare_ms": "Ask the camera for a smaller picture, so that there is less to convert.",
    "feed_ms": "Send smaller frames, or u8.",
    "infer_ms": "A smaller model, input or precision would help, or a faster device.",
    "readout_ms": "Make the model's outputs smaller.",
    "also_ms": "Move the other models to another device, or run them on fewer frames.",
}


def judge(case: Case) -> list[Finding]:
    run = case.run("pipeline")
    if run is None or run.pipeline is None or not run.summary.fps:
        return [case.failed()]
    alone = run.pipeline.alone
    slowest = alone.slowest or "infer_ms"
    bound = _zero_copy_bound(case, run.pipeline, run.summary.fps)
    pace, keeps_up = _pace(case, run.pipeline, run.summary.fps)
    notable = {
        s: ms for s, ms in alone.measured.items() if _share(run.pipeline, s) >= _NOTABLE_SHARE
    }
    evidence = [
        f"It runs at {fps(run.summary.fps)}{pace}. Alone: {stages_line(Stages(**notable))}."
    ]
    status, action = NOTE if keeps_up else WARNING, _WHAT_HELPS[slowest]
    more: dict[str, Any] = {"cost": _share(run.pipeline, slowest)}
    title = _title(run.pipeline)
    if pace and keeps_up:
        title, action = f"It keeps up with the camera; unpaced, {title[0].lower()}{title[1:]}", ""
    if is_live(case.settings.source):
        evidence.append(
            f"A recording of the source was played, with {run.settings.decode} decoding."
        )
    if best := _best(case):
        what = " and ".join(changes(best.before.settings, best.after.settings))
        gained = f"{interval(best.estimate)}, or {fps(run.summary.fps * best.speedup)}"
        evidence.append(f"{sentence(what)[:-1]}: {gained}. {best.price}")
        kind = SPEED if case.goal == THROUGHPUT else TRADE
        fix = case.fix(kind, best.after, **differences(best.before.settings, best.after.settings))
        # Speed beyond the camera's rate is headroom, not a fault.
        status = NOTE if pace and keeps_up else best.status
        action = f"Switch to {what}. {action}" if action else f"For headroom, switch to {what}."
        more = case.citing(best) | {"cost": best.loss, "fix": fix}
    if run.settings.source:
        evidence.append(_zero_copy_evidence(case, bound, run.summary.fps))
    finding = case.finding(status, title, " ".join(evidence), action or NO_ACTION, **more)
    figures = finding.figures | alone.measured | {"zero_copy_ceiling_speedup": 1 + bound}
    return [replace(finding, figures=figures, charts=_charts(case, run))]


def _share(pipeline: Pipeline, stage: str) -> float:
    times_ms = pipeline.alone.measured
    return times_ms[stage] / sum(times_ms.values())


def _title(pipeline: Pipeline) -> str:
    times_ms = pipeline.alone.measured
    first, second = sorted(times_ms, key=lambda stage: -times_ms[stage])[:2]
    subject = "the video" if pipeline.footage else "the speed"
    if times_ms[first] >= _CLEAR_LEAD * times_ms[second]:
        share = percent(_share(pipeline, first))
        return sentence(f"{STAGE_NOUNS[first]} limits {subject}: it is {share} of a frame's work")
    shares = " and ".join(percent(_share(pipeline, stage)) for stage in (first, second))
    both = f"{STAGE_NOUNS[first]} and {STAGE_NOUNS[second]}"
    return sentence(f"{both} limit {subject} alike: they are {shares} of a frame's work")


def _pace(case: Case, pipeline: Pipeline, reached_fps: float) -> tuple[str, bool]:
    """Against the camera, if there is one."""
    claimed = pipeline.footage.fps if pipeline.footage and is_live(case.settings.source) else None
    wanted = case.settings.rate or claimed
    if not wanted:
        return "", True
    if reached_fps >= wanted:
        return f" unpaced, and the camera gives {fps(wanted)}", True
    lost = percent(1 - reached_fps / wanted)
    return f" unpaced, so {lost} of the camera's {fps(wanted)} are dropped", False


def _best(case: Case) -> Gain | None:
    advisable = [gain for gain in case.gains(_VARIANTS, THROUGHPUT) if gain.is_advisable]
    both = case.gain("both", THROUGHPUT)
    if (
        len(advisable) > 1
        and advisable[0] == both
        and both.speedup < _WORTH_BOTH * advisable[1].speedup
    ):
        return advisable[1]
    return advisable[0] if advisable else None


def _zero_copy_bound(case: Case, pipeline: Pipeline, reached_fps: float) -> float:
    """As a share of today's fps. A GPU's upload hides in inference, so it is also measured."""
    feed_share = min(0.99, (pipeline.together.feed_ms or 0) * reached_fps / 1000)
    # A bound must not lie below what the measurement allows.
    gains = [*case.gains(["bound"]), *(g for g in case.gains(["zero-copy"]) if g.is_faster)]
    measured = [(gain.comparison.high or gain.speedup) - 1 for gain in gains]
    return max([feed_share / (1 - feed_share), *measured])


def _zero_copy_evidence(case: Case, bound: float, reached_fps: float) -> str:
    text = f"Zero-copy's gain is bounded by {percent(bound)}, about {fps(bound * reached_fps)}"
    if without := case.gain("copy", THROUGHPUT):
        text = f"Zero-copy is on; without it: {interval(without.estimate)}. What is left to gain "
        text += f"by moving no frames is bounded by {percent(bound)}"
    if tried := case.gain("zero-copy", THROUGHPUT):
        text += f"; it measured {interval(tried.estimate)}"
    if ceiling := case.gain("bound", THROUGHPUT):
        text += f"; frames already on the device gave {interval(ceiling.estimate)}"
    surfaces = case.run("surfaces")
    if not surfaces or not surfaces.pipeline or case.settings.also:
        return f"{text}."
    most = fps(1000 / surfaces.pipeline.alone.model_ms)
    return (
        f"{text}. If a GPU decoder left NV12 frames on {case.device} at no cost, it could reach "
        f"{most}. That is a bound too: no GPU decoder was tried."
    )


def _charts(case: Case, run: Run) -> tuple[Chart, ...]:
    assert run.pipeline
    times_ms, own_fps = run.pipeline.alone.measured, run.summary.fps or 0
    stages = (Point(ms, STAGE_NAMES[stage].capitalize()) for stage, ms in times_ms.items())
    title = f"Where a frame's {duration(sum(times_ms.values()))} of work go"
    charts = [Chart(title, "bars", "ms", tuple(sorted(stages, key=lambda point: -point.y)))]
    points = [Point(own_fps, "Your pipeline", tone="base")]
    for role in (*_VARIANTS, "bound"):
        if gain := case.gain(role, THROUGHPUT):
            after = gain.after.settings
            label = {
                "decode": after.decode.title(),
                "prepare": f"{after.prepare.title()} prepares",
                "bound": "No transfer (bound)",
            }.get(role, role.capitalize())
            low, high = (end and own_fps * end for end in (gain.estimate.low, gain.estimate.high))
            points.append(Point(own_fps * gain.speedup, label, 0, low, high, gain.estimate.verdict))
    if len(points) > 1:
        charts.append(Chart("The video's throughput", "bars", "fps", tuple(points)))
    return tuple(charts)
