"""Would zero-copy help? Every way to hand a frame over, on the same compiled model."""

from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.checks.pipeline import VIDEO_FEEDS
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import TrialsByName, needed
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.finding import NOTE, OK, SPEED, Chart, Finding, Point
from ovdiag.records.run import Run
from ovdiag.records.thresholds import PROBLEM_LOSS, WORTH_A_PRICE, WORTH_SAVING
from ovdiag.settings import FEEDS
from ovdiag.views.figures import percent

_ACTIONS = {
    "copy": "Let OpenVINO copy the frame, as a plain infer(array) does.",
    "shared": "Pass share_inputs=True, or wrap your buffer in an ov::Tensor.",
    "host": "Use host tensors from the device's context. Write each frame straight into one.",
}
_NAMES = {"copy": "copying", "shared": "a shared array", "host": "host tensors"}
# These leave out the cost of getting a frame there, so they are a limit and never advice.
_IDEAL = ("none", "device")
# Below this, no trial could matter: even an upload that is four times as slow stays under 5%.
_NEGLIGIBLE_SHARE = 0.01


@dataclass(frozen=True)
class Feeds:
    trials: TrialsByName = field(default_factory=dict)


def _copy_share(run: Run) -> float:
    """Returns the share of the time that goes to handing frames over."""
    calls_per_ms = run.summary.iterations / needed(run.summary.seconds, "the run's length") / 1000
    feed_ms = needed(run.summary.feed_ms, "the time to copy a frame")
    return min(0.999, max(feed_ms / _call_ms(run), feed_ms * calls_per_ms))


def _call_ms(run: Run) -> float:
    parts_ms = (run.summary.feed_ms, run.summary.infer_ms, run.summary.readout_ms)
    return sum(needed(ms, "the parts of a call") for ms in parts_ms)


def _needs_no_trial(run: Run) -> bool:
    """Says whether copying is too cheap to matter, or goes straight into an automatic batch."""
    limit = _NEGLIGIBLE_SHARE if run.settings.device_has_own_memory else WORTH_SAVING / 2
    return run.effective.feed == "copy" and bool(
        run.effective.auto_batch or _copy_share(run) < limit
    )


def _other_feeds(lab: Lab) -> list[str]:
    if _needs_no_trial(lab.start):
        return []
    feeds = FEEDS if lab.settings.device_has_own_memory else ("copy", "shared", "none")
    if lab.start.effective.auto_batch:
        return ["copy"]
    return [feed for feed in feeds if feed != lab.start.effective.feed]


def measure(lab: Lab) -> Feeds:
    if lab.has_measured(VIDEO_FEEDS):
        raise NotApplicableError("The video check has measured it, on your video.")
    others = {feed: replace(lab.settings, feed=feed) for feed in _other_feeds(lab)}
    return Feeds(lab.trials.against_base(others, lab.goal))


def judge(found: Feeds, case: Case) -> Finding:
    usable = case.gains(found.trials.get(feed) for feed in _ACTIONS)
    share, faster = _copy_share(case.start), case.gains(found.trials.values())
    ideal = faster[0] if faster and faster[0].is_faster else None
    share = max(share, ideal.loss if ideal else 0.0)
    if not found.trials and case.start.effective.auto_batch and case.start.effective.feed == "copy":
        evidence = (
            f"Automatic batching copies every frame. That takes {percent(share)} of the time."
        )
        finding = case.finding(NOTE, "Zero-copy will not help.", evidence, "Leave it off.")
    elif not found.trials and case.settings.feed == "copy" and share < WORTH_SAVING:
        finding = _no_gain(case, share, None)
    elif case.settings.feed in _IDEAL:
        title = "This setting copies no frames, so a real program will be slower."
        best = _best(usable)
        evidence = f"With {_NAMES[best.after.settings.feed]} it is {best.effect}."
        action = "Measure with copying or zero-copy to see a real program's speed."
        finding = case.finding(NOTE, title, evidence, action, best)
    elif (best := _best(usable)).is_advisable:
        finding = _advice(case, best)
    else:
        finding = (
            _open_question(case, usable, share)
            or _upload(case, ideal)
            or _no_gain(case, share, best)
        )
    figures = finding.figures | {"feed_share": share, "ceiling_speedup": 1 / (1 - share)}
    return replace(finding, figures=figures, charts=(_where_time_goes(found, case, share),))


def _best(usable: list[Gain]) -> Gain:
    """Returns the best way to pass frames.

    Host tensors need more code, so they must lead clearly.
    """
    fastest = needed(next(iter(usable), None), "the speed with other ways to pass a frame")
    simple = next((gain for gain in usable if gain.after.settings.feed != "host"), fastest)
    earned = fastest.is_advisable and fastest.speedup >= WORTH_A_PRICE * simple.speedup
    return fastest if earned or not simple.is_advisable else simple


def _advice(case: Case, best: Gain) -> Finding:
    feed = best.after.settings.feed
    title = f"Copying frames takes {percent(best.loss)} of the time."
    if feed == "copy":
        title = f"Zero-copy is slower here: it costs {percent(best.loss)} of the time."
    evidence = f"With {_NAMES[feed]} it is {best.effect}."
    return case.finding_with_fix(best.status, title, evidence, _ACTIONS[feed], best, SPEED)


def _open_question(case: Case, usable: list[Gain], share: float) -> Finding | None:
    """Returns a finding if a gain is still open. It cannot be more than the copy takes."""
    is_small = case.settings.feed == "copy" and share < WORTH_SAVING
    doubts = (
        case.open_question(f"Using {_NAMES[gain.after.settings.feed]}", gain)
        for gain in usable
        if gain.is_faster or not is_small
    )
    return next(filter(None, doubts), None)


def _upload(case: Case, ideal: Gain | None) -> Finding | None:
    if not ideal or ideal.after.settings.feed != "device" or ideal.loss < PROBLEM_LOSS:
        return None
    title = f"Moving frames to {case.device} takes {percent(ideal.loss)} of the time."
    evidence = f"With frames that are already on the device, it is {ideal.effect}."
    action = "Zero-copy cannot remove that. Send smaller or 8-bit frames, or decode on the GPU."
    return case.finding(NOTE, title, evidence, action, ideal, cost=ideal.loss)


def _no_gain(case: Case, share: float, best: Gain | None) -> Finding:
    evidence = f"Copying the inputs takes {percent(share)} of each frame."
    if case.settings.zero_copy:
        evidence = f"Passing a frame to OpenVINO takes {percent(share)} of the time."
        return case.finding(OK, "Zero-copy is on, and no other way is faster.", evidence, gain=best)
    action = "Leave it off."
    if best and share >= WORTH_SAVING:
        evidence += f" With {_NAMES[best.after.settings.feed]} it is still {best.effect}."
        action = "Leave it off. Smaller or 8-bit frames would cut the copying."
    return case.finding(NOTE, "Zero-copy will not help.", evidence, action, best, cost=share)


def _where_time_goes(found: Feeds, case: Case, share: float) -> Chart:
    summary, call_ms = case.start.summary, _call_ms(case.start)
    feed_ms, infer_ms = summary.feed_ms or 0, summary.infer_ms or 0
    parts = {"Copy in": feed_ms, "Inference": infer_ms, "Copy out": summary.readout_ms or 0}
    upload_ms = min(infer_ms, share * call_ms - feed_ms)
    if "device" in found.trials and case.settings.mode == "sync" and upload_ms > 0:
        parts |= {"Inference": infer_ms - upload_ms, "Upload": upload_ms}
    points = sorted((Point(ms, name) for name, ms in parts.items()), key=lambda point: -point.y)
    return Chart("Time for each step of a call", "bars", "ms", tuple(points))


CHECK = Check("zero-copy", Feeds, measure, judge, compares=True)
