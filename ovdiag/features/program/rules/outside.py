"""Does the program's time go outside OpenVINO, and where?"""

from collections.abc import Callable
from functools import partial

from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.words import at, frame_chart, threads_line
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, WARNING, Finding
from ovdiag.views.figures import duration, listed, percent, printable, sentences

_PROBLEM_SHARE, _WARNING_SHARE = 0.4, 0.2
# Passing tensors to a very small model takes about this long in any Python program.
_FELT_MS = 1.0
# Even on a busy box, a callback that works is on a core for this share of its time.
_WORKING_SHARE = 0.3
_NAMED_SPOTS, _NAMED_SHARE = 3, 0.05
_SPEED_UP = (
    "Speed up {}, or run that on another thread. OpenVINO can resize and scale pictures, "
    "and array operations beat loops."
)


def judge_outside(case: Traced) -> Finding:
    trace, frame_ms = case.trace, case.trace.frame_ms or 0.0
    # If it waits for its own threads, that is work too.
    work = trace.outside_share if case.helper or case.fills_the_cpu else trace.work_share or 0.0
    threads = threads_line(case.program)
    finding = partial(
        Finding,
        "app-outside",
        figures={"work_share": work, "waiting_share": trace.outside_share - work},
        charts=tuple(filter(None, [frame_chart(trace)])),
        detail=sentences(trace.hot_spots_note, threads and f"Its busy threads: {threads}."),
    )
    if trace.is_held_by_callbacks:
        return _callbacks(case, finding)
    if case.is_paced:
        title = f"It waits {percent(trace.waiting_share)} of the time, so it has speed to spare."
        evidence = (
            f"Of each frame's {duration(frame_ms)}, "
            f"it sleeps {duration(trace.waiting_share * frame_ms)}."
        )
        action = (
            "That is right for a camera. Otherwise look for a sleep, or a slow file or network."
        )
        return finding(NOTE, title, sentences(evidence, _spots(case)), action)
    evidence = f"That is {duration(work * frame_ms)} of each frame's {duration(frame_ms)}."
    if work < _WARNING_SHARE:
        return finding(OK, f"Its own code takes {percent(work)} of the time.", evidence, NO_ACTION)
    status = NOTE if work * frame_ms < _FELT_MS else PROBLEM if work >= _PROBLEM_SHARE else WARNING
    title = f"It spends {percent(work)} of its time outside OpenVINO."
    places = [_places(case)] if case.helper or not _spots(case) else []
    return finding(
        status, title, sentences(evidence, *places, _spots(case)), _action(case), cost=work
    )


def _callbacks(case: Traced, finding: Callable[..., Finding]) -> Finding:
    trace, frame_ms = case.trace, case.trace.frame_ms or 0.0
    share, cpu_share = trace.callback_share or 0.0, trace.callback_cpu_share or 0.0
    evidence = sentences(
        f"That is {duration(share * frame_ms)} of each frame's {duration(frame_ms)}.",
        "A request is not free again until its callback returns.",
    )
    if cpu_share < _WORKING_SHARE * share:
        title = f"Its callbacks take {percent(share)} of the time, and mostly wait."
        action = "That is right if they wait for a camera. Otherwise hand each result to a queue."
        return finding(NOTE, title, evidence, action)
    title = f"Its callbacks take {percent(share)} of the time, so they set its speed."
    action = "Speed the callback up, or only copy the result there and use it elsewhere."
    status = PROBLEM if share * frame_ms >= _FELT_MS else NOTE
    return finding(status, title, sentences(evidence, _spots(case)), action, cost=share)


def _spots(case: Traced) -> str:
    trace = case.trace
    spots = [spot for spot in trace.hot_spots[:_NAMED_SPOTS] if spot.share >= _NAMED_SHARE]
    named = (
        f"{spot.where} takes {duration(spot.share * (trace.frame_ms or 0))}." for spot in spots
    )
    return printable(sentences(*named))


def _places(case: Traced) -> str:
    model = case.trace.main_model
    if helper := case.helper:
        return printable(
            f"It waits for its {'thread' if helper.id != helper.pid else 'process'} "
            f"{helper.name} ({helper.id}), which never rests."
        )
    where = model.called_at if model else ""
    return sentences(
        where and f"The time passes between its calls{at(where)}.", case.trace.hot_spots_note
    )


def _action(case: Traced) -> str:
    if case.helper:
        return "Speed that thread's work up, or share it among several threads."
    if case.trace.hot_spots:
        first, *others = case.trace.hot_spots[:_NAMED_SPOTS]
        named = [first, *(spot for spot in others if spot.share >= _NAMED_SHARE)]
        return _SPEED_UP.format(printable(listed(spot.where for spot in named)))
    return (
        "Time the steps around that call. Decoding, "
        "resizing and reading results are the usual ones."
    )
