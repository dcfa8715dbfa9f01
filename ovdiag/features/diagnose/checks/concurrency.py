"""Does the device wait between frames? Requests, streams, threads and the hint."""

from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.changes import ways_to_overlap
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import Trial, needed, stored_as
from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, Finding
from ovdiag.records.thresholds import WORTHWHILE_SPEEDUP
from ovdiag.settings import Settings
from ovdiag.views.captions import changes
from ovdiag.views.counters import load_sentence
from ovdiag.views.figures import percent

# Many requests multiply the latency, so they must beat a few by this much.
_MANY_REQUESTS_MARGIN = 1.15


@dataclass(frozen=True)
class Overlap:
    overlapped: Trial | None = field(default=None, metadata=stored_as("async"))
    sync: Trial | None = None
    more: Trial | None = None
    untuned: Trial | None = None


def _candidates(lab: Lab) -> dict[str, Settings]:
    return ways_to_overlap(lab.start, lab.goal, bool(lab.asked.rate or lab.asked.source))


def measure(lab: Lab) -> Overlap:
    candidates = _candidates(lab)
    more, trials = candidates.pop("more", None), {}
    if lab.goal == LATENCY and "untuned" in candidates:
        trials["untuned"] = lab.trials.one(candidates.pop("untuned"), LATENCY)
    # Overlap can only raise throughput, whatever the goal; dropping it can only lower latency.
    metric = THROUGHPUT if lab.settings.mode == "sync" else lab.goal
    trials |= lab.trials.against_base(candidates, metric, is_rough=metric != lab.goal)
    if more:
        with lab.optional("The speed with more requests"):
            trials["more"] = lab.trials.one(more, THROUGHPUT, is_rough=lab.goal != THROUGHPUT)
    return Overlap(*map(trials.get, ("async", "sync", "more", "untuned")))


def judge(found: Overlap, case: Case) -> Finding:
    finding = (_from_sync if case.settings.mode == "sync" else _from_async)(found, case)
    for untuned in case.gains([found.untuned]):
        finding = _with_tuning(finding, untuned, case)
    return replace(finding, evidence=f"{finding.evidence} {load_sentence(case.start)}".strip())


def _with_tuning(finding: Finding, untuned: Gain, case: Case) -> Finding:
    """Blames the tuning where it costs speed. The other mode was tried without it too."""
    tuning = f"Your tuning ({', '.join(changes(untuned.after.settings, untuned.before.settings))})"
    rest = "Leave the rest to OpenVINO."
    is_cure = finding.is_fault and finding.fix and finding.fix.kind == SPEED
    if is_cure and (finding.figures["speedup"] or 0) >= WORTHWHILE_SPEEDUP * untuned.speedup:
        is_to_blame = untuned.speedup >= WORTHWHILE_SPEEDUP and (untuned.estimate.low or 0) > 1
        if not (is_to_blame and case.settings.mode == "sync"):
            return finding
        title = f"{tuning} and one request at a time cost {percent(finding.cost)} of the speed."
        return replace(finding, title=title, action=f"{finding.action} {rest}")
    if untuned.is_advisable:
        title = f"{tuning} costs {percent(untuned.loss)} of the speed."
        evidence = f"With OpenVINO's own choices it is {untuned.effect}."
        action = f"Set only the {untuned.after.settings.hint_in_use} hint. {rest}"
        return case.finding_with_fix(untuned.status, title, evidence, action, untuned, SPEED)
    doubt = None if finding.is_fault else case.open_question("Leaving out your tuning", untuned)
    return doubt or finding


def _with_requests(gain: Gain) -> str:
    return f"With {gain.after.effective.requests} requests at once it is {gain.effect}."


def _from_sync(found: Overlap, case: Case) -> Finding:
    gain = case.gain(needed(found.overlapped, "the speed with async requests"), THROUGHPUT)
    tried = case.gains([found.overlapped, found.more], THROUGHPUT)
    is_much_faster = tried[0].speedup >= _MANY_REQUESTS_MARGIN * gain.speedup
    if tried[0].is_advisable and (is_much_faster or not gain.is_advisable):
        gain = tried[0]
    evidence = _with_requests(gain)
    if not gain.is_advisable:
        doubts = (case.open_fps_question("Async", each) for each in tried)
        fine = case.finding(OK, "Async requests bring no clear gain.", evidence, gain=gain)
        return next(filter(None, doubts), fine)
    if case.goal == LATENCY:
        title = "Async requests would give more frames a second."
        action = "Use AsyncInferQueue if fps matters more to you than latency."
        return case.finding_with_fix(NOTE, title, evidence, action, gain, TRADE)
    title = f"Running one request at a time wastes {percent(gain.loss)} of {case.device}'s speed."
    action = "Use AsyncInferQueue and the throughput hint."
    return case.finding_with_fix(gain.status, title, evidence, action, gain, SPEED)


def _from_async(found: Overlap, case: Case) -> Finding:
    sync = case.gain(needed(found.sync, "the speed with one request"))
    more = next(iter(case.gains([found.more])), None)
    evidence = f"With one request at a time it is {sync.effect}."
    if more and more.is_advisable and (more.speedup > sync.speedup or not sync.is_advisable):
        title, action = (
            "More requests would give more frames a second.",
            "Add requests if you can afford the latency.",
        )
        return case.finding_with_fix(
            more.status_at_a_price, title, _with_requests(more), action, more, TRADE
        )
    if not sync.is_advisable:
        title = f"The {case.start.effective.requests} async requests are a good choice."
        return (
            case.open_question("Sync", sync)
            or (more and case.open_question("Adding requests", more))
            or case.finding(
                OK, title, f"{evidence} {_with_requests(more) if more else ''}".strip(), gain=sync
            )
        )
    if case.goal == LATENCY:
        title = f"{percent(sync.loss)} of the latency is spent waiting for other requests."
        action = "Use sync calls and the latency hint."
        return case.finding_with_fix(sync.status, title, evidence, action, sync, SPEED)
    # Sync calls block the program's thread, which is a price that async users chose to avoid.
    title = "Async is slower than sync here."
    action = "Use sync calls, if your thread can wait for each result."
    return case.finding_with_fix(sync.status_at_a_price, title, evidence, action, sync, TRADE)


CHECK = Check("async", Overlap, measure, judge, compares=True)
