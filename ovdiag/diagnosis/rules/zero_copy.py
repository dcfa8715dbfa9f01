"""Would zero-copy help? The ceiling, and the gain that the user can really have."""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.gain import Gain
from ovdiag.diagnosis.thresholds import PROBLEM_LOSS, WORTHWHILE_SPEEDUP
from ovdiag.records.finding import NOTE, OK, SPEED, Chart, Finding, Point
from ovdiag.wording.comparisons import interval
from ovdiag.wording.figures import duration, number, percent

_ACTIONS = {
    "copy": "Let OpenVINO copy the frame, as a plain infer(array) does.",
    "shared": "Hand the array over with share_inputs=True, or wrap your buffer in an ov::Tensor.",
    "host": "Use host tensors from the device's context. It helps only if your code can produce "
    "each frame in place, in the tensor.",
}


def judge(case: Case) -> list[Finding]:
    usable = case.gains(_ACTIONS)
    if not usable:
        return [case.failed()]
    summary = case.start.summary
    frame_ms = (summary.feed_ms or 0) + (summary.infer_ms or 0) + (summary.readout_ms or 0)
    # Both leave out the cost of getting a frame there, so they are a bound and never advice.
    ceiling = case.gains(("none", "device", *_ACTIONS))[0]
    share = max((summary.feed_ms or 0) / frame_ms, ceiling.loss if ceiling.is_faster else 0)
    best = _best(usable)
    finding = (
        _advice(case, best, share)
        if best.is_advisable and case.settings.feed not in ("none", "device")
        else _no_gain(case, best, ceiling, share, frame_ms)
    )
    figures = finding.figures | {"feed_share": share, "ceiling_speedup": 1 / (1 - share)}
    return [replace(finding, figures=figures, charts=(_where_time_goes(case, share, frame_ms),))]


def _best(usable: list[Gain]) -> Gain:
    """Host tensors ask more of the user's code, so they must earn it."""
    simple = next((gain for gain in usable if gain.after.settings.feed != "host"), usable[0])
    earned = usable[0].speedup >= WORTHWHILE_SPEEDUP**2 * simple.speedup
    return usable[0] if earned or not simple.is_advisable else simple


def _advice(case: Case, best: Gain, share: float) -> Finding:
    feed = best.after.settings.feed
    title = f"Copying frames takes {percent(best.loss)} of the time."
    if feed == "copy":
        title = f"Zero-copy costs {percent(best.loss)} of the time here."
    evidence = f"With the {feed} feed: {best.measured}. {best.price}"
    if share - best.loss >= PROBLEM_LOSS:
        evidence += f" With no transfer at all it would be {number(1 / (1 - share))}× at most."
    return case.finding(best.status, title, evidence, _ACTIONS[feed], **case.advising(best, SPEED))


def _no_gain(case: Case, best: Gain, ceiling: Gain, share: float, frame_ms: float) -> Finding:
    tried = f"The {best.after.settings.feed} feed measured {interval(best.estimate)}."
    feeding = f"Feeding costs about {duration(share * frame_ms)} of a call's {duration(frame_ms)}."
    evidence = f"{feeding} {tried}"
    more = case.citing(best)
    if case.settings.feed in ("none", "device"):
        title = f"The {case.settings.feed} feed leaves out the cost of real frames."
        action = "Use another feed to see what an application would get."
        return case.finding(NOTE, title, tried, action, **more)
    if best.is_faster:
        return case.faster_but_different(f"The {best.after.settings.feed} feed", best, evidence)
    if share >= PROBLEM_LOSS and ceiling.after.settings.feed == "device":
        title = f"Moving frames to {case.device} takes {percent(share)} of the time."
        evidence += f" With frames already on the device: {ceiling.measured}."
        action = "No feed removes that. Send smaller frames or u8, or decode on the GPU."
        return case.finding(NOTE, title, evidence, action, cost=share, **more)
    # A bound must not lie below what the measurement allows.
    most = max(share / (1 - share), (best.estimate.high or 1) - 1)
    gained = f"{percent(most)} at most, about {number(most * (case.start.summary.fps or 0))} fps"
    if case.settings.zero_copy:
        return case.finding(
            OK, f"Zero-copy is on; feeding could still gain {gained}.", evidence, **more
        )
    action = (
        "Leave it off: the time is in the model. A smaller model, input or precision would help."
    )
    if share >= PROBLEM_LOSS:
        action = "No feed gained clearly here. Run this check alone for a finer answer."
    return case.finding(NOTE, f"Zero-copy can gain {gained}.", evidence, action, cost=share, **more)


def _where_time_goes(case: Case, share: float, frame_ms: float) -> Chart:
    summary = case.start.summary
    feed_ms, infer_ms = summary.feed_ms or 0, summary.infer_ms or 0
    parts = {"Feed input": feed_ms, "Infer": infer_ms, "Read output": summary.readout_ms or 0}
    upload_ms = min(infer_ms, share * frame_ms - feed_ms)
    if "device" in case.evidence.comparisons and case.settings.mode == "sync" and upload_ms > 0:
        parts |= {"Infer": infer_ms - upload_ms, "Upload": upload_ms}
    points = sorted((Point(ms, name) for name, ms in parts.items()), key=lambda point: -point.y)
    return Chart(f"Where a call's {duration(frame_ms)} go", "bars", "ms", tuple(points))
