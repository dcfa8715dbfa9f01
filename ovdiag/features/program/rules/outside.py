"""Does the program's time go outside OpenVINO, and where?"""

import math
from collections.abc import Callable
from functools import partial

from ovdiag.features.program.frame import binding_share, frame_chart, time_in
from ovdiag.features.program.rules import advice as ways
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.words import at, in_sentence, name_of, threads_line
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.trace import FULL_OF_CALLBACKS
from ovdiag.records.traced_model import TracedModel, sizes_of
from ovdiag.views.figures import duration, listed, percent, printable, sentences, size

_PROBLEM_SHARE, _WARNING_SHARE = 0.4, 0.2
# Even on a busy box, a callback that works is on a core for this share of its time.
_WORKING_SHARE = 0.3
_NAMED_SPOTS, _NAMED_SHARE = 3, 0.05
_TRACE_IT = "Start it under ovdiag trace to see more."
_SPEED_UP = "Speed up {}, or run that on another thread."
_IN_PYTHON = "Array operations beat loops."
_WITH_PICTURES = "OpenVINO can resize and scale pictures, and array operations beat loops."
# A copy into fresh memory is at least this fast, so a smaller output cannot explain the time.
_SLOWEST_COPY_BYTES_PER_S = 1e9
# A smaller one is copied sooner than Python makes the call.
_LARGE_OUTPUT_BYTES, _ON_A_CORE = 2**20, 0.7
_IN_NATIVE_CODE = "Check that it is built with -O2. If it is a network, run that on OpenVINO too."


def judge_outside(case: Traced) -> Finding:
    trace, work = case.trace, case.own_share
    if trace.inside_share is None or trace.work_share is None:
        return _partly_seen(case)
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
        title = f"It keeps up, and waits {percent(trace.waiting_share)} of the time."
        evidence = f"It sleeps {time_in(trace, trace.waiting_share)}, so it has speed to spare."
        source = "a chat" if trace.generation else "a camera"
        action = (
            f"That is right for {source}. Otherwise look for a sleep, or a slow file or network."
        )
        return finding(NOTE, title, sentences(evidence, _spots(case)), action)
    if trace.outside_share - work > max(work, _WARNING_SHARE):
        if case.may_wait_for_itself:
            return _waits_beside_threads(case, finding)
        if case.may_wait_for_the_decoder and not case.fills_the_video_engine:
            return _waits_beside_the_decoder(case, finding)
    evidence = f"That is {time_in(trace, work)}."
    if work < _WARNING_SHARE:
        return finding(OK, f"Its own code takes {percent(work)} of the time.", evidence, NO_ACTION)
    status = NOTE if not case.is_felt(work) else PROBLEM if work >= _PROBLEM_SHARE else WARNING
    if 2 * binding_share(trace) >= work and not case.helper:
        return _in_binding(case, partial(finding, status))
    title = f"It spends {percent(work)} of its time outside OpenVINO."
    places = [_places(case)] if case.helper or not _spots(case) else []
    return finding(
        status, title, sentences(evidence, *places, _spots(case)), _action(case), cost=work
    )


def _in_binding(case: Traced, finding: Callable[..., Finding]) -> Finding:
    """Python's infer() copies the inputs and the outputs, and then waits for Python's lock."""
    trace, share = case.trace, binding_share(case.trace)
    model = max(trace.working_models, key=lambda m: (m.output_bytes or 0) * (m.fps or 0))
    title = f"Python's part of infer() takes {percent(share)} of the time."
    evidence = f"That is {time_in(trace, share)}{at(model.called_at)}."
    ways_out = ways.PLAIN_INPUTS
    # A thread that waits for Python's lock is not on a core, and one that copies is.
    if _fits_its_outputs(model, share) and (trace.work_share or 0) >= _ON_A_CORE * share:
        title = f"Copying the outputs of {name_of(model)} takes {percent(share)} of the time."
        evidence += f" infer() copies up to {size(model.output_bytes)} into new arrays each time."
        ways_out = ways.SHARED_OUTPUTS
    action, example = ways.advice(ways_out, model)
    if model.passes_its_past:
        # Shared outputs would be the next call's inputs, and be overwritten while it reads them.
        action, example = "Keep the key-value cache inside the model, as its state.", ""
    return finding(title, sentences(evidence, _spots(case)), action, cost=share, example=example)


def _fits_its_outputs(model: TracedModel, share: float) -> bool:
    """Says whether copying them can take that long, and they are no smaller than the inputs."""
    fed = (sizes_of(next(iter(port.fed), port.shape)) for port in model.inputs)
    input_bytes = sum(4 * math.prod(filter(None, sizes)) for sizes in fed)
    output_bytes = model.output_bytes or 0
    is_large = output_bytes >= max(_LARGE_OUTPUT_BYTES, input_bytes)
    return is_large and output_bytes * (model.fps or 0) >= share * _SLOWEST_COPY_BYTES_PER_S


def _waits_beside_threads(case: Traced, finding: Callable[..., Finding]) -> Finding:
    """A decoder is as busy for a camera that it keeps up with as for a file that holds it up."""
    threads, waiting = case.other_threads, case.trace.waiting_share
    names = printable(listed(dict.fromkeys(thread.name for thread in threads[:_NAMED_SPOTS])))
    cores = sum(thread.cores for thread in threads)
    return finding(
        NOTE,
        f"It waits {percent(waiting)} of the time, while its other threads work.",
        sentences(f"They use {cores:.1f} cores: {names}.", _spots(case)),
        "Speed their work up, unless this is the rate of a live camera.",
        missing=UNCLEAR,
    )


def _waits_beside_the_decoder(case: Traced, finding: Callable[..., Finding]) -> Finding:
    return finding(
        NOTE,
        f"It waits {percent(case.trace.waiting_share)} of the time, "
        "for its source or for the GPU's decoder.",
        sentences("The two cannot be told apart on this box.", _spots(case)),
        "If this is the rate of a live camera, it keeps up. "
        "Otherwise run ovdiag diagnose on its model with --source.",
        missing=UNCLEAR,
    )


def _partly_seen(case: Traced) -> Finding:
    """Tells what an attach has seen, where that is too little for a verdict."""
    trace = case.trace
    evidence = sentences(_spots(case), trace.hot_spots_note) or trace.unseen
    if trace.inside_share is None and not trace.hot_spots:
        title = "Where its time goes is not known."
        return Finding("app-outside", SKIPPED, title, evidence, _TRACE_IT, reason=UNCLEAR)
    title = f"It spends {percent(trace.outside_share)} of its time outside OpenVINO."
    if trace.inside_share is None:
        title = printable(
            f"Outside OpenVINO, it spends most in {in_sentence(trace.hot_spots[0].where)}."
        )
    action = "It cannot be told whether that holds its frames up. " + _TRACE_IT
    return Finding("app-outside", NOTE, title, evidence, action, missing=UNCLEAR)


def _callbacks(case: Traced, finding: Callable[..., Finding]) -> Finding:
    trace = case.trace
    share, cpu_share = trace.callback_share or 0.0, trace.callback_cpu_share or 0.0
    evidence = sentences(
        f"That is {time_in(trace, share)}.",
        "A request is not free again until its callback returns.",
    )
    if cpu_share < _WORKING_SHARE * share:
        title = f"Its callbacks take {percent(share)} of the time, and mostly wait."
        action = "That is right if they wait for a camera. Otherwise hand each result to a queue."
        return finding(NOTE, title, evidence, action)
    is_full = share >= FULL_OF_CALLBACKS
    effect = "so they set its speed" if is_full else "and hold its requests up"
    title = f"Its callbacks take {percent(share)} of the time, {effect}."
    action = "Speed the callback up, or only copy the result there and use it elsewhere."
    status = NOTE if not case.is_felt(share) else PROBLEM if is_full else WARNING
    return finding(status, title, sentences(evidence, _spots(case)), action, cost=share)


def _spots(case: Traced) -> str:
    trace = case.trace
    spots = [spot for spot in trace.hot_spots[:_NAMED_SPOTS] if spot.share >= _NAMED_SHARE]
    amounts = (
        duration(spot.share * trace.frame_ms) if trace.fps else f"{percent(spot.share)} of the time"
        for spot in spots
    )
    named = (f"{spot.where} takes {amount}." for spot, amount in zip(spots, amounts, strict=True))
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
        action = _SPEED_UP.format(printable(listed(spot.where for spot in named)))
        in_python = _IN_PYTHON if case.trace.generation else _WITH_PICTURES
        return sentences(action, in_python if ".py:" in first.where else _IN_NATIVE_CODE)
    return "Time the steps around that call, such as decoding, resizing and reading results."
