"""Does the device wait between frames? Requests, streams, threads and the hint."""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.gain import Gain
from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, Finding
from ovdiag.wording.captions import changes
from ovdiag.wording.counters import load_sentence
from ovdiag.wording.figures import change, percent

# A GPU's optimal requests multiply the latency, so they must beat four requests by this much.
_MANY_REQUESTS_MARGIN = 1.15


def judge(case: Case) -> list[Finding]:
    (finding,) = _conclude(case)
    return [replace(finding, evidence=f"{finding.evidence} {load_sentence(case.start)}".strip())]


def _conclude(case: Case) -> list[Finding]:
    if not case.evidence.comparisons:
        return [case.failed()]
    untuned = case.gain("untuned")
    overlap = _from_sync(case) if case.settings.mode == "sync" else _from_async(case)
    if (
        untuned
        and untuned.is_advisable
        and (not overlap or overlap.cost < 1.5 * untuned.loss or overlap.status == NOTE)
    ):
        tuning = ", ".join(changes(untuned.after.settings, untuned.before.settings))
        title = f"Your tuning ({tuning}) costs {percent(untuned.loss)} of the speed."
        evidence = f"With OpenVINO's own choices: {untuned.measured}. {untuned.price}"
        action = f"Set only the {untuned.after.settings.hint_in_use} hint, and leave the rest."
        return [
            case.finding(untuned.status, title, evidence, action, **case.advising(untuned, SPEED))
        ]
    return [overlap or case.failed()]


def _with_requests(gain: Gain) -> str:
    return f"With {gain.after.effective.requests} requests in flight: {gain.measured}."


def _from_sync(case: Case) -> Finding | None:
    gain, many = case.gain("async", THROUGHPUT), case.gain("more", THROUGHPUT)
    if gain is None:
        return None
    if many and many.is_advisable and many.speedup >= _MANY_REQUESTS_MARGIN * gain.speedup:
        gain = many
    if gain.is_faster and not gain.is_advisable:
        return case.faster_but_different("Async", gain, _with_requests(gain))
    if not gain.is_advisable:
        title = "Async requests bring no clear gain."
        return case.finding(OK, title, _with_requests(gain), **case.citing(gain))
    evidence = f"{_with_requests(gain)} {gain.price}"
    if case.goal == LATENCY:
        title = f"Async requests would raise throughput ({change(gain.speedup)})."
        action = "Use an infer queue if throughput matters more than latency."
        return case.finding(NOTE, title, evidence, action, **case.advising(gain, TRADE))
    title = f"One request at a time leaves {percent(gain.loss)} of {case.device}'s speed unused."
    action = "Use an infer queue and the throughput hint."
    return case.finding(gain.status, title, evidence, action, **case.advising(gain, SPEED))


def _from_async(case: Case) -> Finding | None:
    sync, more = case.gain("sync"), case.gain("more")
    if sync is None:
        return None
    one_at_a_time = f"One call at a time: {sync.measured}."
    if more and more.is_advisable and more.speedup > sync.speedup:
        title = f"More requests would raise throughput ({change(more.speedup)})."
        action = "Add requests if you can afford the latency."
        evidence = f"{_with_requests(more)} {more.price}"
        return case.finding(
            more.status_at_a_price, title, evidence, action, **case.advising(more, TRADE)
        )
    if sync.is_faster and not sync.is_advisable:
        return case.faster_but_different("Sync", sync, one_at_a_time)
    if not sync.is_advisable:
        title = f"The {case.start.effective.requests} async requests lose nothing."
        evidence = f"{one_at_a_time} {_with_requests(more) if more else ''}".strip()
        return case.finding(OK, title, evidence, **case.citing(sync))
    action, evidence = "Use sync calls and the latency hint.", f"{one_at_a_time} {sync.price}"
    if case.goal == LATENCY:
        title = f"Requests wait for each other for {percent(sync.loss)} of their latency."
        return case.finding(sync.status, title, evidence, action, **case.advising(sync, SPEED))
    # Sync calls block the application's thread, which is a price that async users chose to avoid.
    title = f"Queueing requests costs more than it gains ({change(sync.speedup)} without)."
    action = "Use sync calls, if your thread can afford to wait for them."
    return case.finding(
        sync.status_at_a_price, title, evidence, action, **case.advising(sync, TRADE)
    )
