"""Which stage limits the video? The user's pipeline, against other ways of building it."""

import math
from contextlib import closing
from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import RunRef, TrialsByName, needed
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.measuring.trials import can_share
from ovdiag.records.comparison import FASTER, THROUGHPUT
from ovdiag.records.finding import NOTE, SPEED, TRADE, WARNING, Chart, Finding, Point
from ovdiag.records.thresholds import WORTH_SAVING
from ovdiag.records.video import Pipeline
from ovdiag.runner.session import Session
from ovdiag.settings import SURFACE, Settings, differences, read_in_place
from ovdiag.settings.sources import DEVICE, HOST, OVERLAPPED, SERIAL, is_live
from ovdiag.views.advice import steps
from ovdiag.views.captions import changes
from ovdiag.views.figures import capital, fps, listed, percent, sentence
from ovdiag.views.pipeline import STAGE_NAMES, STAGE_NOUNS, stages_line, what_helps

VIDEO_FEEDS = "video feeds"
_RUN_S = 2.0
_VARIANTS = ("decode", "prepare", "both", "zero-copy", "copy")
# Stages are timed alone for a fraction of a second, so a smaller lead may be noise.
_CLEAR_LEAD = 1.25
# A change that brings less than this beyond a simpler one is not worth making too.
_WORTH_BOTH = 1.05


@dataclass(frozen=True)
class Video:
    pipeline: RunRef
    # The model's time with NV12 frames already on the device, as after a GPU decoder.
    surfaces: RunRef | None = None
    # By the names in `_VARIANTS`, and "bound" for frames that need no transfer.
    trials: TrialsByName = field(default_factory=dict)


def measure(lab: Lab) -> Video:
    if not lab.asked.has_pipeline:
        raise NotApplicableError("It needs a video: choose a source.")
    own = replace(lab.asked, cache=False, cache_dir=None, rate=None)
    base = lab.engines.load_alone(own)
    base.warm_up()
    base.run(_RUN_S)
    found = Video(lab.engines.ref(base))
    if not own.source:
        return found
    decode, guests = OVERLAPPED if own.decode == SERIAL else SERIAL, {}
    if decode == SERIAL or _may_matter(base, "decode_ms"):
        guests["decode"] = replace(own, decode=decode)
    on_surfaces = base.snapshot().effective.feed == SURFACE
    guests |= {} if on_surfaces else _other_feeds(base)
    with lab.optional("The other way to decode"):
        found.trials.update(
            lab.shared_measurement(VIDEO_FEEDS, lambda: _compare(lab, base, guests, base))
        )
    if not on_surfaces:
        with lab.optional("The other way to resize"):
            found = _try_other_preparing(lab, found, base, decode)
    return found


def _other_feeds(base: Session) -> dict[str, Settings]:
    """Returns those that take frames from the CPU's memory. The decoder check tries surfaces."""
    own, feeds = base.settings, {}
    if own.device_has_own_memory and not base.snapshot().effective.auto_batch:
        feeds["bound"] = replace(own, feed="device")
    if own.feed == "copy" and (own.device_has_own_memory or _may_matter(base, "feed_ms")):
        feeds["zero-copy"] = read_in_place(own)
    elif own.zero_copy:
        feeds["copy"] = replace(own, feed="copy")
    return feeds


def _may_matter(base: Session, stage: str) -> bool:
    """Says whether the loop spends long enough in this stage for a trial to find a gain."""
    run = base.snapshot()
    stage_ms = run.pipeline.together.measured.get(stage) if run.pipeline else None
    return stage_ms is None or stage_ms * (run.summary.fps or math.inf) / 1000 >= WORTH_SAVING / 2


def _compare(lab: Lab, base: Session, variants: dict[str, Settings], host: Session) -> TrialsByName:
    sessions = {
        name: lab.engines.session(each, host=host if can_share(host, each) else None)
        for name, each in variants.items()
    }
    trials = lab.trials.alternate(base, sessions, THROUGHPUT)
    for session in sessions.values():
        session.close()
    return trials


def _try_other_preparing(lab: Lab, found: Video, base: Session, decode: str) -> Video:
    own = base.settings
    other = lab.engines.session(replace(own, prepare=DEVICE if own.prepare == HOST else HOST))
    found.trials.update(lab.trials.alternate(base, {"prepare": other}, THROUGHPUT))
    comparisons = (lab.trials.comparison(found.trials.get(name)) for name in ("decode", "prepare"))
    if all(comparison and comparison.verdict == FASTER for comparison in comparisons):
        found.trials.update(
            _compare(lab, base, {"both": replace(other.settings, decode=decode)}, other)
        )
    is_batched = any(each.snapshot().effective.auto_batch for each in (base, other))
    if not own.device_has_own_memory or other.failure or is_batched or lab.has_video_engine:
        return found
    host = other if own.prepare == HOST else base
    with closing(lab.engines.session(replace(host.settings, feed="device"), host=host)) as surfaces:
        surfaces.make_ready()
        surfaces.run(iterations=1)
    return replace(found, surfaces=lab.engines.ref(surfaces))


def judge(found: Video, case: Case) -> Finding:
    run = case.run(found.pipeline)
    pipeline, reached_fps = needed(run.pipeline, "the stages"), needed(run.summary.fps, "the fps")
    slowest = needed(pipeline.alone.slowest, "each stage's time")
    refusals = [text for trial in found.trials.values() if (text := case.refusal(trial))]
    gains = {
        name: gain
        for name, trial in found.trials.items()
        for gain in case.gains([trial], THROUGHPUT)
    }
    finding = _conclude(case, pipeline, reached_fps, slowest, gains)
    limit = _zero_copy_limit(gains, pipeline, reached_fps)
    details = [f"Each stage alone: {stages_line(pipeline.alone)}.", finding.detail, *refusals]
    if run.settings.source and run.effective.feed != SURFACE:
        details.append(_zero_copy_detail(found, case, gains, limit))
    if is_live(case.settings.source):
        details.append("A recording of the camera was used for this test.")
    return replace(
        finding,
        figures=finding.figures
        | pipeline.alone.measured
        | {"zero_copy_ceiling_speedup": 1 + limit},
        charts=_charts(gains, pipeline, reached_fps),
        detail=" ".join(filter(None, details)),
    )


def _conclude(
    case: Case, pipeline: Pipeline, reached_fps: float, slowest: str, gains: dict[str, Gain]
) -> Finding:
    wanted = case.camera_fps(pipeline)
    keeps_up = wanted is not None and reached_fps >= wanted
    title, evidence = _title(pipeline), f"It runs at {fps(reached_fps)}."
    if wanted:
        lost = f"so {percent(1 - reached_fps / wanted)} of its frames are dropped"
        evidence += f" The camera gives {fps(wanted)}{'' if keeps_up else f', {lost}'}."
    if keeps_up:
        title = f"It keeps up with the camera. {title}"
    if best := _best(gains):
        what = steps(best.before.settings, best.after.settings)
        # Speed beyond the camera's rate is headroom, not a fault.
        status, action = (
            (NOTE, f"For more speed in reserve, {what}.")
            if keeps_up
            else (best.status, sentence(what))
        )
        evidence = f"{evidence if wanted else ''} With this fix it is {best.effect}.".strip()
        was_dynamic = best.before.model and best.before.model.dynamic
        if was_dynamic and best.after.settings.prepare != best.before.settings.prepare == HOST:
            evidence += " That includes fixing the input size, which this way of resizing needs."
        more = ""
        if not keeps_up:
            more, title = f"{title} For more speed: {what_helps(pipeline, slowest)}", _cause(best)
        kind = SPEED if case.goal == THROUGHPUT else TRADE
        return case.finding_with_fix(status, title, evidence, action, best, kind, more)
    if keeps_up:
        return case.finding(NOTE, title, evidence)
    status, cost = WARNING if wanted else NOTE, _share(pipeline, slowest)
    finding = case.finding(status, title, evidence, what_helps(pipeline, slowest), cost=cost)
    for gain in (gains[name] for name in _VARIANTS if name in gains and not wanted):
        what = sentence(steps(gain.before.settings, gain.after.settings))[:-1]
        if doubt := case.open_question(f'"{what}"', gain):
            evidence += f" {doubt.title} {doubt.evidence}"
            return replace(
                doubt, title=title, evidence=evidence, action=f"{finding.action} {doubt.action}"
            )
    return finding


def _cause(fix: Gain) -> str:
    """Names the waste that this fix removes, which need not be the slowest stage."""
    after = fix.after.settings
    changed = differences(fix.before.settings, after)
    removed = {
        "decode": ["read"] if after.decode == OVERLAPPED else [],
        "prepare": ["converted", "resized"] if after.prepare == DEVICE else [],
        "feed": ["copied"] if after.zero_copy else [],
    }
    if waits := [wait for name, each in removed.items() if name in changed for wait in each]:
        return f"Inference waits while each frame is {listed(waits)}."
    own = listed(changes(after, fix.before.settings))
    return f"Your setting ({own}) slows the video down."


def _share(pipeline: Pipeline, stage: str) -> float:
    times_ms = pipeline.alone.measured
    return times_ms[stage] / sum(times_ms.values())


def _title(pipeline: Pipeline) -> str:
    times_ms = pipeline.alone.measured
    first, second = sorted(times_ms, key=lambda stage: -times_ms[stage])[:2]
    subject = "the video" if pipeline.footage else "the speed"
    if times_ms[first] >= _CLEAR_LEAD * times_ms[second]:
        share = percent(_share(pipeline, first))
        return sentence(f"{STAGE_NOUNS[first]} limits {subject}: it takes {share} of each frame")
    shares = " and ".join(percent(_share(pipeline, stage)) for stage in (first, second))
    both = f"{STAGE_NOUNS[first]} and {STAGE_NOUNS[second]}"
    return sentence(f"{both} limit {subject}: they take {shares} of each frame")


def _best(gains: dict[str, Gain]) -> Gain | None:
    advisable = [gains[name] for name in _VARIANTS if name in gains and gains[name].is_advisable]
    advisable.sort(key=lambda gain: -gain.speedup)
    if len(advisable) > 1 and advisable[0] is gains.get("both"):
        return advisable[advisable[0].speedup < _WORTH_BOTH * advisable[1].speedup]
    return next(iter(advisable), None)


def _zero_copy_limit(gains: dict[str, Gain], pipeline: Pipeline, reached_fps: float) -> float:
    """Returns the most that zero-copy could add, as a share of today's fps."""
    feed_share = min(
        0.99, needed(pipeline.together.feed_ms, "the time to copy") * reached_fps / 1000
    )
    # A limit must not lie below what the measurement allows.
    telling = (
        g for name, g in gains.items() if name == "bound" or (name == "zero-copy" and g.is_faster)
    )
    return max(
        [feed_share / (1 - feed_share), *((g.estimate.high or g.speedup) - 1 for g in telling)]
    )


def _zero_copy_detail(found: Video, case: Case, gains: dict[str, Gain], limit: float) -> str:
    has_surfaces = case.report.box is not None and case.report.box.has_video_engine
    subject = "Without surfaces, zero-copy" if has_surfaces else "Zero-copy"
    parts = [f"{subject} can gain {percent(limit)} at most."]
    if "copy" in gains:
        parts = [f"Zero-copy is on. Without it, the video is {gains['copy'].effect}."]
    if "bound" in gains:
        parts.append(f"With frames already on the device, it is {gains['bound'].effect}.")
    surfaces = None if found.surfaces is None else case.run(found.surfaces).pipeline
    if surfaces and not case.settings.also:
        parts.append(
            f"Decoding on the GPU could give {fps(1000 / surfaces.alone.model_ms)} "
            "at most. That was not tried."
        )
    return " ".join(parts)


def _charts(gains: dict[str, Gain], pipeline: Pipeline, own_fps: float) -> tuple[Chart, ...]:
    times_ms = pipeline.alone.measured
    stages = (Point(ms, STAGE_NAMES[stage].capitalize()) for stage, ms in times_ms.items())
    title = "Time for each stage of a frame"
    charts = [Chart(title, "bars", "ms", tuple(sorted(stages, key=lambda point: -point.y)))]
    points = [Point(own_fps, "Your settings", tone="base")]
    for name, gain in gains.items():
        label = {
            "both": "Both changes",
            "bound": "No transfer (ideal)",
        }.get(name, capital(", ".join(changes(gain.before.settings, gain.after.settings))))
        low, high = (end and own_fps * end for end in (gain.estimate.low, gain.estimate.high))
        points.append(Point(own_fps * gain.speedup, label, 0, low, high, gain.estimate.verdict))
    if gains:
        charts.append(Chart("Throughput with each change", "bars", "fps", tuple(points)))
    return tuple(charts)


CHECK = Check("pipeline", Video, measure, judge, compares=True)
